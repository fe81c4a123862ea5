package model

import "time"

// Status is a Rollout's status.
type Status struct {
	ObservedGeneration int64
	WorkloadGeneration int64
	Phase              string
	Message            string
	Conditions         Conditions
	Hash               string
	StableHash         string
	ActiveHash         string
	StepIndex          int
	StepHash           string
	Pauses             []Pause
	ControllerPause    bool
	Abort              bool
	AbortedAt          time.Time
	PromoteFull        bool
	RestartedAt        time.Time
	Pods               int
	Updated            int
	Available          int
	Weights            *Weights
	Plugins            []Plugin
	// Current names the runs and the experiment that the controller is following.
	Current map[Role]RunRef
}

// PauseReason is why the controller paused.
type PauseReason string

// The controller's pause reasons.
const (
	PauseStep                   PauseReason = "CanaryPauseStep"
	PauseBlueGreen              PauseReason = "BlueGreenPause"
	PauseInconclusiveAnalysis   PauseReason = "InconclusiveAnalysisRun"
	PauseInconclusiveExperiment PauseReason = "InconclusiveExperiment"
)

// Pause is one of status.pauseConditions.
type Pause struct {
	Reason PauseReason
	Since  time.Time
}

// Weights is the split that the controller last gave the router.
type Weights struct {
	Canary     int
	CanaryHash string
	Stable     int
	StableHash string
	Unverified bool
}

// Plugin is the state of a plugin step's Run operation.
type Plugin struct {
	Index   int
	Name    string
	Phase   Phase
	Message string
}

// RunRef is the Rollout's lagging copy of a run's state.
type RunRef struct {
	Name  string
	Phase Phase
}
