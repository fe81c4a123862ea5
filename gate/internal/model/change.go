package model

import "time"

// Collection is a group of objects of one type that are read together.
type Collection string

// The collections. Events are about the workload, PodEvents about its pods.
// Workloads holds only what a Rollout's workloadRef names; a gated workload is in Rollouts or Builtins.
const (
	Rollouts    Collection = "rollouts"
	Builtins    Collection = "builtins"
	Revisions   Collection = "controllerrevisions"
	Workloads   Collection = "workloads"
	ReplicaSets Collection = "replicasets"
	Services    Collection = "services"
	Runs        Collection = "analysisruns"
	Experiments Collection = "experiments"
	Events      Collection = "events"
	Pods        Collection = "pods"
	PodEvents   Collection = "podevents"
	// AnalysisPods are the pods of the Jobs that analysis runs.
	AnalysisPods Collection = "analysispods"
	// ClaimEvents are the events of the namespace's PersistentVolumeClaims.
	ClaimEvents Collection = "claimevents"
)

// Objects holds objects that belong to one workload, each list in name order.
type Objects struct {
	Rollouts     []Rollout
	Workloads    []TemplateHolder
	ReplicaSets  []ReplicaSet
	Services     []Service
	Runs         []Run
	Experiments  []Run
	Events       []Event
	Pods         []Pod
	PodEvents    []Event
	AnalysisPods []Pod
	ClaimEvents  []Event
	Builtins     []Builtin
	Revisions    []ControllerRevision
	Statuses     []ObjectStatus
}

// WorkloadVersion returns the resourceVersion of the workload itself, or 0 if it is not among the objects.
func (o *Objects) WorkloadVersion() uint64 {
	switch {
	case len(o.Rollouts) > 0:
		return o.Rollouts[0].Version
	case len(o.Builtins) > 0:
		return o.Builtins[0].Version
	}
	return 0
}

// Batch is one answer of the API server about one collection.
type Batch struct {
	Collection Collection
	// Version is the resourceVersion of a list.
	Version uint64
	// Unreadable says why the collection cannot be read.
	Unreadable string
	// Late is set beside Unreadable if the list was not refused, and may yet come.
	Late bool
	Objects
}

// Op is what a Change does.
type Op string

// The operations.
const (
	OpTick   Op = ""       // time passed, and nothing else
	OpList   Op = "list"   // a watch began, or began again, with these objects
	OpPut    Op = "put"    // a watch saw objects appear or change
	OpDelete Op = "delete" // a watch saw objects go
	OpAsk    Op = "ask"    // the loop asked for a fresh read
	OpRead   Op = "read"   // the fresh read that the loop asked for
	OpWrote  Op = "wrote"  // the answer to a write
	OpLogs   Op = "logs"   // the logs that the loop asked for; never recorded
	OpBlind  Op = "blind"  // the cluster went out of reach, or still is
	OpSight  Op = "sight"  // the cluster is back
	OpFault  Op = "fault"  // a signal arrived, or retrying will not help

	OpDeploy   Op = "deploy"   // the loop started the command of --deploy
	OpDeployed Op = "deployed" // that command ended; its Logs are never recorded
)

// Change is one thing that happened. A run is a sequence of them, whether they
// come from a cluster or from a recording.
type Change struct {
	Op Op
	// Target is the workload concerned; zero for all of them.
	Target  Ref
	Batches []Batch
	// App is set in place of Batches if the target is an Argo CD app.
	App *App
	// Owners goes with App. It holds those that bear on the commit, the topmost first.
	Owners []AppOwner
	// Rendering goes with OpRendered.
	Rendering *Rendering
	// ServerTime is the API server's clock. The runner's may be minutes off.
	ServerTime time.Time
	// Nearby holds names like that of a missing workload.
	Nearby []string
	// NoNamespace is set if its namespace is known not to exist either.
	NoNamespace bool
	// Stale is how long the view may have been out of date before OpBlind.
	Stale    time.Duration
	Reason   string
	Message  string
	Wrote    *Wrote
	Logs     []Log
	Deployed *Deployed
	Contents []ReleaseObject
	Helm     *HelmReading
	Applied  *Applied
	Reverted []Reverted
	Served   *Served
	// Command goes with OpCommand, and CommandResult with OpCommandEnded.
	Command       *Command
	CommandResult *CommandResult
}
