package gate

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/reconcile"
	"github.com/OWNER/rollout-gate/gate/internal/recording"
	"github.com/OWNER/rollout-gate/gate/internal/runner"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// hidingPlaces are the fields that can hold a secret. Each is the spec of an object, with %s for a JSON string.
var hidingPlaces = []struct {
	collection model.Collection
	spec       string
}{
	{model.Rollouts, `{"template":{"spec":{"containers":[{"env":[{"name":"DB_PASSWORD","value":%s}]}]}}}`},
	{model.Rollouts, `{"template":{"spec":{"initContainers":[{"env":[{"name":"apiKey","value":%s}]}]}}}`},
	{model.Rollouts, `{"template":{"spec":{"containers":[{"readinessProbe":{"httpGet":{"httpHeaders":[{"name":"Cookie","value":%s}]}}}]}}}`},
	{model.Rollouts, `{"template":{"metadata":{"annotations":{"example.com/token":%s}}}}`},
	{model.Rollouts, `{"strategy":{"canary":{"steps":[{"analysis":{"args":[{"name":"api-token","value":%s}]}}]}}}`},
	{model.Rollouts, `{"strategy":{"canary":{"steps":[{"experiment":{"analyses":[{"args":[{"name":"secret","value":%s}]}]}}]}}}`},
	{model.Rollouts, `{"strategy":{"canary":{"steps":[{"plugin":{"config":{"password":%s}}}]}}}`},
	{model.Rollouts, `{"strategy":{"blueGreen":{"prePromotionAnalysis":{"args":[{"name":"auth","value":%s}]}}}}`},
	{model.Workloads, `{"template":{"spec":{"containers":[{"env":[{"name":"SENTRY_DSN","value":%s}]}]}}}`},
	{model.ReplicaSets, `{"template":{"spec":{"containers":[{"env":[{"name":"OLD_TOKEN","value":%s}]}]}}}`},
	{model.Builtins, `{"template":{"spec":{"containers":[{"env":[{"name":"REDIS_PASSWORD","value":%s}]}]}}}`},
	{model.Revisions, `{"template":{"spec":{"containers":[{"env":[{"name":"OLD_PASSWORD","value":%s}]}]}}}`},
	{model.Pods, `{"containers":[{"name":"injected","env":[{"name":"VAULT_TOKEN","value":%s}]}]}`},
	{model.Runs, `{"args":[{"name":"api-token","value":%s}]}`},
	{model.Runs, `{"metrics":[{"provider":{"web":{"headers":[{"key":"X-Api-Key","value":%s}]}}}]}`},
	{model.Runs, `{"args":[{"name":"who","value":%s}],"metrics":[{"provider":{"web":{"headers":[{"key":"Authorization","value":"Bearer {{args.who}}"}]}}}]}`},
	{model.Runs, `{"metrics":[{"provider":{"prometheus":{"authentication":{"oauth2":{"clientSecret":%s}}}}}]}`},
	{model.Runs, `{"metrics":[{"provider":{"job":{"spec":{"template":{"spec":{"containers":[{"env":[{"name":"PASS","value":%s}]}]}}}}}}]}`},
	{model.Experiments, `{"analyses":[{"args":[{"name":"access-key","value":%s}]}]}`},
}

// secretLine is long and odd enough that no part of it is in a report by chance.
var secretLine = rapid.StringMatching(`Zq7[a-zA-Z0-9]{3}[a-zA-Z0-9/@:&=+*<'" ]{0,12}Xj9`)

// rewrite returns the recording as it would be saved with edit for a mask.
func rewrite(t rapid.TB, rec *recording.Recording, edit func(string) string) *recording.Recording {
	recorder := recording.NewRecorder("")
	defer recorder.Close()
	for _, e := range rec.Entries {
		recorder.Add(time.Duration(e.Millis)*time.Millisecond, e.Change)
	}
	var file bytes.Buffer
	if err := recorder.Save(&file, rec.Header, rec.Length, edit); err != nil {
		t.Fatal(err)
	}
	rewritten, err := recording.Read(&file)
	if err != nil {
		t.Fatal(err)
	}
	return rewritten
}

