package decode

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

type analysisRef struct {
	Templates    []struct{}
	StartingStep int
}

type podMetadata struct{ Annotations map[string]string }

type step struct {
	SetWeight                                                          *int
	Pause                                                              *struct{ Duration *scalar }
	Analysis                                                           analysisRef
	Experiment, SetCanaryScale, SetHeaderRoute, SetMirrorRoute, Plugin *struct{}
}

type canary struct {
	Steps                          []step
	StableService                  string
	TrafficRouting                 map[string]json.RawMessage
	Analysis                       analysisRef
	MaxUnavailable                 *scalar
	CanaryMetadata, StableMetadata podMetadata
	ReplicaProgressThreshold       *struct {
		Type  string
		Value int
	}
}

type blueGreen struct {
	AutoPromotionEnabled                        *bool
	AutoPromotionSeconds                        int
	PrePromotionAnalysis, PostPromotionAnalysis analysisRef
	MaxUnavailable                              *scalar
	ActiveMetadata, PreviewMetadata             podMetadata
}

type rollout struct {
	Metadata metadata
	Spec     struct {
		Replicas, ProgressDeadlineSeconds *int
		Paused, ProgressDeadlineAbort     bool
		RestartAt                         time.Time
		RollbackWindow                    struct{ Revisions int }
		Analysis                          struct{ SuccessfulRunHistoryLimit *int }
		Selector                          *metav1.LabelSelector
		Template                          podTemplate
		WorkloadRef                       *model.WorkloadRef
		Strategy                          strategy
	}
	Status rolloutStatus
}

func (d *Decoder) rollout(w *rollout, target model.Ref) model.Rollout {
	spec := w.Spec
	r := model.Rollout{
		Meta: w.Metadata.meta(), Generation: w.Metadata.Generation, Revision: w.Metadata.revision(),
		Annotations: d.expectedAnnotations(w.Metadata.Annotations), GitOps: w.Metadata.gitOps(), Restoration: w.Metadata.restoration(),
		InstanceID: w.Metadata.Labels[model.InstanceLabel],
		Replicas:   valueOr(spec.Replicas, 1), WorkloadRef: spec.WorkloadRef, Held: spec.Paused,
		DeadlineSeconds: valueOr(spec.ProgressDeadlineSeconds, 600), DeadlineAbort: spec.ProgressDeadlineAbort,
		RestartAt: spec.RestartAt, RollbackWindow: spec.RollbackWindow.Revisions,
		RunHistoryLimit: new(valueOr(spec.Analysis.SuccessfulRunHistoryLimit, 5)),
	}
	if r.WorkloadRef == nil {
		r.Template = d.comparedTemplate(spec.Template, w.Metadata, target, d.Schemas.rolloutField("template"))
	}
	compared := d.compareStrategy(spec.Strategy, w.Metadata, target)
	r.StrategyUnmet, r.StrategyPruned, r.StrategyAltered = compared.Unmet, compared.Pruned, compared.Altered
	if selector, err := metav1.LabelSelectorAsSelector(spec.Selector); err == nil {
		r.Selector = selector.String()
	}
	var maxUnavailable *scalar
	if b := spec.Strategy.BlueGreen; b != nil {
		maxUnavailable = b.MaxUnavailable
		r.EphemeralAnnotations = len(b.ActiveMetadata.Annotations)+len(b.PreviewMetadata.Annotations) > 0
		r.BlueGreen = &model.BlueGreen{
			Manual: !valueOr(b.AutoPromotionEnabled, true), PauseSeconds: b.AutoPromotionSeconds,
			Pre: b.PrePromotionAnalysis.declared(), Post: b.PostPromotionAnalysis.declared(),
		}
	} else if c := spec.Strategy.Canary; c != nil {
		maxUnavailable = c.MaxUnavailable
		r.EphemeralAnnotations = len(c.CanaryMetadata.Annotations)+len(c.StableMetadata.Annotations) > 0
		r.Canary = c.convert()
	}
	r.MaxUnavailable = intOrPercent(valueOr(maxUnavailable, "25%"), r.Replicas)
	for _, field := range w.Metadata.ManagedFields {
		if reason, ours := strings.CutPrefix(field.Manager, model.AbortManager); ours && field.FieldsV1.Status.Abort != nil {
			r.AbortedFor = reason
		}
		// The controller comes to own parts of the spec by writing it back with its defaults.
		if field.FieldsV1.Spec.Strategy != nil && field.Manager != controllerManager && field.Time.After(r.StrategyWritten) {
			r.StrategyWritten = field.Time
		}
	}
	r.Status = w.Status.convert()
	return r
}

