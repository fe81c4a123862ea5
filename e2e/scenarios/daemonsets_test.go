package scenarios

import (
	"fmt"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/node"
)

// addNodes adds simulated nodes to the scenario's own pool. A taint keeps other scenarios' DaemonSets off them.
func (s *scenario) addNodes(state string, names ...string) {
	s.Helper()
	for _, name := range names {
		s.apply(fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %[1]s, labels: {pool: %[2]s}, annotations: {%[3]q: %[4]q}},
		  spec: {taints: [{key: pool, value: %[2]s, effect: NoSchedule}]}}`, s.node(name), s.name, node.StateAnnotation, state))
	}
}

func (s *scenario) node(name string) string { return s.name + "-" + name }

// taint adds a taint that the pool's DaemonSet does not tolerate.
func (s *scenario) taint(name, key string) {
	s.Helper()
	s.must(s.Patch(cluster.Node, s.node(name),
		fmt.Sprintf("{spec: {taints: [{key: pool, value: %s, effect: NoSchedule}, {key: %s, effect: NoSchedule}]}}", s.name, key)))
}

// agent is a DaemonSet for the scenario's pool.
func (s *scenario) agent(spec string) builtin {
	placement := fmt.Sprintf("nodeSelector: {pool: %s}, tolerations: [{key: pool, operator: Exists}]", s.name)
	return builtin{kind: daemonSet, spec: spec, pod: placement}
}

// awaitAvailable waits for the DaemonSet's counts, and then for the second to end: timestamps hold no less.
func (s *scenario) awaitAvailable(available, desired int) {
	s.Helper()
	s.awaitKind(daemonSet, "worker", has("status.numberAvailable", fmt.Sprint(available)),
		has("status.desiredNumberScheduled", fmt.Sprint(desired)), has("status.currentNumberScheduled", fmt.Sprint(desired)))
	time.Sleep(time.Second)
}

func maxUnavailable(n int) string {
	return fmt.Sprintf("updateStrategy: {rollingUpdate: {maxUnavailable: %d}}", n)
}

var impatient = []string{"--strict", "--grace", "2s", "--progress-deadline", "15s"}

func TestDaemonSetNodes(t *testing.T) {
	t.Parallel()
	withDeadNode := func(s *scenario, spec string) builtin {
		s.addNodes("", "a", "b", "c")
		b := s.install(s.agent(spec))
		s.addNodes(node.Dead, "c")
		s.awaitAvailable(2, 3)
		return b
	}
	on(t, "node-dead-before", func(s *scenario) {
		b := withDeadNode(s, maxUnavailable(2))
		s.update(b.at("v2"), append(impatient, "--soak", "2s")...).
			ends(passed, "Completed", s.node("c")+" (not ready before the update)").warns("NodesLeftOut")
		s.watchUpdate(b.at("missing"), rollingBack...).named("bad-release").
			ends(failed, "ImagePullFailed", "(worker:v2) is stable again").did("rollback")
	}, v110)
	on(t, "node-dead-blocks-the-rest", func(s *scenario) {
		b := withDeadNode(s, "")
		s.update(b.at("v2"), impatient...).ends(stalled, "OldPodsRemain", "maxUnavailable is 1", s.node("c"))
	}, v110)
	on(t, "node-dead-under-ondelete", func(s *scenario) {
		b := withDeadNode(s, "updateStrategy: {type: OnDelete}")
		s.update(b.at("v2"), exiting...).named("held").ends(atPause, "OnHold", "2 old pods must be deleted")
		s.deleteOldPodsExceptOn("c")
		s.update(b.at("v2"), append(impatient, exiting...)...).ends(passed, "Completed", s.node("c"))
	}, v110)
	on(t, "node-dead-beside-the-release", func(s *scenario) {
		agent, web := withDeadNode(s, ""), s.install(builtin{kind: deployment, name: "web"})
		s.deploying(s.applying(agent.yaml(), web.at("v2").yaml()), append(impatient, agent.arg(), web.arg())...).start().
			ends(passed, "Completed", s.node("c")).reasons(map[string]string{"worker": "Unchanged", "web": "Completed"})
	}, v110)
	on(t, "node-full-before", func(s *scenario) {
		s.addNodes("", "a", "b")
		b := s.install(s.agent(maxUnavailable(2)))
		s.addNodes(node.Full, "c")
		s.awaitAvailable(2, 3)
		s.deploying(s.applying(b.at("v2").yaml()), append(impatient, b.arg())...).start().
			ends(passed, "Completed", s.node("c")+" (full before the update)")
	}, v110)
	on(t, "node-loses-its-pod-to-the-update", func(s *scenario) {
		s.addNodes("", "a", "b", "c")
		b := s.install(s.agent(maxUnavailable(2)))
		s.addNodes(node.Full, "c")
		s.deploying(s.applying(b.at("v2").yaml()), append(impatient, b.arg())...).start().ends(stalled, "PodsUnschedulable")
	}, v110)
	on(t, "node-was-unready-and-still-is", func(s *scenario) {
		s.addNodes("", "a", "b")
		b := s.install(s.agent(maxUnavailable(2)))
		sicken := func(image string) {
			s.behave(s.awaitKind(cluster.Pod, "", has("spec.nodeName", s.node("b")), mentions("spec.containers", image)), "unready")
		}
		sicken(b.image())
		s.awaitAvailable(1, 2)
		g := s.watchUpdate(b.at("slow-3s"), impatient...)
		sicken("slow-3s")
		g.ends(stalled, "PodsNotReady", "1 of 2 new pods")
	}, v110)
	on(t, "node-joins-during-the-update", func(s *scenario) {
		s.addNodes("", "a", "b")
		b := s.install(s.agent(maxUnavailable(3)))
		g := s.watchUpdate(b.at("slow-5s"), "--strict").await("new pods 0/2")
		s.awaitKind(daemonSet, b.id(), has("status.updatedNumberScheduled", "2"))
		s.addNodes(node.Dead, "c")
		g.ends(passed, "Completed", s.node("c")+" (added during the update)")
	}, v110)
	on(t, "node-selected-by-the-update", func(s *scenario) {
		s.addNodes("", "a")
		s.addNodes(node.Full, "b")
		s.taint("b", "gpu")
		b := s.install(s.agent(maxUnavailable(2)))
		b.pod = fmt.Sprintf("nodeSelector: {pool: %s}, tolerations: [{operator: Exists}]", s.name)
		s.watchUpdate(b.at("v2"), impatient...).ends(stalled, "PodsUnschedulable")
	}, v110)
	on(t, "node-tainted-under-ondelete", func(s *scenario) {
		s.addNodes("", "a", "b")
		b := s.install(s.agent("updateStrategy: {type: OnDelete}"))
		s.taint("b", "retired")
		// A NoSchedule taint does not wake the controller. It counts the pod as misscheduled only when it next looks.
		s.eventually("the controller to see the taint", func() bool {
			s.must(s.Patch(daemonSet, b.id(), fmt.Sprintf(`{metadata: {annotations: {looked: "%d"}}}`, time.Now().UnixNano())))
			return has("status.numberMisscheduled", "1")(s.awaitKind(daemonSet, b.id()))
		})
		s.update(b.at("v2"), exiting...).named("held").ends(atPause, "OnHold", "1 old pod must be deleted")
		s.deleteOldPodsExceptOn("b")
		s.update(b.at("v2"), impatient...).ends(passed, "Completed", "on the nodes that it selects")
	}, v110)

	const noHistory = "revisionHistoryLimit: 0, updateStrategy: {type: OnDelete}"
	awaitPruning := func(s *scenario) {
		s.awaitKind("ControllerRevision", "", has("revision", "2"))
		s.eventually("the first revision to be pruned", func() bool {
			left, err := s.List("ControllerRevision", "")
			return err == nil && len(left) == 1
		})
	}
	on(t, "empty-pool-without-history", func(s *scenario) {
		b := s.install(s.agent(noHistory))
		s.watchUpdate(b.at("v2"), "--strict").ends(passed, "Completed").warns("NoReplicas")
		awaitPruning(s)
		s.update(b.at("v2"), "--strict").named("late").ends(passed, "Completed").warns("NoReplicas")
	}, v110)
	on(t, "wrong-selector-without-history", func(s *scenario) {
		s.addNodes("", "a")
		b := s.install(s.agent(noHistory)).at("v2")
		b.pod = "nodeSelector: {pool: misspelt}"
		s.watchUpdate(b).ends(unverified, "NoNodes")
		awaitPruning(s)
		s.update(b).named("late").ends(unverified, "NoNodes", "are removed")
	}, v110)
}

// deleteOldPodsExceptOn does the operator's part of an OnDelete update, and waits for the new pods.
func (s *scenario) deleteOldPodsExceptOn(name string) {
	s.Helper()
	pods, err := s.List(cluster.Pod, "")
	s.must(err)
	for _, pod := range pods {
		if !has("spec.nodeName", s.node(name))(pod) {
			s.must(s.Delete(cluster.Pod, pod.GetName()))
		}
	}
	replaced := fmt.Sprint(len(pods) - 1)
	s.awaitKind(daemonSet, "worker", has("status.updatedNumberScheduled", replaced), has("status.numberAvailable", replaced))
}