// Every free text of a real recording echoes a secret, and the object that shows it
// to be one arrives at any time. A progress line cannot be taken back, so only
// those printed after that are checked; the gate prints none before it has listed the objects.
func TestPropertyPlantedSecretsReachNoOutput(t *testing.T) {
	tapes := loadTapes(t, func(t tape) bool { return t.run.ExitCode != 0 && len(t.Entries) < 40 && len(t.run.Rollouts) > 0 }) // long ones only take longer
	folder := t.TempDir()
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		from, place := tapes.Draw(t, "recording"), rapid.SampledFrom(hidingPlaces).Draw(t, "field")
		lines := rapid.SliceOfN(secretLine, 1, 3).Draw(t, "secret")
		secret := strings.Join(lines, "\n") + rapid.SampledFrom([]string{"", "\n"}).Draw(t, "end")
		echo := fmt.Sprintf(rapid.SampledFrom([]string{" %s", " (%q)", " http://m.test/%s/q"}).Draw(t, "echo"),
			rapid.SampledFrom(append(lines, secret, strings.TrimSpace(secret))).Draw(t, "echoed"))
		// Controllers put foreign text after a colon.
		planted := rewrite(t, from.Recording, func(text string) string { return text + ":" + echo })

		var stdout, stderr bytes.Buffer
		env := []string{"GITHUB_ACTIONS=true"}
		files := []string{"GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "ROLLOUT_GATE_RECORD", "ROLLOUT_GATE_RESULT_FILE", "ROLLOUT_GATE_JUNIT", "ROLLOUT_GATE_DOTENV", "ROLLOUT_GATE_MARKDOWN"}
		for _, variable := range files {
			env = append(env, variable+"="+filepath.Join(folder, variable))
			_ = os.Remove(filepath.Join(folder, variable)) // GitHub's files are appended to
		}
		_, r := runner.Start(runner.Process{Stdout: &stdout, Stderr: &stderr, Env: env})
		in := &invocation{Runner: r}
		o, _ := in.options("wait", every, planted.Flags)
		o.Judge.ReadOnly = true
		s, err := in.Open(o)
		if err != nil {
			t.Fatal(err)
		}
		source := &revealing{Source: planted.Play(), after: rapid.IntRange(0, len(planted.Entries)).Draw(t, "changes before the object"), reveal: func() {
			value, _ := json.Marshal(secret)
			object := `{"spec":` + fmt.Sprintf(place.spec, value) + `}`
			if place.collection == model.Revisions {
				object = `{"data":` + object + `}`
			}
			if err := decode.New(&in.Secrets, nil, nil).Append(&model.Batch{Collection: place.collection}, from.run.Rollouts[0].Ref(), []byte(object)); err != nil {
				t.Fatal(err)
			}
			_, _ = in.Stdout.Write(nil) // this waits for the lines that the log has queued
			stderr.Reset()
		}}
		run := s.Follow(t.Context(), source, planted.Targets, nil)
		if source.after >= 0 {
			source.reveal()
		}
		s.Finish(run)
		r.Close()

		outputs := map[string]string{"stdout": stdout.String(), "stderr": stderr.String()}
		for _, variable := range files {
			content, err := os.ReadFile(filepath.Join(folder, variable))
			if outputs[variable] = string(content); err != nil {
				t.Fatal(err)
			}
		}
		for name, output := range outputs {
			// Up to three characters may be left before the mark of a cut.
			if leak := regexp.MustCompile(`.{0,40}(Zq7\w|Xj9)`).FindString(output); leak != "" {
				t.Fatalf("%s holds the secret: %s", name, leak)
			}
		}
	})
}

// revealing calls reveal after some changes.
type revealing struct {
	reconcile.Source
	after  int
	reveal func()
}

func (r *revealing) Next(ctx context.Context, wake time.Duration) (model.Change, time.Duration) {
	if r.after--; r.after == -1 {
		r.reveal()
	}
	return r.Source.Next(ctx, wake)
}

// The secrets here are words of the controller's own messages, as AUTH_MODE=request once was.
func TestPropertyMaskingKeepsTheVerdict(t *testing.T) {
	tapes := loadTapes(t, func(tape) bool { return true })
	phrase := regexp.MustCompile(`[A-Za-z]+([ -][A-Za-z]+)*`)
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		from := tapes.Draw(t, "recording")
		var phrases []string
		rewrite(t, from.Recording, func(text string) string {
			phrases = append(phrases, phrase.FindAllString(text, -1)...)
			return text
		})
		var secrets sanitize.Secrets
		for _, workload := range from.run.Rollouts {
			secrets.Keep(workload.Name)
		}
		slices.Sort(phrases)
		for _, phrase := range slices.Compact(phrases) {
			start := rapid.IntRange(0, len(phrase)/2).Draw(t, "start of "+phrase)
			secrets.Add(phrase[start:])
		}
		masked := rewrite(t, from.Recording, secrets.Mask)
		if run := reconcile.Run(t.Context(), masked.Play(), from.config); run.Reason != from.run.Reason {
			t.Fatalf("%s ends %s once it is masked, and not %s. If a rule reads a message, add its words to judgedPhrases in package sanitize.\n%s",
				from, run.Reason, from.run.Reason, run.Message)
		}
	})
}

func TestOwnWordsAndNamesAreNeverMasked(t *testing.T) {
	for _, name := range []string{"analysis-fails", "canary-passes", "crash-loop", "routing-error-stall"} {
		plain := runGate(nil, "", "replay", recordingPath(name))
		var secrets sanitize.Secrets
		secrets.Keep("checkout")
		for _, value := range []string{"checkout", "revision", "analysis", "available", "passed", "failed", "stalled", "canary", "weight", "vision"} {
			secrets.Add(value)
		}
		if text := plain.stderr + plain.stdout; secrets.Mask(text) != text {
			t.Errorf("%s: got\n%s", name, secrets.Mask(text))
		}
	}
}

