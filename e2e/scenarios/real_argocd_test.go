//go:build real

package scenarios

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

var exitAtPause = []string{"--on-pause", "exit"}

// TestRealArgoCD is not parallel with the rest of the real node: together they would starve two cores.
func TestRealArgoCD(t *testing.T) {
	argoCDReleases(t)
	argoCDSyncs(t)
	argoCDCommits(t)
	argoCDWorkloads(t)
	argoCDParents(t)
	argoCDChildren(t)
	argoCDApplicationSets(t)
	argoCDRenderings(t)
}

// TestRealArgoCDWithoutItsController runs alone, since every other scenario needs the controller.
func TestRealArgoCDWithoutItsController(t *testing.T) {
	throughArgoCD(t, "controller-down", func(o *gitOps) {
		a := o.firstRollout(app{}, application{})
		restart := argoCD.StopController()
		defer func() { o.must(restart(o.Context())) }()
		o.setImage(checkout, a.at("typo").image())
		o.waitFor(o.head, "--timeout", "8s").start().besideAppWait(false).ends(errored, "ClusterUnreachable", "application controller")
	})
}

func argoCDReleases(t *testing.T) {
	throughArgoCD(t, "canary-passes", func(o *gitOps) {
		a := o.firstRollout(app{strategy: canary(half, pause(8), analysis(o.webMetric("success-rate", 0.99, thrice)))}, application{})
		g := o.waitFor(o.commit(files{"app.yaml": a.at("v2").yaml()}), "--strict").besideAppWait(false)
		if g.plugin != nil { // it must not gain by the gate's refresh
			select {
			case exit := <-g.plugin.exit:
				g.plugin.exit <- exit
				g.plugin.early = true
			case <-time.After(6 * time.Second):
			}
		}
		time.AfterFunc(6*time.Second, o.webhook)
		g.start().ends(passed, "Completed", "is synced")
		o.check(has("status.stableRS", cluster.Field(o.rollout(), "status", "currentPodHash"))(o.rollout()) && revision(2)(o.rollout()), "it passed before v2 was stable")
		o.pushes(files{"README.md": "words"}, "--strict").named("readme").besideAppWait(true).ends(passed, "Completed")
		o.waitFor("", "--strict", "--image", a.at("v2").image()).named("by-image").start().ends(passed, "Completed")
	})
	throughArgoCD(t, "check", func(o *gitOps) {
		a := o.firstRollout(app{}, application{})
		commit := o.commit(files{"app.yaml": a.at("v2").yaml()})
		o.waitFor(commit, "--strict", "--check", "echo 'GET /health: 500'; exit 1").start().ends(failed, "CheckCommandFailed", "GET /health: 500")
		o.waitFor(commit, "--strict", "--check", "true").named("passes").start().ends(passed, "Completed")
	})
	throughArgoCD(t, "image-missing", func(o *gitOps) {
		a := o.firstRollout(app{}, application{})
		o.pushes(files{"app.yaml": a.at("typo").yaml()}, "--grace", "5s").besideAppWait(true).ends(failed, "ImagePullFailed", "not found")
	})
	throughArgoCD(t, "aborted-then-reverted", func(o *gitOps) {
		a := o.firstRollout(app{strategy: canary(half, manualPause)}, application{})
		o.pushes(files{"app.yaml": a.at("v2").yaml()}, exitAtPause...).named("paused").besideAppWait(true).ends(atPause, "AwaitingPromotion")
		mine := o.head
		o.must(o.Abort(checkout))
		o.await(aborted)
		o.waitFor(mine).named("aborted").start().besideAppWait(true).ends(failed, "Aborted")
		o.commit(files{"app.yaml": a.yaml()})
		o.webhook()
		o.awaitApp(synced(o.head))
		o.waitFor(mine).start().besideAppWait(true).ends(superseded, "NewerCommit", "Rollout checkout")
	})
	throughArgoCD(t, "promoted-in-full", func(o *gitOps) {
		a := o.firstRollout(app{strategy: canary(half, manualPause, analysis(o.webMetric("success-rate", 0.1, thrice)))}, application{})
		g := o.pushes(files{"app.yaml": a.at("v2").yaml()}).besideAppWait(true)
		o.await(revision(2), paused)
		o.must(o.PromoteFull(checkout))
		g.ends(unverified, "AnalysisSkipped")
		o.waitFor(o.head).named("again").start().ends(unverified, "AnalysisSkipped")
		time.Sleep(2 * time.Second) // dates are to the second
		o.pushes(files{"README.md": "words"}, "--strict").named("then-a-readme").ends(passed, "Completed").reasons(map[string]string{checkout: "Unchanged", o.name: "Completed"})
	})
	throughArgoCD(t, "inconclusive", func(o *gitOps) {
		a := o.firstRollout(app{strategy: canary(half, analysis(o.webMetric("success-rate", 0.7, unsure)))}, application{})
		o.pushes(files{"app.yaml": a.at("v2").yaml()}, exitAtPause...).besideAppWait(true).ends(unverified, "AnalysisInconclusive", "0.7")
	})
	throughArgoCD(t, "analysis-outlasts-deadline", func(o *gitOps) {
		check := "prePromotionAnalysis: " + templates(o.webMetric("success-rate", 0.99, "count: 10, interval: 4s"))
		a := o.firstRollout(app{strategy: o.blueGreen(check), spec: deadline(20)}, application{})
		o.pushes(files{"app.yaml": a.at("v2").yaml()}, "--progress-deadline", "2m").besideAppWait(true).ends(passed, "Completed")
	})
	throughArgoCD(t, "waves", func(o *gitOps) {
		a := o.pushed(app{replicas: "1", strategy: canary(half, manualPause)})
		o.first(application{policy: noRetries}, files{"app.yaml": a.yaml(), "worker.yaml": o.worker("worker", "v1", 1)})
		o.pushes(files{"app.yaml": a.at("v2").yaml(), "worker.yaml": o.worker("worker", "v2", 1)}, exitAtPause...).named("paused").ends(atPause, "AwaitingPromotion")
		g := o.waitFor(o.head, "--strict", "--sync-timeout", "2s").start().await("paused").keepsWaiting(4 * time.Second)
		o.must(o.Promote(checkout))
		g.ends(passed, "Completed").reasons(map[string]string{checkout: "Completed", "worker": "Completed", o.name: "Completed"})

		g = o.pushes(files{"app.yaml": a.at("v3").yaml(), "worker.yaml": o.worker("worker", "v3", 1)}).named("aborted").await("paused")
		o.must(o.Abort(checkout))
		g.ends(failed, "Aborted")
	})
	throughArgoCD(t, "hidden-kinds", func(o *gitOps) {
		project := o.project("namespaceResourceWhitelist: [{group: argoproj.io, kind: Rollout}]")
		a := o.firstRollout(app{}, application{project: project})
		o.pushes(files{"app.yaml": a.at("v2").yaml()}, "--strict").ends(unverified, "NotProven", "namespaceResourceWhitelist")
	})
	throughArgoCD(t, "request-rate", func(o *gitOps) {
		apps, updated := o.fiveCanaries()
		o.first(application{}, files{"app.yaml": manifests(apps...)})
		o.commit(files{"app.yaml": manifests(updated...)})
		requestRate(o, o.name, apps)
	})
	throughArgoCD(t, "request-rate-of-children", func(o *gitOps) {
		apps, updated := o.fiveCanaries()
		before, after := files{}, files{}
		var children []string
		for i, a := range apps {
			child := application{name: o.name + "-" + a.name, source: o.inFolder(a.name)}
			before.with(a.name+"/app.yaml", a.yaml()).with("apps/"+a.name+".yaml", o.appManifest(child))
			child.more = "info: [{name: version, value: v2}]"
			after.with(a.name+"/app.yaml", updated[i].yaml()).with("apps/"+a.name+".yaml", o.appManifest(child))
			children = append(children, child.name)
		}
		root := o.underParent(before, children...)
		for _, name := range append(children, root) {
			o.allow(name)
		}
		o.commit(after)
		requestRate(o, root, apps)
	})
}

