package scenarios

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
	"github.com/OWNER/rollout-gate/e2e/internal/node"
)

const keepHook = "before-hook-creation"

var (
	helmWorker = builtin{kind: deployment}
	helmWeb    = app{replicas: "1", strategy: canary(half, pause(1))}
)

// forBothHelms runs a story with Helm 4 as it comes, and with Helm 3.
func forBothHelms(t *testing.T, name string, story func(h *helmUser)) {
	t.Helper()
	for _, setup := range []helmSetup{helm4, helm3} {
		on(t, "helm"+setup.name+"-"+name, func(s *scenario) { story(s.using(setup)) }, v110)
	}
}

func withHelm4(t *testing.T, name string, story func(h *helmUser)) {
	t.Helper()
	on(t, "helm4-"+name, func(s *scenario) { story(s.using(helm4)) }, v110)
}

func TestHelmRun(t *testing.T) {
	t.Parallel()
	// The chart has no common label, and a hook that only an install runs.
	forBothHelms(t, "install-twice", func(h *helmUser) {
		chart := h.chart(helmWeb.yaml(), helmWorker.yaml(), helmSettings("a"), helmHook("pre-install", "hook-succeeded").yaml())
		v := h.running(nil, chart).start().ends(passed, "Completed")
		v.kinds(map[string]string{"helm/shop": "Completed", "rollout/checkout": "Completed", "deployment/worker": "Completed", "job/migrate": "Completed"})
		h.check(strings.Contains(v.output("REVISIONS"), h.Name+"/helm/shop=1"), "got the revisions %s", v.output("REVISIONS"))
		h.check(v.output("PREVIOUS_REVISIONS") == "", "a first install has the previous revisions %s", v.output("PREVIOUS_REVISIONS"))

		v = h.running(nil, chart).named("again").start().ends(passed, "Completed")
		h.check(len(v.Rollouts) == 3, "got %d entries, want none for the hook that did not run", len(v.Rollouts))
		h.check(v.helmEntry().Revision == 2 && v.helmEntry().PreviousRevision == 1, "got %+v", v.helmEntry())
	})
	withHelm4(t, "new-namespace", func(h *helmUser) {
		g := h.running(nil, h.chart(helmWorker.yaml()), "-n", h.Name+"-made", "--create-namespace")
		g.access.Token = h.Admin().Token
		g.start().ends(passed, "Completed")
	})
	withHelm4(t, "random-values", func(h *helmUser) {
		random := helmWorker.running(`env: [{name: NONCE, value: "{{ randAlpha 12 }}"}]`)
		h.established(random.yaml(), builtin{kind: deployment, name: "dropped"}.yaml())
		h.running(nil, h.chart(random.yaml(), builtin{kind: deployment, name: "added"}.yaml())).start().ends(passed, "Completed").
			kinds(map[string]string{"helm/shop": "Completed", "deployment/worker": "Completed", "deployment/added": "Completed"})
	})
	withHelm4(t, "unpullable", func(h *helmUser) {
		h.established(helmWorker.yaml())
		v := h.running(nil, h.chart(helmWorker.at("missing").yaml())).start().ends(failed, "ImagePullFailed", "worker:missing")
		h.hasHistory("superseded", "deployed")
		h.check(strings.Contains(v.stdout.String(), "rollout-gate rollback helm/shop"), "the advice does not go back through Helm")
	})
	withHelm4(t, "chart-does-not-render", func(h *helmUser) {
		h.established(helmWorker.yaml())
		h.running(rollingBack, h.chart(`{{ fail "the tag is required" }}`)).start().ends(failed, "DeployFailed", "the tag is required")
		h.hasHistory("deployed")
	})
	withHelm4(t, "conflict", func(h *helmUser) {
		h.established(helmWorker.yaml())
		h.apply(helmWorker.at("hotfix").yaml())
		h.running(nil, h.chart(helmWorker.at("v2").yaml())).start().ends(failed, "DeployFailed", "field manager", "--force-conflicts")
		h.running(nil, h.chart(helmWorker.at("v2").yaml()), "--force-conflicts").named("forced").start().ends(passed, "Completed")
	})
	withHelm4(t, "waits-in-vain", func(h *helmUser) {
		h.established(helmWeb.yaml())
		h.running(nil, h.chart(helmWeb.at("v2").yaml()), "--wait", "--timeout", "8s").start().await("leave out --wait").ends(failed, "DeployFailed")
	})
	for setup, flag := range map[*helmSetup]string{&helm4: "--rollback-on-failure", &helm3: "--atomic"} {
		on(t, "helm"+setup.name+"-goes-back-itself", func(s *scenario) {
			h := s.using(*setup)
			h.established(helmWorker.yaml())
			v := h.running(rollingBack, h.chart(helmWorker.at("missing").yaml()), flag, "--timeout", "20s").start()
			v.ends(failed, "DeployFailed", "worker:missing", "gone back by itself")
			h.hasHistory("superseded", "failed", "to 1")
		}, v110)
	}
	forBothHelms(t, "secrets", func(h *helmUser) {
		const before, after = "wren-kettle-31-moss", "otter-lantern-58-fern"
		release := func(value string) []string {
			return []string{helmWorker.yaml(), "{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {word: '{{ b64enc " + value + " }}'}}"}
		}
		h.established(release(`"` + before + `"`)...)
		chart := h.chart(release(".Values.word")...)
		h.must(os.WriteFile(filepath.Join(chart, "templates", "NOTES.txt"), []byte("Sign in with {{ .Values.word }}, no longer with "+before), 0o644))
		h.must(os.WriteFile(filepath.Join(chart, "values.yaml"), []byte("word: "+after), 0o644))
		v := h.running(nil, chart, "--debug").start().ends(passed, "Completed")
		h.check(strings.Contains(v.stderr.String(), "Sign in with ***, no longer with ***"), "the notes are not in the log")
		all := v.stderr.String() + v.stdout.String()
		for _, name := range []string{"result.json", "recording.jsonl", "junit.xml", "summary.md", "gate.env"} {
			all += v.read(name)
		}
		for _, secret := range []string{before, after, base64.StdEncoding.EncodeToString([]byte(after))} {
			h.check(!strings.Contains(all, secret), "%s was shown", secret)
		}
	})
}

