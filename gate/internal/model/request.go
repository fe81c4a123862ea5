package model

// Verb is a kind of write.
type Verb string

// The writes that the gate can make.
const (
	Promote     Verb = "promote"
	PromoteFull Verb = "promote-full"
	Abort       Verb = "abort"
	Retry       Verb = "retry"
	Restore     Verb = "restore"
	// Settle does what a Restore does after its write. It is for a restore that was cut short.
	Settle Verb = "settle"
	// Touch changes nothing that matters. It makes a controller look again that has missed a write.
	Touch Verb = "touch"
)

// AbortManager prefixes the field manager of an abort; the reason follows it.
// The API server keeps it for as long as that abort stands, so a gate that is
// started again can give the verdict that caused it.
const AbortManager = "rollout-gate/"

// Write is a change to the cluster that the judge wants.
type Write struct {
	Verb Verb
	// Version is the resourceVersion that the decision was made on. Unless there is a
	// Guard, the write lands only on that very version.
	Version uint64
	Guard   *Guard
	// Reason is why an abort is made.
	Reason string
	// From is the ReplicaSet or ControllerRevision whose template a restore copies.
	// It goes into the gated workload, or into Workload if a Rollout keeps its template there.
	From     string
	Workload *WorkloadRef
	// Mark is what a restore leaves on the template.
	Mark Restoration
}

// Guard is what must still be true of an object for a write to land. While many pods roll, the status
// changes faster than a distant gate can read and write, so a resourceVersion would never match.
type Guard struct {
	UID        string
	Generation int64
	Status     []StatusField
}

// StatusField is a field of an object's status. A nil Value stands for a field that is not set.
type StatusField struct {
	Name  string
	Value any
}

// SpecGuard lets a write land for as long as the object's spec has not changed.
func SpecGuard(object Meta, generation int64) *Guard {
	return &Guard{UID: object.UID, Generation: generation}
}

// Wrote is the API server's answer to a Write.
type Wrote struct {
	Verb Verb
	// Conflict is set when the object had changed, and nothing was written.
	Conflict bool
	Error    string
	// Refused is set when the error is a plain no. After any other error the
	// write may have landed.
	Refused bool
	// Version is the resourceVersion that the write gave the workload; 0 if it changed another object.
	Version uint64
	// Digest is that of the template after a restore. Beside an Error, it is that of the template that was sent.
	Digest string
	// Settled is nil unless a Restore or a Settle got that far.
	Settled *Settlement
}

// LogRef names a container's log, or that of a Job's failed pod.
type LogRef struct {
	Namespace string
	Pod       string
	Container string
	Previous  bool
	Job       string
}

// Log is the tail of a log, or the reason why there is none.
type Log struct {
	Lines   []string
	Missing string
}
