package pods

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// A new set at each look makes a Health examine every pod, which is the answer that the shortcut must give too.
func TestExaminingOnlyChangedPodsGivesTheSameReport(t *testing.T) {
	failures := 0
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var snapshot model.Snapshot
		var shortcut, thorough Health
		now := clock.Time{Server: epoch}
		for version := range uint64(200) {
			step := pick(random, 0, 0, time.Second, 20*time.Second, grace, recentEvent)
			now = now.Next(now.Run+step, now.Server.Add(step), false)
			for range pick(random, 0, 1, 1, 1, 2) {
				snapshot.Apply(randomChange(random, version+1, now), now.Run)
			}
			in := Input{Now: now, Grace: grace, Events: snapshot.PodEvents, NewStage: random.IntN(50) == 0}
			in.Pods = snapshot.PodsOf("rs").Where(model.LivingPods)
			got := shortcut.Update(in)
			in.Pods = model.NewPodSet(snapshot.Pods...).Where(model.LivingPods)
			want := thorough.Update(in)
			if want.Failure() != nil {
				failures++
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, version %d:\n got %+v\nwant %+v", seed, version+1, got, want)
			}
		}
	}
	if failures == 0 {
		t.Error("no story came to a failure")
	}
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// randomChange changes one of three pods, or tells of it in an event. A name now and then passes to another pod, as in a StatefulSet.
func randomChange(random *rand.Rand, version uint64, now clock.Time) model.Change {
	restarted := model.ContainerState{Running: true, Restarts: 4, Started: now.Server, Exit: &model.Exit{Code: 1}}
	refused := model.ContainerState{Waiting: errImagePull, Message: "manifest unknown"}
	pod := podOf(pick(random, "a", "b", "c"), pick(random, creating, creating, noImage, refused, noSecret, running, restarted, exitedWith(1, 1), exitedWith(1, 4)))
	pod.UID, pod.Owner, pod.Version, pod.Created = fmt.Sprint(pod.Name, version/40), "rs", version, now.Server
	pod.Ready, pod.Scheduled, pod.Deleting = pod.Containers[0].Running, random.IntN(10) > 0, random.IntN(20) == 0
	if random.IntN(30) == 0 {
		pod.Rejected = "OutOfcpu"
	}
	if random.IntN(2) == 0 {
		batch := model.Batch{Collection: model.Pods, Objects: model.Objects{Pods: []model.Pod{pod}}}
		return model.Change{Op: pick(random, model.OpPut, model.OpPut, model.OpPut, model.OpDelete), Batches: []model.Batch{batch}}
	}
	e := pick(random,
		model.Event{Reason: model.EventPulling, Message: `Pulling image "web:2"`},
		model.Event{Reason: model.EventFailed, Warning: true, Message: `Failed to pull image "web:2": not found`},
		model.Event{Reason: model.EventFailedMount, Warning: true, Message: `secret "db" not found`},
		model.Event{Reason: "FailedAttachVolume", Warning: true, Message: "wrong zone"})
	e.Meta, e.Last = model.Meta{Name: pod.UID + string(e.Reason), Owner: pod.UID, Version: version}, now.Server
	return model.Change{Op: model.OpPut, Batches: []model.Batch{{Collection: model.PodEvents, Objects: model.Objects{PodEvents: []model.Event{e}}}}}
}
