package gate

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// kubeconfig names a server that no test here gets as far as calling.
func kubeconfig(t *testing.T) string {
	return spill(t, filepath.Join(t.TempDir(), "config"), `{apiVersion: v1, kind: Config, current-context: c,
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}], contexts: [{name: c, context: {cluster: c}}]}`)
}

func TestBadInputExitsTwoWithItsCause(t *testing.T) {
	dir := t.TempDir()
	empty, service := spill(t, filepath.Join(dir, "empty"), ""), "{apiVersion: v1, kind: Service, metadata: {name: web}}"
	for name, c := range map[string]struct {
		args, env []string
		stdin     string
		reason    result.Reason
		cause     string
	}{
		"no Rollout":           {args: []string{}, reason: result.BadUsage, cause: "name a Rollout"},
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
		"another kind":         {args: []string{"deployment/web"}, reason: result.BadUsage, cause: "rollout/NAME"},
		"path in a name":       {args: []string{"rollout/../secrets"}, reason: result.BadUsage, cause: "not a valid Rollout name"},
		"two ways to choose":   {args: []string{"web", "-l", "a=b"}, reason: result.BadUsage, cause: "in one way"},
		"revision of many":     {args: []string{"web", "api", "--revision", "3"}, reason: result.BadUsage, cause: "about one Rollout"},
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
}

func TestHelpVersionAndCompletion(t *testing.T) {
	runGate(nil, "", "wait", "--help").expect(t, 0, "--on-pause wait|exit|pass|promote", "ROLLOUT_GATE_ON_PAUSE", "5    unverified")
	runGate(nil, "", "version").expect(t, 0, "rollout-gate test\n")
	runGate(nil, "", "completion", "bash").expect(t, 0, "__start_rollout-gate")
	runGate(nil, "", "__complete", "wait", "--on-failure", "").expect(t, 0, "none\nabort\nrollback\n")
}

func TestReplayFlags(t *testing.T) {
	paused, cut := recordingPath("pause-outlasts-deadline"), recordingPath("analysis-cut-short.2")
	runGate(nil, "", "replay", paused, "--on-pause", "exit").expect(t, 3, "AwaitingPromotion")
	runGate([]string{"ROLLOUT_GATE_ON_PAUSE=exit"}, "", "replay", paused).expect(t, 3)
	runGate([]string{"ROLLOUT_GATE_ON_PAUSE=exit"}, "", "replay", paused, "--on-pause", "wait").expect(t, 0)
	runGate(nil, "", "replay", paused, "--timeout", "5").expect(t, 3, "--timeout 5s ran out")
	runGate(nil, "", "replay", paused, "--image", "other:v9").expect(t, 2, "RecordingEnded")
	runGate(nil, "", "replay", paused, "--annotation", "a=b").expect(t, 2, "does not hold the annotation a")
	runGate(nil, "", "replay", cut, "--on-unverified", "warn").expect(t, 0, "cut short")
	runGate(nil, slurp(t, paused), "replay", "-").expect(t, 0, "PASSED")
	runGate(nil, "", "replay", recordingPath("routing-error-stall"), "--progress-deadline", "2s").expect(t, 4, "mesh is frozen")

	o := runGate(nil, "", "replay", recordingPath("abort-cures-refused-routing"), "-o", "json")
	if actions := parseResult(t, o.stdout).Rollouts[0].Actions; len(actions) > 0 {
		t.Errorf("a replay claims to have acted: %v", actions)
	}
}

func TestDamagedRecordingNeverPasses(t *testing.T) {
	whole := slurp(t, recordingPath("canary-passes"))
	lines := strings.SplitAfter(whole, "\n")
	for name, c := range map[string]struct{ content, cause string }{
		"empty":           {"", "empty"},
		"something else":  {"kind: Rollout\n", "not a rollout-gate recording"},
		"no end line":     {strings.Join(lines[:len(lines)-2], ""), "cut off"},
		"half a line":     {whole[:len(whole)-20], "cut off"},
		"a line missing":  {strings.Join(slices.Delete(slices.Clone(lines), 9, 10), ""), "checksum"},
		"a value changed": {strings.Replace(whole, "0.99", "0.98", 1), "checksum"},
		"more after":      {whole + lines[1], "after the end"},
		"newer format":    {strings.Replace(whole, `"version":1,`, `"version":2,`, 1), "format version 2"},
	} {
		t.Run(name, func(t *testing.T) { runGate(nil, c.content, "replay", "-").expect(t, 2, "BadRecording", c.cause) })
	}
	runGate(nil, "\ufeff"+strings.ReplaceAll(whole, "\n", "\r\n")+"\r\n", "replay", "-").expect(t, 0)
}

func TestReplayDoesNotOverwriteItsRecording(t *testing.T) {
	whole := slurp(t, recordingPath("canary-passes"))
	path := spill(t, filepath.Join(t.TempDir(), "run.jsonl"), whole)
	runGate(nil, "", "replay", path, "--result-file", path).expect(t, 2, "also an input")
	runGate(nil, "", "replay", path, "--result-file", path, "--bogus").expect(t, 2)
	if slurp(t, path) != whole {
		t.Error("the recording was overwritten")
	}
}

func TestReportDoesNotOverwriteCredentials(t *testing.T) {
	path := spill(t, filepath.Join(t.TempDir(), "credentials"), "precious")
	for _, setting := range []string{
		"KUBECONFIG=" + kubeconfig(t) + string(os.PathListSeparator) + path, "ROLLOUT_GATE_KUBECONFIG=" + path,
		"ROLLOUT_GATE_CERTIFICATE_AUTHORITY=" + path, "ROLLOUT_GATE_CLIENT_CERTIFICATE=" + path, "ROLLOUT_GATE_CLIENT_KEY=" + path,
	} {
		runGate([]string{"KUBECONFIG=absent", setting}, "", "wait", "web", "--result-file", path).expect(t, 2, "also an input")
		if slurp(t, path) != "precious" {
			t.Fatalf("the file in %s was overwritten", setting)
		}
	}
}

// TestJSONKeys pins the public keys: removing or renaming one breaks pipelines.
func TestJSONKeys(t *testing.T) {
	got := map[string]bool{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, field := range value {
				got[path+key] = true
				walk(path+key+".", field)
			}
		case []any:
			for _, entry := range value {
				walk(path, entry)
			}
		case nil:
			t.Errorf("%s is null", path)
		}
	}
	for _, name := range []string{"analysis-fails", "routing-error-stall"} {
		var run any
		if err := json.Unmarshal([]byte(runGate(nil, "", "replay", recordingPath(name), "-o", "json").stdout), &run); err != nil {
			t.Fatal(err)
		}
		walk("", run)
	}
	want := strings.Fields("schemaVersion verdict exitCode reason message next rollouts")
	for _, key := range strings.Fields(`namespace name verdict reason message next revision podHash images step steps weight
		seconds seconds.total seconds.paused seconds.analysis analysis analysis.name analysis.role analysis.outcome analysis.metrics
		analysis.metrics.name analysis.metrics.outcome analysis.metrics.condition analysis.metrics.values
		evidence evidence.kind evidence.name evidence.count evidence.message evidence.log actions warnings warnings.reason warnings.message
		timeline timeline.at timeline.state timeline.step timeline.message`) {
		want = append(want, "rollouts."+key)
	}
	slices.Sort(want)
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(got))); diff != "" {
		t.Error(diff)
	}
}

