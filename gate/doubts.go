package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// emptySettings warns if a flag that got no value has a variable or an input that
// is set all the same. That is how a value that an earlier job lost arrives.
func (in *invocation) emptySettings(f flag) []result.Warning {
	setting := f.variable()
	_, set := in.Env.Lookup(setting)
	if _, input := in.Env.Lookup("INPUT_" + f.upperName()); input && in.AsAction {
		setting, set = "the input "+f.name, true
	}
	if !set {
		return nil
	}
	return []result.Warning{{Reason: result.EmptySetting, Message: fmt.Sprintf("%s is set but empty, so --%s has no value; was it lost in an earlier step?", setting, f.name)}}
}

// unknownVariables warns of each ROLLOUT_GATE_* variable that is no flag. It never
// quotes a value, since a mistyped ROLLOUT_GATE_TOKEN holds a secret.
func (in *invocation) unknownVariables() []result.Warning {
	var known []string
	for _, f := range flags {
		known = append(known, f.upperName())
	}
	var warnings []result.Warning
	for _, pair := range in.Env {
		variable, _, _ := strings.Cut(pair, "=")
		name, ours := strings.CutPrefix(variable, variablePrefix)
		if !ours || slices.Contains(known, name) {
			continue
		}
		message := "the variable " + variable + " is not one of the gate's settings"
		if near := sanitize.Nearest(strings.ToUpper(name), known); len(near) > 0 {
			message += "; did you mean " + variablePrefix + near[0] + "?"
		}
		warnings = append(warnings, result.Warning{Reason: result.UnknownVariable, Message: message})
	}
	return warnings
}

// repeatedContext warns a user who may believe that several clusters are gated.
func (in *invocation) repeatedContext() []result.Warning {
	contexts := in.typed["context"]
	if len(contexts) < 2 {
		return nil
	}
	return []result.Warning{{Reason: result.RepeatedContext, Message: fmt.Sprintf(
		"--context is given %d times, but a run gates one cluster, that of the last (%q); run the gate once for each", len(contexts), contexts[len(contexts)-1])}}
}
