package audit

import (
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

// AwaitedJob returns the name of a Job that a run of a current check is waiting for, and that run's UID.
func (rep Report) AwaitedJob() (job, runUID string) {
	for _, c := range rep.audit.checks {
		if c.at != current || c.run == nil || c.role == model.RoleBackground {
			continue
		}
		for _, run := range append(children(rep.in.Snapshot, c.run), c.run) {
			for _, m := range run.Metrics {
				if last := m.Latest(); last.Job != "" && !last.Phase.Finished() {
					return last.Job, run.UID
				}
			}
		}
	}
	return "", ""
}
