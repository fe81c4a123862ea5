package expect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Applied is what is known of the write that put the manifest into the cluster. While
// nothing is, any difference from the manifest may mean that it has yet to be applied.
// Once something is, only an image's tag or digest can show that this is another release.
type Applied struct {
	// Seen is set if the deploy command was seen to write the pod template.
	Seen bool
	// By is the field manager of a tool that is known to have applied the manifest, and has ended.
	By string
	// CommandSucceeded is set once some deploy command has. If it changed nothing,
	// kubectl's own record can still show that the manifest has been applied.
	CommandSucceeded bool
	// Synced is set if a GitOps tool has applied the manifest, and ignores what still differs.
	Synced bool
}

// to completes what is known with the record in the template. That record excuses only admission's changes to
// the template: the command may have asked a GitOps tool to undo drift, or to change the strategy.
func (a Applied) to(s *model.Snapshot) Applied {
	if a.known() || !a.CommandSucceeded {
		return a
	}
	template, _ := s.Template()
	recorded := Applied{By: template.AppliedBy}
	drift, _ := recorded.sort(template.Altered)
	strategyDiffers := s.Rollout() != nil && len(s.Rollout().StrategyUnmet) > 0
	if len(drift) > 0 || strategyDiffers {
		return a
	}
	return recorded
}

func (a Applied) known() bool { return a.Seen || a.Synced || a.By != "" }

// excuses reports whether the differences, of which these are the alterations, need not be waited for.
func (a Applied) excuses(altered []model.Alteration) bool { return a.known() && len(altered) > 0 }

// sort tells the fields that another manager has set from those that admission has changed. A field
// that admission changes stays with the manager whose request it was, and one that it drops has none.
func (a Applied) sort(altered []model.Alteration) (drift, admitted []string) {
	for _, each := range altered {
		if a.By == "" || len(each.Owners) == 0 || slices.Contains(each.Owners, a.By) {
			admitted = append(admitted, each.Field)
		} else {
			drift = append(drift, fmt.Sprintf("%s, set by %s", each.Field, strings.Join(each.Owners, " and ")))
		}
	}
	return shorten(drift), shorten(admitted)
}

// Drift says which of the manifest's fields somebody else has set to other values, or returns "".
func (u Update) Drift(s *model.Snapshot) string {
	if !u.Manifest {
		return ""
	}
	drift, _ := u.Applied.to(s).sort(alterations(s))
	if len(drift) == 0 {
		return ""
	}
	return "the cluster does not run what the manifest says: " + strings.Join(drift, "; ")
}

// Admitted reports whether the manifest has been applied, and admission has changed it on the way in.
func (u Update) Admitted(s *model.Snapshot) bool {
	if !u.Manifest {
		return false
	}
	applied := u.Applied.to(s)
	_, admitted := applied.sort(alterations(s))
	return applied.known() && len(admitted) > 0
}

// AdmissionHint explains an expected manifest that does not come although its images are there, or returns "".
func (u Update) AdmissionHint(s *model.Snapshot) string {
	template, _ := s.Template()
	if !u.Manifest || u.Applied.to(s).known() || len(template.Altered) == 0 {
		return ""
	}
	return "the image tags are the manifest's. If it has been applied, admission (a webhook, a policy or a feature gate) " +
		"has probably changed the rest: let `rollout-gate run` apply it, or give --image in place of -f"
}

func alterations(s *model.Snapshot) []model.Alteration {
	template, _ := s.Template()
	if r := s.Rollout(); r != nil {
		return slices.Concat(template.Altered, r.StrategyAltered)
	}
	return template.Altered
}
