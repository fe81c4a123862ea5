//go:build real

package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// argoCD starts when a scenario first asks for it.
var argoCD struct {
	sync.Once
	*cluster.ArgoCD
	// token has only the policy that "rollout-gate rbac" prints for the scenarios' apps.
	token string
	err   error
}

// gitOps is a scenario with a git repository, and an Argo CD app of its own name that tracks it.
type gitOps struct {
	*scenario
	repo string
	// head is the last commit.
	head      string
	committed time.Time
}

// throughArgoCD runs a story on the real node and the real Argo CD. It is called real-argocd-NAME.
func throughArgoCD(t *testing.T, name string, story func(o *gitOps)) {
	t.Helper()
	onRealNode(t, "argocd-"+name, func(s *scenario) {
		argoCD.Do(func() {
			if argoCD.ArgoCD, argoCD.err = s.cluster.StartArgoCD(context.Background()); argoCD.err == nil {
				argoCD.token, argoCD.err = argoCD.Token(context.Background(), 0)
			}
		})
		s.must(argoCD.err)
		s.Timeout = 5 * time.Minute // Argo CD may overlook a refresh for 3 minutes
		story(s.repositoryOfManifests())
	})
}

func (s *scenario) repositoryOfManifests() *gitOps {
	o := &gitOps{scenario: s, repo: s.TempDir()}
	o.git("init", "--initial-branch=main")
	return o
}

