package scenarios

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// runningScript sets up the command run, with a deploy script of the user's own that applies these manifests.
// It gives them on the gate's standard input. The gate has only the Role that rbac prints.
func (s *scenario) runningScript(documents []string, args ...string) *gate {
	s.Helper()
	kubeconfig, err := s.cluster.WriteKubeconfig(s.Admin())
	s.must(err)
	kubectl, err := tools.Kubectl.Path(s.Context())
	s.must(err)
	script := filepath.Join(s.TempDir(), "deploy.sh")
	const text = `#!/bin/sh
echo "logging in with $2"
exec "$KUBECTL" --kubeconfig "$ADMIN" apply --server-side --force-conflicts --validate=false -f -
`
	s.must(os.WriteFile(script, []byte(text), 0o700))
	args = slices.Concat(args, []string{"--", script, "--password", scriptPassword})
	g := s.prepareAs(s.leastRole(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "-f-" })...), args...)
	g.command, g.stdin = "run", strings.Join(documents, "---\n")
	g.env = []string{"ADMIN=" + kubeconfig, "KUBECTL=" + kubectl, "HOME=" + s.TempDir()}
	return g
}

const scriptPassword = "plum-Tart7"

func (s *scenario) podsOfImage(image string) []*cluster.Object {
	s.Helper()
	pods, err := s.List(cluster.Pod, "")
	s.must(err)
	return slices.DeleteFunc(pods, func(pod *cluster.Object) bool { return !mentions("spec.containers", image)(pod) })
}

// makeUnready fails the readiness probe of a pod that has been ready.
func (s *scenario) makeUnready(pod *cluster.Object) {
	s.Helper()
	time.Sleep(2 * time.Second) // a pod's conditions have times in whole seconds
	s.behave(pod, "unready")
	s.awaitKind(cluster.Pod, pod.GetName(), mentions("status.containerStatuses", "ready:false"))
}

func (v verdict) warningsOfWorker() string {
	var reasons []string
	for _, r := range v.Rollouts {
		for _, w := range r.Warnings {
			if r.Name == "worker" {
				reasons = append(reasons, w.Reason)
			}
		}
	}
	return strings.Join(reasons, " ")
}

// kubectl has made all its writes when it exits, so the gate does not wait --sync-timeout for an image.
func TestRunWithAnExpectedImage(t *testing.T) {
	t.Parallel()
	on(t, "run-expected-image", func(s *scenario) {
		a := app{replicas: "2", strategy: canary(half, manualPause)}
		release := func(a app, image string) *gate {
			return s.gating(applyRights, clientSideApply.command(s, a.yaml()), "--image", image, "--on-pause", "promote", "--on-failure", "rollback")
		}
		leftAlone := func(v verdict) {
			s.check(len(v.only().Actions) == 0, "the gate acted on a release that is not the expected one: %v", v.only().Actions)
			s.check(!strings.Contains(v.stdout.String(), "--sync-timeout"), "the advice is to wait longer")
		}
		release(a, a.image()).named("is-there").start().ends(passed, "Completed")
		v := release(a.at("v2"), a.at("v3").image()).named("has-another-tag").start().ends(timedOut, "UpdateNotSynced", "checkout:v3")
		leftAlone(v)
		v = release(a.at("v4"), "cart:v4").named("is-in-no-workload").start().ends(timedOut, "UpdateNotSynced", "cart:v4")
		leftAlone(v)
	}, v110)
}

