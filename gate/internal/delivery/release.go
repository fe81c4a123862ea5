package delivery

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Release is all that a delivery may see of the release, and tell it. It has no way to a judge.
type Release interface {
	// Moment returns the present time.
	Moment() Moment
	// ExpectedBy returns when --sync-timeout runs out.
	ExpectedBy() time.Duration
	// AwaitsImage reports whether an expected image has yet to show in any workload.
	AwaitsImage() bool
	// Members lists the workloads of the release. The caller must not change the list.
	Members() []Member

	// SetMembers says which workloads belong to the release now. The log gives whyDropped for each that no longer does.
	SetMembers(targets []model.Target, whyDropped string)
	// Progressed says that a member's Progress has changed, so that its judge looks again.
	Progressed(model.Ref)
	// Abandon says that there is no point in following a member any further. AbandonQuietly also keeps that out of the log.
	Abandon(model.Ref, result.Problem)
	AbandonQuietly(model.Ref, result.Problem)
	// End ends the whole release with that verdict, unless it has ended already. --on-failure applies as usual.
	End(*rule.Verdict)
	// Ask passes a request on to the loop.
	Ask(Request)
}

// Member is a view of one workload of the release.
type Member interface {
	Target() model.Target
	// Snapshot is what has been read of it, and Loaded reports whether that is all that a judgement rests on.
	Snapshot() *model.Snapshot
	Loaded() bool
	// Subject describes the update that it holds now, or is nil if it does not exist.
	Subject() *judge.Subject
	// Unmet lists the user's expectations that it does not meet, given what is known of the write that applied it.
	Unmet(expect.Applied) []string
	// HasExpectation reports whether anything says which update of it is meant.
	HasExpectation() bool
	// RunsOnce is true for a workload that ends when its work is done, as a Job does.
	RunsOnce() bool
	// Pinned reports whether its judge has seen it with the expected update.
	Pinned() bool
	// Decided reports whether its judge has stopped judging. Logs and --on-failure may still be under way.
	Decided() bool
	// Reason is that of its verdict, or "" if it has none yet.
	Reason() result.Reason
	// Done reports whether Result is final.
	Done() bool
	Result() result.Rollout
}

// Moment is the time since the run began, and whether the cluster is out of reach.
type Moment struct {
	Now   time.Duration
	Blind bool
}

// Request is what the loop must do for one workload. About is zero for what concerns the whole run.
type Request struct {
	About model.Ref
	judge.Decision
	// Command asks for a command to be run. It is answered by one change.
	Command *model.Command
	// Follow asks for a group of other objects to be watched from now on.
	Follow *model.ObjectGroup
}

// Say returns the request to log one line.
func Say(about model.Ref, line result.Line) Request {
	return Request{About: about, Decision: judge.Decision{Lines: []result.Line{line}}}
}
