package recovery

import (
	"fmt"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Step is what to do next: write, wait, or stop and report.
type Step struct {
	// Action is the one that the step belongs to; "" if that has not changed.
	Action Action
	Write  *model.Write
	// WaitingFor completes "gave up while waiting for".
	WaitingFor string
	// Report, once set, ends the recovery. Confirmed says that it had its effect.
	Report    string
	Confirmed bool
	// These say why it had none: another update took over, no revision to go back to is known, or the gate stopped waiting.
	Overtaken, NeedsTarget, Abandoned bool
	// Overruled is set if that is because a person has promoted the update.
	Overruled bool
}

// Done is the step that ends a recovery which worked.
func Done(format string, args ...any) Step {
	return Step{Report: fmt.Sprintf(format, args...), Confirmed: true}
}

// GiveUp is the step that ends a recovery which did not.
func GiveUp(format string, args ...any) Step { return Step{Report: fmt.Sprintf(format, args...)} }

func overtaken(format string, args ...any) Step {
	return Step{Report: fmt.Sprintf(format, args...), Overtaken: true}
}

// Overruled is the step for an update that a person has promoted.
func Overruled() Step {
	return Step{Report: "nothing was changed: somebody promoted this update, and the gate does not overrule that", Overruled: true}
}

// Restore is the step that puts an earlier template back.
func Restore(w model.Write) Step {
	w.Verb = model.Restore
	return Step{Write: &w, WaitingFor: "the earlier template to be accepted"}
}

// Restored is the step that ends a rollback, once the template is stable under that revision.
func Restored(t model.Template, revision int) Step {
	return Done("the earlier template (%s) is stable again, as revision %d", strings.Join(t.Images(), ", "), revision)
}

// PreviousDown is the step that refuses to go back to a revision which was no better.
func PreviousDown(revision int) Step {
	return GiveUp("refused: revision %d, which was stable before, had no pod available", revision)
}

// Restoring is the step that waits for a restored template to take over.
func Restoring() Step { return Step{WaitingFor: "the restored template to become stable"} }
