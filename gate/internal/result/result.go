// Package result is the outcome of a run. Every report renders this one value;
// its JSON keys are public.
package result

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// SchemaVersion is the version of the JSON result.
const SchemaVersion = 1

// Verdict is the answer to "did my update reach production?".
type Verdict string

// The verdicts.
const (
	Passed     Verdict = "passed"
	Failed     Verdict = "failed"
	Error      Verdict = "error"
	Paused     Verdict = "paused"
	Stalled    Verdict = "stalled"
	Unverified Verdict = "unverified"
	Superseded Verdict = "superseded"
	Timeout    Verdict = "timeout"
	Cancelled  Verdict = "cancelled"
	// Done is the verdict of an abort or a rollback that had its effect.
	Done Verdict = "done"
)

var (
	byExitCode = []Verdict{Passed, Failed, Error, Paused, Stalled, Unverified, Superseded, Timeout}
	precedence = []Verdict{Cancelled, Failed, Stalled, Unverified, Superseded, Error, Timeout, Paused, Done, Passed}
)

// Run is the outcome of one command.
type Run struct {
	SchemaVersion int     `json:"schemaVersion"`
	Verdict       Verdict `json:"verdict"`
	ExitCode      int     `json:"exitCode"`
	Reason        Reason  `json:"reason"`
	Message       string  `json:"message"`
	Next          string  `json:"next"`
	Undo
	// StillServing says what the workloads serve that were followed at first, and are no part of the release.
	StillServing []Part `json:"-"`
	// Warnings are about the run as a whole, and not about one workload.
	Warnings []Warning `json:"warnings"`
	Rollouts []Rollout `json:"rollouts"`
	// Objects are the release's other objects. Only a run that knows the whole release has any.
	Objects []Object `json:"objects"`
}

// Rollout is the outcome for one workload, of any kind.
type Rollout struct {
	Kind model.Kind `json:"kind"`
	// Cluster is the kubeconfig context, the server if no context names it, or the Argo CD app.
	Cluster   string  `json:"cluster"`
	Namespace string  `json:"namespace"`
	Name      string  `json:"name"`
	Scope     string  `json:"-"` // as in model.Ref
	Verdict   Verdict `json:"verdict"`
	Reason    Reason  `json:"reason"`
	Message   string  `json:"message"`
	Next      string  `json:"next"`
	// Serving says which revisions had ready pods when the run ended. It is "" for a Job.
	Serving  string `json:"serving"`
	Revision int    `json:"revision"`
	// PreviousRevision was stable before Revision; 0 if the gate did not see it.
	PreviousRevision int        `json:"previousRevision"`
	PodHash          string     `json:"podHash"`
	Images           []string   `json:"images"`
	Step             int        `json:"step"`
	Steps            int        `json:"steps"`
	Weight           int        `json:"weight"`
	Seconds          Seconds    `json:"seconds"`
	Proofs           []Proof    `json:"proofs"`
	Analysis         []Analysis `json:"analysis"`
	Evidence         []Evidence `json:"evidence"`
	Actions          []Action   `json:"actions"`
	Warnings         []Warning  `json:"warnings"`
	Timeline         []Moment   `json:"timeline"`
	// Bystander is set if nothing shows that this release changed the workload.
	Bystander bool `json:"-"`
	// Untouched is set if the release is known to have passed the workload by.
	Untouched bool `json:"-"`
	// CalledOff is set if the verdict is the whole release's, and the workload has no fault of its own.
	CalledOff bool `json:"-"`
	// Retold is set if the entry of its release tells its cause, with the evidence.
	Retold bool `json:"-"`
	// Situation is what Next follows from.
	Situation Situation `json:"-"`
}

// LastUndo returns the last abort or rollback that the gate made or was asked to make.
func (r Rollout) LastUndo() (Action, bool) {
	for _, a := range slices.Backward(r.Actions) {
		if a.IsUndo() {
			return a, true
		}
	}
	return Action{}, false
}