func TestKeyInPlaceOfItsPathIsNotQuoted(t *testing.T) {
	const body = "MHcCAQEEIBkg4LVWM9nuwNSk3yByxZpYRTBnVJk5"
	for _, key := range []string{"-----BEGIN EC PRIVATE KEY-----\n" + body + "\n-----END EC PRIVATE KEY-----\n", "LS0tLS1CRUdJTiBF" + body} {
		o := runGate([]string{"KUBECONFIG=" + kubeconfig(t), "ROLLOUT_GATE_CLIENT_CERTIFICATE=" + kubeconfig(t), "ROLLOUT_GATE_CLIENT_KEY=" + key}, "", "wait", "web")
		if o.expect(t, 2, "--client-key seems to hold"); strings.Contains(o.stderr, body) {
			t.Errorf("the key is quoted:\n%s", o.stderr)
		}
	}
}

func TestValueThatLooksLikeAnAliasIsNotQuoted(t *testing.T) {
	secret := spill(t, filepath.Join(t.TempDir(), "secret.yaml"), "kind: Secret\nstringData:\n  db: *hunter2\n")
	for _, args := range [][]string{{"-f", secret, "--kubeconfig", kubeconfig(t)}, {"web", "--kubeconfig", secret}} {
		o := runGate(nil, "", append([]string{"wait"}, args...)...)
		if o.expect(t, 2, "secret.yaml"); strings.Contains(o.stderr, "hunter2") {
			t.Errorf("the value is quoted:\n%s", o.stderr)
		}
	}
}

// pluginKubeconfig returns a kubeconfig for that server, whose credential plugin is a shell script.
func pluginKubeconfig(t *testing.T, server, script string) string {
	return spill(t, filepath.Join(t.TempDir(), "config"), fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c,
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}], contexts: [{name: c, context: {cluster: c, user: u}}],
users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: sh, args: [%q]}}}]}`,
		server, spill(t, filepath.Join(t.TempDir(), "plugin.sh"), script)))
}

func TestTokenOfAPluginIsMaskedWhereItIsEchoed(t *testing.T) {
	const token = "k8s-aws-v1.aHR0cHM6Ly9zdHM"
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "nobody knows "+strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), http.StatusForbidden)
	}))
	defer server.Close()
	config := pluginKubeconfig(t, server.URL, `echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"`+token+`"}}'`)
	record := filepath.Join(t.TempDir(), "run.jsonl")
	var log bytes.Buffer
	Command{Stdout: &log, Stderr: &log, PluginStderr: strings.NewReader("issuing " + token + "\n")}.Run([]string{"wait", "web", "--kubeconfig", config, "--record", record})
	if all := log.String() + slurp(t, record); strings.Contains(all, token) || !strings.Contains(all, "nobody knows ***") || !strings.Contains(all, "credential plugin: issuing ***") {
		t.Errorf("got\n%s", all)
	}
}

func TestKubeconfigInBase64IsNotQuoted(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte(slurp(t, kubeconfig(t))))
	record := filepath.Join(t.TempDir(), "run.jsonl")
	for _, o := range []outcome{
		runGate([]string{"KUBECONFIG=" + encoded}, "", "wait", "web", "--record", record),
		runGate(nil, "", "wait", "web", "--kubeconfig", encoded, "--record", record),
	} {
		o.expect(t, 2, "seems to hold a kubeconfig in base64")
		if all := o.stderr + slurp(t, record); strings.Contains(all, encoded[20:60]) {
			t.Errorf("the kubeconfig is quoted:\n%s", all)
		}
	}
}

func TestSecretsOfAManifestAreMaskedInTheDeployCommandsOutput(t *testing.T) {
	const manifests = `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {dsn: plum-Tart7}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [
  {name: app, image: web, env: [{name: DB_PASSWORD, value: fig-Roll88}]}]}}}}`
	emptyCluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Query().Has("watch") {
			<-r.Context().Done()
			return
		}
		_, _ = w.Write([]byte(`{"metadata":{"resourceVersion":"1"},"items":[]}`))
	}))
	defer emptyCluster.Close()
	o := runGate([]string{"KUBECONFIG=" + kubeconfig(t), "PATH=" + os.Getenv("PATH")}, manifests,
		"wait", "-f", "-", "--kinds", "all", "--server", emptyCluster.URL, "--deploy", "echo invalid value plum-Tart7, fig-Roll88; false")
	o.expect(t, 1, "invalid value ***, ***")
	if all := o.stderr + o.stdout; strings.Contains(all, "plum") || strings.Contains(all, "Roll88") {
		t.Errorf("got\n%s", all)
	}
}
