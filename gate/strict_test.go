package gate

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func warningReasons(warnings []result.Warning) []result.Reason {
	var reasons []result.Reason
	for _, w := range warnings {
		reasons = append(reasons, w.Reason)
	}
	return reasons
}

func TestDoubtfulSettingWarnsAndUnderStrictIsAnError(t *testing.T) {
	for name, c := range map[string]struct {
		env              []string
		warning, refusal result.Reason
		cause            string
	}{
		"lost revision":      {[]string{"ROLLOUT_GATE_REVISION="}, result.EmptySetting, result.BadUsage, "is set but empty, so --revision has no value"},
		"blank annotation":   {[]string{"ROLLOUT_GATE_ANNOTATION= \n"}, result.EmptySetting, result.BadUsage, "so --annotation has no value"},
		"lost stage":         {[]string{"ROLLOUT_GATE_UNTIL="}, result.EmptySetting, result.BadUsage, "so --until has no value"},
		"mistyped variable":  {[]string{"ROLLOUT_GATE_TOKNE=hunter2hunter2"}, result.UnknownVariable, result.BadUsage, "did you mean"},
		"unwritable outputs": {[]string{"GITHUB_ACTIONS=true", "GITHUB_OUTPUT=" + t.TempDir()}, result.ReportUnwritable, result.ReportUnwritable, "later steps get no outputs"},
		// Where there is a /dev/full it opens, and only the write fails.
		"full disk for outputs": {[]string{"GITHUB_ACTIONS=true", "GITHUB_OUTPUT=" + fullDisk()}, result.ReportUnwritable, result.ReportUnwritable, "later steps get no outputs"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			args := []string{"replay", recordingPath("canary-passes")}
			for _, report := range []string{"result-file", "junit", "markdown", "dotenv"} {
				args = append(args, "--"+report, filepath.Join(dir, report))
			}
			read := func(report string) string { return slurp(t, filepath.Join(dir, report)) }

			o := runGate(c.env, "", args...)
			o.expect(t, 0)
			for format, report := range map[string]string{"text": o.stdout, "log": o.stderr, "JSON": read("result-file"), "JUnit": read("junit"), "Markdown": read("markdown")} {
				if !strings.Contains(report, c.cause) || strings.Contains(report, "hunter2") {
					t.Errorf("the %s report lacks %q, or quotes a value:\n%s", format, c.cause, report)
				}
			}
			if !strings.Contains(read("dotenv"), string(c.warning)) {
				t.Errorf("the dotenv report lacks %s", c.warning)
			}

			runGate(append(c.env, "ROLLOUT_GATE_STRICT=true"), "", args...).expect(t, 2, c.cause)
			if got := parseResult(t, read("result-file")).Reason; got != c.refusal {
				t.Errorf("under --strict, got %s, want %s", got, c.refusal)
			}
		})
	}
}

func fullDisk() string {
	if fileExists("/dev/full") {
		return "/dev/full"
	}
	return "."
}

// Each run here ends on its missing kubeconfig, unless a setting ends it before that.
func TestWhichSettingsAreDoubtful(t *testing.T) {
	for name, c := range map[string]struct {
		env, args []string
		want      result.Reason
	}{
		"empty image":                  {env: []string{"ROLLOUT_GATE_IMAGE="}, args: []string{"wait", "web"}, want: result.EmptySetting},
		"empty manifests":              {env: []string{"ROLLOUT_GATE_FILENAME="}, args: []string{"wait", "web"}, want: result.EmptySetting},
		"empty input":                  {env: []string{"INPUT_ROLLOUT=web", "INPUT_IMAGE=web:v2", "INPUT_REVISION="}, want: result.EmptySetting},
		"two contexts":                 {args: []string{"wait", "web", "--context", "eu", "--context", "us"}, want: result.RepeatedContext},
		"the flag fills the variable":  {env: []string{"ROLLOUT_GATE_REVISION="}, args: []string{"wait", "web", "--revision", "2"}},
		"the variable fills the input": {env: []string{"INPUT_ROLLOUT=web", "INPUT_REVISION=", "ROLLOUT_GATE_REVISION=2"}},
		"another action's input":       {env: []string{"INPUT_IMAGE="}, args: []string{"wait", "web"}},
		"an empty timeout":             {env: []string{"ROLLOUT_GATE_TIMEOUT="}, args: []string{"wait", "web"}},
		"a context over its variable":  {env: []string{"ROLLOUT_GATE_CONTEXT=eu"}, args: []string{"wait", "web", "--context", "us"}},
	} {
		t.Run(name, func(t *testing.T) {
			env := append(c.env, "KUBECONFIG=absent", "ROLLOUT_GATE_OUTPUT=json")
			warnings, strictReason := []result.Reason{c.want}, result.BadUsage
			if c.want == "" {
				warnings, strictReason = nil, result.BadKubeconfig
			}
			if run := parseResult(t, runGate(env, "", c.args...).stdout); run.Reason != result.BadKubeconfig || !slices.Equal(warningReasons(run.Warnings), warnings) {
				t.Errorf("got %+v, want the warnings %v", run, warnings)
			}
			if run := parseResult(t, runGate(append(env, "ROLLOUT_GATE_STRICT=1"), "", c.args...).stdout); run.Reason != strictReason {
				t.Errorf("under --strict, got %+v, want %s", run, strictReason)
			}
		})
	}
}

func TestStrictNeedsAnExpectation(t *testing.T) {
	const cause = "--strict needs to know which update you mean"
	const indirect = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {workloadRef: {kind: Deployment, name: elsewhere}}}"
	env := []string{"KUBECONFIG=" + kubeconfig(t)}
	runGate(env, "", "wait", "web", "--strict").expect(t, 2, cause)
	runGate(env, indirect, "wait", "-f", "-", "--strict").expect(t, 2, cause)
	runGate(append(env, "INPUT_ROLLOUT=web", "INPUT_STRICT=true"), "").expect(t, 2, cause)
	runGate(nil, "", "replay", recordingPath("already-stable"), "--strict").expect(t, 2, cause)
	runGate([]string{"ROLLOUT_GATE_STRICT=true"}, "", "replay", recordingPath("already-stable"), "--strict=false").expect(t, 0)
	runGate(nil, "", "replay", recordingPath("canary-passes"), "--strict").expect(t, 0)
	runGate(nil, "", "rbac", "web", "--strict").expect(t, 0, "kind: Role")
}
