package audit

import (
	"fmt"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Blocking describes the analysis or experiment that the update is waiting for, or returns "".
func (rep Report) Blocking() string {
	for _, c := range rep.audit.checks {
		ref, named := rep.r.Status.Current[c.role]
		switch {
		case c.at != current || c.role == model.RoleBackground || experimentOverdue(rep.in.Snapshot, c.run):
		case c.run != nil && !c.run.Phase.Finished():
			return describeRunning(c.role, c.run.Metrics)
		case c.run == nil && named && !ref.Phase.Finished():
			return describeRunning(c.role, nil)
		}
	}
	return ""
}

// experimentOverdue reports an experiment that should have ended, since its required
// runs have passed. The controller leaves it running for good if another run had not finished.
func experimentOverdue(s *model.Snapshot, run *model.Run) bool {
	if run == nil || len(run.Required) == 0 || run.Phase.Finished() {
		return false
	}
	passed := slices.DeleteFunc(children(s, run), func(child *model.Run) bool {
		return !slices.Contains(run.Required, child.Name) || child.Phase != model.Successful
	})
	return len(passed) == len(run.Required)
}

// Overdue returns a check that is over, and that the controller has not acted
// on, as the cause of a stall. silence is the evidence against the controller.
func (rep Report) Overdue(silence rule.Evidence) *rule.Verdict {
	for _, c := range rep.audit.checks {
		if c.at != current || c.run == nil || c.role == model.RoleBackground {
			continue
		}
		if experimentOverdue(rep.in.Snapshot, c.run) {
			return rule.End(result.ControllerNotActing, "the required analysis of %s has passed, and the controller has not ended the experiment", c).
				With("Experiment", c.run.Name, "the controller leaves it running if an analysis that is not required outlasts those that are")
		}
		if acted := c.role == model.RolePre && rep.r.Status.Current[c.role].Phase.Finished(); c.run.Phase.Finished() && !acted {
			return rule.End(result.ControllerNotActing, "%s has finished (%s), and the controller has not acted on it", c, c.run.Phase).WithAll(silence)
		}
	}
	return nil
}

// NotPassed names a check that keeps a pause from being left, or returns "".
// Background analysis runs until the end, so only a bad result of it does.
func (rep Report) NotPassed() string {
	for _, c := range rep.audit.checks {
		phase := rep.r.Status.Current[c.role].Phase
		if c.run != nil {
			phase = c.run.Phase
		}
		if c.at == current && (phase.Bad() || phase == model.Inconclusive || c.role == model.RolePre && phase != model.Successful) {
			return fmt.Sprintf("%s has not passed", c)
		}
	}
	return ""
}

// Unended names a check that the update is past, and whose run is still being stopped,
// or returns "". Such a run can still end Failed.
func (rep Report) Unended() string {
	if !rep.applies() {
		return ""
	}
	unfinished := func(run *model.Run) bool { return !run.Phase.Finished() }
	for _, c := range rep.audit.checks {
		if c.at == behind && c.run != nil && (unfinished(c.run) || firstChild(rep.in.Snapshot, c.run, unfinished) != nil) &&
			!rep.tolerates(c.check, result.AnalysisCutShort) {
			return fmt.Sprintf("%s has not ended", c)
		}
	}
	return ""
}

// Unexplained reports whether the update was promoted with a run missing, and no event says why.
func (rep Report) Unexplained() bool {
	return rep.applies() && rep.r.Promoted() && rep.in.Snapshot.Readable(model.Events) && rep.in.completion() == "" &&
		slices.ContainsFunc(rep.audit.checks, func(c checkRun) bool { return c.run == nil })
}

// applies reports whether there is anything to audit, and the right to do so.
func (rep Report) applies() bool { return !rep.exempt() && rep.in.Snapshot.Readable(model.Runs) }