func TestHelmHooks(t *testing.T) {
	t.Parallel()
	forBothHelms(t, "hook-fails-and-is-deleted", func(h *helmUser) {
		h.established(helmWorker.yaml())
		hook := helmHook("pre-upgrade", "hook-failed").at("fail-1s")
		v := h.running(rollingBack, h.chart(helmWorker.at("v2").yaml(), hook.yaml())).start().ends(failed, "HookFailed", node.JobFailedLine)
		v.helmRollback(false, "applied nothing")
		report := v.stdout.String()
		h.check(strings.Count(report, "FAILED ") == 1 && strings.Contains(v.Message, node.JobFailedLine), "the cause is not told once")
		h.check(strings.Contains(report, "revision 1 (worker:v1) on 1 pod"), "the report does not say what is serving")
		h.hasHistory("deployed", "failed")
	})
	withHelm4(t, "post-hook-fails", func(h *helmUser) {
		hook := helmHook("post-install,post-upgrade", keepHook)
		h.established(helmWorker.yaml(), hook.yaml())
		h.running(rollingBack, h.chart(helmWorker.at("v2").yaml(), hook.at("fail-1s").yaml())).start().
			ends(failed, "HookFailed", node.JobFailedLine).helmRollback(true, "revision 1")
		h.holds(helmWorker)
		h.hasHistory("superseded", "failed", "to 1")
	})
	withHelm4(t, "hook-outlasts-the-run", func(h *helmUser) {
		hook := helmHook("pre-upgrade", keepHook).at("missing")
		h.established(helmWorker.yaml())
		h.running([]string{"--timeout", "20s"}, h.chart(helmWorker.yaml(), hook.yaml())).start().ends(timedOut, "TimedOut", "migrate:missing")
		h.hasHistory("deployed", "failed")
	})
	forBothHelms(t, "hook-outlasts-helm", func(h *helmUser) {
		hook := helmHook("pre-install", keepHook).at("pass-600s")
		h.running(nil, h.chart(helmWorker.yaml(), hook.yaml()), "--timeout", "5s").start().
			ends(failed, "HookFailed", "did not finish within Helm's --timeout")
	})
	withHelm4(t, "hook-cannot-start", func(h *helmUser) {
		hook := helmHook("pre-install", "hook-failed").at("missing")
		g := h.running(nil, h.chart(helmWorker.yaml(), hook.yaml()), "--timeout", "15s").start().await("cannot get image migrate:missing")
		h.check(!strings.Contains(g.stderr.String(), "Error:"), "the log told of the image only after Helm had given up")
		g.ends(failed, "HookFailed", "migrate:missing")
	})
}

