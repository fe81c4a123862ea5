// Package fields works on the single fields of objects of any kind: who owns each, which of
// them an apply changed, and how to put those back. It needs no schema, because an object's
// managedFields say how the items of each list are told apart. It does no I/O.
package fields

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Owner is one entry of an object's managedFields.
type Owner struct {
	entry  metav1.ManagedFieldsEntry
	fields *fieldpath.Set
}

// Owners are all the entries.
type Owners []Owner

// OwnersOf reads an object's managedFields.
func OwnersOf(object map[string]any) Owners {
	var owners Owners
	for _, entry := range (&unstructured.Unstructured{Object: object}).GetManagedFields() {
		owner := Owner{entry: entry, fields: fieldpath.NewSet()}
		if entry.FieldsV1 != nil {
			raw, _ := json.Marshal(entry.FieldsV1)          // it was decoded from JSON
			_ = owner.fields.FromJSON(bytes.NewReader(raw)) // the API server keeps no entry that it cannot read
		}
		owners = append(owners, owner)
	}
	return owners
}

// MarshalJSON returns the value of managedFields.
func (owners Owners) MarshalJSON() ([]byte, error) {
	entries := []metav1.ManagedFieldsEntry{}
	for _, owner := range owners.nonEmpty() {
		raw, err := owner.fields.ToJSON()
		if err != nil {
			return nil, err
		}
		entry := owner.entry
		entry.FieldsV1 = &metav1.FieldsV1{}
		if err := entry.FieldsV1.UnmarshalJSON(raw); err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return []byte("[{}]"), nil // to the API server, an empty list means no change
	}
	return json.Marshal(entries)
}

// Equal reports whether the same managers own the same fields.
func (owners Owners) Equal(others Owners) bool {
	owners, others = owners.nonEmpty(), others.nonEmpty()
	differs := func(o Owner) bool { return !o.fields.Equals(others.fieldsOf(o)) }
	return len(owners) == len(others) && !slices.ContainsFunc(owners, differs)
}

func (owners Owners) nonEmpty() Owners {
	return owners.where(func(o Owner) bool { return !o.fields.Empty() })
}

func (owners Owners) where(fits func(Owner) bool) Owners {
	return slices.DeleteFunc(slices.Clone(owners), func(o Owner) bool { return !fits(o) })
}

// applies reports whether the owner got its fields by a server-side apply of the object itself.
func (o Owner) applies() bool {
	return o.entry.Operation == metav1.ManagedFieldsOperationApply && o.entry.Subresource == ""
}

// is reports whether the API server takes the two for one manager.
func (o Owner) is(other Owner) bool {
	a, b := o.entry, other.entry
	sameVersion := a.APIVersion == b.APIVersion || a.Operation == metav1.ManagedFieldsOperationApply
	return a.Manager == b.Manager && a.Operation == b.Operation && a.Subresource == b.Subresource && sameVersion
}

// fieldsOf returns what that manager owns among these owners.
func (owners Owners) fieldsOf(manager Owner) *fieldpath.Set {
	if at := slices.IndexFunc(owners, manager.is); at >= 0 {
		return owners[at].fields
	}
	return fieldpath.NewSet()
}

func (owners Owners) allFields() *fieldpath.Set {
	all := fieldpath.NewSet()
	for _, owner := range owners {
		all = all.Union(owner.fields)
	}
	return all
}

// of returns the owners of a field or of anything in it. A field in an atomic map has those of the map.
func (owners Owners) of(path fieldpath.Path) Owners {
	if direct := owners.where(func(o Owner) bool { return o.touches(path) }); len(direct) > 0 {
		return direct
	}
	return owners.where(func(o Owner) bool {
		for n := 1; n < len(path); n++ {
			if o.fields.Has(path[:n]) && below(o.fields, path[:n]).Empty() {
				return true
			}
		}
		return false
	})
}

func (o Owner) touches(path fieldpath.Path) bool {
	return o.fields.Has(path) || !below(o.fields, path).Empty()
}

func below(set *fieldpath.Set, path fieldpath.Path) *fieldpath.Set {
	for _, element := range path {
		set = set.WithPrefix(element)
	}
	return set
}

// Path names a field by the keys of the maps that lead to it.
type Path []string

func (p Path) elements() fieldpath.Path {
	var path fieldpath.Path
	for _, name := range p {
		path = append(path, fieldpath.FieldNameElement(name))
	}
	return path
}

func setOf(paths []Path) *fieldpath.Set {
	set := fieldpath.NewSet()
	for _, p := range paths {
		set.Insert(p.elements())
	}
	return set
}

// compareTime orders owners by when each last changed the object. Within one second, an apply counts as the later.
func (o Owner) compareTime(other Owner) int {
	a, b := o.entry, other.entry
	switch {
	case a.Time.Before(b.Time):
		return -1
	case b.Time.Before(a.Time):
		return 1
	}
	return strings.Compare(string(b.Operation), string(a.Operation))
}
