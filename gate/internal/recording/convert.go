package recording

import (
	"reflect"
	"sync"
)

// convert copies a value of the model into the format's structs, or back. Fields
// are matched by their Go names, and one that only one side has is left out.
// TestFormatCarriesTheWholeModel keeps that from happening by mistake.
func convert[To any](from any) To {
	var to To
	copyValue(reflect.ValueOf(&to).Elem(), reflect.ValueOf(from))
	return to
}

func copyValue(to, from reflect.Value) {
	switch {
	case from.IsZero():
	case to.Type() == from.Type():
		to.Set(from)
	case to.Kind() == reflect.Struct:
		for _, pair := range sharedFields(to.Type(), from.Type()) {
			copyValue(to.FieldByIndex(pair.to), from.FieldByIndex(pair.from))
		}
	case to.Kind() == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		copyValue(to.Elem(), from.Elem())
	case to.Kind() == reflect.Slice:
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			copyValue(to.Index(i), from.Index(i))
		}
	case to.Kind() == reflect.Map:
		to.Set(reflect.MakeMap(to.Type()))
		for key, value := range from.Seq2() {
			copied := reflect.New(to.Type().Elem()).Elem()
			copyValue(copied, value)
			to.SetMapIndex(key.Convert(to.Type().Key()), copied)
		}
	default:
		to.Set(from.Convert(to.Type()))
	}
}

// fieldPair is where one field is in each of two structs.
type fieldPair struct{ to, from []int }

// fieldPairs remembers the answers of sharedFields, since looking a field up by name is slow.
var fieldPairs sync.Map

func sharedFields(to, from reflect.Type) []fieldPair {
	types := [2]reflect.Type{to, from}
	if known, ok := fieldPairs.Load(types); ok {
		return known.([]fieldPair)
	}
	var pairs []fieldPair
	for _, field := range reflect.VisibleFields(to) {
		if source, ok := from.FieldByName(field.Name); ok && !field.Anonymous {
			pairs = append(pairs, fieldPair{field.Index, source.Index})
		}
	}
	fieldPairs.Store(types, pairs)
	return pairs
}