func TestActionInputsAndOutputs(t *testing.T) {
	dir := t.TempDir()
	outputs, summary := filepath.Join(dir, "outputs"), filepath.Join(dir, "summary")
	env := []string{"GITHUB_ACTIONS=true", "GITHUB_OUTPUT=" + outputs, "GITHUB_STEP_SUMMARY=" + summary, "KUBECONFIG=" + kubeconfig(t)}

	o := runGate(append(env, "INPUT_ROLLOUT=web, api\nworker", "INPUT_IMAGE=", "INPUT_REVISION=3", "INPUT_TOKEN=hunter2hunter2"), "")
	o.expect(t, 2, "3 are chosen", "::add-mask::hunter2hunter2", "::error title=")
	if got := slurp(t, outputs); !strings.Contains(got, "\nerror\n") || !strings.Contains(got, "exit-code<<") {
		t.Errorf("got outputs %q", got)
	}
	if !strings.Contains(slurp(t, summary), "3 are chosen") {
		t.Error("the summary lacks the cause")
	}
	runGate(append(env, "INPUT_ROLLOUT=web", "INPUT_ON-PAUSE=x"), "").expect(t, 2, "input on-pause")
	runGate(append(env, "INPUT_ROLLOUT=web", "INPUT_ON_PAUSE=x", "ROLLOUT_GATE_ON_PAUSE=wait"), "").expect(t, 2, "input on-pause")
	// Another action's inputs must not leak into a plain command line.
	runGate(append(env, "INPUT_ON_PAUSE=exit"), "", "replay", recordingPath("pause-outlasts-deadline")).expect(t, 0, "::notice title=")
	// The library panics when it cannot write.
	runGate([]string{"GITHUB_ACTIONS=true", "GITHUB_OUTPUT=" + dir}, "", "replay", recordingPath("analysis-fails")).expect(t, 1, "cannot write to the GitHub runner")
}

func TestLogStyles(t *testing.T) {
	args := []string{"replay", recordingPath("analysis-fails")}
	runGate([]string{"GITLAB_CI=true"}, "", args...).expect(t, 1, "\x1b[0Ksection_start:", "\x1b[0Ksection_end:", "\x1b[1;31mFAILED")
	if o := runGate([]string{"GITHUB_ACTIONS=true", "NO_COLOR=1"}, "", args...); strings.Contains(o.stdout+o.stderr, "\x1b") {
		t.Error("NO_COLOR was not honoured")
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

func TestRBACGrantsNoMoreThanAsked(t *testing.T) {
	const indirect = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web, namespace: shop}, spec: {workloadRef: {kind: Deployment, name: pods}}}"
	for name, c := range map[string]struct{ args, has, lacks string }{
		"read only":    {"web", `resourceNames: ["web"]`, "patch"},
		"no logs":      {"web --log-lines 0", `["pods"]`, "pods/log"},
		"promote":      {"web --on-pause promote", "[\"rollouts/status\"]\n    resourceNames: [\"web\"]\n    verbs: [patch]", "Roll back"},
		"by selector":  {"-l a=b --on-failure abort", "[\"rollouts/status\"]\n    verbs: [patch]", "resourceNames"},
		"workloadRef":  {"-f - --on-failure rollback", "[\"deployments\"]\n    resourceNames: [\"pods\"]\n    verbs: [patch]", "any change to the Rollout"},
		"in namespace": {"-f -", `namespace: "shop"`, "patch"},
	} {
		t.Run(name, func(t *testing.T) {
			o := runGate(nil, indirect, append([]string{"rbac"}, strings.Fields(c.args)...)...)
			if o.expect(t, 0, c.has); strings.Contains(o.stdout, c.lacks) {
				t.Errorf("the Role has %q:\n%s", c.lacks, o.stdout)
			}
		})
	}
}
