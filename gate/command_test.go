package gate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func TestBadInputExitsTwoWithItsCause(t *testing.T) {
	dir := t.TempDir()
	empty, service := spill(t, filepath.Join(dir, "empty"), ""), "{apiVersion: v1, kind: Service, metadata: {name: web}}"
	for name, c := range map[string]struct {
		args, env []string
		stdin     string
		reason    result.Reason
		cause     string
	}{
		"no Rollout":           {args: []string{}, reason: result.BadUsage, cause: "name a workload"},
		"mistyped flag":        {args: []string{"--timout", "5m", "web"}, reason: result.BadUsage, cause: "did you mean --timeout?"},
		"bad choice":           {args: []string{"web", "--on-pause", "skip"}, reason: result.BadUsage, cause: `"skip" is not one of wait, exit, pass, promote`},
		"bad duration":         {args: []string{"web", "--grace", "-1s"}, reason: result.BadUsage, cause: "--grace"},
		"zero deadline":        {args: []string{"web", "--progress-deadline", "0"}, reason: result.BadUsage, cause: "more than 0"},
		"bad variable":         {args: []string{"web"}, env: []string{"ROLLOUT_GATE_TIMEOUT=soon"}, reason: result.BadUsage, cause: `ROLLOUT_GATE_TIMEOUT: "soon"`},
		"unset image":          {args: []string{"web", "--image", ""}, reason: result.BadUsage, cause: "is a variable unset?"},
		"unset tag":            {args: []string{"web", "--image", "web:"}, reason: result.BadUsage, cause: "not an image reference"},
		"unset revision":       {args: []string{"web", "--revision="}, reason: result.BadUsage, cause: "is a variable unset?"},
		"bad annotation":       {args: []string{"web", "--annotation", "commit"}, reason: result.BadUsage, cause: "KEY=VALUE"},
		"bad target":           {args: []string{"web", "--until", "weight=0"}, reason: result.BadUsage, cause: "step=N or weight=W"},
		"bad selector":         {args: []string{"-l", "a in ("}, reason: result.BadUsage, cause: "--selector"},
		"another kind":         {args: []string{"cronjob/web"}, reason: result.BadUsage, cause: "KIND/NAME"},
		"path in a name":       {args: []string{"rollout/../secrets"}, reason: result.BadUsage, cause: "not a valid Rollout name"},
		"two ways to choose":   {args: []string{"web", "-l", "a=b"}, reason: result.BadUsage, cause: "in one way"},
		"revision of many":     {args: []string{"web", "api", "--revision", "3"}, reason: result.BadUsage, cause: "about one workload"},
		"no Rollout in input":  {args: []string{"-f", "-"}, stdin: service, reason: result.NoRollouts, cause: "not gated: Service"},
		"empty input":          {args: []string{"-f", "-"}, reason: result.NoRollouts, cause: "no Rollout in -"},
		"broken input":         {args: []string{"-f", "-"}, stdin: "a: 1\n b: 2", reason: result.BadManifest, cause: "standard input: line 2"},
		"missing kubeconfig":   {args: []string{"web", "--kubeconfig", "absent"}, reason: result.BadKubeconfig, cause: "absent, which does not exist"},
		"missing in the list":  {args: []string{"web"}, env: []string{"KUBECONFIG=" + empty + string(os.PathListSeparator) + "absent"}, reason: result.BadKubeconfig, cause: "absent, which does not exist"},
		"empty kubeconfig":     {args: []string{"web", "--kubeconfig", empty}, reason: result.BadKubeconfig, cause: "no cluster is configured"},
		"kubeconfig, not path": {args: []string{"web"}, env: []string{"KUBECONFIG=users:\n- token: hunter2hunter2"}, reason: result.BadKubeconfig, cause: "seems to hold a kubeconfig itself"},
		"unknown context":      {args: []string{"web", "--context", "prod"}, reason: result.BadKubeconfig, cause: `"prod"`},
		"unwritable report":    {args: []string{"web", "--junit", filepath.Join(dir, "absent", "junit.xml")}, reason: result.ReportUnwritable, cause: "junit.xml: no such file"},
		"report is a folder":   {args: []string{"web", "--markdown", dir}, reason: result.ReportUnwritable, cause: "it is a folder"},
		"report over an input": {args: []string{"-f", empty, "--dotenv", empty}, reason: result.ReportUnwritable, cause: "also an input"},
	} {
		t.Run(name, func(t *testing.T) {
			resultFile, tape := spill(t, filepath.Join(t.TempDir(), "result.json"), "stale"), filepath.Join(t.TempDir(), "tape")
			env := append([]string{"KUBECONFIG=" + kubeconfig(t)}, c.env...)
			o := runGate(env, c.stdin, slices.Concat([]string{"wait"}, c.args, []string{"--result-file", resultFile, "--record", tape})...)
			o.expect(t, 2, c.cause)
			if run := parseResult(t, slurp(t, resultFile)); run.Reason != c.reason || run.ExitCode != 2 || run.Rollouts == nil {
				t.Errorf("got %+v, want reason %s", run, c.reason)
			}
			if strings.Contains(o.stderr+slurp(t, resultFile), "hunter2") {
				t.Error("a credential was shown")
			}
			runGate(nil, "", "replay", tape).expect(t, 2, string(c.reason))
		})
	}
}

func TestNoCommandIsNoPass(t *testing.T) {
	runGate(nil, "").expect(t, 2, "no command was given", "Available Commands")
	runGate(nil, "", "wiat", "web").expect(t, 2, "wait")
	runGate(nil, "", "status", "web").expect(t, 2, "Did you mean this? wait")
}

func TestHelpVersionAndCompletion(t *testing.T) {
	runGate(nil, "", "wait", "--help").expect(t, 0, "--on-pause wait|exit|pass|promote", "ROLLOUT_GATE_ON_PAUSE", "5    unverified")
	runGate(nil, "", "version").expect(t, 0, "rollout-gate test\n")
	runGate(nil, "", "completion", "bash").expect(t, 0, "__start_rollout-gate")
	runGate(nil, "", "__complete", "wait", "--on-failure", "").expect(t, 0, "none\nabort\nrollback\n")
}

func TestHelpOffersArgoCDOnlyWhereItWorks(t *testing.T) {
	for command, works := range map[string]bool{"wait": true, "rbac": true, "abort": false, "retry": false, "rollback": false} {
		help := runGate(nil, "", command, "--help").stdout
		for _, name := range []string{"--argocd-app [", "--git-revision SHA", "--argocd-token TOKEN"} {
			if offered := strings.Contains(help, name); offered != works {
				t.Errorf("the help of %s has %q: %t", command, name, offered)
			}
		}
	}
}

func TestSignalWhileReadingInput(t *testing.T) {
	stdin, open, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = open.Close() }()
	signals := make(chan os.Signal, 1)
	signals <- syscall.SIGTERM
	var out strings.Builder
	command := Command{Stdin: stdin, Stdout: &out, Stderr: &strings.Builder{}, Env: []string{"KUBECONFIG=" + kubeconfig(t)}, Signals: signals}
	if code := command.Run([]string{"wait", "-f", "-", "-o", "json"}); code != 143 || parseResult(t, out.String()).Verdict != result.Cancelled {
		t.Errorf("got exit %d and %s", code, &out)
	}
}
