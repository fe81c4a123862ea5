package model

import "time"

// Status is a Rollout's status.
type Status struct {
	ObservedGeneration int64      `json:"observedGeneration,omitempty"`
	WorkloadGeneration int64      `json:"workloadGeneration,omitempty"`
	Phase              string     `json:"phase,omitempty"`
	Message            string     `json:"message,omitempty"`
	Conditions         Conditions `json:"conditions,omitempty"`
	Hash               string     `json:"hash,omitempty"`
	StableHash         string     `json:"stableHash,omitempty"`
	ActiveHash         string     `json:"activeHash,omitempty"`
	StepIndex          int        `json:"stepIndex,omitempty"`
	StepHash           string     `json:"stepHash,omitempty"`
	Pauses             []Pause    `json:"pauses,omitempty"`
	ControllerPause    bool       `json:"controllerPause,omitempty"`
	Abort              bool       `json:"abort,omitempty"`
	AbortedAt          time.Time  `json:"abortedAt,omitzero"`
	PromoteFull        bool       `json:"promoteFull,omitempty"`
	RestartedAt        time.Time  `json:"restartedAt,omitzero"`
	Pods               int        `json:"pods,omitempty"`
	Updated            int        `json:"updated,omitempty"`
	Available          int        `json:"available,omitempty"`
	Weights            *Weights   `json:"weights,omitempty"`
	Plugins            []Plugin   `json:"plugins,omitempty"`
	// Current names the runs and the experiment that the controller is following.
	Current map[Role]RunRef `json:"current,omitempty"`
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
	Reason PauseReason `json:"reason"`
	Since  time.Time   `json:"since,omitzero"`
}

// Weights is the split that the controller last gave the router.
type Weights struct {
	Canary     int    `json:"canary,omitempty"`
	CanaryHash string `json:"canaryHash,omitempty"`
	Stable     int    `json:"stable,omitempty"`
	StableHash string `json:"stableHash,omitempty"`
	Unverified bool   `json:"unverified,omitempty"`
}

// Plugin is the state of a plugin step's Run operation.
type Plugin struct {
	Index   int    `json:"index"`
	Name    string `json:"name"`
	Phase   Phase  `json:"phase"`
	Message string `json:"message,omitempty"`
}

// RunRef is the Rollout's lagging copy of a run's state.
type RunRef struct {
	Name  string `json:"name"`
	Phase Phase  `json:"phase,omitempty"`
}
