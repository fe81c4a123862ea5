package decode

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

type runRef struct {
	Name   string
	Status model.Phase
}

type destination struct {
	Weight          int
	PodTemplateHash string
}

type rolloutStatus struct {
	ObservedGeneration, WorkloadObservedGeneration            scalar
	Phase, Message, CurrentPodHash, StableRS, CurrentStepHash string
	CurrentStepIndex, UpdatedReplicas, AvailableReplicas      int
	Replicas                                                  int
	ControllerPause, Abort, PromoteFull                       bool
	AbortedAt, RestartedAt                                    time.Time
	Conditions                                                []condition
	PauseConditions                                           []struct {
		Reason    model.PauseReason
		StartTime time.Time
	}
	Canary struct {
		CurrentStepAnalysisRunStatus, CurrentBackgroundAnalysisRunStatus runRef
		CurrentExperiment                                                string
		Weights                                                          *struct {
			Canary, Stable destination
			Verified       *bool
		}
		StepPluginStatuses []struct {
			model.Plugin
			Operation string
			Disabled  bool
		}
	}
	BlueGreen struct {
		ActiveSelector                                                string
		PrePromotionAnalysisRunStatus, PostPromotionAnalysisRunStatus runRef
	}
}

func (w *rolloutStatus) convert() model.Status {
	s := model.Status{
		ObservedGeneration: int64(number(w.ObservedGeneration)), WorkloadGeneration: int64(number(w.WorkloadObservedGeneration)),
		Phase: w.Phase, Message: clip(w.Message),
		Hash: w.CurrentPodHash, StableHash: w.StableRS, ActiveHash: w.BlueGreen.ActiveSelector,
		StepIndex: w.CurrentStepIndex, StepHash: w.CurrentStepHash, ControllerPause: w.ControllerPause,
		Abort: w.Abort, AbortedAt: w.AbortedAt, PromoteFull: w.PromoteFull, RestartedAt: w.RestartedAt,
		Pods: w.Replicas, Updated: w.UpdatedReplicas, Available: w.AvailableReplicas,
		Current: map[model.Role]model.RunRef{},
	}
	s.Conditions = usefulConditions(w.Conditions)
	for _, p := range w.PauseConditions {
		s.Pauses = append(s.Pauses, model.Pause{Reason: p.Reason, Since: p.StartTime})
	}
	if weights := w.Canary.Weights; weights != nil {
		s.Weights = &model.Weights{
			Canary: weights.Canary.Weight, CanaryHash: weights.Canary.PodTemplateHash,
			Stable: weights.Stable.Weight, StableHash: weights.Stable.PodTemplateHash,
			Unverified: !valueOr(weights.Verified, true),
		}
	}
	for _, p := range w.Canary.StepPluginStatuses {
		if p.Operation == "Run" && !p.Disabled {
			p.Message = clip(p.Message)
			s.Plugins = append(s.Plugins, p.Plugin)
		}
	}
	for role, ref := range map[model.Role]runRef{
		model.RoleStep:       w.Canary.CurrentStepAnalysisRunStatus,
		model.RoleBackground: w.Canary.CurrentBackgroundAnalysisRunStatus,
		model.RoleExperiment: {Name: w.Canary.CurrentExperiment},
		model.RolePre:        w.BlueGreen.PrePromotionAnalysisRunStatus,
		model.RolePost:       w.BlueGreen.PostPromotionAnalysisRunStatus,
	} {
		if ref.Name != "" {
			s.Current[role] = model.RunRef{Name: ref.Name, Phase: ref.Status}
		}
	}
	return s
}

// usefulConditions keeps those that the judge reads.
func usefulConditions(all []condition) model.Conditions {
	var kept model.Conditions
	for _, c := range all {
		if kind := model.ConditionType(c.Type); kind.Useful() {
			kept = append(kept, model.Condition{
				Type: kind, True: c.Status == "True", Reason: c.Reason, Message: clip(c.Message),
				Updated: c.LastUpdateTime, Changed: c.LastTransitionTime,
			})
		}
	}
	return kept
}
