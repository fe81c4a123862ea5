package fields

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Apply is what one apply did to one object that was already there.
type Apply struct {
	// Managers are the field managers under which the tool writes.
	Managers []string
	// Manifest is what was applied, and LastManifest what the object said had been applied before, if anything.
	Manifest, LastManifest map[string]any
	// Before and After are the object in the cluster. Others may have written to it in between.
	Before, After map[string]any
	// Whole are fields that make no sense in part, such as a pod template. Any change to one counts as the apply's.
	Whole []Path
	// Keep are fields that must never go back.
	Keep []Path
	// Respelt is set if a controller writes the whole object back in its own spelling, as that of Argo Rollouts does.
	Respelt bool
}

// Reversal is an object with an apply taken out of it.
type Reversal struct {
	// Object is a copy of the present object, with the fields as they should be.
	Object map[string]any
	// ChangedSince names the fields that stay because somebody has changed them again, and Kept those of Apply.Keep.
	ChangedSince, Kept []string

	restored *fieldpath.Set
}

// Needed reports whether any field has to be written.
func (r Reversal) Needed() bool { return !r.restored.Empty() }

// Changed reports whether the apply changed any field.
func (a Apply) Changed() bool {
	r := a.Reverse(a.After)
	return r.Needed() || len(r.Kept) > 0
}

// Reverse puts back the fields that the apply changed, and that nobody has changed since.
func (a Apply) Reverse(now map[string]any) Reversal {
	w := reverser{
		Apply: a, before: OwnersOf(a.Before), after: OwnersOf(a.After), whole: setOf(a.Whole), keep: setOf(a.Keep),
		reversal: Reversal{restored: fieldpath.NewSet()},
	}
	w.known = slices.Concat(w.before, w.after, OwnersOf(now)).allFields()
	content, _ := w.reverse(nil, Content(a.Before), Content(a.After), Content(now)).(map[string]any)
	w.reversal.Object = withContent(now, content)
	return w.reversal
}

type reverser struct {
	Apply
	before, after      Owners
	known, whole, keep *fieldpath.Set
	reversal           Reversal
}

// reverse returns the value that the field at path should have.
func (w *reverser) reverse(path fieldpath.Path, before, after, now any) any {
	if w.same(before, after) {
		return now
	}
	isOneField := w.whole.Has(path) || w.keep.Has(path)
	removedSince := now == nil && after != nil && len(path) > 0 && path[len(path)-1].Key != nil
	if isOneField || removedSince || len(divide(w.known, path, before, after)) == 0 {
		return w.reverseField(path, before, after, now)
	}
	order := []any{now, before, after}
	if slices.ContainsFunc(slices.Concat(w.before.of(path), w.after.of(path)), w.isTool) {
		order = []any{before, after, now}
	}
	all := parts(below(w.known, path), order...)
	if len(all) == 0 {
		return w.reverseField(path, before, after, now)
	}
	result := assemble(all, func(part fieldpath.PathElement) any {
		return w.reverse(append(slices.Clip(path), part), at(before, part), at(after, part), at(now, part))
	})
	if result == nil && (spelling{}).covers(nil, before) {
		return before // an empty map can mean something, as a selector does
	}
	// The order of a list is a change that none of its items shows.
	if _, isList := result.([]any); isList && reflect.DeepEqual(after, now) && !reflect.DeepEqual(result, now) {
		w.reversal.restored.Insert(path)
	}
	return result
}

func (w *reverser) reverseField(path fieldpath.Path, before, after, now any) any {
	switch {
	case !w.madeChange(path, after), reflect.DeepEqual(now, before):
	case w.keep.Has(path):
		w.reversal.Kept = append(w.reversal.Kept, describe(path))
	case w.stands(after, now):
		w.reversal.restored.Insert(path)
		return before
	case !w.stands(before, now):
		w.reversal.ChangedSince = append(w.reversal.ChangedSince, describe(path))
	}
	return now
}

// madeChange reports whether the apply changed a field, and not a controller that wrote while it ran.
// A field that nobody owns is a default, which came or went with one of the apply's.
func (w *reverser) madeChange(path fieldpath.Path, after any) bool {
	if w.whole.Has(path) {
		return true
	}
	if after == nil {
		owners := w.before.of(path)
		return len(owners) == 0 || slices.ContainsFunc(owners, w.isTool) || at(w.LastManifest, path...) != nil
	}
	owners := w.after.of(path)
	if len(owners) == 0 || slices.ContainsFunc(owners, w.isTool) {
		return true
	}
	// A controller becomes the owner of a value that it respells, and of a whole atomic map in which it sets one key.
	asked := at(w.Manifest, path...)
	return asked != nil && spelling{dropsZeros: true}.covers(after, asked)
}

// isTool leaves out subresources: kubectl scale writes under the same name as a server-side apply.
func (a Apply) isTool(o Owner) bool {
	return o.entry.Subresource == "" && slices.Contains(a.Managers, o.entry.Manager)
}