func (o *gitOps) fiveCanaries() (apps, updated []app) {
	for i := range 5 {
		a := o.pushed(app{name: fmt.Sprint("web-", i), replicas: "1", strategy: canary(half, manualPause)})
		apps, updated = append(apps, a), append(updated, a.at("v2"))
	}
	return apps, updated
}

// requestRate counts the requests for five workloads at a pause, through a proxy that then fails for a while.
func requestRate(o *gitOps, gated string, apps []app) {
	var requests atomic.Int64
	var down atomic.Bool
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: argoCD.Server})
	forward.Transport = argoCD.Transport
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.check(r.Method == http.MethodGet, "the gate sent %s %s", r.Method, r.URL)
		if requests.Add(1); down.Load() {
			http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	o.Cleanup(proxy.Close)
	g := o.waitForApp(gated, o.head, "--strict", "--argocd-server", proxy.URL).start()
	for _, a := range apps {
		o.awaitNamed(a.id(), revision(2), paused)
	}
	g.keepsWaiting(20 * time.Second) // it slows down only once nothing moves
	before := requests.Load()
	g.keepsWaiting(time.Minute)
	rate := requests.Load() - before
	o.Logf("%d requests in a minute at the pause", rate)
	o.check(rate < 80, "got %d requests in a minute, want fewer than 80", rate)
	down.Store(true)
	g.await("retrying")
	for _, a := range apps {
		o.must(o.Promote(a.id()))
	}
	down.Store(false)
	g.await("is back").ends(passed, "Completed")
}

