package statefulset

import (
	"fmt"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

var (
	ref   = model.Ref{Kind: model.KindStatefulSet, Namespace: "shop", Name: "db"}
	epoch = time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)
)

const halfAnHour = `"startupProbe":{"periodSeconds":10,"timeoutSeconds":1,"failureThreshold":180}`

// verdictTime judges a StatefulSet whose only pod never gets ready, and returns how and when that ends.
func verdictTime(t *testing.T, probe, revision string, container model.ContainerState) (result.Reason, time.Duration) {
	t.Helper()
	sets := model.Batch{Collection: model.Builtins}
	raw := fmt.Sprintf(`{"metadata":{"name":"db","uid":"db"},"status":{"replicas":1,"updateRevision":"new"},
		"spec":{"replicas":1,"template":{"spec":{"containers":[{%s}]}}}}`, probe)
	if err := decode.New(&sanitize.Secrets{}, nil, nil).Append(&sets, ref, []byte(raw)); err != nil {
		t.Fatal(err)
	}
	owned := func(name string) model.Meta { return model.Meta{Name: name, UID: name, Owner: "db", Created: epoch} }
	objects := model.Objects{
		Revisions: []model.ControllerRevision{{Meta: owned("old"), Revision: 1, Hash: "old"}, {Meta: owned("new"), Revision: 2, Hash: "new"}},
		Pods:      []model.Pod{{Meta: owned("db-0"), Hash: revision, Scheduled: true, Containers: []model.ContainerState{container}}},
	}
	s := &model.Snapshot{}
	batches := []model.Batch{sets, {Collection: model.Revisions, Objects: objects}, {Collection: model.Pods, Objects: objects}}
	s.Apply(model.Change{Op: model.OpList, ServerTime: epoch, Batches: batches}, 0)

	j := judge.New(ref, func() judge.KindRules { return New(model.Target{Ref: ref}) }, judge.Options{Grace: time.Minute}, judge.Instruction{})
	in := judge.Input{Snapshot: s, Loaded: true}
	for d := j.Observe(in); !d.Done; d = j.Observe(in) {
		switch {
		case d.Read:
			in.Change.Op = model.OpRead
		case d.Wake == judge.Never:
			t.Fatal("the gate would wait for ever")
		default:
			in.Change.Op, in.Now = "", d.Wake
		}
	}
	return j.Result().Reason, in.Now
}

func TestTimeThatAnUnreadyPodGets(t *testing.T) {
	running := model.ContainerState{Running: true, Started: epoch}
	for name, c := range map[string]struct {
		probe, revision string
		container       model.ContainerState
		reason          result.Reason
		after           time.Duration
	}{
		"new":                            {"", "new", running, result.PodsNotReady, 10 * time.Minute},
		"new, with a long startup probe": {halfAnHour, "new", running, result.PodsNotReady, 35 * time.Minute},
		"new, with a short one": {
			`"startupProbe":{"periodSeconds":10,"failureThreshold":3}`, "new", running, result.PodsNotReady, 10 * time.Minute,
		},
		"old":                           {"", "old", running, result.PodStuck, time.Minute},
		"old, within its startup probe": {halfAnHour, "old", running, result.PodStuck, 31 * time.Minute},
		"old, and killed by that probe": {
			halfAnHour, "old", model.ContainerState{Running: true, Started: epoch, Restarts: 2}, result.PodStuck, time.Minute,
		},
		"old, and in a crash loop": {halfAnHour, "old", model.ContainerState{Waiting: "CrashLoopBackOff"}, result.PodStuck, time.Minute},
		"old, and still pulling":   {"", "old", model.ContainerState{Waiting: "ContainerCreating"}, result.PodStuck, 10 * time.Minute},
	} {
		if reason, after := verdictTime(t, c.probe, c.revision, c.container); reason != c.reason || after != c.after {
			t.Errorf("%s: got %s after %s, want %s after %s", name, reason, after, c.reason, c.after)
		}
	}
}
