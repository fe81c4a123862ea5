package decode

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

const (
	keptMeasurements = 5
	maxValue         = 200
)

type metricSpec struct {
	Name, Interval, SuccessCondition, FailureCondition string
	Count, ConsecutiveSuccessLimit                     scalar
	Provider                                           struct{ Job *struct{} }
}

type metricResult struct {
	Name, Message                                        string
	Phase                                                model.Phase
	DryRun                                               bool
	Count, Successful, Failed, Error, ConsecutiveSuccess int
	Measurements                                         []struct {
		Phase          model.Phase
		Value, Message string
		FinishedAt     time.Time
		Metadata       map[string]string
	}
}

type run struct {
	Metadata metadata
	Spec     struct {
		Terminate   bool
		Args        []namedValue
		Metrics     []metricSpec
		DryRun      []struct{ MetricName string }
		TTLStrategy struct{ SecondsAfterSuccess, SecondsAfterCompletion *int }
	}
	Status struct {
		Phase         model.Phase
		Message       string
		CompletedAt   time.Time
		MetricResults []metricResult
	}
}

var (
	roles = map[string]model.Role{
		"Step": model.RoleStep, "Background": model.RoleBackground, "PrePromotion": model.RolePre, "PostPromotion": model.RolePost,
	}
	rolesByName = map[string]model.Role{"": model.RoleBackground, "pre": model.RolePre, "post": model.RolePost}
	argument    = regexp.MustCompile(`\{\{\s*args\.([^\s}]+)\s*\}\}`)
)

func (w *run) convert(target model.Ref) model.Run {
	labels := w.Metadata.Labels
	r := model.Run{
		Meta: w.Metadata.meta(), Role: roles[labels["rollout-type"]], Revision: w.Metadata.revision(),
		Hash: labels[HashLabel], StepIndex: number(labels["step-index"]),
		Terminated: w.Spec.Terminate, Phase: w.Status.Phase, Ended: w.ended(),
		TTLSeconds: cmp.Or(w.Spec.TTLStrategy.SecondsAfterSuccess, w.Spec.TTLStrategy.SecondsAfterCompletion),
	}
	// A run is named ROLLOUT-HASH-REVISION, then -STEP, -pre or -post, then .ATTEMPT.
	name, attempt, _ := strings.Cut(strings.TrimPrefix(r.Name, target.Name+"-"), ".")
	r.Attempt = number(attempt)
	// analysisRunMetadata and the Rollout's selector can overwrite the label.
	if r.Role == "" && w.Metadata.OwnerReferences.controller().Kind == string(target.Kind) {
		r.Role = cmp.Or(rolesByName[namePart(name, 2)], model.RoleStep)
	}
	for _, spec := range w.Spec.Metrics {
		r.Metrics = append(r.Metrics, w.metric(spec))
	}
	r.Message = clip(w.Status.Message)
	return r
}

// controllerManager is the field manager of the Argo Rollouts controller.
const controllerManager = "rollouts-controller"

// ended returns when the run finished. Argo Rollouts 1.6 does not say, but a run that nobody
// terminated finishes with its last measurement, and any other with the controller's last write to it.
func (w *run) ended() time.Time {
	ended := w.Status.CompletedAt
	if !ended.IsZero() || !w.Status.Phase.Finished() {
		return ended
	}
	if w.Spec.Terminate {
		for _, field := range w.Metadata.ManagedFields {
			if field.Manager == controllerManager {
				ended = field.Time
			}
		}
		return ended
	}
	for _, result := range w.Status.MetricResults {
		for _, taken := range result.Measurements {
			if taken.FinishedAt.After(ended) {
				ended = taken.FinishedAt
			}
		}
	}
	return ended
}

func (w *run) metric(spec metricSpec) model.Metric {
	m := model.Metric{
		Name: spec.Name, Condition: clip(spec.condition()),
		Wanted: w.resolve(spec.Count), WantedStreak: w.resolve(spec.ConsecutiveSuccessLimit),
	}
	if (spec.Count == "" || spec.Count == "0") && spec.Interval == "" {
		m.Wanted = 1
	}
	for _, rule := range w.Spec.DryRun {
		matched, _ := regexp.MatchString(rule.MetricName, spec.Name) // the controller, too, lets a bad pattern match nothing
		m.DryRun = m.DryRun || matched
	}
	at := slices.IndexFunc(w.Status.MetricResults, func(r metricResult) bool { return r.Name == spec.Name })
	if at < 0 {
		return m
	}
	result := w.Status.MetricResults[at]
	m.Phase, m.Message, m.DryRun = result.Phase, clip(result.Message), result.DryRun
	m.Taken, m.Good, m.Failed, m.Errors, m.Streak = result.Count, result.Successful, result.Failed, result.Error, result.ConsecutiveSuccess
	for _, taken := range result.Measurements[max(len(result.Measurements)-keptMeasurements, 0):] {
		m.Last = append(m.Last, model.Measurement{
			Phase: taken.Phase, Value: sanitize.Clip(taken.Value, maxValue), Message: clip(taken.Message),
			Interrupted: strings.EqualFold(taken.Message, "Metric Terminated"),
			Job:         taken.Metadata["job-name"], JobNamespace: taken.Metadata["job-namespace"],
		})
	}
	return m
}

func (s metricSpec) condition() string {
	switch {
	case s.SuccessCondition != "":
		return strings.TrimSpace(s.SuccessCondition)
	case s.FailureCondition != "":
		return "not (" + strings.TrimSpace(s.FailureCondition) + ")"
	case s.Provider.Job != nil:
		return "the Job succeeds"
	}
	return ""
}

// resolve reads a count that may be a reference to an argument.
func (w *run) resolve(count scalar) int {
	if ref := argument.FindStringSubmatch(string(count)); ref != nil && ref[0] == string(count) {
		for _, arg := range w.Spec.Args {
			if arg.Name == ref[1] {
				return number(arg.Value)
			}
		}
	}
	return number(count)
}

type experiment struct {
	Metadata metadata
	Spec     struct {
		Terminate bool
		Analyses  []struct {
			Name                  string
			RequiredForCompletion bool
		}
	}
	Status struct {
		Phase        model.Phase
		Message      string
		AnalysisRuns []struct {
			Name, AnalysisRun string
			Phase             model.Phase
		}
	}
}

func (w *experiment) convert(target model.Ref) model.Run {
	e := model.Run{
		Meta: w.Metadata.meta(), Role: model.RoleExperiment, Revision: w.Metadata.revision(),
		Terminated: w.Spec.Terminate, Phase: w.Status.Phase, Message: clip(w.Status.Message),
	}
	// Only the name holds the step: ROLLOUT-HASH-REVISION-STEP, then -ATTEMPT.
	name := strings.TrimPrefix(e.Name, target.Name+"-")
	e.StepIndex, e.Attempt = number(cmp.Or(namePart(name, 2), "-1")), number(namePart(name, 3))
	for _, started := range w.Status.AnalysisRuns {
		if started.Phase.Finished() {
			e.Counted = append(e.Counted, started.AnalysisRun)
		}
		for _, analysis := range w.Spec.Analyses {
			if analysis.RequiredForCompletion && started.Name == analysis.Name {
				e.Required = append(e.Required, started.AnalysisRun)
			}
		}
	}
	return e
}

// namePart returns a dash-separated part of a name, counted from 0, or "".
func namePart(name string, index int) string {
	if parts := strings.Split(name, "-"); index < len(parts) {
		return parts[index]
	}
	return ""
}
