package result

import "slices"

// ProofName is one of the things that must be shown before an update may pass or be promoted.
type ProofName string

// The proofs, in the order in which reports list them.
const (
	ProofIdentity ProofName = "identity" // it is the update that the user named
	ProofPromoted ProofName = "promoted" // it is stable, or at the wanted pause
	ProofPods     ProofName = "pods"     // enough of its pods are available
	ProofTraffic  ProofName = "traffic"  // the Service or router points at it
	ProofChecks   ProofName = "checks"   // each declared analysis ran to its end
	ProofSoak     ProofName = "soak"     // it stayed healthy for --soak
	ProofCommand  ProofName = "command"  // the user's own test, --check, passed
)

// ProofState is how a proof stands.
type ProofState string

// The states of a proof.
const (
	Proven    ProofState = "proven"
	Disproven ProofState = "disproven" // the evidence is against it
	Pending   ProofState = "pending"   // the evidence is on its way
	Unknown   ProofState = "unknown"   // the evidence cannot be had
)

// NotCheckedYet is the message of a pending proof whose turn has not come.
const NotCheckedYet = "not checked yet"

// Proof is one line of the checklist that a pass rests on.
type Proof struct {
	Name    ProofName  `json:"name"`
	State   ProofState `json:"state"`
	Message string     `json:"message"`
}

// ProofNames returns the proofs in the order in which reports list them.
func ProofNames() []ProofName {
	return []ProofName{ProofIdentity, ProofPromoted, ProofPods, ProofTraffic, ProofChecks, ProofSoak, ProofCommand}
}

// Claim completes "it is proven that", in the words of a reader who does not know the proofs by name.
func (n ProofName) Claim() string {
	return map[ProofName]string{
		ProofIdentity: "this is your update", ProofPromoted: "it is rolled out", ProofPods: "its pods are up",
		ProofTraffic: "it gets the traffic", ProofChecks: "its analyses and hooks passed",
		ProofSoak: "it stayed healthy", ProofCommand: "the check passed",
	}[n]
}

var disprovedBy = map[ProofName][]Reason{
	ProofIdentity: {NewerUpdate, RolledBack, Recreated, UpdateNotSynced},
	ProofPods: {
		ImagePullFailed, CrashLoop, OutOfMemory, ConfigMissing, ContainerCannotRun, PodsNotReady, PodsUnschedulable, PodsRefused, NoNodes,
	},
	ProofSoak:    {SoakFailed},
	ProofCommand: {CheckCommandFailed},
	ProofTraffic: {TrafficRoutingError, TrafficNotShifted, WeightSkipped},
	ProofChecks: {
		AnalysisFailed, AnalysisError, ExperimentFailed, AnalysisNotStarted, AnalysisCutShort, AnalysisSkipped, AnalysisInconclusive, AnalysisWithoutTraffic,
	},
}

// Disproves returns the proof that a verdict with this reason is evidence against, or "".
func (r Reason) Disproves() ProofName {
	for name, reasons := range disprovedBy {
		if slices.Contains(reasons, r) {
			return name
		}
	}
	if (r.Verdict() == Failed || r.Verdict() == Stalled) && r != DeployFailed && r != CalledOff {
		return ProofPromoted
	}
	return ""
}
