package model

import "time"

// Phase is the state of a run, metric, measurement, experiment or plugin step.
type Phase string

// The controller's phases, less Pending and the empty one.
const (
	Running      Phase = "Running"
	Successful   Phase = "Successful"
	Failed       Phase = "Failed"
	Errored      Phase = "Error"
	Inconclusive Phase = "Inconclusive"
)

// Bad reports whether the phase aborts an update.
func (p Phase) Bad() bool { return p == Failed || p == Errored }

// Finished reports whether the phase is final. An unknown phase is not.
func (p Phase) Finished() bool { return p == Successful || p == Inconclusive || p.Bad() }

// Role is the place of an analysis in the strategy.
type Role string

// The roles, spelt as in the JSON result.
const (
	RoleStep       Role = "step"
	RoleBackground Role = "background"
	RolePre        Role = "pre-promotion"
	RolePost       Role = "post-promotion"
	RoleExperiment Role = "experiment"
)

// Run is an AnalysisRun or an Experiment: one attempt at a declared check.
// An AnalysisRun owned by an Experiment has no role, revision or hash.
type Run struct {
	Meta
	Role      Role
	Revision  int
	Hash      string
	StepIndex int
	// Attempt counts reruns under one revision, from 0.
	Attempt    int
	Terminated bool
	Phase      Phase
	Message    string
	Ended      time.Time
	Metrics    []Metric
	// TTLSeconds is how long ttlStrategy keeps it after a success; nil for no limit.
	TTLSeconds *int
	// Required names the AnalysisRuns that an Experiment must see to their end.
	Required []string
	// Counted names those whose result it has taken. It never takes that of a run which it stops itself.
	Counted []string
}

// Metric is one metric of an AnalysisRun, spec and result together.
type Metric struct {
	Name      string
	Condition string
	DryRun    bool
	// Wanted is the number of measurements that ends it; 0 if endless or unknown.
	Wanted int
	// WantedStreak is consecutiveSuccessLimit.
	WantedStreak int
	Phase        Phase
	Message      string
	Taken        int
	Good         int
	Failed       int
	Errors       int
	Streak       int
	Last         []Measurement
}

// Measurement is one reading of a metric.
type Measurement struct {
	Phase   Phase
	Value   string
	Message string
	// Interrupted is set when termination ended it; its phase then means nothing.
	Interrupted  bool
	Job          string
	JobNamespace string
}

// Latest returns the newest measurement, or the zero Measurement.
func (m Metric) Latest() Measurement {
	if len(m.Last) == 0 {
		return Measurement{}
	}
	return m.Last[len(m.Last)-1]
}

// Complete reports whether the metric took every measurement it asked for.
// The phase cannot say: termination marks unfinished metrics Successful.
func (m Metric) Complete() bool {
	if last := m.Latest(); last.Interrupted || !last.Phase.Finished() {
		return false
	}
	return m.Wanted > 0 && m.Taken >= m.Wanted || m.WantedStreak > 0 && m.Streak >= m.WantedStreak
}

// Unfinished lists the metrics that count and did not complete.
func (r *Run) Unfinished() []Metric {
	var metrics []Metric
	for _, m := range r.Metrics {
		if !m.DryRun && !m.Complete() {
			metrics = append(metrics, m)
		}
	}
	return metrics
}

// CutShort reports whether termination kept the run from giving its answer.
func (r *Run) CutShort() bool {
	return r.Terminated && !r.Phase.Bad() && (r.Role == RoleExperiment || len(r.Unfinished()) > 0)
}

// EndedInconclusive reports whether the run's own measurements gave no clear answer.
// From 1.10, terminating a Job measurement makes a run Inconclusive too, which means nothing.
func (r *Run) EndedInconclusive() bool { return r.Phase == Inconclusive && !r.Terminated }