func argoCDSyncs(t *testing.T) {
	throughArgoCD(t, "postsync-fails", func(o *gitOps) {
		a := o.firstRollout(app{}, application{policy: noRetries})
		hook := o.hook("PostSync", "sleep 3; echo checkout returned 500; exit 1")
		o.pushes(files{"app.yaml": a.at("v2").yaml(), "hook.yaml": hook}).besideAppWait(true).ends(failed, "HookFailed", "PostSync", "checkout returned 500")
		o.waitFor(o.head).named("late").start().ends(failed, "HookFailed", "checkout returned 500")

		// A dry run replaces the record of the failure, and says Succeeded.
		_, err := argoCD.Post(o.Context(), "applications/"+o.name+"/sync", `{"dryRun": true}`)
		o.must(err)
		o.awaitApp(synced(o.head))
		o.waitFor(o.head, "--strict").named("after-a-dry-run").start().ends(unverified, "NotProven", "Job smoke")
	})
	throughArgoCD(t, "presync-fails", func(o *gitOps) {
		a := o.firstRollout(app{}, application{})
		hook := o.hook("PreSync", "echo column exists already; exit 1")
		o.pushes(files{"app.yaml": a.at("v2").yaml(), "hook.yaml": hook}).besideAppWait(true).ends(failed, "HookFailed", "PreSync", "column exists already")
		o.awaitApp(has("status.operationState.phase", "Running"))
		o.pushes(files{"hook.yaml": ""}, "--sync-timeout", "5s").named("holds-back-the-next").ends(timedOut, "UpdateNotSynced", "is still running")
	})
	throughArgoCD(t, "hook-passes", func(o *gitOps) {
		o.first(application{policy: "automated: {selfHeal: true}"}, files{"settings.yaml": settings("old")})
		o.pushes(files{"settings.yaml": settings("new"), "hook.yaml": o.hook("PostSync", "sleep 2")}, "--strict").besideAppWait(true).ends(passed, "Completed")

		o.must(o.Patch("ConfigMap", "settings", "{data: {mode: edited}}"))
		o.awaitApp(mentions("status.operationState.operation.sync.resources", "settings"), synced(o.head))
		o.waitFor(o.head, "--strict").named("after-a-self-heal").start().ends(passed, "Completed")

		o.pushes(files{"hook.yaml": o.hook("PostSync", "exit 1")}).named("only-the-hook-changed").ends(passed, "Completed").warnsOf("HookNotRun")
	})
	throughArgoCD(t, "hook-image-missing", func(o *gitOps) {
		hook := strings.Replace(o.hook("PreSync", "true"), "smoke:v1", "smoke:typo", 1)
		o.first(application{}, files{"settings.yaml": settings("old")})
		o.pushes(files{"settings.yaml": settings("new"), "hook.yaml": hook}, "--grace", "3s").ends(failed, "HookFailed", "cannot start", "smoke:typo")
	})
	throughArgoCD(t, "bad-manifest", func(o *gitOps) {
		o.first(application{}, files{"settings.yaml": settings("old")})
		good := o.head
		o.pushes(files{"broken.yaml": "apiVersion: v1\nkind: [unclosed\nmetadata: {name: other}\n"}).besideAppWait(true).ends(failed, "ManifestError", "broken.yaml")
		o.waitFor(good, "--grace", "2s").named("of-a-later-commit").start().ends(stalled, "AppError", "broken.yaml")
		o.pushes(files{"broken.yaml": "", "settings.yaml": settings("[1]")}, "--grace", "5s").named("refused").ends(failed, "SyncFailed", "ConfigMap settings")
	})
	throughArgoCD(t, "leftover", func(o *gitOps) {
		o.first(application{}, files{"worker.yaml": o.worker("worker", "v1", 0), "settings.yaml": settings("old")})
		o.pushes(files{"worker.yaml": o.worker("worker", "v2", 0), "settings.yaml": ""}, "--strict").besideAppWait(true).ends(passed, "Completed").warnsOf("NotPruned")
	})
	throughArgoCD(t, "waits-for-a-person", func(o *gitOps) {
		o.first(application{project: o.project("")}, files{"worker.yaml": o.worker("worker", "v1", 0)})
		o.project(`syncWindows: [{kind: deny, schedule: "* * * * *", duration: 1h, applications: ["*"], manualSync: true}]`)
		o.pushes(files{"worker.yaml": o.worker("worker", "v2", 0)}, exitAtPause...).named("window").besideAppWait(true).ends(atPause, "AwaitingSync", "deny window")
		o.track(application{policy: byHand})
		o.waitFor(o.head, "--timeout", "30s").named("manual").start().ends(atPause, "AwaitingSync", "automated sync is off")
		g := o.waitFor(o.head, "--strict").start().await("automated sync is off")
		_, err := argoCD.Post(o.Context(), "applications/"+o.name+"/sync", "{}")
		o.must(err)
		g.ends(passed, "Completed")
	})
}

