package audit

import (
	"fmt"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// check is one analysis or experiment that the spec declares.
type check struct {
	role model.Role
	// index is that of the canary step, for the roles that have one.
	index int
}

func checkOf(run *model.Run) check { return check{run.Role, run.StepIndex} }

// isStep reports whether the check is one of the canary's steps.
func (c check) isStep() bool { return c.role == model.RoleStep || c.role == model.RoleExperiment }

func (c check) name() string {
	switch c.role {
	case model.RoleStep:
		return fmt.Sprintf("analysis of step %d", c.index+1)
	case model.RoleExperiment:
		return fmt.Sprintf("experiment of step %d", c.index+1)
	}
	return string(c.role) + " analysis"
}

func (c check) String() string { return "the " + c.name() }

func declared(r *model.Rollout) []check {
	var list []check
	for i, step := range r.Steps() {
		switch step.Kind {
		case model.StepAnalysis:
			list = append(list, check{model.RoleStep, i})
		case model.StepExperiment:
			list = append(list, check{model.RoleExperiment, i})
		}
	}
	if r.Canary != nil && r.Canary.Background {
		list = append(list, check{role: model.RoleBackground})
	}
	if r.BlueGreen != nil && r.BlueGreen.Pre {
		list = append(list, check{role: model.RolePre})
	}
	if r.BlueGreen != nil && r.BlueGreen.Post {
		list = append(list, check{role: model.RolePost})
	}
	return list
}

// position is where a check lies, seen from where the update stands.
type position int

const (
	ahead position = iota
	current
	behind
)

func (c check) position(r *model.Rollout, hash string) position {
	switched := r.Status.ActiveHash == hash
	switch {
	case r.Promoted(), c.role == model.RolePre && switched, c.isStep() && r.Status.StepIndex > c.index:
		return behind
	case c.role == model.RolePost && !switched, c.isStep() && r.Status.StepIndex < c.index,
		c.role == model.RoleBackground && r.Canary != nil && !r.Canary.BackgroundDue(r.Status.StepIndex):
		return ahead
	}
	return current
}

// sharesStep reports whether setCanaryScale stands in the same step. The
// controller ends such a step once the pods are scaled, and does not wait for the check.
func (c check) sharesStep(r *model.Rollout) bool {
	return c.isStep() && c.index < len(r.Steps()) && r.Steps()[c.index].Scales
}

// checkRun is a check with the run that counts for it, if there is one.
type checkRun struct {
	check
	at  position
	run *model.Run
}