func TestRunAnyCommand(t *testing.T) {
	t.Parallel()
	const nothingRestarted = "nothing was restarted"
	web := app{name: "web", replicas: "1", meta: shopLabel}
	worker := builtin{kind: deployment, meta: shopLabel}
	shop := func(more ...string) []string { return append([]string{"-l", "part-of=shop", "--grace", "2s"}, more...) }

	on(t, "run-ordinary-days", func(s *scenario) {
		day := func(name string, web app, args ...string) *gate {
			return s.runningScript([]string{web.yaml(), worker.yaml()}, append(args, "--soak", "1s")...).named(name).start()
		}
		v := day("first-install", web, shop()...).ends(passed, "Completed").
			reasons(map[string]string{"web": "Completed", "worker": "Completed"})
		v.hides(scriptPassword)
		s.check(strings.Contains(v.stderr.String(), "logging in with ***"), "the command's output is not in the log")

		v = day("one-changes", web.at("v2"), shop()...).ends(passed, "Completed").
			reasons(map[string]string{"web": "Completed", "worker": "Unchanged"})
		s.check(!strings.Contains(v.Message, nothingRestarted) && v.warningsOfWorker() == "", "got %q and %q", v.Message, v.warningsOfWorker())

		// The gate and the command both read the manifests from standard input.
		v = day("again", web.at("v2"), "-f-").ends(passed, "Completed")
		s.check(strings.Contains(v.Message, nothingRestarted) && strings.Contains(v.stdout.String(), nothingRestarted), "got %q", v.Message)
		s.check(strings.Contains(v.stderr.String(), "worker serverside-applied"), "the command did not get the manifests")

		day("again-with-no-expectation", web.at("v2"), shop()...).ends(unverified, "NotProven", "changed no pod template")
		day("again-and-not-strict", web.at("v2"), shop("--strict=false")...).ends(passed, "AlreadyStable")
	}, v110)

	on(t, "run-soaks-what-it-left-alone", func(s *scenario) {
		s.deploy(web)
		s.install(worker)
		g := s.runningScript([]string{web.at("v2").yaml(), worker.yaml()}, shop("--soak", "80s", "--on-failure", "rollback")...).start()
		g.await("worker  soaking for")
		s.behave(s.podsOfImage(worker.image())[0], "unready")
		v := g.ends(failed, "SoakFailed").reasons(map[string]string{"web": "CalledOff", "worker": "SoakFailed"})
		for _, patch := range v.patches() {
			s.check(!strings.Contains(patch.Path, "worker"), "the gate wrote to the workload that the command had left alone")
		}
	}, v110)

	on(t, "run-again-stays-red", func(s *scenario) {
		s.install(worker)
		again := func(name string) *gate {
			return s.runningScript([]string{worker.at("v2").yaml()}, "-f-", "--soak", "80s", "--grace", "2s", "--progress-deadline", "8s").
				named(name).start()
		}
		g := again("first").await("soaking for")
		s.makeUnready(s.podsOfImage(worker.at("v2").image())[0])
		g.ends(failed, "SoakFailed")
		again("second").ends(stalled, "PodsNotReady", nothingRestarted)
	}, v110)

	// Each row has a workload of two pods that the command leaves alone, and installs it at that tag.
	type bystander struct{ yaml, image string }
	for kind, at := range map[cluster.Kind]func(tag string) bystander{
		cluster.Rollout: func(tag string) bystander {
			a := app{name: "worker", replicas: "2", meta: shopLabel, tag: tag}
			return bystander{a.yaml(), a.image()}
		},
		deployment: func(tag string) bystander {
			b := builtin{kind: deployment, replicas: "2", meta: shopLabel, tag: tag}
			return bystander{b.yaml(), b.image()}
		},
		statefulSet: func(tag string) bystander {
			b := builtin{kind: statefulSet, replicas: "2", meta: shopLabel, tag: tag, spec: "podManagementPolicy: Parallel"}
			return bystander{b.yaml(), b.image()}
		},
	} {
		name := strings.ToLower(string(kind))
		on(t, "run-already-broken-"+name, func(s *scenario) {
			other := at("v1")
			s.runningScript([]string{web.yaml(), other.yaml}, shop("--soak", "0")...).named("installed").start().ends(passed, "Completed")
			pods := s.podsOfImage(other.image)
			s.makeUnready(pods[0])
			release := func(tag, soak string) *gate {
				return s.runningScript([]string{web.at(tag).yaml(), other.yaml}, shop("--soak", soak, "--progress-deadline", "20s")...)
			}
			v := release("v2", "3s").start().ends(passed, "Completed", "1 of 2 pods healthy")
			s.check(v.warningsOfWorker() == "AlreadyBroken", "got the warnings %q", v.warningsOfWorker())

			g := release("v3", "80s").named("gets-worse").start().await("worker  soaking for")
			s.behave(pods[1], "unready")
			g.ends(failed, "SoakFailed")

			release("v4", "1s").named("wholly").start().ends(passed, "Completed", "0 of 2 pods healthy")
		}, v110)
		on(t, "run-never-available-"+name, func(s *scenario) {
			s.deploy(web)
			other := at("unready")
			s.apply(other.yaml)
			s.eventually("its pods", func() bool { return len(s.podsOfImage(other.image)) == 2 })
			time.Sleep(2 * time.Second) // a pod's conditions have times in whole seconds
			s.runningScript([]string{web.at("v2").yaml(), other.yaml}, shop("--soak", "0", "--progress-deadline", "8s")...).start().
				ends(stalled, "PodsNotReady")
		}, v110)
	}
}
