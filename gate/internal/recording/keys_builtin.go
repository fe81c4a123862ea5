package recording

// The keys of Deployments, StatefulSets, DaemonSets and Jobs. keys.go has the rules for changing them.

type builtin struct {
	meta
	Generation         int64                 `json:"generation,omitempty"`
	ObservedGeneration int64                 `json:"observedGeneration,omitempty"`
	Annotations        map[verbatim]verbatim `json:"annotations,omitempty"`
	GitOps             verbatim              `json:"gitOps,omitempty"`
	Restoration        restoration           `json:"restoration,omitzero"`
	Flagger            bool                  `json:"flagger,omitempty"`
	Template           template              `json:"template"`
	Desired            int                   `json:"desired,omitempty"`
	MaxUnavailable     int                   `json:"maxUnavailable,omitempty"`
	MinReadySeconds    int                   `json:"minReadySeconds,omitempty"`
	StartupSeconds     int                   `json:"startupSeconds,omitempty" since:"3"`
	Misscheduled       int                   `json:"misscheduled,omitempty" since:"3"`
	OnDelete           bool                  `json:"onDelete,omitempty"`
	Pods               int                   `json:"pods,omitempty"`
	Updated            int                   `json:"updated,omitempty"`
	Available          int                   `json:"available,omitempty"`
	Conditions         []condition           `json:"conditions,omitempty"`
	Deployment         *deployment           `json:"deployment,omitempty"`
	StatefulSet        *statefulSet          `json:"statefulSet,omitempty"`
	Job                *job                  `json:"job,omitempty"`
}

type deployment struct {
	Revision        int  `json:"revision,omitempty"`
	Paused          bool `json:"paused,omitempty"`
	Recreate        bool `json:"recreate,omitempty"`
	DeadlineSeconds int  `json:"deadlineSeconds,omitempty"`
}

type statefulSet struct {
	UpdateRevision verbatim `json:"updateRevision,omitempty"`
	Partition      int      `json:"partition,omitempty"`
	FirstOrdinal   int      `json:"firstOrdinal,omitempty"`
	Parallel       bool     `json:"parallel,omitempty"`
}

type job struct {
	Suspended   bool     `json:"suspended,omitempty"`
	Parallelism int      `json:"parallelism,omitempty"`
	Completions int      `json:"completions,omitempty"`
	Active      int      `json:"active,omitempty"`
	Succeeded   int      `json:"succeeded,omitempty"`
	Failed      int      `json:"failed,omitempty"`
	ManagedBy   verbatim `json:"managedBy,omitempty"`
}

type controllerRevision struct {
	meta
	Revision  int      `json:"revision"`
	Hash      verbatim `json:"hash"`
	Template  template `json:"template"`
	Placement verbatim `json:"placement,omitempty"`
}
