package fields

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
)

// same reports whether a field means the same at two times.
func (a Apply) same(earlier, later any) bool {
	if !a.Respelt {
		return reflect.DeepEqual(earlier, later)
	}
	return spelling{}.covers(earlier, later) && spelling{}.covers(later, earlier)
}

// stands reports whether a field still has the value that it was given.
func (a Apply) stands(given, now any) bool {
	if !a.Respelt {
		return reflect.DeepEqual(given, now)
	}
	return spelling{}.covers(given, now) && spelling{dropsZeros: true}.covers(now, given)
}

// spelling compares values of which one may have been through a controller's Go types.
// That adds empty fields, drops some that are false or 0, and rewrites quantities.
type spelling struct{ dropsZeros, isQuantity bool }

// covers reports whether got says all that want says.
func (s spelling) covers(got, want any) bool {
	switch want := want.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, field := range want {
			inner := s
			inner.isQuantity = s.isQuantity || name == "limits" || name == "requests" || name == "sizeLimit"
			if !inner.covers(fields[name], field) {
				return false
			}
		}
		return true
	case []any:
		items, _ := got.([]any)
		return slices.EqualFunc(items, want, s.covers)
	}
	if got == nil {
		return s.dropsZeros && reflect.ValueOf(want).IsZero()
	}
	return reflect.DeepEqual(got, want) || s.isQuantity && sameQuantity(got, want)
}

func sameQuantity(a, b any) bool {
	first, firstErr := resource.ParseQuantity(fmt.Sprint(a))
	second, secondErr := resource.ParseQuantity(fmt.Sprint(b))
	return firstErr == nil && secondErr == nil && first.Cmp(second) == 0
}
