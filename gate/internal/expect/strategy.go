package expect

import "fmt"

const (
	strategyPath = "spec.strategy"
	stepsPath    = strategyPath + ".canary.steps"
)

// Strategy is the spec.strategy of a Rollout in a manifest, as decoded JSON.
type Strategy map[string]any

// Diff is like Template.Diff, except that the steps must be the same, one for one.
func (s Strategy) Diff(live map[string]any, schema SchemaFunc) (unmet, pruned []string) {
	return compare(strategyPath, map[string]any(s), live, schema)
}

// diffSteps compares by position, since the controller runs the steps in their order.
func diffSteps(want, live []any) []string {
	if len(want) != len(live) {
		return []string{fmt.Sprintf("%s (%d steps, not %d)", stepsPath, len(live), len(want))}
	}
	var paths []string
	for i := range want {
		paths = append(paths, diff(fmt.Sprintf("%s[%d]", stepsPath, i), want[i], live[i])...)
	}
	return paths
}

// removedFromStrategy finds the two fields whose absence from a manifest says
// something: a canary without steps, and a pause that has no duration and so waits for a person.
func removedFromStrategy(path string, want, live map[string]any) []string {
	switch steps, _ := live["steps"].([]any); {
	case join(path, "steps") == stepsPath && want["steps"] == nil:
		return diffSteps(nil, steps)
	case field(path) == "pause" && want["duration"] == nil && live["duration"] != nil:
		return []string{join(path, "duration")}
	}
	return nil
}
