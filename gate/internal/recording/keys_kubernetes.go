package recording

import "time"

// The keys of Kubernetes' own objects. keys.go has the rules for changing them.

type meta struct {
	Name     verbatim  `json:"name"`
	UID      verbatim  `json:"uid,omitempty"`
	Version  uint64    `json:"version,omitempty"`
	Owner    verbatim  `json:"owner,omitempty"`
	Created  time.Time `json:"created,omitzero"`
	Deleting bool      `json:"deleting,omitempty"`
}

type condition struct {
	Type    verbatim  `json:"type"`
	True    bool      `json:"true,omitempty"`
	Reason  verbatim  `json:"reason,omitempty"`
	Message string    `json:"message,omitempty"`
	Updated time.Time `json:"updated,omitzero"`
	Changed time.Time `json:"changed,omitzero"`
}

type template struct {
	Containers      []container           `json:"containers,omitempty"`
	Annotations     map[verbatim]verbatim `json:"annotations,omitempty"`
	Digest          verbatim              `json:"digest,omitempty"`
	Marks           []verbatim            `json:"marks,omitempty"`
	AnnotationMarks []verbatim            `json:"annotationMarks,omitempty"`
	Unmet           []verbatim            `json:"unmet,omitempty"`
	Pruned          []verbatim            `json:"pruned,omitempty" since:"2"`
	Extras          []verbatim            `json:"extras,omitempty" since:"2"`
	Altered         []alteration          `json:"altered,omitempty" since:"3"`
	AppliedBy       verbatim              `json:"appliedBy,omitempty" since:"3"`
	Stamps          []verbatim            `json:"stamps,omitempty" since:"3"`
	Unstamped       verbatim              `json:"unstamped,omitempty" since:"3"`
}

type alteration struct {
	Field  string     `json:"field"`
	Owners []verbatim `json:"owners,omitempty"`
}

type container struct {
	Name  verbatim `json:"name"`
	Image verbatim `json:"image"`
	Init  bool     `json:"init,omitempty"`
}

type replicaSet struct {
	meta
	Revision    int      `json:"revision"`
	Hash        verbatim `json:"hash"`
	Reused      bool     `json:"reused,omitempty"`
	ScalingDown bool     `json:"scalingDown,omitempty"`
	Template    template `json:"template"`
	Desired     int      `json:"desired,omitempty"`
	Pods        int      `json:"pods,omitempty"`
	Available   int      `json:"available,omitempty"`
	Failure     string   `json:"failure,omitempty"`
}

type workload struct {
	meta
	Generation  int64       `json:"generation,omitempty"`
	Template    template    `json:"template"`
	GitOps      verbatim    `json:"gitOps,omitempty"`
	Restoration restoration `json:"restoration,omitzero" since:"2"`
}

type service struct {
	meta
	Hash verbatim `json:"hash,omitempty"`
}

type event struct {
	meta
	Reason  verbatim  `json:"reason"`
	Message string    `json:"message,omitempty"`
	Count   int       `json:"count,omitempty"`
	First   time.Time `json:"first,omitzero"`
	Last    time.Time `json:"last,omitzero"`
	Warning bool      `json:"warning,omitempty" since:"2"`
}

type pod struct {
	meta
	Hash          verbatim         `json:"hash,omitempty" since:"2"`
	Node          verbatim         `json:"node,omitempty" since:"2"`
	Scheduled     bool             `json:"scheduled,omitempty"`
	Unschedulable string           `json:"unschedulable,omitempty"`
	Disrupted     bool             `json:"disrupted,omitempty"`
	Ready         bool             `json:"ready,omitempty"`
	Containers    []containerState `json:"containers,omitempty"`
	WasReady      bool             `json:"wasReady,omitempty" since:"3"`
	UnreadySince  time.Time        `json:"unreadySince,omitzero" since:"3"`
	Rejected      string           `json:"rejected,omitempty" since:"2"`
	ClosedGate    *readinessGate   `json:"closedGate,omitempty" since:"2"`
	Evicted       *eviction        `json:"evicted,omitempty" since:"3"`
	Claims        []verbatim       `json:"claims,omitempty" since:"3"`
}

type eviction struct {
	Message string    `json:"message,omitempty"`
	At      time.Time `json:"at,omitzero"`
}

type readinessGate struct {
	Name    verbatim `json:"name"`
	Message string   `json:"message,omitempty"`
}

type containerState struct {
	container
	Sidecar     bool      `json:"sidecar,omitempty" since:"2"`
	Batch       bool      `json:"batch,omitempty" since:"2"`
	OneTry      bool      `json:"oneTry,omitempty" since:"3"`
	MemoryLimit verbatim  `json:"memoryLimit,omitempty"`
	Probe       string    `json:"probe,omitempty"`
	Ready       bool      `json:"ready,omitempty"`
	Restarts    int       `json:"restarts,omitempty"`
	Waiting     verbatim  `json:"waiting,omitempty"`
	Message     string    `json:"message,omitempty"`
	Running     bool      `json:"running,omitempty"`
	Started     time.Time `json:"started,omitzero"`
	Exited      bool      `json:"exited,omitempty"`
	Exit        *exit     `json:"exit,omitempty"`
}

type exit struct {
	Code     int       `json:"code"`
	Reason   verbatim  `json:"reason,omitempty"`
	Message  string    `json:"message,omitempty"`
	Started  time.Time `json:"started,omitzero" since:"3"`
	Finished time.Time `json:"finished,omitzero" since:"3"`
}
