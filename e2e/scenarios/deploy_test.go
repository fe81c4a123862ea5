package scenarios

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// deploying sets up a gate with a deploy command, in which kubectl and helm run as an administrator of the namespace.
func (s *scenario) deploying(command string, args ...string) *gate {
	s.Helper()
	kubeconfig, err := s.cluster.WriteKubeconfig(s.Admin())
	s.must(err)
	path := os.Getenv("PATH")
	for _, program := range []tools.Program{tools.Kubectl, tools.Helm} {
		file, err := program.Path(s.Context())
		s.must(err)
		path = filepath.Dir(file) + string(os.PathListSeparator) + path
	}
	g := s.prepare(append(args, "--deploy", "export KUBECONFIG=$ADMIN; "+command)...)
	g.env = []string{"ADMIN=" + kubeconfig, "PATH=" + path, "HOME=" + s.TempDir()}
	return g
}

// applying returns the command that applies these manifests.
func (s *scenario) applying(documents ...string) string {
	return "kubectl apply --server-side --force-conflicts --validate=false -f " + s.manifestFile(documents...)
}

const shopLabel = "labels: {part-of: shop}"

var wholeShop = []string{"-l", "part-of=shop", "--strict"}

func TestDeploy(t *testing.T) {
	t.Parallel()
	on(t, "deploy-unpullable", func(s *scenario) {
		s.deploy(app{strategy: canary(half)})
		patch := `sleep 4; kubectl patch rollout checkout --type json -p '[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"checkout:missing"}]'`
		v := s.deploying(patch, checkout, "--grace", "2s").start().ends(failed, "ImagePullFailed").pinned(2)
		s.check(!strings.Contains(v.read("recording.jsonl"), "kubectl"), "the command is in the recording")
	}, v110, v17)
	on(t, "deploy-fails", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause)})
		v := s.deploying("echo chart is broken; exit 9", checkout, "--on-failure", "rollback").start().ends(failed, "DeployFailed", "code 9: chart is broken")
		s.check(len(v.patches()) == 0, "the gate wrote to a Rollout that the command had not changed")
		s.deploying(s.applying(a.at("v2").yaml())+"; exit 1", checkout, "--on-failure", "rollback").named("after-a-change").start().
			ends(failed, "DeployFailed").acted(1, "abort")
	}, v110)
	on(t, "deploy-fails-beside-another-pipeline", func(s *scenario) {
		worker := s.install(builtin{kind: deployment})
		flags := []string{worker.arg(), "--image", worker.at("v3").image(), "--on-failure", "rollback", "--strict"}
		alone := s.deploying("exit 1", flags...).named("alone").start().ends(failed, "DeployFailed").acted(0, "rollback?")
		s.check(strings.Contains(alone.stdout.String(), "nothing to undo"), "the report does not say that there is nothing to undo")

		otherPipeline := s.applying(worker.at("v2").yaml())
		v := s.deploying(otherPipeline+"; exit 1", flags...).start().ends(failed, "DeployFailed").acted(0, "rollback?")
		for _, p := range v.only().Proofs {
			s.check(p.Name != "identity" || p.State != "proven", "it claims to have seen its own update")
		}
		s.holds(worker.at("v2"))
	}, v110)
	on(t, "deploy-hook-fails", func(s *scenario) {
		migrate := builtin{kind: job, name: "migrate", tag: "fail-1s", meta: shopLabel, spec: "backoffLimit: 0"}
		command := s.applying(migrate.yaml()) + "; kubectl wait job/migrate --for condition=Failed --timeout 80s; echo pre-upgrade hook failed; exit 1"
		v := s.deploying(command, wholeShop...).start().ends(failed, "DeployFailed").reasons(map[string]string{"migrate": "JobFailed"})
		s.check(strings.Contains(v.Message, "hook failed") && len(v.only().Evidence[0].Log) > 0, "the command's output or the Job's log is missing")
	}, v110)
	for name, c := range map[string]struct {
		signal syscall.Signal
		code   int
		reason string
	}{"timeout": {0, timedOut, "TimedOut"}, "sigterm": {syscall.SIGTERM, 143, "Terminated"}, "sigkill": {syscall.SIGKILL, 0, ""}} {
		on(t, "deploy-"+name, func(s *scenario) {
			s.deploy(app{replicas: "1"})
			timeout := map[bool]string{true: "10s", false: "0"}[c.signal == 0]
			g := s.deploying("sleep 600 & echo child $! started; wait", checkout, "--timeout", timeout).start().await(" started")
			_, rest, _ := strings.Cut(g.stderr.String(), "deploy: child ")
			s.must(g.cmd.Process.Signal(c.signal))
			if c.reason != "" {
				g.ends(c.code, c.reason)
			}
			s.eventually("the command's child to end", func() bool {
				status, err := os.ReadFile("/proc/" + strings.Fields(rest)[0] + "/status")
				return err != nil || strings.Contains(string(status), "zombie")
			})
		}, v110)
	}
	on(t, "deploy-ordinary-days", func(s *scenario) {
		web := app{name: "web", replicas: "1", meta: shopLabel, strategy: canary(half, pause(1))}
		api := app{name: "api", replicas: "1", meta: shopLabel}
		worker := builtin{kind: deployment, meta: shopLabel}
		db := builtin{kind: statefulSet, name: "db", meta: shopLabel}
		migrate := builtin{kind: job, name: "migrate", tag: "pass-1s", meta: shopLabel}
		day := func(name, config string, web app, more ...string) *gate {
			configMap := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: %s}}\n", config)
			command := s.applying(append(more, configMap, web.yaml(), api.yaml(), worker.yaml(), db.yaml())...)
			return s.deploying(command, append([]string{"--image", web.image(), "--soak", "1s", "--on-failure", "rollback"}, wholeShop...)...).named(name).start()
		}
		all := func(web, others string) map[string]string {
			return map[string]string{"web": web, "api": others, "worker": others, "db": others}
		}
		first := all("Completed", "Completed")
		first["migrate"] = "Completed"
		day("first-install", "red", web, migrate.yaml()).ends(passed, "Completed").reasons(first)
		v := day("one-changes", "red", web.at("v2")).ends(passed, "Completed").reasons(all("Completed", "Unchanged"))
		s.check(v.output("REVISIONS") == s.name+"/rollout/web=2", "got the revisions %q", v.output("REVISIONS"))
		day("config-only", "blue", web.at("v2")).ends(passed, "AlreadyStable").reasons(all("Completed", "AlreadyStable"))
		day("re-run", "blue", web.at("v2")).ends(passed, "AlreadyStable").reasons(all("Completed", "AlreadyStable"))

		g := day("autoscaler", "blue", web.at("v3")).await("deploy command succeeded")
		s.must(s.Patch(cluster.Rollout, "web", "{spec: {replicas: 3}}"))
		s.must(s.Patch(deployment, "worker", "{spec: {replicas: 3}}"))
		s.check(len(g.ends(passed, "Completed").patches()) == 0, "the gate wrote")

		s.deploying("kubectl delete rollout api", wholeShop...).named("no-expectation").start().await("no longer chosen").ends(unverified, "NotProven", "changed no pod template")
	}, v110)
}

