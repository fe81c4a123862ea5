package recovery

import (
	"fmt"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Settle returns the step to take in place of the kind's, once a template has been restored. A restore is settled
// in the same request that makes it. One that this run has adopted may have been cut short, so it is settled again.
// promotes is set for a kind whose restored template still has to be promoted.
func (r *Recovery) Settle(in Input, step Step, promotes bool) Step {
	if r.progress.Restored == "" || step.Write != nil {
		return step
	}
	if r.settled == nil {
		if !in.Subject.Restoration.CanSettle || in.Subject.Restoration.Of != r.order.Revision {
			return step
		}
		write := model.Write{Verb: model.Settle, Mark: in.Subject.Restoration, Workload: in.Subject.Holder}
		return Step{Write: &write, WaitingFor: "the restored fields to be handed back"}
	}
	promotionIsDue := promotes && !r.pushed && !in.Subject.Promoted
	if gone := r.settled.Needs.Gone; len(gone) > 0 && !promotionIsDue {
		return GiveUp("the earlier template is restored, but its pods cannot start: %s", GoneConfig(gone))
	}
	return step
}

// GoneConfig says what restored pods lack.
func GoneConfig(gone []string) string {
	if len(gone) == 1 {
		return gone[0] + " is gone"
	}
	return strings.Join(gone, ", ") + " are gone"
}

// UnseenConfig warns that the gate could not look for what restored pods need.
func UnseenConfig(unseen []string) string {
	return fmt.Sprintf("the restored pods need %s; the gate may not read that, so it did not look whether it is still there",
		strings.Join(unseen, ", "))
}

// Warnings tells what a restore of the template has left undone. toolDeclined is set if the run has already said why no tool did more.
func Warnings(settled *model.Settlement, toolDeclined bool) []rule.Warning {
	if settled == nil {
		return nil
	}
	message := "only the pod template went back: other fields and objects, such as ConfigMaps, are as the release left them"
	if settled.HelmRelease != "" && !toolDeclined {
		message += fmt.Sprintf("; Helm still records that release, so take it back whole with the target helm/%s", settled.HelmRelease)
	}
	if settled.StillOwned != "" {
		message += "; the next server-side apply needs --force-conflicts, because the fields could not be handed back: " + settled.StillOwned
	}
	warnings := []rule.Warning{{Reason: result.TemplatesOnly, Message: message}}
	if unseen := settled.Needs.Unseen; len(unseen) > 0 {
		warnings = append(warnings, rule.Warning{Reason: result.ConfigUnseen, Message: UnseenConfig(unseen)})
	}
	return warnings
}
