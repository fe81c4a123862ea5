// Package manifest finds the workloads in Kubernetes manifests, and the pod
// template that each is expected to get.
package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Workload is a workload found in the manifests.
type Workload struct {
	model.Ref
	// Template is nil when a workloadRef names something that is not among them.
	Template    expect.TemplateJSON
	Strategy    expect.Strategy
	WorkloadRef *model.WorkloadRef
	// Hook is set for a Job that Helm or Argo CD runs during a release, and Expires
	// for one with ttlSecondsAfterFinished. Either may be gone when the gate looks.
	Hook, Expires bool
	// InstallOnly is set for a hook that Helm runs at the first install and at no upgrade.
	InstallOnly bool
	// Selected is set for a Job that a label selector chose, in place of a manifest.
	Selected bool
	// Flagger is set if a Flagger Canary in the manifests has it as its target.
	Flagger bool
}

// Set is what the manifests hold.
type Set struct {
	// Workloads are those of the kinds that were asked for, and LeftOut the rest.
	// One that only holds a Rollout's template is in neither.
	Workloads []Workload
	LeftOut   []model.Ref
	// Unnamed are workloads with a generateName, which stands in for their name.
	Unnamed []model.Ref
	// Others lists the kinds of the objects that are no workloads.
	Others []string
}

type object struct {
	Workload
	source                string
	isWorkload, isUnnamed bool
	// flaggerTarget is set for a Canary.
	flaggerTarget model.Ref
}

// Read reads files, folders with all below them, and "-" for stdin. Objects
// that name no namespace are in the given one. Each observer is shown every document, as JSON.
func Read(paths []string, stdin io.Reader, namespace string, kinds []model.Kind, observers ...func([]byte)) (Set, error) {
	r := &reader{bytesLeft: maxInput, expansionLeft: spareExpansion, namespace: namespace, kinds: kinds, observers: observers}
	for _, path := range paths {
		if err := r.readPath(path, stdin); err != nil {
			return Set{}, err
		}
	}
	return r.resolve()
}

// ReadStream is Read for what a tool has printed. source names that in errors.
func ReadStream(source string, in io.Reader, namespace string, kinds []model.Kind) (Set, error) {
	r := &reader{bytesLeft: maxInput, expansionLeft: spareExpansion, namespace: namespace, kinds: kinds}
	if err := r.read(source, in); err != nil {
		return Set{}, err
	}
	return r.resolve()
}

// add takes in one document. One that is no Kubernetes object, such as a values
// file, is passed over unless it looks like a workload.
func (r *reader) add(source string, document any) error {
	fields, _ := document.(map[string]any)
	name := text(fields, "kind")
	items, isList := document.([]any)
	if strings.HasSuffix(name, "List") {
		items, isList = fields["items"].([]any)
	}
	for _, item := range items {
		if err := r.add(source, item); err != nil {
			return err
		}
	}
	if isList || name == "" {
		return nil
	}
	o, template := r.object(fields)
	switch gated := o.isWorkload && slices.Contains(r.kinds, o.Kind); {
	case gated && o.Name == "":
		return fmt.Errorf("a %s has no metadata.name", o.Kind)
	case gated && o.Kind == model.KindRollout && o.WorkloadRef == nil && len(template) == 0:
		return fmt.Errorf("the Rollout %q has neither spec.template nor spec.workloadRef", o.Name)
	case gated && o.WorkloadRef == nil && len(template) == 0:
		return fmt.Errorf("the %s %q has no spec.template", o.Kind, o.Name)
	}
	if !o.isWorkload && template == nil && o.flaggerTarget == (model.Ref{}) {
		r.noteKind(o.Kind)
		return nil
	}
	// Even if the object is not gated, a later Rollout may refer to its template.
	o.source, o.Template = source, template.JSON()
	r.objects = append(r.objects, &o)
	return nil
}

func (r *reader) noteKind(kind model.Kind) {
	if at, known := slices.BinarySearch(r.otherKinds, string(kind)); !known {
		r.otherKinds = slices.Insert(r.otherKinds, at, string(kind))
	}
}

