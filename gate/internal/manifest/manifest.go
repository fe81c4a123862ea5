package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Rollout is a Rollout found in the manifests.
type Rollout struct {
	model.Ref
	// Template is nil when a workloadRef names something that is not in the manifests.
	Template    expect.Template
	Strategy    expect.Strategy
	WorkloadRef *model.WorkloadRef
}

// Set is what the manifests hold.
type Set struct {
	Rollouts []Rollout
	// Others lists the kinds that are not gated.
	Others []string
}

type object struct {
	source, kind string
	key          model.Ref
	isRollout    bool
	template     expect.Template
	strategy     expect.Strategy
	ref          *model.WorkloadRef
}

// Read reads files, folders with all below them, and "-" for stdin. Objects
// that name no namespace are in the given one.
func Read(paths []string, stdin io.Reader, namespace string) (Set, error) {
	r := &reader{bytesLeft: maxInput, nodesLeft: spareNodes}
	for _, path := range paths {
		if err := r.readPath(path, stdin); err != nil {
			return Set{}, err
		}
	}
	for i := range r.objects {
		r.objects[i].key.Namespace = cmp.Or(r.objects[i].key.Namespace, namespace)
	}
	return r.resolve()
}

// add keeps the objects of one document. One that is no Kubernetes object, such as a values
// file, is ignored unless it looks like a Rollout.
func (r *reader) add(source string, document any) error {
	fields, _ := document.(map[string]any)
	kind, version := text(fields, "kind"), text(fields, "apiVersion")
	items, isList := document.([]any)
	if strings.HasSuffix(kind, "List") {
		items, isList = fields["items"].([]any)
	}
	for _, item := range items {
		if err := r.add(source, item); err != nil {
			return err
		}
	}
	if isList || kind == "" {
		return nil
	}
	o := object{
		source: source, kind: kind, key: model.Ref{Kind: model.KindRollout, Namespace: text(fields, "metadata", "namespace"), Name: text(fields, "metadata", "name")},
		isRollout: kind == "Rollout" && (version == "" || strings.HasPrefix(version, "argoproj.io/")),
		template:  mapping(fields, "spec", "template"), strategy: mapping(fields, "spec", "strategy"),
	}
	if kind == "PodTemplate" {
		o.template = mapping(fields, "template")
	}
	if ref := mapping(fields, "spec", "workloadRef"); o.isRollout && ref != nil {
		o.ref, o.template = &model.WorkloadRef{Kind: text(ref, "kind"), Name: text(ref, "name")}, nil
	}
	switch {
	case kind == "Rollout" && !o.isRollout:
		o.kind += " (" + version + ")"
	case o.isRollout && o.key.Name == "":
		return errors.New("a Rollout has no metadata.name")
	case o.isRollout && o.ref == nil && len(o.template) == 0:
		return fmt.Errorf("the Rollout %q has neither spec.template nor spec.workloadRef", o.key.Name)
	}
	r.objects = append(r.objects, o)
	return nil
}

func (r *reader) resolve() (Set, error) {
	type identity struct {
		kind string
		key  model.Ref
	}
	found, clashes := map[identity]object{}, map[identity]error{}
	var order []identity
	for _, o := range r.objects {
		id := identity{o.kind, o.key}
		if first, twice := found[id]; !twice {
			found[id], order = o, append(order, id)
		} else if !reflect.DeepEqual(first.template, o.template) || !reflect.DeepEqual(first.ref, o.ref) {
			clashes[id] = fmt.Errorf("%s %s is defined twice, differently: in %s and in %s", o.kind, o.key, first.source, o.source)
		}
	}
	var set Set
	others := maps.Clone(found)
	for _, id := range order {
		o, holder := found[id], id
		if !o.isRollout {
			continue
		}
		if o.ref != nil {
			holder = identity{o.ref.Kind, model.Ref{Kind: model.KindRollout, Namespace: o.key.Namespace, Name: o.ref.Name}}
		}
		if err := cmp.Or(clashes[id], clashes[holder]); err != nil {
			return Set{}, err
		}
		set.Rollouts = append(set.Rollouts, Rollout{Ref: o.key, Template: found[holder].template, Strategy: o.strategy, WorkloadRef: o.ref})
		delete(others, id)
		delete(others, holder)
	}
	for id := range others {
		set.Others = append(set.Others, id.kind)
	}
	slices.Sort(set.Others)
	set.Others = slices.Compact(set.Others)
	return set, nil
}

func text(fields map[string]any, path ...string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

func mapping(fields map[string]any, path ...string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
	inner, _ := value.(map[string]any)
	return inner
}
