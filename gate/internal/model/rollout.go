package model

import (
	"slices"
	"time"
)

// InstanceLabel leaves a Rollout to the controller with that --instance-id.
const InstanceLabel = "argo-rollouts.argoproj.io/controller-instance-id"

// Rollout is an Argo Rollout, with the controller's defaults filled in.
type Rollout struct {
	Meta
	Generation int64
	Revision   int
	// Annotations holds only the keys that the user expects.
	Annotations map[string]string
	InstanceID  string
	GitOps      string
	// AbortedFor is the reason for which a gate set the present abort.
	AbortedFor  string
	Restoration Restoration

	Replicas       int
	MaxUnavailable int
	Selector       string
	Template       Template
	// These are to spec.strategy what Template.Unmet, Pruned and Altered are to the template.
	StrategyUnmet, StrategyPruned []string
	StrategyAltered               []Alteration
	WorkloadRef                   *WorkloadRef
	// Held is spec.paused.
	Held            bool
	DeadlineSeconds int
	DeadlineAbort   bool
	RestartAt       time.Time
	RollbackWindow  int
	// RunHistoryLimit is how many successful runs the controller keeps. It is nil in a recording that does not say.
	RunHistoryLimit *int
	// StrategyWritten is when whoever owns spec.strategy last changed the Rollout.
	StrategyWritten time.Time
	// EphemeralAnnotations is set when the controller rewrites pod annotations.
	EphemeralAnnotations bool

	Canary    *Canary
	BlueGreen *BlueGreen
	Status    Status
}

// WorkloadRef names the object that holds a Rollout's template.
type WorkloadRef struct {
	Kind string
	Name string
}

// Canary is the canary strategy.
type Canary struct {
	Steps []Step
	// Router names the traffic routers; empty for a basic canary.
	Router string
	// NoRouter is set when trafficRouting names none. Pods are then scaled as for a router, and no weight is applied.
	NoRouter      bool
	StableService string
	MaxWeight     int
	Background    bool
	// Threshold is replicaProgressThreshold, if that is set.
	Threshold *Threshold
	// BackgroundFrom is startingStep.
	BackgroundFrom int
}

// BackgroundDue reports whether background analysis runs at that step index.
// The controller ignores startingStep in a canary with no steps.
func (c *Canary) BackgroundDue(index int) bool { return len(c.Steps) == 0 || index >= c.BackgroundFrom }

// Threshold is the number or percentage of available pods with which the controller goes on.
type Threshold struct {
	Value   int
	Percent bool
}

// Needed returns how many of the desired pods the controller waits for.
func (r *Rollout) Needed(desired int) int {
	switch {
	case r.Canary == nil || r.Canary.Threshold == nil:
		return desired
	case r.Canary.Threshold.Percent:
		return min(desired, (desired*r.Canary.Threshold.Value+99)/100)
	}
	return min(desired, r.Canary.Threshold.Value)
}

// StepKind is what a canary step does.
type StepKind string

// The step kinds. StepOther covers kinds of later controllers.
const (
	StepWeight     StepKind = "setWeight"
	StepScale      StepKind = "setCanaryScale"
	StepRoute      StepKind = "route"
	StepManual     StepKind = "pause"
	StepTimed      StepKind = "timedPause"
	StepAnalysis   StepKind = "analysis"
	StepExperiment StepKind = "experiment"
	StepPlugin     StepKind = "plugin"
	StepOther      StepKind = "other"
)

// Step is one canary step.
type Step struct {
	Kind    StepKind
	Weight  int
	Seconds int
	// Scales is set on an analysis or experiment that shares its step with
	// setCanaryScale. The controller ends that step without waiting for the check.
	Scales bool
}

// BlueGreen is the blue-green strategy.
type BlueGreen struct {
	Manual       bool
	PauseSeconds int
	Pre          bool
	Post         bool
}

// Steps returns the canary steps; none for blue-green.
func (r *Rollout) Steps() []Step {
	if r.Canary == nil {
		return nil
	}
	return r.Canary.Steps
}

// Step returns the current canary step, or the zero Step when there is none.
func (r *Rollout) Step() Step {
	if steps, i := r.Steps(), r.Status.StepIndex; i >= 0 && i < len(steps) {
		return steps[i]
	}
	return Step{}
}

// HasStep reports whether any canary step is of that kind.
func (r *Rollout) HasStep(kind StepKind) bool {
	return slices.ContainsFunc(r.Steps(), func(s Step) bool { return s.Kind == kind })
}

// Routed reports whether trafficRouting is set. The controller then scales the pods without regard to the weight.
func (r *Rollout) Routed() bool { return r.Canary != nil && r.Canary.Router != "" }

// HasRouter reports whether trafficRouting names a router, which then applies the weights.
func (r *Rollout) HasRouter() bool { return r.Routed() && !r.Canary.NoRouter }

// Deadline is progressDeadlineSeconds.
func (r *Rollout) Deadline() time.Duration { return time.Duration(r.DeadlineSeconds) * time.Second }

// UnreportedService names the stable Service if the status cannot show that it was
// switched. With a router it can: the weights change only afterwards.
func (r *Rollout) UnreportedService() string {
	if r.Canary == nil || r.HasRouter() {
		return ""
	}
	return r.Canary.StableService
}

// WeightAt returns the last setWeight at or before the step index.
func (r *Rollout) WeightAt(index int) int {
	steps := r.Steps()
	if r.Canary != nil && index >= len(steps) {
		return r.Canary.MaxWeight
	}
	for i := min(index, len(steps)-1); i >= 0; i-- {
		if steps[i].Kind == StepWeight {
			return steps[i].Weight
		}
	}
	return 0
}

// DeclaresAnalysis reports whether an update has any analysis or experiment to pass.
func (r *Rollout) DeclaresAnalysis() bool {
	if r.BlueGreen != nil {
		return r.BlueGreen.Pre || r.BlueGreen.Post
	}
	return r.Canary != nil && r.Canary.Background || r.HasStep(StepAnalysis) || r.HasStep(StepExperiment)
}

// Promoted reports whether the current template is the stable one.
func (r *Rollout) Promoted() bool {
	return r.Status.Hash != "" && r.Status.Hash == r.Status.StableHash
}

// EditedSinceCompletion reports whether the strategy may not be the one that the promoted update went through.
func (r *Rollout) EditedSinceCompletion() bool {
	return r.Promoted() && r.Completed().True && r.StrategyWritten.After(r.Completed().Changed)
}

// Observed reports whether the controller has seen this generation of the spec.
func (r *Rollout) Observed() bool { return r.Status.ObservedGeneration == r.Generation }

// Healthy reports the controller's own opinion, which alone proves nothing.
func (r *Rollout) Healthy() bool { return r.Status.Phase == "Healthy" }

// Restarting reports whether a restart has been asked for and is not finished.
func (r *Rollout) Restarting() bool {
	return !r.RestartAt.IsZero() && !r.RestartAt.Equal(r.Status.RestartedAt)
}

// Pause returns the pause condition with any of these reasons.
func (r *Rollout) Pause(reasons ...PauseReason) (Pause, bool) {
	for _, p := range r.Status.Pauses {
		if slices.Contains(reasons, p.Reason) {
			return p, true
		}
	}
	return Pause{}, false
}

// Progressing returns the condition that carries aborts and the deadline.
func (r *Rollout) Progressing() Condition { return r.Status.Conditions.Get(Progressing) }

// Completed returns the condition that flips when an update starts and ends.
func (r *Rollout) Completed() Condition { return r.Status.Conditions.Get(Completed) }