func argoCDCommits(t *testing.T) {
	throughArgoCD(t, "later-commit", func(o *gitOps) {
		o.first(application{}, files{"worker.yaml": o.worker("worker", "v1", 0), "settings.yaml": settings("old")})
		mine := o.commit(files{"worker.yaml": o.worker("worker", "v2", 0)})
		o.commit(files{"README.md": "words"})
		o.waitFor(mine, "--strict").start().ends(passed, "Completed")

		o.commit(files{"settings.yaml": settings("new")})
		o.waitFor(mine).named("no-checkout").start().ends(superseded, "NewerCommit", "ConfigMap settings")
		g := o.waitFor(mine).named("with-a-checkout")
		g.env = append(g.env, "GIT_DIR="+filepath.Join(o.repo, ".git"))
		g.start().ends(passed, "Completed").warnsOf("LaterCommit")

		o.git("switch", "--create", "unmerged")
		o.waitFor(o.commit(files{"settings.yaml": settings("newer")}), "--sync-timeout", "5s").named("on-another-branch").start().
			ends(timedOut, "UpdateNotSynced")
	})
	throughArgoCD(t, "pinned", func(o *gitOps) {
		o.commit(files{"settings.yaml": settings("one")})
		o.git("tag", "--annotate", "--message=release", "v1.0.0")
		o.track(application{source: "source: " + o.source("v1.*")})
		o.waitFor(o.head[:10], "--strict").named("tag-range").start().ends(passed, "Completed")

		g := o.waitFor(o.commit(files{"settings.yaml": settings("two")}), "--strict").named("short-sha").start().await("waiting: Argo CD is at")
		o.track(application{source: "source: " + o.source(o.head[:8])})
		g.ends(passed, "Completed")
	})
	throughArgoCD(t, "several-sources-and-apps", func(o *gitOps) {
		chart := fmt.Sprintf("{repoURL: %q, chart: worker, targetRevision: 1.0.0", o.chartRepository())
		values := func(tag string) files { return files{"values.yaml": "image: " + o.image("worker:"+tag)} }
		sources := fmt.Sprintf("sources: [%s, helm: {valueFiles: [$config/values.yaml]}}, {repoURL: %q, targetRevision: main, ref: config}]", chart, "file://"+o.repo)
		o.first(application{source: sources}, values("v1"))
		o.track(application{name: o.name + "-2", source: sources})
		v := o.pushes(values("v2"), "--strict", "--argocd-app", o.name+"-2").ends(passed, "Completed")
		o.check(strings.HasPrefix(v.Message, "2 workloads passed"), "got %q", v.Message)
		o.check(len(v.Rollouts[0].Images) == 1 && strings.HasSuffix(v.Rollouts[0].Images[0], ":v2"), "it passed %v", v.Rollouts[0].Images)

		image := o.image("worker:v3")
		o.track(application{source: fmt.Sprintf("source: %s, helm: {valuesObject: {image: %q}}}", chart, image)})
		o.waitFor(o.head).named("chart-has-no-commit").start().ends(errored, "BadUsage", "tracks no git repository")
		o.waitFor("", "--strict", "--image", image).named("chart").start().ends(passed, "Completed", "1.0.0")
	})
	throughArgoCD(t, "as-the-manual-says", func(o *gitOps) {
		o.first(application{}, files{"worker.yaml": o.worker("worker", "v1", 0)})
		token, err := o.argocd("account", "generate-token", "--account", "rollout-gate").Output()
		o.must(err)
		o.commit(files{"worker.yaml": o.worker("worker", "v2", 0)})
		cmd := exec.Command("sh", "-c", `"$0" wait --strict --argocd-app "$1" --git-revision "$(git rev-parse HEAD)"`, gateBinary, o.name)
		cmd.Dir, cmd.Env = o.repo, []string{
			"PATH=" + os.Getenv("PATH"), "ARGOCD_SERVER=" + argoCD.Server, "ARGOCD_AUTH_TOKEN=" + string(token), "ARGOCD_OPTS=--server-crt " + argoCD.Certificate,
		}
		out, err := cmd.CombinedOutput()
		o.Logf("%s", out)
		o.must(err)
		o.check(strings.Contains(string(out), "worker:v2"), "it did not follow v2")
	})
	throughArgoCD(t, "bad-input", func(o *gitOps) {
		o.first(application{}, files{"settings.yaml": settings("old")})
		brief, err := argoCD.Token(o.Context(), 1)
		o.must(err)
		refused := func(situation, setting, reason, cause string) {
			g := o.waitFor(o.head).named(situation)
			g.env = append(g.env, setting)
			g.start().ends(errored, reason, cause)
		}
		refused("untrusted", "ARGOCD_OPTS=", "BadArgoCDServer", "certificate")
		refused("plain-http", "ARGOCD_OPTS=--plaintext", "BadArgoCDServer", "redirects to https://")
		refused("root-path", "ARGOCD_OPTS=--insecure --grpc-web-root-path cd", "BadArgoCDServer", "root path")
		o.waitFor(o.head, "--argocd-app", "typo").named("no-such-app").start().ends(errored, "AppNotFound", "typo")
		o.waitFor(strings.Repeat("abcde", 8)).named("no-such-commit").start().ends(errored, "CommitNotFound", "has no commit")
		refused("expired", "ARGOCD_AUTH_TOKEN="+brief, "BadArgoCDToken", "expired")

		unfetched := o.commit(files{"README.md": "words"})
		o.must(os.RemoveAll(filepath.Join(o.repo, ".git")))
		o.waitFor(unfetched).named("git-down").start().ends(errored, "CommitNotFound", "unable to read the repository")
	})
}