func (a analysisRef) declared() bool { return len(a.Templates) > 0 }

// intOrPercent reads a count, or a percentage of total, rounded down.
func intOrPercent(s scalar, total int) int {
	if percent, ok := strings.CutSuffix(string(s), "%"); ok {
		return number(percent) * total / 100
	}
	return number(s)
}

var routerNames = map[string]string{
	"istio": "Istio", "nginx": "NGINX", "alb": "ALB", "smi": "SMI", "ambassador": "Ambassador",
	"appMesh": "App Mesh", "traefik": "Traefik", "apisix": "APISIX", "plugins": "router plugin",
}

func (w *canary) convert() *model.Canary {
	c := &model.Canary{MaxWeight: 100, StableService: w.StableService, Background: w.Analysis.declared(), BackgroundFrom: w.Analysis.StartingStep}
	if limit := number(string(w.TrafficRouting["maxTrafficWeight"])); limit > 0 {
		c.MaxWeight = limit
	}
	if t := w.ReplicaProgressThreshold; t != nil && t.Value >= 0 {
		c.Threshold = &model.Threshold{Value: t.Value, Percent: t.Type == "Percent"}
	}
	var routers []string
	for _, key := range slices.Sorted(maps.Keys(w.TrafficRouting)) {
		if name := routerNames[key]; name != "" {
			routers = append(routers, name)
		}
	}
	if c.Router = strings.Join(routers, " and "); c.Router == "" && w.TrafficRouting != nil {
		c.Router, c.NoRouter = "traffic router", true
		for key := range w.TrafficRouting { // any other key is the router of a later controller
			c.NoRouter = c.NoRouter && (key == "managedRoutes" || key == "maxTrafficWeight")
		}
	}
	for _, s := range w.Steps {
		c.Steps = append(c.Steps, s.convert())
	}
	return c
}

// convert names a step for its pause, weight, experiment or analysis. The controller
// allows one of those, and beside it any of the other kinds, which must not hide it.
func (s step) convert() model.Step {
	switch {
	case s.Pause != nil && s.Pause.Duration != nil:
		return model.Step{Kind: model.StepTimed, Seconds: seconds(string(*s.Pause.Duration))}
	case s.Pause != nil:
		return model.Step{Kind: model.StepManual}
	case s.SetWeight != nil:
		return model.Step{Kind: model.StepWeight, Weight: *s.SetWeight}
	case s.Experiment != nil:
		return model.Step{Kind: model.StepExperiment, Scales: s.SetCanaryScale != nil}
	case s.Analysis.declared():
		return model.Step{Kind: model.StepAnalysis, Scales: s.SetCanaryScale != nil}
	case s.SetCanaryScale != nil:
		return model.Step{Kind: model.StepScale}
	case s.SetHeaderRoute != nil, s.SetMirrorRoute != nil:
		return model.Step{Kind: model.StepRoute}
	case s.Plugin != nil:
		return model.Step{Kind: model.StepPlugin}
	}
	return model.Step{Kind: model.StepOther}
}

func seconds(duration string) int {
	if n, err := strconv.Atoi(duration); err == nil {
		return n
	}
	d, _ := time.ParseDuration(duration) // the controller reports a bad one as InvalidSpec
	return int(d.Seconds())
}
