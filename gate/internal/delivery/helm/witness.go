package helm

import (
	"cmp"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// witness keeps what goes wrong with new pods while Helm is at work. A judge collects its evidence
// at the verdict, and by then Helm may have deleted a failed hook, or gone back by itself.
type witness struct {
	troubles map[model.Ref]*trouble
	// awaitsLog is the trouble whose log has been asked for. There is only one at a time.
	awaitsLog *trouble
}

// trouble is the latest fault of one workload's pods.
type trouble struct {
	rule.Evidence
	workload model.Ref
	// release is the one that the workload belongs to. For a hook that is not known: see entry.ranHook.
	release model.Ref
	isHook  bool
}

// look examines a member's pods that were made since the run began. It returns a fault that it has not seen before, or nil.
func (w *witness) look(release model.Ref, m delivery.Member, now time.Duration) *trouble {
	ref, snapshot := m.Target().Ref, m.Snapshot()
	known := w.troubles[ref]
	if known != nil && slices.ContainsFunc(snapshot.Pods, func(p model.Pod) bool { return p.Name == known.Name && isWell(&p) }) {
		delete(w.troubles, ref)
	}
	pod := newestUnwell(snapshot)
	if pod == nil {
		return nil
	}
	evidence, found := diagnose(pod, snapshot, now)
	if !found || known != nil && known.Name == evidence.Name && known.Message == evidence.Message {
		return nil
	}
	if evidence.LogRef != nil {
		evidence.LogRef.Namespace = ref.Namespace
	}
	if known != nil && known.Name == evidence.Name {
		evidence.Log = known.Log // until a newer one has come
	}
	w.troubles[ref] = &trouble{Evidence: evidence, workload: ref, release: release, isHook: m.Target().Hook}
	return w.troubles[ref]
}

func isWell(pod *model.Pod) bool {
	completed := len(pod.Containers) > 0 && !slices.ContainsFunc(pod.Containers, func(c model.ContainerState) bool { return !c.Completed() })
	return pod.Ready || completed
}

func newestUnwell(s *model.Snapshot) *model.Pod {
	began := s.ServerTime(0).Add(-clock.StampSlack)
	var newest *model.Pod
	for i := range s.Pods {
		pod := &s.Pods[i]
		if pod.Deleting || pod.Created.Before(began) || isWell(pod) {
			continue
		}
		if newest == nil || pod.Created.After(newest.Created) {
			newest = pod
		}
	}
	return newest
}

func diagnose(pod *model.Pod, s *model.Snapshot, now time.Duration) (rule.Evidence, bool) {
	for _, c := range pod.Containers {
		if c.Exit != nil && c.Exit.Code != 0 && !c.Exit.NeverRan() && !c.Sidecar {
			return pods.Crash(pod, c), true
		}
	}
	var health pods.Health
	report := health.Update(pods.Input{
		Now: clock.Time{Run: now, Sighted: now, Server: s.ServerTime(now)}, Pods: model.NewPodSet(*pod), Events: s.PodEvents,
	})
	if len(report.Warnings()) == 0 {
		return rule.Evidence{}, false // it is only on its way up
	}
	return report.Evidence()[0], true
}

// nextLog returns the log to ask for now, or nil.
func (w *witness) nextLog() []model.LogRef {
	if w.awaitsLog != nil {
		return nil
	}
	for _, t := range w.all() {
		if t.LogRef != nil {
			ref := *t.LogRef
			w.awaitsLog, t.LogRef = t, nil
			return []model.LogRef{ref}
		}
	}
	return nil
}

// takeLog takes in the answer to nextLog.
func (w *witness) takeLog(logs []model.Log) {
	asked := w.awaitsLog
	w.awaitsLog = nil
	if asked == nil || len(logs) == 0 || len(logs[0].Lines) == 0 {
		return
	}
	if latest := w.troubles[asked.workload]; latest != nil && latest.Name == asked.Name {
		latest.Log = logs[0].Lines
	}
}

// all returns the troubles in an order that a replay repeats.
func (w *witness) all() []*trouble {
	var all []*trouble
	for _, t := range w.troubles {
		all = append(all, t)
	}
	slices.SortFunc(all, func(a, b *trouble) int { return cmp.Compare(a.workload.String(), b.workload.String()) })
	return all
}

// cause words the trouble for a message, with the last line of its log.
func (t *trouble) cause() string {
	if len(t.Log) == 0 {
		return t.Message
	}
	return t.Message + ": " + t.Log[len(t.Log)-1]
}
