// Package decode turns the API server's JSON into the model's objects. It is the one
// place that sees env values, analysis arguments and headers, and it copies none
// of them into the model. A message that echoes one is masked when it is shown.
package decode

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// HashLabel carries the pod hash on everything that a Rollout owns.
const HashLabel = "rollouts-pod-template-hash"

const (
	revisionAnnotation = "rollout.argoproj.io/revision"
	maxMessage         = 1024
)

// Decoder decodes objects for one run. It is safe for concurrent use.
type Decoder struct {
	// Strategies holds those of the Rollouts in the manifests. Set it and Schemas before decoding.
	Strategies map[model.Ref]expect.Strategy
	Schemas    Schemas

	secrets     *sanitize.Secrets
	annotations []string
	manifests   map[model.Ref]expect.TemplateJSON
	// expected holds a manifestOf for each model.Ref that Expect was called for. It wins over manifests and Strategies.
	expected sync.Map
	// key makes the digests of this run useless for guessing the values behind them.
	key []byte
}

// New returns a Decoder that keeps the named annotations, compares templates
// with the given manifests, and adds the secret values that it meets to secrets.
func New(secrets *sanitize.Secrets, annotations []string, manifests map[model.Ref]expect.TemplateJSON) *Decoder {
	return &Decoder{secrets: secrets, annotations: annotations, manifests: manifests, key: []byte(rand.Text())}
}

// Append decodes one object that belongs to the target workload into the batch.
func (d *Decoder) Append(b *model.Batch, target model.Ref, raw []byte) error {
	d.secrets.Keep(target.Namespace, target.Name)
	d.secrets.AddObject(raw)
	var err error
	switch b.Collection {
	case model.Rollouts:
		err = add(&b.Rollouts, raw, func(w *rollout) model.Rollout { return d.rollout(w, target) })
	case model.Workloads:
		err = add(&b.Workloads, raw, func(w *workload) model.TemplateHolder { return d.workload(w, target) })
	case model.ReplicaSets:
		err = add(&b.ReplicaSets, raw, func(w *replicaSet) model.ReplicaSet { return d.replicaSetOf(target.Kind, w) })
	case model.Builtins:
		err = add(&b.Builtins, raw, func(w *builtin) model.Builtin { return d.builtin(w, target) })
	case model.Revisions:
		err = add(&b.Revisions, raw, func(w *controllerRevision) model.ControllerRevision { return d.controllerRevision(w, target.Kind) })
	case model.Statuses:
		err = appendStatus(b, target, raw)
	case model.Services:
		err = add(&b.Services, raw, (*service).convert)
	case model.Runs:
		err = add(&b.Runs, raw, func(w *run) model.Run { return w.convert(target) })
	case model.Experiments:
		err = add(&b.Experiments, raw, func(w *experiment) model.Run { return w.convert(target) })
	case model.Events:
		err = add(&b.Events, raw, (*event).convert)
	case model.Pods:
		err = add(&b.Pods, raw, (*pod).convert)
	case model.AnalysisPods:
		err = add(&b.AnalysisPods, raw, (*pod).convert)
	case model.ClaimEvents:
		err = add(&b.ClaimEvents, raw, (*event).convert)
	case model.PodEvents:
		err = add(&b.PodEvents, raw, (*event).convert)
	}
	if err != nil {
		return fmt.Errorf("cannot decode %s of %s: %w", b.Collection, target, err)
	}
	return nil
}

func add[Wire, T any](list *[]T, raw []byte, convert func(*Wire) T) error {
	var wire Wire
	if err := json.Unmarshal(raw, &wire); err != nil {
		return err
	}
	*list = append(*list, convert(&wire))
	return nil
}

// Version reads a resourceVersion. Kubernetes promises that those of one kind
// are increasing decimal numbers.
func Version(resourceVersion string) uint64 {
	version, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return version
}

// clip bounds the length of a message from the cluster. It masks nothing: rules
// must judge the real text, and secrets are masked where text leaves the program.
func clip(s string) string { return sanitize.Clip(s, maxMessage) }

// expectedAnnotations keeps only the annotations that the user asked about: others may hold secrets.
func (d *Decoder) expectedAnnotations(annotations map[string]string) map[string]string {
	var kept map[string]string
	for _, key := range d.annotations {
		if value, ok := annotations[key]; ok {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
			d.secrets.Keep(value)
		}
	}
	return kept
}

type owner struct {
	Kind, Name, UID string
	Controller      bool
}

type owners []owner

func (os owners) controller() owner {
	if at := slices.IndexFunc(os, func(o owner) bool { return o.Controller }); at >= 0 {
		return os[at]
	}
	return owner{}
}

type metadata struct {
	Name, UID, ResourceVersion string
	Generation                 int64
	CreationTimestamp          time.Time
	DeletionTimestamp          time.Time
	Labels, Annotations        map[string]string
	OwnerReferences            owners
	ManagedFields              []managedField
}

type managedField struct {
	Manager  string
	Time     time.Time
	FieldsV1 struct {
		Metadata struct {
			Annotations struct {
				LastApplied *struct{} `json:"f:kubectl.kubernetes.io/last-applied-configuration"`
			} `json:"f:annotations"`
		} `json:"f:metadata"`
		Spec struct {
			Template json.RawMessage `json:"f:template"`
			Strategy json.RawMessage `json:"f:strategy"`
		} `json:"f:spec"`
		// Template is that of a PodTemplate, which has no spec.
		Template json.RawMessage `json:"f:template"`
		Status   struct {
			Abort *struct{} `json:"f:abort"`
		} `json:"f:status"`
	}
}

func (m metadata) meta() model.Meta {
	return model.Meta{
		Name: m.Name, UID: m.UID, Version: Version(m.ResourceVersion), Owner: m.OwnerReferences.controller().UID,
		Created: m.CreationTimestamp, Deleting: !m.DeletionTimestamp.IsZero(),
	}
}

func (m metadata) revision() int { return number(m.Annotations[revisionAnnotation]) }

// gitOps names the tool that will put the object back as it is in Git.
func (m metadata) gitOps() string {
	argoCD := m.Annotations["argocd.argoproj.io/tracking-id"] != "" || m.Labels["argocd.argoproj.io/instance"] != ""
	flux := m.Labels["kustomize.toolkit.fluxcd.io/name"] != "" || m.Labels["helm.toolkit.fluxcd.io/name"] != ""
	for _, field := range m.ManagedFields {
		argoCD = argoCD || strings.HasPrefix(field.Manager, "argocd-")
	}
	switch {
	case argoCD:
		return "Argo CD"
	case flux:
		return "Flux"
	}
	return ""
}

type condition struct {
	Type, Status, Reason, Message      string
	LastUpdateTime, LastTransitionTime time.Time
}

// scalar is a field that may be a number or a string.
type scalar string

func (s *scalar) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		return json.Unmarshal(raw, (*string)(s))
	}
	if string(raw) != "null" {
		*s = scalar(raw)
	}
	return nil
}

// number reads a whole number; anything else counts as 0.
func number[S ~string](s S) int {
	n, _ := strconv.Atoi(string(s))
	return n
}

func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}
