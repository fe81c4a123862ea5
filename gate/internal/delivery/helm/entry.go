package helm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/journal"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// stage is how far the gate has come with one Helm release.
type stage int

const (
	unread    stage = iota // Helm has not been asked yet
	choosing               // the revision to judge has not come, or Helm is still at work on it
	preparing              // its manifest is being read, and the way back from it
	following              // its workloads are being judged
)

// entry is one Helm release of the run.
type entry struct {
	target  model.Target
	journal *journal.Journal
	stage   stage

	// first is the history from the start of the run, and history the last that was read, at readAt.
	first, history model.HelmHistory
	readAt         time.Duration
	contents       map[int]model.HelmContents
	output         model.HelmOutput
	// unreadable says why the last reading failed, or is "".
	unreadable string
	// asking is set while a question to Helm is open. There is only one at a time.
	asking bool
	// confirming is set if that question was asked after every workload had its verdict.
	confirming, confirmed bool

	// mine is the revision that the verdict is about, or 0. own is set if it is known to be this run's work.
	mine int
	own  bool
	// awaited says what the gate waits for before it can judge that revision. hasWaited stays set once it has had to.
	awaited   string
	hasWaited bool
	// workloads are the release's share of the members.
	workloads []model.Target
	holds     map[model.Ref]bool
	// versions holds the resourceVersion of each, and movedAt is when one last changed; 0 if none has.
	versions map[model.Ref]uint64
	movedAt  time.Duration
	start    start
	undo     undo

	verdict *rule.Verdict
	endedAt time.Duration
}

func (e *entry) ref() model.Ref { return e.target.Ref }

// takeIn notes the facts of a reading.
func (e *entry) takeIn(reading model.HelmReading, now time.Duration) {
	if reading.Asked {
		e.asking, e.confirmed, e.confirming = false, e.confirming, false
	}
	e.unreadable = reading.Error
	if reading.Error != "" {
		return
	}
	e.history, e.readAt = reading.History, now
	if e.stage == unread {
		e.first, e.stage = reading.History, choosing
	}
	for _, contents := range reading.Contents {
		e.contents[contents.Revision] = contents
	}
	if reading.Output != nil {
		e.output = *reading.Output
	}
	if len(reading.Serving) > 0 {
		e.start.takeAnswer(reading.Serving, e.first.Deployed().Number)
	}
	if reading.Rollback != nil {
		e.undo.plan = reading.Rollback
	}
}

func (e *entry) setWorkloads(targets []model.Target) {
	e.workloads, e.holds = targets, map[model.Ref]bool{}
	for _, target := range targets {
		e.holds[target.Ref] = true
	}
}

func (e *entry) has(workload model.Ref) bool { return e.holds[workload] }

// failedRevision reports whether Helm itself gave up on the revision that is judged.
func (e *entry) failedRevision() bool {
	mine := e.history.Find(e.mine)
	return mine.Status == model.HelmFailed || mine.FailedAt != ""
}

// newRevisions returns those that were stored since the run began.
func (e *entry) newRevisions() model.HelmHistory {
	before := e.first.Latest().Number
	if e.history.Latest().Number < before {
		return e.history // the release was uninstalled, and its numbers began again
	}
	return e.history.After(before)
}

// age returns how long ago Helm last wrote the revision.
func (e *entry) age(revision model.HelmRevision, now time.Duration) time.Duration {
	return revision.Age + now - e.readAt
}

// unfinishedHook returns the hook at which a revision stopped or stands, or nil.
func (e *entry) unfinishedHook(revision int) *model.HelmHook {
	hooks := e.contents[revision].Hooks
	at := slices.IndexFunc(hooks, model.HelmHook.Unfinished)
	if at < 0 || e.history.Find(revision).RollbackTo > 0 { // a rollback's record has the hooks of its target, as that ran them
		return nil
	}
	return &hooks[at]
}

// ranHook reports whether the revision that is judged, or any new one, ran that Job as a hook.
func (e *entry) ranHook(job model.Ref) bool {
	isJob := func(h model.HelmHook) bool { return h.Workload() == job && h.Phase != "" }
	for revision, contents := range e.contents {
		concerned := revision == e.mine || revision > e.first.Latest().Number
		if concerned && slices.ContainsFunc(contents.Hooks, isJob) {
			return true
		}
	}
	return false
}

// conclude fixes the verdict, unless there is one.
func (e *entry) conclude(v *rule.Verdict, now time.Duration) {
	if e.verdict != nil {
		return
	}
	if len(v.Evidence) == 0 && !v.Reason.Succeeds() && e.stage != unread {
		v = v.With(string(model.KindHelm), e.ref().Name, describe(e.history.Latest()))
	}
	e.verdict, e.endedAt = v, now
	e.journal.Close(now, 0, v)
}

// endedBadly reports whether the release has a verdict that is no success.
func (e *entry) endedBadly() bool { return e.verdict != nil && !e.verdict.Reason.Succeeds() }

// describe words a line of Helm's history.
func describe(r model.HelmRevision) string {
	if r.Number == 0 {
		return "Helm has no revision of it"
	}
	return fmt.Sprintf("revision %d is %s: %s", r.Number, r.Status, cmp.Or(r.Description, "no description"))
}
