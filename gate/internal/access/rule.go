package access

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Use is what a command line asks of one kind of workload, in one namespace.
type Use struct {
	// Workloads is empty when they are chosen by a label selector, or not at all.
	Workloads []NamedWorkload
	// FromManifests is set under -f, which shows each workload's WorkloadRef.
	FromManifests bool
	// Logs is set if container logs are shown, Writes if any flag makes the gate
	// write, and Rollback under --on-failure rollback.
	Logs, Writes, Rollback bool
}

// NamedWorkload is a workload that the command line names.
type NamedWorkload struct {
	Name        string
	WorkloadRef *model.WorkloadRef
}

// Names returns the names of the workloads.
func (u Use) Names() []string {
	var names []string
	for _, w := range u.Workloads {
		names = append(names, w.Name)
	}
	return names
}

// Rule is one rule of a Role.
type Rule struct {
	// Why is printed above the rule, for whoever has to approve it.
	Why         string
	Resource    Resource
	Subresource string
	Verbs       []string
	// Names limits the rule to those objects; empty for all.
	Names []string
}

// SameAs reports whether the two rules grant the same.
func (r Rule) SameAs(other Rule) bool {
	return r.Resource == other.Resource && r.Subresource == other.Subresource && slices.Equal(r.Verbs, other.Verbs) && slices.Equal(r.Names, other.Names)
}

// Follow allows the reading of the workloads themselves.
func Follow(r Resource, names []string) Rule {
	return Rule{Why: "Follow the update.", Resource: r, Verbs: []string{"get", "list", "watch"}, Names: names}
}

// Read allows listing and watching.
func Read(why string, r Resource, names ...string) Rule {
	return Rule{Why: why, Resource: r, Verbs: []string{"list", "watch"}, Names: names}
}

// Patch allows patching.
func Patch(why string, r Resource, subresource string, names ...string) Rule {
	return Rule{Why: why, Resource: r, Subresource: subresource, Verbs: []string{"patch"}, Names: names}
}

// PodRules allows the reading of pods, and of their logs if those are shown.
func (u Use) PodRules() []Rule {
	rules := []Rule{Read("Fail early on pods that cannot start.", Pods)}
	if u.Logs {
		rules = append(rules, Rule{Why: "Show the log of a failed container; --log-lines 0 does without.", Resource: Pods, Subresource: "log", Verbs: []string{"get"}})
	}
	return rules
}
