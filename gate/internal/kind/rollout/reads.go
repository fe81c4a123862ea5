package rollout

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

var (
	rolloutResource    = access.Resource{Group: "argoproj.io", Version: "v1alpha1", Name: "rollouts", Kind: "Rollout"}
	runResource        = access.Resource{Group: "argoproj.io", Version: "v1alpha1", Name: "analysisruns", Kind: "AnalysisRun"}
	experimentResource = access.Resource{Group: "argoproj.io", Version: "v1alpha1", Name: "experiments", Kind: "Experiment"}
	templateHolders    = map[string]access.Resource{
		"Deployment": access.Deployments, "ReplicaSet": access.ReplicaSets, "PodTemplate": access.PodTemplates,
	}
)

// Plan says what a source reads and writes for a Rollout.
var Plan = access.Plan{
	Resource: rolloutResource, Collection: model.Rollouts, InstalledBy: "Argo Rollouts",
	Exists: func(o *model.Objects) bool { return len(o.Rollouts) > 0 },
	Needs:  describeNeeds,
	StatusPatches: map[model.Verb]string{
		// controllerPause stays true: that is how the controller knows that it was resumed.
		model.Promote:     `{"pauseConditions":null}`,
		model.PromoteFull: `{"promoteFull":true}`,
		model.Retry:       `{"abort":false}`,
		model.Abort:       `{"abort":true}`,
		// The controller writes its own message over this one.
		model.Touch: `{"message":"rollout-gate is waiting for the controller to act on version %d"}`,
	},
	History: access.ReplicaSets, TemplateHolders: templateHolders,
	Promotions: func(o *model.Objects) access.Need { return describeNeed(model.Events, &o.Rollouts[0]) },
	Rules:      roleRules,
}

// Needs lists the collections that judging r takes, beside r itself.
func Needs(r *model.Rollout) []model.Collection {
	needs := []model.Collection{model.ReplicaSets, model.Pods}
	if r.WorkloadRef != nil {
		needs = append(needs, model.Workloads)
	}
	if r.UnreportedService() != "" {
		needs = append(needs, model.Services)
	}
	if r.DeclaresAnalysis() {
		needs = append(needs, model.Runs)
	}
	if r.HasStep(model.StepExperiment) {
		needs = append(needs, model.Experiments)
	}
	// A first deploy reads Healthy even if its router has never accepted a weight.
	settled := r.Promoted() && r.Healthy() && (!r.HasRouter() || r.Status.Weights != nil)
	// Afterwards, only events show that a check or a weight was skipped.
	if r.DeclaresAnalysis() || r.HasRouter() && r.HasStep(model.StepWeight) || !settled {
		needs = append(needs, model.Events)
	}
	if !settled {
		needs = append(needs, model.PodEvents)
	}
	if r.DeclaresAnalysis() && !r.Promoted() {
		needs = append(needs, model.AnalysisPods)
	}
	return needs
}

func describeNeeds(_ string, objects *model.Objects) []access.Need {
	if len(objects.Rollouts) == 0 {
		return nil
	}
	r := &objects.Rollouts[0]
	var needs []access.Need
	for _, collection := range Needs(r) {
		needs = append(needs, describeNeed(collection, r))
		if collection == model.PodEvents {
			needs = append(needs, access.ClaimEvents())
		}
	}
	return needs
}

// describeNeed says how the controller labels and names the objects of one collection.
func describeNeed(collection model.Collection, r *model.Rollout) access.Need {
	anyHash, thisHash := access.Selector{Labels: decode.HashLabel}, access.Selector{Labels: decode.HashLabel + "=" + r.Status.Hash}
	ownLabels := access.Selector{Labels: cmp.Or(r.Selector, decode.HashLabel)}
	need := access.Need{Collection: collection, Owns: ownedByRollout, InStatus: inStatus(collection, r)}
	switch collection {
	case model.Workloads:
		return referredTo(collection, templateHolders[r.WorkloadRef.Kind], r.WorkloadRef.Name)
	case model.Services:
		return referredTo(collection, access.Services, r.UnreportedService())
	case model.Events:
		return access.OwnEvents(rolloutResource.Kind, r.UID)
	case model.PodEvents:
		return access.PodEvents(2) // ROLLOUT-HASH-RANDOM
	case model.ReplicaSets:
		need.Resource, need.Narrow, need.Shared = access.ReplicaSets, ownLabels, anyHash
	case model.Runs:
		need.Resource, need.Owns = runResource, ownsRun
		if !r.HasStep(model.StepExperiment) { // an experiment's runs have no labels
			need.Narrow = thisHash
		}
	case model.Experiments:
		need.Resource = experimentResource
	case model.AnalysisPods:
		need.Resource, need.Narrow.Labels, need.Optional, need.OnDemand = access.Pods, "job-name", true, true
		need.Shared = need.Narrow
		need.Owns = func(_ string, owner access.Owner) bool {
			return owner.Kind == "Job" && analysisJobName.MatchString(owner.Name)
		}
	case model.Pods:
		need.Resource, need.Narrow, need.Shared, need.Optional = access.Pods, ownLabels, anyHash, true
		need.Owns = access.OwnedBy(access.ReplicaSets.Kind, 1) // ROLLOUT-HASH
	}
	return need
}

// inStatus reports whether the Rollout's status counts or names objects of the collection.
func inStatus(collection model.Collection, r *model.Rollout) bool {
	for role, run := range r.Status.Current {
		holder := model.Runs
		if role == model.RoleExperiment {
			holder = model.Experiments
		}
		if run.Name != "" && holder == collection {
			return true
		}
	}
	return r.Status.Pods > 0 && slices.Contains([]model.Collection{model.Pods, model.ReplicaSets}, collection)
}

func referredTo(collection model.Collection, resource access.Resource, name string) access.Need {
	return access.Need{Collection: collection, Resource: resource, Name: name, Narrow: access.ByName(name)}
}

var (
	// An analysis Job is named RUN-UID.METRIC.NUMBER, which does not say whose it is.
	analysisJobName = regexp.MustCompile(`^[0-9a-f-]{36}\.`)
	ownedByRollout  = access.OwnedBy(rolloutResource.Kind, 0)
	// An experiment is named ROLLOUT-HASH-REVISION-STEP, and then -ATTEMPT if it is tried again.
	ownedByExperiment, ownedByRetriedExperiment = access.OwnedBy(experimentResource.Kind, 3), access.OwnedBy(experimentResource.Kind, 4)
)

func ownsRun(name string, owner access.Owner) bool {
	return ownedByRollout(name, owner) || ownedByExperiment(name, owner) || ownedByRetriedExperiment(name, owner)
}
