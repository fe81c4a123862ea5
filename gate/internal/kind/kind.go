// Package kind is the table of the kinds of workload that the gate can judge.
// What is true of one kind is in its own package, below this one.
package kind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind/daemonset"
	"github.com/OWNER/rollout-gate/gate/internal/kind/deployment"
	"github.com/OWNER/rollout-gate/gate/internal/kind/job"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout"
	"github.com/OWNER/rollout-gate/gate/internal/kind/statefulset"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Kind is one row of the table.
type Kind struct {
	Name model.Kind
	// Short is kubectl's short name for it, if it has one.
	Short string
	// Plan says what to read and write. It also gives the kind its Loaded method.
	access.Plan
	// Follow returns the judging half for one workload.
	Follow func(model.Target) judge.KindRules
	// RunsOnce is set if it runs to completion, as a Job does. It then has no revisions, and its work cannot be undone.
	RunsOnce bool
	// MayOwnPod reports, from the names alone, whether a workload that runs once may own a pod. It is nil for other kinds.
	MayOwnPod func(workload, pod string) bool
}

// CanAbort reports whether an update of this kind can be aborted, and then retried.
func (k Kind) CanAbort() bool { return k.StatusPatches[model.Abort] != "" }

// MayLendTemplate reports whether a workload of another kind may take its pod template from one of this kind.
func (k Kind) MayLendTemplate() bool {
	return slices.ContainsFunc(table, func(other Kind) bool {
		_, refers := other.TemplateHolders[string(k.Name)]
		return refers
	})
}

var table = []Kind{
	{Name: model.KindRollout, Short: "ro", Plan: rollout.Plan, Follow: func(model.Target) judge.KindRules { return rollout.New() }},
	{Name: model.KindDeployment, Short: "deploy", Plan: deployment.Plan, Follow: deployment.New},
	{Name: model.KindStatefulSet, Short: "sts", Plan: statefulset.Plan, Follow: statefulset.New},
	{Name: model.KindDaemonSet, Short: "ds", Plan: daemonset.Plan, Follow: daemonset.New},
	{Name: model.KindJob, Plan: job.Plan, Follow: job.New, RunsOnce: true, MayOwnPod: job.MayOwnPod},
}

// Default returns the kind of a workload that is named without one.
func Default() model.Kind { return table[0].Name }

// All returns every kind.
func All() []Kind { return slices.Clone(table) }

// Of returns the kind with that name. An unknown kind is an error, and never passes.
func Of(name model.Kind) (Kind, error) {
	for _, k := range table {
		if k.Name == name {
			return k, nil
		}
	}
	return Kind{}, fmt.Errorf("the gate cannot judge the kind %q", name)
}

// Must is Of for a kind that has been checked already.
func Must(name model.Kind) Kind {
	k, err := Of(name)
	if err != nil {
		panic(err)
	}
	return k
}

// PlanOf returns the plan of the kind with that name, for a source.
func PlanOf(name model.Kind) (access.Plan, error) {
	k, err := Of(name)
	return k.Plan, err
}

// Names returns the name of every kind.
func Names() []model.Kind {
	var names []model.Kind
	for _, k := range table {
		names = append(names, k.Name)
	}
	return names
}

// Parse reads a kind as kubectl spells it: singular, plural or short, with or without its API group.
func Parse(spelt string) (model.Kind, error) {
	name, group, grouped := strings.Cut(strings.ToLower(spelt), ".")
	var known []string
	for _, k := range table {
		r, singular := k.Resource, strings.ToLower(string(k.Name))
		if name != "" && slices.Contains([]string{singular, r.Name, k.Short}, name) && (!grouped || group == r.Group || group == r.Version+"."+r.Group) {
			return k.Name, nil
		}
		known = append(known, singular)
	}
	return "", fmt.Errorf("%q is not one of the kinds %s", spelt, strings.Join(known, ", "))
}

// IsWorkload reports whether the object is of a kind in the table, and not another project's kind of the same name.
func IsWorkload(ref model.ObjectRef) bool {
	k, err := Of(model.Kind(ref.Kind))
	return err == nil && k.Resource.Group == ref.Group()
}
