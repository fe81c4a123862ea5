package result

// The reasons that belong to a release's other objects.
var (
	ObjectFailed   = reason("ObjectFailed", Failed, "fix what the object's status reports")
	ObjectNotReady = reason("ObjectNotReady", Stalled,
		"fix what the object's status reports, and check that its controller runs; if it only needs longer, raise --progress-deadline")

	ObjectNotAwaited = warning("ObjectNotAwaited")
	CronJobUntried   = warning("CronJobUntried")
)

// ObjectState is how an object stood when the release got its verdict.
type ObjectState string

// The states.
const (
	Ready     ObjectState = "ready"
	NotReady  ObjectState = "notReady"
	NotJudged ObjectState = "notJudged"
)

// Object is the outcome for an object of the release that is no workload.
type Object struct {
	Kind      string      `json:"kind"`
	Namespace string      `json:"namespace"`
	Name      string      `json:"name"`
	State     ObjectState `json:"state"`
	// Message completes "the object".
	Message string `json:"message"`
	// Notable is set if a person should hear of it, and no warning tells them.
	Notable bool `json:"-"`
}
