package recording

import "time"

// The structs in the keys*.go files are the file format. They are apart from the
// model so that the model can change while old recordings still open.
//
//   - A JSON key that was released is never renamed, removed or given another meaning.
//   - A field has the Go name of the model's field that it carries, and its
//     meaning is documented there. convert copies one to the other by that name.
//   - A key that format 1 lacks has the tag since, with the format that added it. An
//     older recording leaves its field zero, unless migrate.go says otherwise.
//   - A run is written in format 3 only if it sets a key of format 3, or uses a word that
//     version.go does not list. So a new key is omitted when zero, and zero must mean "not seen".

// verbatim is a name, a hash or a constant. A plain string is free text, and is masked when it is written.
type verbatim string

// header is the first line.
type header struct {
	Format   verbatim                `json:"format"`
	Version  int                     `json:"version"`
	Gate     verbatim                `json:"gate"`
	Start    time.Time               `json:"start"`
	Flags    map[verbatim][]verbatim `json:"flags,omitempty"`
	Cluster  verbatim                `json:"cluster,omitempty" since:"2"`
	Command  verbatim                `json:"command,omitempty" since:"2"`
	Deploy   bool                    `json:"deploy,omitempty" since:"2"`
	Run      bool                    `json:"run,omitempty" since:"3"`
	Kubectl  bool                    `json:"kubectl,omitempty" since:"3"`
	Checks   int                     `json:"checks,omitempty" since:"3"`
	Targets  []target                `json:"targets"`
	Warnings []warning               `json:"warnings,omitempty" since:"2"`
}

type warning struct {
	Reason  verbatim `json:"reason"`
	Message string   `json:"message"`
}

// entry is each later line. The last has the op "end", and the checksum of all before it.
type entry struct {
	Millis int64 `json:"ms"`
	change
	SHA256 verbatim `json:"sha256,omitempty"`
}

type ref struct {
	Kind      verbatim `json:"kind,omitempty" since:"2"`
	Namespace verbatim `json:"namespace"`
	Name      verbatim `json:"name"`
	Scope     verbatim `json:"scope,omitempty" since:"2"`
}

type target struct {
	ref
	App         verbatim   `json:"app,omitempty" since:"2"`
	Commit      verbatim   `json:"commit,omitempty" since:"2"`
	Manifest    bool       `json:"manifest,omitempty"`
	Hook        bool       `json:"hook,omitempty" since:"2"`
	InstallOnly bool       `json:"installOnly,omitempty" since:"3"`
	Selected    bool       `json:"selected,omitempty" since:"3"`
	Expires     bool       `json:"expires,omitempty" since:"2"`
	Images      []verbatim `json:"images,omitempty" since:"2"`
}

type change struct {
	Op          verbatim        `json:"op"`
	Target      ref             `json:"for,omitzero"`
	Batches     []batch         `json:"batches,omitempty"`
	App         *app            `json:"app,omitempty" since:"2"`
	Owners      []appOwner      `json:"owners,omitempty" since:"3"`
	Rendering   *rendering      `json:"rendering,omitempty" since:"3"`
	ServerTime  time.Time       `json:"serverTime,omitzero"`
	Nearby      []verbatim      `json:"nearby,omitempty"`
	NoNamespace bool            `json:"noNamespace,omitempty" since:"2"`
	Stale       time.Duration   `json:"stale,omitempty"`
	Reason      verbatim        `json:"reason,omitempty"`
	Message     string          `json:"message,omitempty"`
	Wrote       *wrote          `json:"wrote,omitempty"`
	Deployed    *deployed       `json:"deployed,omitempty" since:"2"`
	Contents    []releaseObject `json:"contents,omitempty" since:"3"`
	Applied     *applied        `json:"applied,omitempty" since:"3"`
	Reverted    []reverted      `json:"reverted,omitempty" since:"3"`
	Served      *served         `json:"served,omitempty" since:"3"`

	Command       *command       `json:"command,omitempty" since:"3"`
	CommandResult *commandResult `json:"ran,omitempty" since:"3"`
	Helm          *helmReading   `json:"helm,omitempty" since:"3"`
}

type deployed struct {
	Failure string   `json:"failure,omitempty"`
	Chosen  bool     `json:"chosen,omitempty"`
	Targets []target `json:"targets,omitempty"`
}

type restoration struct {
	Of   int      `json:"of"`
	Hash verbatim `json:"hash"`

	CanSettle bool `json:"canSettle,omitempty" since:"3"`
}

type wrote struct {
	Verb     verbatim `json:"verb"`
	Conflict bool     `json:"conflict,omitempty"`
	Error    string   `json:"error,omitempty"`
	Refused  bool     `json:"refused,omitempty"`
	Digest   verbatim `json:"digest,omitempty"`
	Version  uint64   `json:"version,omitempty" since:"2"`

	Settled *settlement `json:"settled,omitempty" since:"3"`
}

type batch struct {
	Collection verbatim `json:"kind"`
	Version    uint64   `json:"version,omitempty"`
	Unreadable string   `json:"unreadable,omitempty"`
	Late       bool     `json:"late,omitempty" since:"2"`
	objects
}

type objects struct {
	Rollouts     []rollout            `json:"rollouts,omitempty"`
	Workloads    []workload           `json:"workloads,omitempty"`
	ReplicaSets  []replicaSet         `json:"replicaSets,omitempty"`
	Services     []service            `json:"services,omitempty"`
	Runs         []run                `json:"runs,omitempty"`
	Experiments  []run                `json:"experiments,omitempty"`
	Events       []event              `json:"events,omitempty"`
	Pods         []pod                `json:"pods,omitempty"`
	PodEvents    []event              `json:"podEvents,omitempty"`
	Statuses     []objectStatus       `json:"statuses,omitempty" since:"3"`
	Builtins     []builtin            `json:"builtins,omitempty" since:"2"`
	Revisions    []controllerRevision `json:"controllerRevisions,omitempty" since:"2"`
	AnalysisPods []pod                `json:"analysisPods,omitempty" since:"2"`
	ClaimEvents  []event              `json:"claimEvents,omitempty" since:"3"`
}
