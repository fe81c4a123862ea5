package judge

import (
	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Transient is the KindRules of a workload that may be deleted once it has done its work, as a Job may.
type Transient interface {
	// Absent is asked when the workload is missing, or is not the expected one. It
	// returns false to leave that to the usual rules. It must change nothing.
	Absent(Look) (Absence, bool)
	// Traces returns what can still be known of the template of a workload that is gone.
	Traces(*model.Snapshot) model.Template
}

// Absence is how a Transient workload stands that is not there. If nothing was
// pinned, its Goal must hold any proof of identity too.
type Absence struct {
	Standing
	// AfterOthers holds the verdict back while any other workload of the run is
	// under way, since the workload may appear until then.
	AfterOthers bool
}

// explainAbsence lets a Transient workload answer in place of the pin. It reports whether it did.
func (j *Judge) explainAbsence(f *facts) bool {
	j.awaitsOthers = false
	transient, ok := j.workload.(Transient)
	if !ok || !f.pin.Decisive() {
		return false
	}
	absence, explained := transient.Absent(f.look)
	if !explained {
		return false
	}
	j.awaitsOthers = absence.AfterOthers
	f.pin, f.standing = pin.Status{}, absence.Standing
	if absence.AfterOthers && f.look.OthersUnderWay && f.look.Pin == nil {
		f.standing = Standing{Activity: rule.Waiting(absence.Activity.Text + "; another may be created until the rest of the release is done")}
	}
	if goal := f.standing.Goal; f.look.Pin != nil {
		f.proofs = allProofs(*f)
	} else if goal != nil {
		f.proofs = goal.Proofs
	}
	j.activity, j.proofs = f.standing.Activity, f.proofs
	return true
}

// AwaitsOthers reports whether the verdict is due as soon as Instruction.OthersUnderWay is false.
func (j *Judge) AwaitsOthers() bool { return j.awaitsOthers && j.conclusion == nil }

// RunsOnce reports whether the workload ends when its work is done.
func (j *Judge) RunsOnce() bool {
	_, transient := j.workload.(Transient)
	return transient
}

// Template returns the workload's pod template, or what is known of it.
func (j *Judge) Template(s *model.Snapshot) model.Template {
	template, known := s.Template()
	if transient, ok := j.workload.(Transient); ok && !known {
		return transient.Traces(s)
	}
	return template
}
