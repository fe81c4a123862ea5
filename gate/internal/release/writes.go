package release

import (
	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
)

// writesFor is the one answer to "may this workload be written to now?". When the tool itself may write is decided in undo.go.
func (r *Release) writesFor(m *member, progress delivery.Progress) judge.Writes {
	o, sure := r.options, r.isSureOfUpdate(m, progress)
	writes := judge.Writes{OnFailure: judge.FailureNone, ByTool: r.undo.stateFor(m.target.Ref)}
	// A retry makes its write before it pins, and only to an update that matches in full.
	writes.Command = m.expect.Any() && (sure || o.Command == judge.Retry)
	switch {
	case o.ReadOnly:
		writes.Withheld = judge.InReplay
	case progress.Running:
		writes.Withheld = judge.WhileDeploying
	}
	if !sure {
		return writes
	}
	if m.target.NothingToUndo() {
		writes.Command = false
	} else {
		writes.OnFailure = o.OnFailure
	}
	if o.OnPause == judge.PausePromote {
		writes.Promote, writes.PromotePause = !o.Together, r.barriers.cleared[m]
	}
	return writes
}

// isSureOfUpdate reports whether the member's update is known to be this release's, and so the gate's to promote or take back.
func (r *Release) isSureOfUpdate(m *member, progress delivery.Progress) bool {
	imageNeverCame := r.images.expired && m.imagesOnly()
	siblingNeverCame := r.siblings == judge.SiblingNeverCame && !m.expect.Any()
	// If a sibling was superseded, say, another release may be under way here too.
	calledOffWithoutFault := r.ending.isCalledOff(m) && !recovery.Applies(r.ending.reason)
	return !isUnchanged(m, progress) && !imageNeverCame && !siblingNeverCame && !calledOffWithoutFault && !r.failedWithoutTrace(m, progress)
}

// failedWithoutTrace reports whether the deploy command has failed, and nothing that was expected of it has come.
// Whatever has changed meanwhile in a workload of which nothing is expected may then be another pipeline's work.
func (r *Release) failedWithoutTrace(m *member, progress delivery.Progress) bool {
	if !progress.Failed || m.expect.Any() {
		return false
	}
	expected := r.images.shared()
	for _, other := range r.members {
		if other.expect.Any() && len(other.Unmet(r.delivery.Progress(other.target).Applied())) == 0 {
			return false
		}
		expected = expected || other.expect.Any()
	}
	return expected
}
