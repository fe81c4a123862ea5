// Package kind is the table of the kinds of workload that the gate can judge.
// What is true of one kind is in its own package, below this one.
package kind

import (
	"fmt"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Kind is one row of the table.
type Kind struct {
	Name model.Kind
	// Plan says what to read and write. It also gives the kind its Loaded method.
	access.Plan
	// Follow returns the judging half for one workload.
	Follow func() judge.Workload
}

var table = []Kind{
	{Name: model.KindRollout, Plan: rollout.Plan, Follow: rollout.New},
}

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
