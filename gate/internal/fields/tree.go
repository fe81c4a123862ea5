package fields

import (
	"maps"
	"reflect"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// The values in this file are decoded JSON. nil stands for a field that is not set.

// parts lists the fields or items that any of the values has, items in the order in which they first
// appear. known is what managers own below these values. It returns none for values that change only
// as a whole: scalars, and lists whose items have no key.
func parts(known *fieldpath.Set, values ...any) []fieldpath.PathElement {
	var all []fieldpath.PathElement
	seen := fieldpath.MakePathElementSet(0)
	for _, v := range values {
		own, divisible := partsOf(known, v)
		if !divisible {
			return nil
		}
		for _, part := range own {
			if !seen.Has(part) {
				seen.Insert(part)
				all = append(all, part)
			}
		}
	}
	return all
}

func partsOf(known *fieldpath.Set, v any) (own []fieldpath.PathElement, divisible bool) {
	switch v := v.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			own = append(own, fieldpath.FieldNameElement(name))
		}
		return own, true
	case []any:
		names := keyNames(known)
		for _, item := range v {
			key, complete := keyOf(item, names)
			if !complete || slices.ContainsFunc(own, key.Equals) {
				return nil, false
			}
			own = append(own, key)
		}
		return own, true
	}
	return nil, v == nil
}

// keyNames returns the fields by which the items of a list are told apart.
func keyNames(known *fieldpath.Set) []string {
	var names []string
	known.Children.Iterate(func(part fieldpath.PathElement) {
		if part.Key == nil || names != nil {
			return
		}
		for _, field := range *part.Key {
			names = append(names, field.Name)
		}
	})
	return names
}

func keyOf(item any, names []string) (key fieldpath.PathElement, complete bool) {
	fields, _ := item.(map[string]any)
	var list []value.Field
	for _, name := range names {
		if fields[name] == nil {
			return key, false
		}
		list = append(list, value.Field{Name: name, Value: value.NewValueInterface(fields[name])})
	}
	return fieldpath.KeyElement(list...), len(list) > 0
}

// at returns the value at a path.
func at(v any, path ...fieldpath.PathElement) any {
	for _, part := range path {
		v = partOf(v, part)
	}
	return v
}

func partOf(v any, part fieldpath.PathElement) any {
	if part.FieldName != nil {
		fields, _ := v.(map[string]any)
		return fields[*part.FieldName]
	}
	items, _ := v.([]any)
	if found := slices.IndexFunc(items, func(item any) bool { return hasKey(item, part) }); found >= 0 {
		return items[found]
	}
	return nil
}

// hasKey lets a manifest leave out a part of the key that has a default, such as a port's protocol.
func hasKey(item any, part fieldpath.PathElement) bool {
	fields, _ := item.(map[string]any)
	if fields == nil || part.Key == nil {
		return false
	}
	return !slices.ContainsFunc(*part.Key, func(key value.Field) bool {
		return fields[key.Name] != nil && !value.Equals(value.NewValueInterface(fields[key.Name]), key.Value)
	})
}

// assemble builds a map or a list of the parts that have a value. It returns nil if none has.
func assemble(all []fieldpath.PathElement, valueOf func(fieldpath.PathElement) any) any {
	fields, items := map[string]any{}, []any{}
	for _, part := range all {
		switch v := valueOf(part); {
		case v == nil:
		case part.FieldName != nil:
			fields[*part.FieldName] = v
		default:
			items = append(items, v)
		}
	}
	switch {
	case len(fields) > 0:
		return fields
	case len(items) > 0:
		return items
	}
	return nil
}

// divide returns the parts in which a change from one value to another can be looked at.
// An item that comes or goes is one change: what would be left of it has no key.
func divide(known *fieldpath.Set, path fieldpath.Path, from, to any) []fieldpath.PathElement {
	isItem := len(path) > 0 && path[len(path)-1].Key != nil
	if isItem && (from == nil || to == nil) {
		return nil
	}
	return parts(below(known, path), from, to)
}

// differences returns the smallest fields in which two objects differ.
func differences(known *fieldpath.Set, from, to map[string]any) *fieldpath.Set {
	found := fieldpath.NewSet()
	var compare func(path fieldpath.Path, from, to any)
	compare = func(path fieldpath.Path, from, to any) {
		if reflect.DeepEqual(from, to) {
			return
		}
		all := divide(known, path, from, to)
		if len(all) == 0 {
			found.Insert(path)
		}
		for _, part := range all {
			compare(append(slices.Clip(path), part), at(from, part), at(to, part))
		}
	}
	compare(nil, from, to)
	return found
}

// extract returns the fields of a value that are in the set.
func extract(v any, set, known *fieldpath.Set) any {
	all := parts(known, v)
	if len(all) == 0 {
		return v
	}
	return assemble(all, func(part fieldpath.PathElement) any {
		inner := set.WithPrefix(part)
		switch {
		case !inner.Empty():
			return extract(at(v, part), inner, known.WithPrefix(part))
		case set.Members.Has(part):
			return at(v, part)
		}
		return nil
	})
}
