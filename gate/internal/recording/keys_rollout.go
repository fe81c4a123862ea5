package recording

import "time"

// The keys of the objects of Argo Rollouts. keys.go has the rules for changing them.

type rollout struct {
	meta
	Generation           int64                 `json:"generation"`
	Revision             int                   `json:"revision,omitempty"`
	Annotations          map[verbatim]verbatim `json:"annotations,omitempty"`
	InstanceID           verbatim              `json:"instanceID,omitempty"`
	GitOps               verbatim              `json:"gitOps,omitempty"`
	Restoration          restoration           `json:"restoration,omitzero" since:"2"`
	AbortedFor           verbatim              `json:"abortedFor,omitempty"`
	Replicas             int                   `json:"replicas"`
	MaxUnavailable       int                   `json:"maxUnavailable,omitempty"`
	Template             template              `json:"template,omitzero"`
	StrategyUnmet        []verbatim            `json:"strategyUnmet,omitempty" since:"2"`
	StrategyAltered      []alteration          `json:"strategyAltered,omitempty" since:"3"`
	StrategyPruned       []verbatim            `json:"strategyPruned,omitempty" since:"2"`
	WorkloadRef          *workloadRef          `json:"workloadRef,omitempty"`
	Held                 bool                  `json:"held,omitempty"`
	DeadlineSeconds      int                   `json:"deadlineSeconds"`
	DeadlineAbort        bool                  `json:"deadlineAbort,omitempty"`
	RestartAt            time.Time             `json:"restartAt,omitzero"`
	RollbackWindow       int                   `json:"rollbackWindow,omitempty"`
	EphemeralAnnotations bool                  `json:"ephemeralAnnotations,omitempty"`
	Canary               *canary               `json:"canary,omitempty"`
	BlueGreen            *blueGreen            `json:"blueGreen,omitempty"`
	Status               status                `json:"status"`
	RunHistoryLimit      *int                  `json:"runHistoryLimit,omitempty" since:"2"`
	StrategyWritten      time.Time             `json:"strategyWritten,omitzero" since:"2"`
}

type workloadRef struct {
	Kind verbatim `json:"kind"`
	Name verbatim `json:"name"`
}

type canary struct {
	Steps          []step     `json:"steps,omitempty"`
	Router         verbatim   `json:"router,omitempty"`
	NoRouter       bool       `json:"noRouter,omitempty"`
	StableService  verbatim   `json:"stableService,omitempty"`
	MaxWeight      int        `json:"maxWeight"`
	Background     bool       `json:"background,omitempty"`
	BackgroundFrom int        `json:"backgroundFrom,omitempty"`
	Threshold      *threshold `json:"threshold,omitempty" since:"2"`
}

type threshold struct {
	Value   int  `json:"value"`
	Percent bool `json:"percent,omitempty"`
}

type step struct {
	Kind    verbatim `json:"kind"`
	Weight  int      `json:"weight,omitempty"`
	Seconds int      `json:"seconds,omitempty"`
	Scales  bool     `json:"scales,omitempty"`
}

type blueGreen struct {
	Manual       bool `json:"manual,omitempty"`
	PauseSeconds int  `json:"pauseSeconds,omitempty"`
	Pre          bool `json:"pre,omitempty"`
	Post         bool `json:"post,omitempty"`
}

type status struct {
	ObservedGeneration int64               `json:"observedGeneration,omitempty"`
	WorkloadGeneration int64               `json:"workloadGeneration,omitempty"`
	Phase              verbatim            `json:"phase,omitempty"`
	Message            string              `json:"message,omitempty"`
	Conditions         []condition         `json:"conditions,omitempty"`
	Hash               verbatim            `json:"hash,omitempty"`
	StableHash         verbatim            `json:"stableHash,omitempty"`
	ActiveHash         verbatim            `json:"activeHash,omitempty"`
	StepIndex          int                 `json:"stepIndex,omitempty"`
	StepHash           verbatim            `json:"stepHash,omitempty"`
	Pauses             []pause             `json:"pauses,omitempty"`
	ControllerPause    bool                `json:"controllerPause,omitempty"`
	Abort              bool                `json:"abort,omitempty"`
	AbortedAt          time.Time           `json:"abortedAt,omitzero"`
	PromoteFull        bool                `json:"promoteFull,omitempty"`
	RestartedAt        time.Time           `json:"restartedAt,omitzero"`
	Pods               int                 `json:"pods,omitempty"`
	Updated            int                 `json:"updated,omitempty"`
	Available          int                 `json:"available,omitempty"`
	Weights            *weights            `json:"weights,omitempty"`
	Plugins            []plugin            `json:"plugins,omitempty"`
	Current            map[verbatim]runRef `json:"current,omitempty"`
}

type pause struct {
	Reason verbatim  `json:"reason"`
	Since  time.Time `json:"since,omitzero"`
}

type weights struct {
	Canary     int      `json:"canary,omitempty"`
	CanaryHash verbatim `json:"canaryHash,omitempty"`
	Stable     int      `json:"stable,omitempty"`
	StableHash verbatim `json:"stableHash,omitempty"`
	Unverified bool     `json:"unverified,omitempty"`
}

type plugin struct {
	Index   int      `json:"index"`
	Name    verbatim `json:"name"`
	Phase   verbatim `json:"phase"`
	Message string   `json:"message,omitempty"`
}

type runRef struct {
	Name  verbatim `json:"name"`
	Phase verbatim `json:"phase,omitempty"`
}

type run struct {
	meta
	Role       verbatim   `json:"role,omitempty"`
	Revision   int        `json:"revision,omitempty"`
	Hash       verbatim   `json:"hash,omitempty"`
	StepIndex  int        `json:"stepIndex,omitempty"`
	Attempt    int        `json:"attempt,omitempty"`
	Terminated bool       `json:"terminated,omitempty"`
	Phase      verbatim   `json:"phase,omitempty"`
	Message    string     `json:"message,omitempty"`
	Ended      time.Time  `json:"ended,omitzero"`
	Metrics    []metric   `json:"metrics,omitempty"`
	Required   []verbatim `json:"required,omitempty"`
	Counted    []verbatim `json:"counted,omitempty"`
	TTLSeconds *int       `json:"ttlSeconds,omitempty" since:"2"`
}

type metric struct {
	Name         verbatim      `json:"name"`
	Condition    string        `json:"condition,omitempty"`
	DryRun       bool          `json:"dryRun,omitempty"`
	Wanted       int           `json:"wanted,omitempty"`
	WantedStreak int           `json:"wantedStreak,omitempty"`
	Phase        verbatim      `json:"phase,omitempty"`
	Message      string        `json:"message,omitempty"`
	Taken        int           `json:"taken,omitempty"`
	Good         int           `json:"good,omitempty"`
	Failed       int           `json:"failed,omitempty"`
	Errors       int           `json:"errors,omitempty"`
	Streak       int           `json:"streak,omitempty"`
	Last         []measurement `json:"last,omitempty"`
}

type measurement struct {
	Phase        verbatim `json:"phase"`
	Value        string   `json:"value,omitempty"`
	Message      string   `json:"message,omitempty"`
	Interrupted  bool     `json:"interrupted,omitempty"`
	Job          verbatim `json:"job,omitempty"`
	JobNamespace verbatim `json:"jobNamespace,omitempty"`
}
