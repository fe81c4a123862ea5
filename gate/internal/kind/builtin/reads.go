package builtin

import (
	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Exists is the access.Plan.Exists of every built-in kind.
func Exists(o *model.Objects) bool { return o.Builtin() != nil }

// Selected needs objects that match the workload's own selector, of any revision.
// sharedLabel is a label that the controller puts on all such objects.
func Selected(b *model.Builtin, collection model.Collection, resource access.Resource, sharedLabel string, owns func(string, access.Owner) bool) access.Need {
	return access.Need{
		Collection: collection, Resource: resource, Owns: owns, Optional: collection == model.Pods, InStatus: b.Pods > 0,
		Narrow: access.Selector{Labels: b.Selector}, Shared: access.Selector{Labels: sharedLabel},
	}
}

// Causes needs the events that explain why pods are missing or unready. Events
// cost a scan of the namespace, so none are read while all is well.
func Causes(allIsWell bool, needs ...access.Need) []access.Need {
	if allIsWell {
		return nil
	}
	for i := range needs {
		needs[i].Optional = true
	}
	return append(needs, access.ClaimEvents())
}

// Settled reports whether the status says that every wanted pod is new and available, and no other is left.
func Settled(b *model.Builtin) bool {
	return b.Observed() && b.Pods == b.Desired && b.Updated == b.Desired && b.Available == b.Desired
}

// RevisionedPlan is the plan of a kind that owns its pods, and keeps its history in
// ControllerRevisions. revisionLabel is a label that all of those have.
func RevisionedPlan(resource access.Resource, revisionLabel string) access.Plan {
	owned := access.OwnedBy(resource.Kind, 0)
	return access.Plan{
		Resource: resource, Collection: model.Builtins, Exists: Exists, History: access.ControllerRevisions,
		Needs: func(_ string, o *model.Objects) []access.Need {
			b := o.Builtin()
			if b == nil {
				return nil
			}
			// Only events may be left to show that a DaemonSet with no nodes has lost its pods.
			noNodes := b.StatefulSet == nil && b.Observed() && b.Desired == 0
			causes := append(Causes(Settled(b) && !noNodes, access.OwnEvents(resource.Kind, b.UID)), Causes(Settled(b), access.PodEvents(1))...)
			return append(causes,
				Selected(b, model.Revisions, access.ControllerRevisions, revisionLabel, owned),
				Selected(b, model.Pods, access.Pods, decode.RevisionHashLabel, owned))
		},
		Rules: func(use access.Use) []access.Rule {
			return Rules(use, resource, access.Read("Tell the revisions apart.", access.ControllerRevisions))
		},
	}
}

// Rules returns the RBAC rules of a built-in kind. history is the rule for its
// revisions; a kind that has none cannot be rolled back.
func Rules(use access.Use, resource access.Resource, history ...access.Rule) []access.Rule {
	rules := append([]access.Rule{access.Follow(resource, use.Names())}, history...)
	rules = append(append(rules, access.Read("See refused pods and failing probes.", access.Events)), use.PodRules()...)
	if use.Rollback && len(history) > 0 {
		rules = append(rules, access.Patch("Roll back, which allows any change to the "+resource.Kind+".", resource, "", use.Names()...))
	}
	return rules
}
