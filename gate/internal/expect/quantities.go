package expect

import "k8s.io/apimachinery/pkg/api/resource"

// RespellQuantities rewrites each quantity of a pod template, so that equal amounts such as 1Gi and 1073741824 read the same.
func RespellQuantities(template map[string]any) { respell("", template) }

func respell(path string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			value[name] = respell(join(path, name), inner)
		}
	case []any:
		for i := range value {
			value[i] = respell(path, value[i])
		}
	case string:
		if !isQuantity(path) || hasLongExponent(value) {
			break
		}
		if amount, err := resource.ParseQuantity(value); err == nil {
			return resource.NewDecimalQuantity(*amount.AsDec(), resource.DecimalSI).String()
		}
	}
	return value
}