// Overtaken reports whether another release has reached the object since: the
// tool has written to it again, or a Whole field that the apply changed has been replaced.
func (a Apply) Overtaken(now map[string]any) bool {
	for _, p := range a.Whole {
		path := p.elements()
		given := at(a.After, path...)
		if !a.same(at(a.Before, path...), given) && !a.stands(given, at(now, path...)) {
			return true
		}
	}
	then, present := OwnersOf(a.After), OwnersOf(now)
	overtaken := false
	differences(slices.Concat(then, present).allFields(), Content(a.After), Content(now)).Iterate(func(path fieldpath.Path) {
		byTool := slices.ContainsFunc(present.of(path), a.isTool)
		if at(now, path...) == nil {
			// Nobody owns a field that is gone, but the API server notes when each manager last changed the object.
			byTool = slices.ContainsFunc(then.of(path), a.isTool) && a.wroteSince(then, present)
		}
		overtaken = overtaken || byTool
	})
	return overtaken
}

func (a Apply) wroteSince(then, present Owners) bool {
	return slices.ContainsFunc(present.where(a.isTool), func(o Owner) bool {
		return !slices.ContainsFunc(then, func(earlier Owner) bool { return earlier.is(o) && earlier.entry.Time.Equal(o.entry.Time) })
	})
}

// Owners returns who should own the fields of an object that has been put back: those who did
// before the apply, except where a value differs from that time. writer is the manager that put it back.
func (a Apply) Owners(restored map[string]any, writer string) Owners {
	before := OwnersOf(a.Before)
	present := OwnersOf(restored).where(func(o Owner) bool { return o.entry.Manager != writer })
	differing := differences(slices.Concat(before, present).allFields(), withoutStatus(a.Before), withoutStatus(restored))
	var owners Owners
	for _, owner := range slices.Concat(present, before) {
		if slices.ContainsFunc(owners, owner.is) {
			continue
		}
		earlier, held := before.fieldsOf(owner).RecursiveDifference(differing), present.fieldsOf(owner)
		switch {
		case owner.entry.Subresource == "status":
			owner.fields = held
		case a.isTool(owner):
			owner.fields = earlier.Union(held.Difference(held.RecursiveDifference(differing)))
		default:
			owner.fields = earlier.Union(held)
		}
		owners = append(owners, owner)
	}
	return owners
}

// Writer returns the manager under which the tool applied, and whether it did so server-side.
func (a Apply) Writer() (manager string, serverSide bool) {
	tool := OwnersOf(a.After).where(a.isTool)
	if len(tool) == 0 {
		return a.Managers[0], false
	}
	latest := slices.MaxFunc(tool, func(x, y Owner) int { return x.compareTime(y) })
	return latest.entry.Manager, latest.applies()
}

// ManifestFor returns the manifest whose server-side apply should give the reversal:
// the fields that the tool owned before, and those that have to go back.
func (a Apply) ManifestFor(r Reversal) map[string]any {
	owners := OwnersOf(a.Before)
	wanted := owners.where(a.isTool).allFields().RecursiveDifference(r.restored).Union(r.restored)
	known := slices.Concat(owners, OwnersOf(r.Object)).allFields()
	body, _ := extract(Content(r.Object), wanted, known).(map[string]any)
	manifest, object := unstructured.Unstructured{Object: runtime.DeepCopyJSON(body)}, unstructured.Unstructured{Object: r.Object}
	manifest.SetGroupVersionKind(object.GroupVersionKind())
	manifest.SetName(object.GetName())
	// With these the apply cannot create the object, or land on a version that the gate has not seen.
	manifest.SetUID(object.GetUID())
	manifest.SetResourceVersion(object.GetResourceVersion())
	return manifest.Object
}

// Content returns what people put into an object. Of its metadata that is only labels and
// annotations: putting back a finalizer or an owner could hold up or cause a deletion.
func Content(object map[string]any) map[string]any {
	content := withoutStatus(object)
	delete(content, "apiVersion")
	delete(content, "kind")
	metadata, _ := content["metadata"].(map[string]any)
	maps.DeleteFunc(metadata, func(name string, _ any) bool { return name != "labels" && name != "annotations" })
	if len(metadata) == 0 {
		delete(content, "metadata")
	}
	return content
}

// withoutStatus returns a copy whose top level and metadata may be changed.
func withoutStatus(object map[string]any) map[string]any {
	object = maps.Clone(object)
	delete(object, "status")
	if metadata, found := object["metadata"].(map[string]any); found {
		object["metadata"] = maps.Clone(metadata)
	}
	return object
}

// withContent returns a copy of the object that has that Content.
func withContent(object, content map[string]any) map[string]any {
	result := map[string]any{"apiVersion": object["apiVersion"], "kind": object["kind"]}
	maps.Copy(result, content)
	metadata, _ := withoutStatus(object)["metadata"].(map[string]any)
	delete(metadata, "labels")
	delete(metadata, "annotations")
	given, _ := content["metadata"].(map[string]any)
	maps.Copy(metadata, given)
	result["metadata"] = metadata
	return result
}

func describe(path fieldpath.Path) string { return strings.TrimPrefix(path.String(), ".") }