func (r *reader) object(fields map[string]any) (o object, template expect.Template) {
	o.Ref = model.Ref{Kind: model.Kind(text(fields, "kind")), Namespace: cmp.Or(text(fields, "metadata", "namespace"), r.namespace), Name: text(fields, "metadata", "name")}
	template = mapping(fields, "spec", "template")
	version := text(fields, "apiVersion")
	if k, err := kind.Of(o.Kind); err == nil {
		if o.isWorkload = version == "" || strings.HasPrefix(version, k.Resource.Group+"/"); !o.isWorkload {
			o.Kind += model.Kind(" (" + version + ")") // another project's kind of the same name
		}
	}
	if o.Kind == model.KindRollout {
		o.Strategy = mapping(fields, "spec", "strategy")
	}
	switch ref := mapping(fields, "spec", "workloadRef"); {
	case o.Kind == "PodTemplate":
		template = mapping(fields, "template")
	case o.Kind == model.KindRollout && ref != nil:
		o.WorkloadRef, template = &model.WorkloadRef{Kind: text(ref, "kind"), Name: text(ref, "name")}, nil
	case o.Kind == "Canary" && strings.HasPrefix(version, "flagger.app/"):
		target := mapping(fields, "spec", "targetRef")
		o.flaggerTarget = model.Ref{Kind: model.Kind(text(target, "kind")), Namespace: o.Namespace, Name: text(target, "name")}
	case o.Kind == model.KindJob:
		isHook, inRelease := Hook(fields)
		o.Hook, o.Expires = isHook, text(fields, "spec", "ttlSecondsAfterFinished") != ""
		o.InstallOnly = isInstallOnly(fields)
		if isHook && !inRelease {
			o.Kind, o.isWorkload = "Job (a hook that no release runs)", false
		} else if o.Name == "" {
			o.Name = text(fields, "metadata", "generateName")
			o.isUnnamed = true
		}
	}
	return o, template
}

func (r *reader) resolve() (Set, error) {
	found, clashes := map[model.Ref]*object{}, map[model.Ref]error{}
	holders, flaggerTargets := map[model.Ref]bool{}, map[model.Ref]bool{}
	var order []model.Ref
	for _, o := range r.objects {
		if first, twice := found[o.Ref]; !twice {
			found[o.Ref], order = o, append(order, o.Ref)
		} else if !bytes.Equal(first.Template, o.Template) || !reflect.DeepEqual(first.WorkloadRef, o.WorkloadRef) {
			clashes[o.Ref] = fmt.Errorf("%s %s/%s is defined twice, differently: in %s and in %s", o.Kind, o.Namespace, o.Name, first.source, o.source)
		}
		if o.WorkloadRef != nil {
			holders[o.templateHolder()] = true
		}
		flaggerTargets[o.flaggerTarget] = true
	}
	var set Set
	for _, ref := range order {
		switch o := found[ref]; {
		case holders[ref]:
		case !o.isWorkload:
			r.noteKind(o.Kind)
		case !slices.Contains(r.kinds, o.Kind):
			set.LeftOut = append(set.LeftOut, ref)
		case o.isUnnamed:
			set.Unnamed = append(set.Unnamed, ref)
		default:
			if err := cmp.Or(clashes[ref], clashes[o.templateHolder()]); err != nil {
				return Set{}, err
			}
			if holder := found[o.templateHolder()]; holder != nil {
				o.Template = holder.Template
			}
			if field := o.unrenderedField(); field != "" {
				return Set{}, fmt.Errorf("%s: the %s of a %s has {{ in it; %s", o.source, field, o.Kind, unrendered)
			}
			o.Flagger = flaggerTargets[ref]
			set.Workloads = append(set.Workloads, o.Workload)
		}
	}
	set.Others = r.otherKinds
	return set, nil
}

// templateHolder returns the object that holds the workload's pod template.
func (w Workload) templateHolder() model.Ref {
	if w.WorkloadRef == nil {
		return w.Ref
	}
	return model.Ref{Kind: model.Kind(w.WorkloadRef.Kind), Namespace: w.Namespace, Name: w.WorkloadRef.Name}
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
