package pods

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Prerequisite is another workload of the release that the pods may need: a Job, or one whose own pods have to come up.
// The zero value stands for none.
type Prerequisite struct {
	Ref model.Ref
	// Pending is set while it is on its way.
	Pending bool
	// ArrivedAt is the API server's time when it was last on its way, unless it is Pending.
	ArrivedAt time.Time
}

// Outranks reports whether pods are more likely to be waiting for this one than for the other.
func (p Prerequisite) Outranks(other Prerequisite) bool {
	switch {
	case p.Pending != other.Pending:
		return p.Pending
	case p.Pending:
		return p.isRunningJob() && !other.isRunningJob()
	}
	return p.ArrivedAt.After(other.ArrivedAt)
}

func (p Prerequisite) isRunningJob() bool { return p.Pending && p.Ref.Kind == model.KindJob }

// excuse keeps crashes from being fatal while the pods may only be waiting for another part of their release.
// Many apps exit until their migration has run or their database is up, and leave the waiting to the kubelet.
type excuse struct {
	// last is the prerequisite that is on its way, or else the last to arrive. A run that began before that could not succeed.
	last Prerequisite

	// inUse is set if some pod needed the excuse at the last look, which was at lastLook.
	inUse    bool
	lastLook time.Duration
	// used is how long it has been in use, and spent is set once that has reached the deadline.
	used  time.Duration
	spent bool
}

// update reports whether the excuse now covers other crashes than before.
func (e *excuse) update(in Input) (changed bool) {
	before := *e
	if e.inUse {
		e.used += in.Now.Sighted - e.lastLook
		e.spent = e.used >= in.Deadline
	}
	e.lastLook, e.last = in.Now.Sighted, in.Prerequisite
	return e.last.Pending != before.last.Pending || !e.last.ArrivedAt.Equal(before.last.ArrivedAt) || e.spent != before.spent
}

// noteUse takes in how the pods stand. Pods that wait without crashing, in an init container or behind a probe, are
// excused only by a Job. Two workloads that never get ready would otherwise stop each other's stall clocks.
func (e *excuse) noteUse(t tally) {
	waitsForJob := e.last.isRunningJob() && t.runningUnready > 0 && !e.spent
	e.inUse = t.excused > 0 || waitsForJob
}

// left returns the wait until the excuse is spent.
func (e excuse) left(in Input) time.Duration {
	if !e.inUse {
		return clock.Never
	}
	return in.Deadline - e.used
}

func (e excuse) covers(exit *model.Exit) bool {
	switch {
	case e.spent, exit == nil, exit.NeverRan():
		return false
	case e.last.Pending:
		return true
	}
	return !exit.Started.IsZero() && exit.Started.Before(e.last.ArrivedAt.Add(clock.StampSlack))
}

// Excuses reports whether that crash came while another part of the release was on its way, or within that time after.
func (r Report) Excuses(exit *model.Exit, within time.Duration) bool {
	if !r.excuse.covers(exit) {
		return false
	}
	return r.excuse.last.Pending || exit.Finished.Before(r.excuse.last.ArrivedAt.Add(within))
}

// Troubled reports whether any pod has a fault or is not ready.
func (r Report) Troubled() bool { return len(r.findings) > 0 }

// Excuse says why the pods' present trouble is no stall and no failure, or returns "".
func (r Report) Excuse() string {
	switch {
	case !r.excuse.inUse:
		return ""
	case r.excuse.last.Pending:
		return "its pods may be waiting for " + r.excuse.last.Ref.KindAndName()
	}
	return "its pods get another try after " + r.excuse.last.Ref.KindAndName()
}

// ComingUp reports whether pods have yet to be ready, and none has a fault that could be fatal.
func (r Report) ComingUp() bool {
	allUp := r.count > 0 && r.sound == r.count
	return !allUp && !r.HasFatalFault()
}
