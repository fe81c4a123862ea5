package expect

import "fmt"

const (
	strategyPath = "spec.strategy"
	stepsPath    = strategyPath + ".canary.steps"
)

// Strategy is the spec.strategy of a Rollout in a manifest, as decoded JSON.
type Strategy map[string]any

// Compare is like Template.Compare, except that the steps must be the same, one for one.
func (s Strategy) Compare(live map[string]any, schema SchemaFunc, owners Owners) Comparison {
	return compare(strategyPath, map[string]any(s), live, schema, owners)
}

// diffSteps compares by position, since the controller runs the steps in their order.
func diffSteps(at *location, want, live []any) []mismatch {
	if len(want) != len(live) {
		return []mismatch{{at: at, text: fmt.Sprintf("%s (%d steps, not %d)", stepsPath, len(live), len(want))}}
	}
	var found []mismatch
	for i := range want {
		found = append(found, diff(at.listEntry(fmt.Sprintf("%s[%d]", stepsPath, i), nil), want[i], live[i])...)
	}
	return found
}

// removedFromStrategy finds the two fields whose absence from a manifest says
// something: a canary without steps, and a pause that has no duration and so waits for a person.
func removedFromStrategy(at *location, want, live map[string]any) []mismatch {
	steps, _ := live["steps"].([]any)
	switch {
	case join(at.path, "steps") == stepsPath && want["steps"] == nil:
		return diffSteps(at.field("steps"), nil, steps)
	case field(at.path) == "pause" && want["duration"] == nil && live["duration"] != nil:
		return differsAt(at.field("duration"))
	}
	return nil
}