func TestSoak(t *testing.T) {
	t.Parallel()
	on(t, "soak-survives-churn", func(s *scenario) {
		a := s.deploy(app{replicas: "3"})
		g := s.release(a.at("slow-3s"), "--soak", "8s", "--grace", "1s").await("soaking for")
		began := time.Now()
		s.behave(s.currentPods()[0], "evicted")
		s.must(s.Patch(cluster.Rollout, checkout, "{spec: {replicas: 5}}"))
		g.ends(passed, "Completed", "with no crash")
		s.check(g.exitedAt.Sub(began) > 6*time.Second, "it passed after %s", g.exitedAt.Sub(began))
	}, v110)
	for _, kind := range []cluster.Kind{deployment, daemonSet} {
		on(t, "soak-"+strings.ToLower(string(kind)), func(s *scenario) {
			b := s.install(builtin{kind: kind})
			g := s.deploying(s.applying(b.at("v2").yaml()), b.arg(), "--soak", "80s", "--grace", "5s", "--on-failure", "rollback").start().await("soaking for")
			pods, err := s.List(cluster.Pod, "")
			s.must(err)
			for _, pod := range pods {
				if mentions("spec.containers", ":v2")(pod) {
					s.behave(pod, "crash")
				}
			}
			g.ends(failed, "SoakFailed", "(worker:v1) is stable again").acted(1, "rollback")
		}, v110)
	}
}

