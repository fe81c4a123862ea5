//go:build unix

package gate

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/report"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/runner"
)

func TestRunRefusesBadInputBeforeItDeploys(t *testing.T) {
	dir := t.TempDir()
	mark := filepath.Join(dir, "ran")
	touch := []string{"--", "touch", mark}
	plain := spill(t, filepath.Join(dir, "plain"), "#!/bin/sh")
	for name, c := range map[string]struct {
		args, env []string
		cause     string
	}{
		"nothing":                {cause: "takes the command after --"},
		"no dash":                {args: []string{"touch", mark}, cause: "takes the command after --"},
		"no dash, and its flags": {args: []string{"helm", "upgrade", "--install", "shop"}, cause: "takes the command after --"},
		"nothing after the dash": {args: []string{"web", "--"}, cause: "no command after --"},
		"unset variable":         {args: []string{"web", "--", ""}, cause: "is a variable unset?"},
		"no such program":        {args: []string{"web", "--", "no-such-program"}, cause: `"no-such-program" is not on the PATH`},
		"no such script":         {args: []string{"web", "--", "./deploy.sh"}, cause: `"./deploy.sh" does not exist`},
		"not executable":         {args: []string{"web", "--", plain}, cause: "is not executable"},
		"command in quotes":      {args: []string{"--", "helm upgrade shop ./chart"}, cause: "leave out the quotes"},
		"no targets":             {args: touch, cause: "not what this touch command does: name a workload"},
		"two commands":           {args: append([]string{"web", "--deploy", "true"}, touch...), cause: "not both"},
		"pipeline, no targets":   {env: []string{"ROLLOUT_GATE_DEPLOY=true | touch " + mark}, cause: "needs a shell"},
		"open quote":             {args: []string{"web", "--deploy", "touch '" + mark}, cause: "not valid for sh"},
		"Argo CD":                {args: append([]string{"--argocd-app", "shop"}, touch...), cause: "run does not apply"},
		"no such check":          {args: append([]string{"web", "--check", "./smoke -v"}, touch...), cause: `--check cannot be run: "./smoke" does not exist`},
		"empty check":            {args: append([]string{"web", "--check", ""}, touch...), cause: "is a variable unset?"},
		"lost check":             {args: append([]string{"web"}, touch...), env: []string{"ROLLOUT_GATE_CHECK="}, cause: "set but empty"},
		"check, not together":    {args: append([]string{"web", "--check", "true", "--together=false"}, touch...), cause: "--together=false"},
	} {
		t.Run(name, func(t *testing.T) {
			resultFile, tape := filepath.Join(t.TempDir(), "result.json"), filepath.Join(t.TempDir(), "tape")
			env := append([]string{"KUBECONFIG=" + kubeconfig(t), "PATH=" + os.Getenv("PATH")}, c.env...)
			runGate(env, "", slices.Concat([]string{"run", "--result-file", resultFile, "--record", tape}, c.args)...).expect(t, 2, c.cause)
			if run := parseResult(t, slurp(t, resultFile)); run.Reason != result.BadUsage {
				t.Errorf("got %+v", run)
			}
			if fileExists(mark) {
				t.Fatal("the command was run")
			}
			runGate(nil, "", "replay", tape).expect(t, 2, c.cause)
		})
	}
}

func TestActionRunNeedsItsCommand(t *testing.T) {
	env := []string{"INPUT_COMMAND=run", "GITHUB_OUTPUT=" + filepath.Join(t.TempDir(), "outputs"), "KUBECONFIG=" + kubeconfig(t)}
	runGate(append(env, "INPUT_DEPLOY=<unset>"), "").expect(t, 2, "needs the input deploy")
	runGate(append(env, "INPUT_ROLLOUT=web", `INPUT_DEPLOY="$TOOL" up`, "TOOL=no-such-tool"), "").expect(t, 2, `"no-such-tool" is not on the PATH`)
}

func TestRunHasSafeDefaultsThatCanBeTurnedOff(t *testing.T) {
	for _, c := range []struct {
		command string
		env     []string
		want    string // strict, together and soak
	}{
		{"run", nil, "true true 30s"},
		{"run", []string{"ROLLOUT_GATE_STRICT=false", "ROLLOUT_GATE_TOGETHER=false", "ROLLOUT_GATE_SOAK=0"}, "false false 0s"},
		{"wait", nil, "false false 0s"},
		{"wait", []string{"ROLLOUT_GATE_CHECK=true"}, "false true 0s"},
	} {
		in := &invocation{Runner: &runner.Runner{Process: runner.Process{Env: c.env}}}
		in.GitHub = report.NewGitHub(io.Discard, in.Env.Get)
		o, err := in.options(c.command, scopes[c.command], nil)
		if got := fmt.Sprint(o.Judge.Strict, o.Judge.Together, o.Judge.Soak); err != nil || got != c.want {
			t.Errorf("%s with %q: got %s (%v), want %s", c.command, c.env, got, err, c.want)
		}
	}
}

func TestRBACForRunChoosesEveryKind(t *testing.T) {
	o := runGate(nil, "", "rbac", "-n", "shop", "-l", "app=shop", "--", "./not-here")
	o.expect(t, 0, "The deploy command needs its own rights", `namespace: "shop"`, `"statefulsets"`, `"rollouts"`, `"jobs"`)
	if same := runGate(nil, "", "rbac", "--command", "run", "-n", "shop", "-l", "app=shop"); same.stdout != o.stdout {
		t.Errorf("--command run prints another Role:\n%s%s", same.stderr, same.stdout)
	}
	if strings.Contains(o.stdout, "patch") {
		t.Errorf("a run that was not asked to write may patch:\n%s", o.stdout)
	}
}

func TestHelpShowsEveryFlagOnceAndTheOrdinaryOnesFirst(t *testing.T) {
	help := runGate(nil, "", "wait", "--help").stdout
	_, listed, _ := strings.Cut(help, "Common flags:")
	for _, name := range flagNames(scopes["wait"]) {
		if n := len(regexp.MustCompile(`(?m)^  (-., |    )--`+name+` `).FindAllString(listed, -1)); n != 1 {
			t.Errorf("--%s is listed %d times", name, n)
		}
	}
	if common, _, _ := strings.Cut(listed, "\n\n"); !strings.Contains(common, "--on-failure") || strings.Contains(common, "--token") {
		t.Errorf("the first flags are:%s", common)
	}
	runGate(nil, "", "run", "--help").expect(t, 0, "(default 30s)")
}
