package gate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/runner"
)

// options is the flags, parsed.
type options = runner.Options

// values holds flags as they were typed, by name.
type values = map[string][]string

// typedFlag is a pflag.Value that only collects the text. It is parsed later,
// since a value may also come from a variable, an action input or a recording.
type typedFlag struct {
	flag
	into values
}

func (f typedFlag) String() string { return f.fallback }

func (f typedFlag) Type() string { return cmp.Or(f.value, strings.Join(f.choices, "|"), "bool") }

func (f typedFlag) Set(value string) error {
	f.into[f.name] = append(f.into[f.name], value)
	return nil
}

func (in *invocation) declare(set *pflag.FlagSet, command string) {
	for _, f := range flagsFor(command, scopes[command]) {
		usage := f.usage
		if f.list {
			usage += " (repeatable)"
		}
		typed := typedFlag{f, in.typed}
		if declared := set.VarPF(typed, f.name, f.short, usage); typed.Type() == "bool" {
			declared.NoOptDefVal = "true"
		}
	}
}

const variablePrefix = "ROLLOUT_GATE_"

func (f flag) variable() string { return variablePrefix + f.upperName() }

func (f flag) upperName() string { return strings.ToUpper(strings.ReplaceAll(f.name, "-", "_")) }

// given returns what the user gave for a flag, and the name under which they gave it.
func (in *invocation) given(f flag) (given []string, as string) {
	if typed, ok := in.typed[f.name]; ok {
		if !f.list {
			typed = typed[len(typed)-1:] // the last one wins, as with kubectl
		}
		return typed, "--" + f.name
	}
	text, as := in.Env.Get(f.variable()), f.variable()
	if input := in.GitHub.Input(f.name); in.AsAction && input != "" {
		text, as = input, "input "+f.name
	}
	parts := []string{text}
	if f.list {
		parts = strings.Split(text, "\n")
	}
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" {
			given = append(given, part)
		}
	}
	return given, as
}

// options parses the flags of a scope, with the defaults of a command. With an error it still returns all that
// it could parse, so that the error reaches the reports.
func (in *invocation) options(command string, scope group, recorded values) (*options, error) {
	o := &options{Recorded: values{}}
	o.Judge.OnPause, o.Judge.OnFailure = judge.PauseWait, judge.FailureNone
	var first error
	for _, f := range flagsFor(command, scope) {
		given, as := in.given(f)
		if len(given) == 0 {
			given, as = recorded[f.name], "the recorded --"+f.name
		}
		if len(given) == 0 && f.safeguard {
			o.Doubts = append(o.Doubts, in.emptySettings(f)...)
		}
		if f.name == "sync-timeout" && len(given) > 0 {
			o.Judge.AwaitRollout = true
		} else if len(given) == 0 && f.fallback != "" {
			given = []string{f.fallback}
		}
		for _, value := range given {
			if err := f.parse(o, value); err != nil && first == nil {
				first = fmt.Errorf("%s: %w", as, err)
			}
		}
		// Giving --sync-timeout also makes the gate wait for a missing workload, so its default is not recorded.
		if f.group&recordable != 0 && len(given) > 0 && (f.name != "sync-timeout" || o.Judge.AwaitRollout) {
			o.Recorded[f.name] = given
		}
	}
	o.Doubts = slices.Concat(o.Doubts, in.unknownVariables(), in.repeatedContext())
	o.Judge.Expect.Strategy = o.Judge.Strict
	o.Judge.Logs = o.LogLines > 0
	o.Cluster.KubeconfigEnv, o.CommandEnv = in.Env.Get("KUBECONFIG"), commandEnv(in.Env)
	return o, cmp.Or(first, joinChecked(o))
}

// joinChecked makes --check imply --together: a check tests the release as a whole.
func joinChecked(o *options) error {
	if len(o.Checks) == 0 {
		return nil
	}
	if !o.Judge.Together && len(o.Recorded["together"]) > 0 {
		return errors.New("--check tests the release as a whole, so it cannot go with --together=false")
	}
	o.Judge.Together, o.Recorded["together"] = true, []string{"true"}
	o.Judge.Checks = len(o.Checks)
	return nil
}

func (f flag) parse(o *options, value string) error {
	switch {
	case strings.TrimSpace(value) == "" && !f.mayBeEmpty:
		return errors.New("the value is empty; is a variable unset?")
	case f.choices != nil && !slices.Contains(f.choices, value):
		return fmt.Errorf("%q is not one of %s", value, strings.Join(f.choices, ", "))
	}
	return f.set(o, value)
}

// commandEnv leaves out what the user's commands must not inherit: the gate's credentials,
// and the commands themselves, which a gate that it starts would run again.
func commandEnv(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		name = strings.ReplaceAll(name, "-", "_") // a runner may keep the hyphen in an input's name
		return slices.ContainsFunc([]string{"TOKEN", "ARGOCD_TOKEN", "DEPLOY", "CHECK"}, func(setting string) bool {
			return name == variablePrefix+setting || name == "INPUT_"+setting
		})
	})
}
