package gate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

// options is the flags, parsed.
type options struct {
	judge     judge.Options
	cluster   kube.Config
	argo      argoOptions
	selector  string
	filenames []string
	kinds     []model.Kind
	revisions []expectedRevision
	deploy    string
	maxOutage time.Duration
	logLines  int

	json                                        bool
	resultFile, junit, dotenv, markdown, record string

	// recorded holds the judging flags for a recording. It includes the defaults,
	// because a later release may have other ones.
	recorded values
	// inputs lists the files that no report may overwrite.
	inputs []string
	// doubts are about settings that are probably mistakes.
	doubts []result.Warning
}

// values holds flags as they were typed, by name.
type values map[string][]string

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

func (in *invocation) declare(set *pflag.FlagSet, scope group) {
	for _, f := range flagsOf(scope) {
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
	text, as := in.getenv(f.variable()), f.variable()
	if input := in.github.Input(f.name); in.asAction && input != "" {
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

// options parses the flags of a scope. With an error it still returns all that
// it could parse, so that the error reaches the reports.
func (in *invocation) options(scope group, recorded values) (*options, error) {
	o := &options{recorded: values{}, judge: judge.Options{OnPause: judge.PauseWait, OnFailure: judge.FailureNone}}
	var first error
	for _, f := range flagsOf(scope) {
		given, as := in.given(f)
		if len(given) == 0 {
			given, as = recorded[f.name], "the recorded --"+f.name
		}
		if len(given) == 0 && f.safeguard {
			o.doubts = append(o.doubts, in.emptySettings(f)...)
		}
		if f.name == "sync-timeout" && len(given) > 0 {
			o.judge.AwaitRollout = true
		} else if len(given) == 0 && f.fallback != "" {
			given = []string{f.fallback}
		}
		for _, value := range given {
			if err := f.parse(o, value); err != nil && first == nil {
				first = fmt.Errorf("%s: %w", as, err)
			}
		}
		// Giving --sync-timeout also makes the gate wait for a missing workload, so its default is not recorded.
		if f.group&recordable != 0 && len(given) > 0 && (f.name != "sync-timeout" || o.judge.AwaitRollout) {
			o.recorded[f.name] = given
		}
	}
	o.doubts = slices.Concat(o.doubts, in.unknownVariables(), in.repeatedContext())
	o.judge.Expect.Strategy = o.judge.Strict
	o.judge.Logs, o.judge.Start = o.logLines > 0, in.start
	o.cluster.KubeconfigEnv, o.cluster.Secrets = in.getenv("KUBECONFIG"), &in.secrets
	o.cluster.Plans, o.cluster.Plugins = o.planOf, &in.plugins
	o.cluster.UserAgent = "rollout-gate/" + in.version()
	o.cluster.RequestTimeout = cmp.Or(o.cluster.RequestTimeout, time.Minute) // 0 means no limit to kubectl, but a dead connection must not hang the gate
	o.inputs = slices.Concat(o.filenames, o.cluster.Files())
	in.secrets.Add(o.cluster.Overrides.AuthInfo.Token)
	in.secrets.Add(o.argo.token)
	return o, first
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

func (o *options) writes() bool {
	return o.judge.OnPause == judge.PausePromote || o.judge.OnFailure != judge.FailureNone || o.judge.Command != judge.Wait
}