func TestHelmTarget(t *testing.T) {
	t.Parallel()
	forBothHelms(t, "gate-starts-first", func(h *helmUser) {
		h.established(helmWorker.yaml())
		vague := h.prepareAs(helmRights, shopRelease, "--strict").named("no-expectation")
		vague.env = h.following("wait", shopRelease).env
		vague.start().ends(errored, "BadUsage", "which update you mean")
		byImage := h.following("wait", shopRelease, "--image", "worker:v2", "--strict").start().await("waiting")
		byRevision := h.following("wait", shopRelease, "--revision", "helm/shop=2").named("by-revision").start().await("waiting")
		h.upgrade(helmWorker.at("v2").yaml(), helmWeb.yaml())
		for _, g := range []*gate{byImage, byRevision} {
			g.ends(passed, "Completed").kinds(map[string]string{"helm/shop": "Completed", "deployment/worker": "Completed", "rollout/checkout": "Completed"})
		}
	})
	withHelm4(t, "never-upgraded", func(h *helmUser) {
		h.following("wait", shopRelease).named("no-release").start().ends(errored, "RolloutNotFound", "no Helm release")
		h.established(helmWorker.yaml())
		h.following("wait", shopRelease, "--image", "worker:v2", "--sync-timeout", "3s").start().ends(timedOut, "UpdateNotSynced", "worker:v2")
	})
	withHelm4(t, "another-upgrade-follows", func(h *helmUser) {
		h.established(helmWorker.yaml(), helmSettings("a"))
		// The other upgrade changes no pod template, so only Helm's history shows it.
		g := h.running(append([]string{"--soak", "25s"}, rollingBack...), h.chart(helmWorker.at("v2").yaml(), helmSettings("a"))).start().await("soak")
		h.upgrade(helmWorker.at("v2").yaml(), helmSettings("b"))
		g.ends(superseded, "NewerUpdate", "revision 3")
		h.hasHistory("superseded", "superseded", "deployed")
	})
	forBothHelms(t, "client-killed", func(h *helmUser) {
		h.established(helmWorker.yaml())
		other := h.inBackground(helmWorker.at("v2").yaml(), helmHook("pre-upgrade", keepHook).at("pass-12s").yaml())
		h.awaitKind(job, "migrate", has("status.active", "1"))
		h.must(other.Process.Kill())

		g := h.following("wait", shopRelease, "--progress-deadline", "2s").start()
		const cure = "helm rollback shop 1"
		h.running(rollingBack, h.chart(helmWorker.at("v3").yaml())).named("locked").start().ends(failed, "DeployFailed", "holds Helm's lock", cure)
		g.ends(stalled, "HelmPending", "pending-upgrade", cure)
		hook, err := h.Get(job, "migrate")
		h.must(err)
		h.check(cluster.Field(hook, "status", "succeeded") == "1", "the gate called it a stall while the hook was at work")
		h.hasHistory("deployed", "pending-upgrade")

		h.must(h.asAdmin(strings.Fields(cure)[1:]...).Run())
		h.running(nil, h.chart(helmWorker.at("v3").yaml())).named("freed").start().ends(passed, "Completed")
	})
	withHelm4(t, "behind-a-script", func(h *helmUser) {
		h.established(helmWorker.yaml())
		script := "helm " + strings.Join(h.upgradeArgs(h.chart(helmWorker.at("missing").yaml())), " ") + " >/dev/null"
		h.writing("run", shopRelease, "--on-failure", "rollback", "--grace", "2s", "--", "sh", "-c", script).start().
			ends(failed, "ImagePullFailed").helmRollback(true, "revision 1")
		h.holds(helmWorker)
	})
	withHelm4(t, "two-releases", func(h *helmUser) {
		cart := builtin{kind: deployment, name: "cart"}
		both := func(worker, cart builtin) string {
			return "helm upgrade --install shop " + h.chart(worker.yaml()) + " && helm upgrade --install cart " + h.chart(cart.yaml())
		}
		run := func(script string) *gate {
			return h.writing("run", slices.Concat([]string{shopRelease, "helm/cart", "--soak", "0"}, rollingBack, []string{"--", "sh", "-c", script})...)
		}
		run(both(helmWorker, cart)).named("install").start().ends(passed, "Completed")
		run(both(helmWorker.at("v2"), cart.at("missing"))).start().ends(failed, "ImagePullFailed").helmRollback(true, "revision 1")
		h.holds(helmWorker)
		h.holds(cart)
		h.hasHistory("superseded", "superseded", "to 1")
	})
	withHelm4(t, "narrowed", func(h *helmUser) {
		web := app{strategy: canary(half, manualPause)}
		h.established(web.yaml(), helmWorker.yaml())
		narrowed := append([]string{helmWorker.arg()}, rollingBack...)
		h.running(narrowed, h.chart(web.at("v2").yaml(), helmWorker.at("missing").yaml())).start().
			ends(failed, "ImagePullFailed").helmRollback(true, "revision 1").
			kinds(map[string]string{"helm/shop": "CalledOff", "deployment/worker": "ImagePullFailed"})
		h.serves(web)
	})
	withHelm4(t, "no-workloads", func(h *helmUser) {
		h.running(nil, h.chart(helmSettings("a"))).start().ends(passed, "Completed")
		h.running(failingCheck, h.chart(helmSettings("b"))).named("check-fails").start().
			ends(failed, "CheckCommandFailed").helmRollback(true, "revision 1")
		h.hasSettings("a")
	})
	withHelm4(t, "abort", func(h *helmUser) {
		web := app{strategy: canary(half, manualPause)}
		h.established(web.yaml(), helmWorker.yaml())
		h.upgrade(web.at("v2").yaml(), helmWorker.at("v2").yaml())
		h.await(paused)
		h.following("abort", shopRelease, "--revision", "1").named("too-late").start().ends(superseded, "NewerUpdate")
		h.following("abort", shopRelease, "--revision", "2").start().ends(passed, "UpdateAborted")
		h.await(aborted)
	})
	withHelm4(t, "unreadable", func(h *helmUser) {
		h.upgrade(helmWorker.yaml())
		g := h.prepareAs(without(h.leastRole(shopRelease), "secrets"), shopRelease).named("no-right")
		g.env = h.following("wait", shopRelease).env
		g.start().ends(errored, "HelmUnreadable", "secrets", "-l", "-f")

		g = h.prepare(shopRelease).named("no-helm")
		g.env = []string{"PATH=" + h.TempDir()}
		g.start().ends(errored, "HelmUnreadable", "PATH", "-l", "-f")
	})
	withHelm4(t, "bad-command", func(h *helmUser) {
		chart := h.chart(helmWorker.yaml())
		for name, c := range map[string]struct{ args, cause string }{
			"dry-run":         {"-- helm upgrade --install shop CHART --dry-run=server", "dry-run"},
			"other-namespace": {"-n one -- helm upgrade --install shop CHART -n two", "namespace"},
			"other-context":   {"--context one -- helm upgrade --install shop CHART --kube-context e2e", "context"},
		} {
			g := h.prepareAs(helmRights, strings.Fields(strings.Replace(c.args, "CHART", chart, 1))...).named(name)
			g.command, g.env = "run", h.following("wait", shopRelease).env
			g.start().ends(errored, "BadUsage", c.cause)
			h.check(!g.sent(func(r faultproxy.Request) bool { return r.Method != "GET" }), "%s: something was deployed", name)
		}
	})
}
