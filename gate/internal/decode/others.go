package decode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const gatewayGroup = "gateway.networking.k8s.io"

var keptConditions = []string{
	model.ConditionReady, model.ConditionAvailable, model.ConditionStalled, model.ConditionReconciling,
	model.ConditionAccepted, model.ConditionProgrammed, model.ConditionResolvedRefs,
	model.ConditionEstablished, model.ConditionNamesAccepted, model.ConditionIssuing, model.ConditionPaused, model.ConditionFallback,
}

// otherObject is an object of any kind. A custom resource may use these names for anything, so a field of another type counts as absent.
type otherObject struct {
	Metadata metadata
	Spec     struct {
		Suspend, Paused                bool
		Type                           string
		RefreshPolicy, RefreshInterval string
		ParentRefs                     []parentRef
		Listeners                      []struct{ Name string }
	}
	Status struct {
		ObservedGeneration    scalar
		Phase                 string
		SyncedResourceVersion string
		LoadBalancer          struct{ Ingress []struct{} }
		Conditions            otherConditions
		Parents               []struct {
			ParentRef  parentRef
			Conditions otherConditions
		}
		Listeners []struct {
			Name       string
			Conditions otherConditions
		}
	}
}

type otherConditions []struct {
	Type, Reason, Message      string
	Status, ObservedGeneration scalar
}

// parentRef is what a route attaches to.
type parentRef struct {
	Kind, Namespace, Name, SectionName string
	Port                               int
}

// appendStatus decodes another object. The target's kind is that of its group, as in Certificate.cert-manager.io.
func appendStatus(b *model.Batch, target model.Ref, raw []byte) error {
	var w otherObject
	var present struct{ Status map[string]json.RawMessage }
	for _, into := range []any{&w, &present} {
		err := json.Unmarshal(raw, into)
		if _, otherType := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !otherType {
			return err
		}
	}
	o := model.ObjectStatus{
		Meta: w.Metadata.meta(), Generation: w.Metadata.Generation, Observed: w.generation(w.Status.ObservedGeneration),
		Suspended: w.Spec.Suspend || w.Spec.Paused, Conditions: w.conditions(w.Status.Conditions),
		HasAddress: len(w.Status.LoadBalancer.Ingress) > 0,
	}
	// Some CRDs give a new object a status that holds only an observedGeneration of -1.
	if o.Observed == 0 {
		delete(present.Status, "observedGeneration")
	}
	o.HasStatus = len(present.Status) > 0
	kind, group, _ := strings.Cut(string(target.Kind), ".")
	switch {
	case group == "":
		o.Phase, o.LoadBalancer = w.Status.Phase, w.Spec.Type == "LoadBalancer"
	case group == gatewayGroup:
		o.Parts = slices.Concat(w.parents(target.Namespace), w.listeners())
	case group == "external-secrets.io" && kind == "ExternalSecret":
		// Only a successful sync moves this mark, which is the generation, a dash and a hash.
		synced, _, _ := strings.Cut(w.Status.SyncedResourceVersion, "-")
		o.Observed = w.generation(scalar(synced))
		o.Suspended = synced != "" && w.syncsOnce()
	}
	b.Statuses = append(b.Statuses, o)
	return nil
}

// generation reads an observedGeneration. One that this object has never had is a hash or a placeholder, and counts as none.
func (w *otherObject) generation(observed scalar) int64 {
	n := int64(number(observed))
	if n < 0 || n > w.Metadata.Generation {
		return 0
	}
	return n
}

func (w *otherObject) conditions(all otherConditions) []model.ObjectCondition {
	var kept []model.ObjectCondition
	for _, c := range all {
		if !slices.Contains(keptConditions, c.Type) {
			continue
		}
		status := "Unknown"
		for _, known := range []string{"True", "False"} {
			if strings.EqualFold(string(c.Status), known) {
				status = known
			}
		}
		kept = append(kept, model.ObjectCondition{
			Type: c.Type, Status: status, Reason: clip(c.Reason), Message: clip(c.Message), Observed: w.generation(c.ObservedGeneration),
		})
	}
	return kept
}

// parents goes by the spec, since entries for former parents linger in the status.
// So do those of a former controller, and the entry that names the newest generation wins.
func (w *otherObject) parents(namespace string) []model.ObjectPart {
	var parts []model.ObjectPart
	for _, wanted := range w.Spec.ParentRefs {
		part := model.ObjectPart{Name: wanted.String()}
		for _, entry := range w.Status.Parents {
			conditions := w.conditions(entry.Conditions)
			if entry.ParentRef.covers(wanted, namespace) && newestObserved(conditions) >= newestObserved(part.Conditions) {
				part.Conditions = conditions
			}
		}
		parts = append(parts, part)
	}
	return parts
}

func newestObserved(conditions []model.ObjectCondition) int64 {
	var newest int64
	for _, c := range conditions {
		newest = max(newest, c.Observed)
	}
	return newest
}

// covers reports whether a status entry for p is about the wanted parent. A controller may fill in a default, or leave the section out.
func (p parentRef) covers(wanted parentRef, namespace string) bool {
	sameObject := p.kind() == wanted.kind() && p.Name == wanted.Name && cmp.Or(p.Namespace, namespace) == cmp.Or(wanted.Namespace, namespace)
	sameSection := p.SectionName == "" || p.SectionName == wanted.SectionName
	samePort := p.Port == 0 || wanted.Port == 0 || p.Port == wanted.Port
	return sameObject && sameSection && samePort
}

func (p parentRef) kind() string { return cmp.Or(p.Kind, "Gateway") }

func (p parentRef) String() string {
	name := p.kind() + " " + strings.TrimPrefix(p.Namespace+"/"+p.Name, "/")
	if p.SectionName != "" {
		return fmt.Sprintf("listener %s of %s", p.SectionName, name)
	}
	return name
}

func (w *otherObject) listeners() []model.ObjectPart {
	var parts []model.ObjectPart
	for _, wanted := range w.Spec.Listeners {
		part := model.ObjectPart{Name: "listener " + wanted.Name}
		for _, entry := range w.Status.Listeners {
			if entry.Name == wanted.Name {
				part.Conditions = w.conditions(entry.Conditions)
			}
		}
		parts = append(parts, part)
	}
	return parts
}

// syncsOnce reports whether an ExternalSecret's controller ignores changes after its first sync.
func (w *otherObject) syncsOnce() bool {
	interval, err := time.ParseDuration(w.Spec.RefreshInterval)
	neverRefreshes := err == nil && interval <= 0 && w.Spec.RefreshPolicy != "OnChange"
	return w.Spec.RefreshPolicy == "CreatedOnce" || neverRefreshes
}
