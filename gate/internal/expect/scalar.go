package expect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// defaults holds what the API server puts into a built-in workload's field that is empty or 0.
var defaults = map[string][]any{
	"timeoutSeconds": {1.0}, "periodSeconds": {10.0}, "successThreshold": {1.0}, "failureThreshold": {3.0},
	"protocol": {"TCP"}, "scheme": {"HTTP"}, "dnsPolicy": {"ClusterFirst"}, "restartPolicy": {"Always"}, "schedulerName": {"default-scheduler"},
	"terminationMessagePath": {"/dev/termination-log"}, "terminationMessagePolicy": {"File"}, "imagePullPolicy": {"IfNotPresent", "Always"},
}

func sameScalar(path string, want, live any) bool {
	if live == nil {
		// The controller rewrites the spec through Go types that drop zero values.
		// Fields where false or 0 differs from the default are pointers there, and are kept.
		if want == false || want == 0.0 {
			return droppedWhenZero(path)
		}
		return want == ""
	}
	empty := want == "" || want == 0.0
	defaulted := empty && slices.Contains(defaults[field(path)], live)
	if want == live || defaulted {
		return true
	}
	w, l := scalarText(want), scalarText(live)
	if isImage(path) {
		return sameImage(w, l)
	}
	return isQuantity(path) && sameQuantity(w, l)
}

func droppedWhenZero(path string) bool {
	return slices.Contains([]string{
		"readOnly", "hostNetwork", "hostPID", "hostIPC", "stdin", "stdinOnce", "tty", "hostPort",
		"initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold", "partition", "lun",
		"autoPromotionSeconds", "dynamicStableScale", "matchTrafficWeight", "requiredForCompletion", "clusterScope",
	}, field(path))
}

func scalarText(v any) string {
	if number, ok := v.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(v)
}

func isImage(path string) bool { return strings.HasSuffix(path, "].image") }

func isQuantity(path string) bool {
	return strings.Contains(path, "resources.limits.") || strings.Contains(path, "resources.requests.") ||
		strings.HasPrefix(path, "spec.overhead.") || strings.HasSuffix(path, ".sizeLimit") || strings.HasSuffix(path, ".divisor")
}

func sameQuantity(a, b string) bool {
	if hasLongExponent(a) || hasLongExponent(b) {
		return false
	}
	x, errX := resource.ParseQuantity(a)
	y, errY := resource.ParseQuantity(b)
	return errX == nil && errY == nil && x.Cmp(y) == 0
}

// hasLongExponent spots a quantity such as 1e999999999, which takes the library minutes to compare.
func hasLongExponent(quantity string) bool {
	_, exponent, _ := strings.Cut(strings.ToLower(quantity), "e")
	return len(exponent) > 3
}