func (o *gitOps) git(args ...string) string {
	o.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=e2e", "-c", "user.email=e2e@example.com"}, args...)...)
	cmd.Dir, cmd.Env = o.repo, []string{"PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		o.Fatalf("%s: %v: %s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}

// files holds contents by name. An empty one is deleted.
type files map[string]string

// commit writes the files and returns the commit. Argo CD is not told.
func (o *gitOps) commit(changed files) string {
	o.Helper()
	for name, content := range changed {
		if content == "" {
			o.git("rm", name)
		} else {
			o.must(os.MkdirAll(filepath.Dir(filepath.Join(o.repo, name)), 0o755))
			o.must(os.WriteFile(filepath.Join(o.repo, name), []byte(content), 0o644))
		}
	}
	time.Sleep(time.Until(o.committed.Add(time.Second))) // git dates a commit to the second
	o.git("add", ".")
	o.git("commit", "--message=change")
	o.head, o.committed = o.git("rev-parse", "HEAD"), time.Now()
	return o.head
}

// application is an Application. Its fields hold flow-style YAML, and each has a default.
type application struct {
	name, project, source, policy string
	// more holds further fields of its spec.
	more string
}

// appManifest returns the Application as a file.
func (o *gitOps) appManifest(a application) string {
	return fmt.Sprintf(yamlStart+`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s, namespace: argocd}, spec: %s}`,
		cmp.Or(a.name, o.name), o.appSpec(a))
}

func (o *gitOps) appSpec(a application) string {
	return fmt.Sprintf(`{project: %s, destination: {server: "https://kubernetes.default.svc", namespace: %s}, %s, syncPolicy: {%s}, %s}`,
		cmp.Or(a.project, "default"), o.name, cmp.Or(a.source, "source: "+o.source("main")), cmp.Or(a.policy, autoSync), a.more)
}

const (
	autoSync  = "automated: {}"
	noRetries = "automated: {}, retry: {limit: 0}"
	byHand    = "syncOptions: []"
)

func (o *gitOps) source(revision string) string {
	return fmt.Sprintf("{repoURL: %q, path: ., targetRevision: %q}", "file://"+o.repo, revision)
}

// track creates or changes an app, and gives the gate's account the policy for it.
func (o *gitOps) track(a application) {
	o.Helper()
	o.create(a)
	o.allow(cmp.Or(a.name, o.name))
}

// create creates or changes an app that the gate's account has no right to.
func (o *gitOps) create(a application) {
	o.Helper()
	o.must(argoCD.Apply(o.Context(), o.appManifest(a)))
	o.deleteLater(cmp.Or(a.name, o.name))
}

func (o *gitOps) deleteLater(app string) {
	o.Cleanup(func() { _ = argoCD.Delete(context.Background(), app) }) // an earlier call may have done so
}

// policyFor returns what "rollout-gate rbac" prints for an app.
func (o *gitOps) policyFor(app string) string {
	o.Helper()
	policy, err := exec.Command(gateBinary, "rbac", "--argocd-app", app).Output()
	o.must(err)
	return string(policy)
}

// allow gives the gate's account the policy for an app that exists.
func (o *gitOps) allow(app string) {
	o.Helper()
	o.must(argoCD.Allow(app, o.policyFor(app)))
	o.awaitRight("applications/" + app)
}

func (o *gitOps) awaitRight(path string) {
	o.Helper()
	o.eventually("the policy to take effect", func() bool {
		request, err := http.NewRequestWithContext(o.Context(), http.MethodGet, "https://"+argoCD.Server+"/api/v1/"+path, nil)
		o.must(err)
		request.Header.Set("Authorization", "Bearer "+argoCD.token)
		response, err := argoCD.Transport.RoundTrip(request)
		o.must(err)
		o.must(response.Body.Close())
		time.Sleep(appPoll)
		return response.StatusCode == http.StatusOK
	})
}

// project creates or changes an AppProject with these further fields, and returns its name.
func (o *gitOps) project(fields string) string {
	o.Helper()
	o.must(argoCD.Apply(o.Context(), fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: %s}, spec: {
	  sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}], %s}}`, o.name, fields)))
	return o.name
}

const appPoll = 400 * time.Millisecond

func (o *gitOps) awaitApp(conditions ...condition) {
	o.Helper()
	o.awaitAppNamed(o.name, conditions...)
}

// awaitAppNamed also waits for the app to be created.
func (o *gitOps) awaitAppNamed(name string, conditions ...condition) {
	o.Helper()
	o.eventually("the app "+name, func() bool {
		time.Sleep(appPoll)
		app, err := argoCD.App(o.Context(), name)
		if apierrors.IsNotFound(err) {
			return false
		}
		o.must(err)
		return !slices.ContainsFunc(conditions, func(holds condition) bool { return !holds(app) })
	})
}

func synced(commit string) condition {
	return func(app *cluster.Object) bool {
		return has("status.operationState.phase", "Succeeded")(app) && mentions("status.operationState.syncResult", commit)(app) && has("operation", "")(app)
	}
}

// first makes a first commit healthy.
func (o *gitOps) first(a application, content files) {
	o.Helper()
	o.commit(content)
	o.track(a)
	o.awaitApp(synced(o.head), has("status.health.status", "Healthy"))
}

// firstRollout makes a first commit of one Rollout healthy.
func (o *gitOps) firstRollout(a app, tracked application) app {
	o.Helper()
	a.replicas = "1"
	a = o.pushed(a)
	o.first(tracked, files{"app.yaml": a.yaml()})
	return a
}

// webhook does what Argo CD's handler does when a git host reports a push.
func (o *gitOps) webhook() { _ = argoCD.Annotate(context.Background(), o.name, "refresh", "normal") }

// waitFor prepares a gate for that commit, or for none if it is "". Its kubeconfig grants nothing.
func (o *gitOps) waitFor(commit string, flags ...string) *gate {
	o.Helper()
	return o.waitForApp(o.name, commit, flags...)
}

func (o *gitOps) waitForApp(app, commit string, flags ...string) *gate {
	o.Helper()
	args := append([]string{"--argocd-app", app}, flags...)
	if commit != "" {
		args = append(args, "--git-revision", commit)
	}
	g := o.prepareAs(nil, args...)
	g.env = []string{"ARGOCD_SERVER=" + argoCD.Server, "ARGOCD_AUTH_TOKEN=" + argoCD.token, "ARGOCD_OPTS=--grpc-web --server-crt " + argoCD.Certificate}
	g.access.Token = argoCD.token // so that each report is searched for it
	o.Cleanup(func() { o.check(len(g.proxy.Requests()) == 0, "the gate used its kubeconfig") })
	return g
}

// pushes commits the files, and starts a gate for that commit. The webhook comes 6 s later.
func (o *gitOps) pushes(changed files, flags ...string) *gate {
	o.Helper()
	g := o.waitFor(o.commit(changed), flags...)
	time.AfterFunc(6*time.Second, o.webhook)
	return g.start()
}

// argocd returns the argocd command, as the administrator.
func (s *scenario) argocd(args ...string) *exec.Cmd {
	s.Helper()
	path, err := tools.ArgoCD.Path(s.Context())
	s.must(err)
	cmd := exec.CommandContext(s.Context(), path, args...)
	cmd.Env = []string{"HOME=" + s.TempDir(), "ARGOCD_SERVER=" + argoCD.Server, "ARGOCD_AUTH_TOKEN=" + argoCD.AdminToken, "ARGOCD_OPTS=--server-crt " + argoCD.Certificate}
	return cmd
}

// besideAppWait starts "argocd app wait" next to the gate, under -compare. It waits
// for all that it can, and with refresh, only after Argo CD has been made to look at git.
func (g *gate) besideAppWait(refresh bool) *gate {
	g.Helper()
	if *compare == "" {
		return g
	}
	get, wait := g.argocd("app", "get", g.name, "--refresh"), g.argocd("app", "wait", g.name, "--sync", "--health", "--operation")
	run := &pluginRun{exit: make(chan int, 1)}
	g.plugin = run
	go func() {
		if refresh {
			_ = get.Run() // it fails for an app with an error, and wait must still have its say
		}
		_ = wait.Run() // the exit code is what counts
		run.exit <- wait.ProcessState.ExitCode()
	}()
	return g
}

// yamlStart keeps Argo CD from taking a file that starts with a brace for JSON.
const yamlStart = "---\n"

// hook is a Job that Argo CD runs in that phase.
func (o *gitOps) hook(phase, command string) string {
	return fmt.Sprintf(yamlStart+`{apiVersion: batch/v1, kind: Job, metadata: {name: smoke, annotations: {argocd.argoproj.io/hook: %s}}, spec: {backoffLimit: 0,
	  template: {spec: {restartPolicy: Never, containers: [{name: test, image: %q, command: [sh, -c, %q]}]}}}}`, phase, o.image("smoke:v1"), command)
}

// worker is a Deployment, in that sync wave.
func (o *gitOps) worker(name, tag string, wave int) string {
	return fmt.Sprintf(yamlStart+`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, annotations: {argocd.argoproj.io/sync-wave: "%d"}}, spec: {selector: {matchLabels: {app: %[1]s}},
	  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: %[3]q}]}}}}`, name, wave, o.image("worker:"+tag))
}

func settings(value string) string {
	return fmt.Sprintf(yamlStart+"{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: %s}}", value)
}

// warnsOf asserts that the app or a workload has that warning.
func (v verdict) warnsOf(reason string) verdict {
	v.Helper()
	v.check(strings.Contains(v.read("gate.env"), reason), "there is no warning %s", reason)
	return v
}

func (v verdict) doesNotWarnOf(reason string) verdict {
	v.Helper()
	v.check(!strings.Contains(v.read("gate.env"), reason), "there is a warning %s", reason)
	return v
}

// image pushes NAME:TAG to the scenario's repository, and returns its full name.
func (o *gitOps) image(name string) string {
	o.Helper()
	o.push(o.repository() + name)
	return o.repository() + name
}