// Ref returns the workload's kind, namespace and name.
func (r Rollout) Ref() model.Ref {
	return model.Ref{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name, Scope: r.Scope}
}

// ID returns the name that reports give it, which tells kinds apart.
func (r Rollout) ID() string { return r.Ref().String() }

// Noun returns what to call each of the workloads: "Rollout" if all are, and otherwise "workload".
func Noun(rollouts []Rollout) string {
	return NounFor(!slices.ContainsFunc(rollouts, func(r Rollout) bool { return r.Kind != model.KindRollout }))
}

// NounFor is Noun for workloads that have no outcome yet.
func NounFor(onlyRollouts bool) string {
	if onlyRollouts {
		return "Rollout"
	}
	return "workload"
}

// Seconds is how long the gate followed the update, and how much of that went to pauses and analysis.
type Seconds struct {
	Total    int `json:"total"`
	Paused   int `json:"paused"`
	Analysis int `json:"analysis"`
}

// Outcome is how an analysis or a metric ended.
type Outcome string

// The outcomes. Stopped means that the controller ended it by design, as it does
// background analysis at promotion. CutShort means that it ended before it had an answer.
const (
	OutcomePassed       Outcome = "passed"
	OutcomeFailed       Outcome = "failed"
	OutcomeError        Outcome = "error"
	OutcomeInconclusive Outcome = "inconclusive"
	OutcomeCutShort     Outcome = "cut short"
	OutcomeStopped      Outcome = "stopped"
	OutcomeSkipped      Outcome = "skipped"
	OutcomeRunning      Outcome = "running"
)

// Analysis is one AnalysisRun or Experiment.
type Analysis struct {
	Name    string   `json:"name"`
	Role    string   `json:"role"`
	Outcome Outcome  `json:"outcome"`
	Metrics []Metric `json:"metrics"`
}

// Metric is one metric with its last values, oldest first.
type Metric struct {
	Name      string   `json:"name"`
	Outcome   Outcome  `json:"outcome"`
	Condition string   `json:"condition"`
	Values    []string `json:"values"`
	Message   string   `json:"message,omitempty"`
	DryRun    bool     `json:"dryRun,omitempty"`
}

// Evidence is one finding. Count says how many objects have it, and Name names one of them.
type Evidence struct {
	Kind    string   `json:"kind"`
	Name    string   `json:"name"`
	Count   int      `json:"count"`
	Message string   `json:"message"`
	Log     []string `json:"log"`
	// Remark is the end of Message that says why there is no log, or "".
	Remark string `json:"-"`
}

// Action is something that the gate did, or was asked to do and did not.
type Action struct {
	Action    string `json:"action"`
	Confirmed bool   `json:"confirmed"`
	Message   string `json:"message"`
	// Unfinished is set if the gate stopped waiting for its effect, which may yet come.
	Unfinished bool `json:"-"`
}

// IsUndo reports whether it is an abort or a rollback.
func (a Action) IsUndo() bool { return a.Action == "abort" || a.Action == "rollback" }

// Warning is worth knowing, and does not change the verdict.
type Warning struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
}

// State is what an update is doing. The last Moment has the verdict instead.
type State string

// The states.
const (
	StateWaiting  State = "waiting"
	StateMoving   State = "moving"
	StatePaused   State = "paused"
	StateAnalysis State = "analysis"
	StateStalled  State = "stalled"
)

// Moment is a change of state or step.
type Moment struct {
	At      time.Time `json:"at"`
	State   State     `json:"state"`
	Step    int       `json:"step"`
	Message string    `json:"message"`
}

// RevisionEntry spells one workload's revision as --revision reads it.
func RevisionEntry(ref model.Ref, revision int) string {
	return fmt.Sprintf("%s/%s=%d", ref.Namespace, ref.KindAndName(), revision)
}
