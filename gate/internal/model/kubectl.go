package model

// OpReverted tells what became of each object when the gate took a kubectl apply back.
const OpReverted Op = "reverted"

// Applied is what is known of a kubectl apply that has ended, beside the Contents of its release.
type Applied struct {
	FieldManager string
	// Prunes is set under --prune. Pruned are the objects that kubectl's last lines say it deleted.
	Prunes bool
	Pruned []string
}

// RevertOutcome is what became of one object.
type RevertOutcome string

// The outcomes.
const (
	RevertDone      RevertOutcome = "done"
	RevertLeft      RevertOutcome = "left"      // the gate never takes such an object back
	RevertFailed    RevertOutcome = "failed"    // the write was refused, or could not be made
	RevertOvertaken RevertOutcome = "overtaken" // a newer release has reached it
	RevertNotTried  RevertOutcome = "notTried"  // a newer release had reached another object
)

// Reverted is one object that a kubectl apply changed, or that kept the gate from taking it back.
type Reverted struct {
	ObjectRef
	Outcome RevertOutcome
	Detail  string
	// ChangedSince names the fields that stay because somebody has changed them again, and Kept those that protect data.
	ChangedSince, Kept []string
	Needs              ConfigNeeds
}