// chartRepository serves a chart with one Deployment, which is named after the release.
func (o *gitOps) chartRepository() string {
	o.Helper()
	dir := o.TempDir()
	deployment := strings.Replace(strings.ReplaceAll(o.worker("NAME", "v1", 0), "NAME", `"{{ .Release.Name }}"`), o.repository()+"worker:v1", "{{ .Values.image }}", 1)
	o.must(os.MkdirAll(filepath.Join(dir, "worker", "templates"), 0o755))
	o.must(os.WriteFile(filepath.Join(dir, "worker", "Chart.yaml"), []byte("{apiVersion: v2, name: worker, version: 1.0.0}"), 0o644))
	o.must(os.WriteFile(filepath.Join(dir, "worker", "templates", "worker.yaml"), []byte("---\n# the only workload\n"+strings.TrimPrefix(deployment, yamlStart)), 0o644))
	helm, err := tools.Helm3.Path(o.Context())
	o.must(err)
	for _, args := range [][]string{{"package", "worker"}, {"repo", "index", "."}} {
		cmd := exec.Command(helm, args...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir}
		if out, err := cmd.CombinedOutput(); err != nil {
			o.Fatalf("%s: %v: %s", cmd, err, out)
		}
	}
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	o.Cleanup(server.Close)
	return server.URL
}