func TestTogether(t *testing.T) {
	t.Parallel()
	on(t, "together-one-cannot-pull", func(s *scenario) {
		web, api := s.deploy(app{name: "web", strategy: canary(half, manualPause)}), s.deploy(app{name: "api", strategy: canary(half, manualPause)})
		v := s.deploying(s.applying(web.at("v2").yaml(), api.at("missing").yaml()), "web", "api", "--together", "--on-pause", "promote", "--on-failure", "abort", "--grace", "5s").
			start().ends(failed, "ImagePullFailed").reasons(map[string]string{"web": "CalledOff", "api": "ImagePullFailed"})
		for _, r := range v.Rollouts {
			s.check(len(r.Actions) == 1 && r.Actions[0].Action == "abort" && r.Actions[0].Confirmed, "%s: got the actions %v", r.Name, r.Actions)
			s.awaitNamed(r.Name, aborted)
		}
	}, v110, v17)
	on(t, "together-one-loses-its-pods", func(s *scenario) {
		worker := s.install(builtin{kind: deployment})
		a := s.deploy(app{strategy: canary(half, manualPause, manualPause)})
		s.apply(worker.at("v2").yaml())
		s.awaitKind(worker.kind, worker.id(), has("metadata.generation", "2"), settled)
		s.apply(a.at("slow-10s").yaml())
		g := s.gate(worker.arg(), checkout, "--image", worker.at("v2").image(), "--image", a.at("slow-10s").image(),
			"--together", "--on-pause", "promote", "--strict").await("new pods").keepsWaiting(time.Second)
		behave := func(behaviour string) {
			pods, err := s.List(cluster.Pod, "app=worker-deployment")
			s.must(err)
			for _, pod := range pods {
				s.behave(pod, behaviour)
			}
		}
		behave("unready")
		g.await("ready to go past").keepsWaiting(3 * time.Second)
		s.await(paused, has("status.currentStepIndex", "1"))
		behave("v2")
		g.ends(passed, "Completed")
	}, v110)
	on(t, "together-in-stages", func(s *scenario) {
		web := s.deploy(app{name: "web", meta: shopLabel, strategy: canary(half, manualPause)})
		a := s.deploy(app{meta: shopLabel, strategy: s.blueGreen("autoPromotionEnabled: false")})
		s.deploy(app{name: "same", replicas: "1", meta: shopLabel})
		stage := func(tag string) string {
			return s.deploying(s.applying(web.at(tag).yaml(), a.at(tag).yaml()), append([]string{"--together", "--until", "weight=50"}, wholeShop...)...).named(tag).start().
				ends(passed, "TargetReached").reasons(map[string]string{"web": "TargetReached", checkout: "TargetReached", "same": "Unchanged"}).output("REVISIONS")
		}
		s.command("abort", append([]string{"--revision", stage("v2")}, wholeShop...)...).named("refused").start().
			ends(passed, "UpdateAborted").reasons(map[string]string{"web": "UpdateAborted", checkout: "UpdateAborted", "same": "LeftAlone"})
		s.gate(append([]string{"--together", "--on-pause", "promote", "--revision", stage("v3")}, wholeShop...)...).named("approved").ends(passed, "Completed")
		s.await(stableAt(3))
		s.awaitNamed("web", stableAt(3))
	}, v110)
}
