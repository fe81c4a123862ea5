package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// strictErrors gives the error that each of these warnings becomes under --strict.
// Without it they only warn, so that pipelines that ran before keep running.
var strictErrors = map[result.Reason]result.Reason{
	result.EmptySetting:     result.BadUsage,
	result.UnknownVariable:  result.BadUsage,
	result.RepeatedContext:  result.BadUsage,
	result.ReportUnwritable: result.ReportUnwritable,
}

// warn gives warnings about the whole run to the log, to every report and to the
// recording. If --strict makes errors of some, it returns the first of those.
func (s *session) warn(warnings ...result.Warning) error {
	var first error
	for _, w := range warnings {
		if reason, refused := strictErrors[w.Reason]; refused && s.options.judge.Strict && first == nil {
			first = result.Problemf(reason, "%s", w.Message)
		} else if !slices.Contains(s.warnings, w) {
			s.warnings = append(s.warnings, w)
			s.note(result.WarningLine, w.Message)
		}
	}
	return first
}

// requireExpectation refuses a strict run, or a command that writes, if it does not say which update it means.
func (o *options) requireExpectation(targets []model.Target) error {
	if err := o.checkCommand(targets); err != nil {
		return err
	}
	if !o.judge.Strict || o.judge.Deploy || o.judge.Expect.Any() || slices.ContainsFunc(targets, func(t model.Target) bool { return t.Manifest || t.Revision > 0 || t.Commit != "" }) {
		return nil
	}
	return errors.New("--strict needs to know which update you mean: give --deploy, --image, --annotation, --revision, or -f with the pod template")
}

// emptySettings warns if a flag that got no value has a variable or an input that
// is set all the same. That is how a value that an earlier job lost arrives.
func (in *invocation) emptySettings(f flag) []result.Warning {
	setting := f.variable()
	_, set := in.lookupEnv(setting)
	if _, input := in.lookupEnv("INPUT_" + f.upperName()); input && in.asAction {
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

// lostOutputs is the warning for a GITHUB_OUTPUT that cannot be written.
func lostOutputs(err error) result.Warning {
	return result.Warning{Reason: result.ReportUnwritable, Message: "GITHUB_OUTPUT cannot be written, so later steps get no outputs: " + err.Error()}
}
