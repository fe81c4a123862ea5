package kind_test

import (
	"fmt"
	"hash/crc32"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/reconcile"
	"github.com/OWNER/rollout-gate/gate/internal/recording"
	"github.com/OWNER/rollout-gate/gate/internal/release"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// BenchmarkWholeUpdate replays an update that replaces every pod. The time for one pod should not grow with their number.
func BenchmarkWholeUpdate(b *testing.B) {
	for _, name := range kind.Names() {
		for _, pods := range []int{150, 600, 2400} {
			b.Run(fmt.Sprintf("%s/%d", name, pods), func(b *testing.B) {
				u := generateUpdate(name, pods)
				config := reconcile.Config{
					Targets: []model.Target{{Ref: u.ref}}, Say: func(time.Duration, model.Ref, result.Line) {},
					Options: release.Options{Options: judge.Options{Grace: time.Minute, SyncTimeout: time.Minute}, OnPause: judge.PauseWait, ReadOnly: true},
				}
				for b.Loop() {
					if run := reconcile.Run(b.Context(), u.Play(), config); run.Reason != result.Completed {
						b.Fatalf("%s: %s", run.Reason, run.Message)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*pods), "µs/pod")
			})
		}
	}
}

// update is a generated recording of a workload that goes from revision 1 to 2.
type update struct {
	recording.Recording
	ref     model.Ref
	version uint64
	// Of the wanted pods, old ones are left, and new ones have been created and have become available.
	wanted, old, created, available int
}

// generateUpdate replaces the pods a quarter at a time. A Job has no old pods, and its new ones run to their end.
func generateUpdate(name model.Kind, pods int) *update {
	u := &update{ref: model.Ref{Kind: name, Namespace: "shop", Name: "web"}, wanted: pods, old: pods}
	first := u.status()
	for i := 0; i < pods && name != model.KindJob; i++ {
		first.Pods = append(first.Pods, u.pod(1, i, running))
	}
	u.add(model.OpList, first, u.workloads(), model.ReplicaSets, model.Revisions, model.Runs, model.Experiments, model.Events, model.PodEvents, model.Pods)
	for from, wave := 0, pods/4; from < pods; from += wave {
		for _, step := range []func(int){u.stopOld, u.createNew, u.startNew, u.makeAvailable} {
			for i := from; i < min(from+wave, pods); i++ {
				step(i)
			}
		}
	}
	u.Length += time.Minute
	return u
}

var (
	creating = model.ContainerState{Waiting: "ContainerCreating"}
	starting = model.ContainerState{Running: true}
	running  = model.ContainerState{Running: true, Ready: true}
)

func (u *update) stopOld(i int) {
	if u.ref.Kind == model.KindJob {
		return
	}
	pod := u.pod(1, i, running)
	pod.Deleting = true
	u.addPod(model.OpPut, pod)
	u.addPod(model.OpDelete, pod)
	u.old--
	u.addStatus()
}

func (u *update) createNew(i int) {
	pending := u.pod(2, i, creating)
	pending.Scheduled, pending.Containers = false, nil
	u.addPod(model.OpPut, pending)
	u.addPod(model.OpPut, u.pod(2, i, creating))
	u.addEvent(i, model.EventPulling, `Pulling image "web:2"`)
	u.created++
	u.addStatus()
}

func (u *update) startNew(i int) {
	u.addEvent(i, model.EventPulled, `Successfully pulled image "web:2"`)
	u.addPod(model.OpPut, u.pod(2, i, starting))
	u.addEvent(i, model.EventUnhealthy, "Readiness probe failed: connection refused")
}

func (u *update) makeAvailable(i int) {
	u.addPod(model.OpPut, u.pod(2, i, running))
	if u.ref.Kind == model.KindJob {
		ended := u.pod(2, i, model.ContainerState{Batch: true, Exited: true, Exit: &model.Exit{}})
		ended.Disrupted = true
		u.addPod(model.OpPut, ended)
	}
	u.available++
	u.addStatus()
}

func (u *update) meta(name, owner string) model.Meta {
	u.version++
	return model.Meta{Name: name, UID: name, Owner: owner, Version: u.version}
}

func (u *update) pod(revision, i int, c model.ContainerState) model.Pod {
	hash := fmt.Sprint("v", revision)
	owner := "web"
	if u.ref.Kind == model.KindRollout || u.ref.Kind == model.KindDeployment {
		owner = hash
	}
	c.Name, c.Image = "app", fmt.Sprint("web:", revision)
	// Pod names are random, so they do not come in order.
	name := fmt.Sprintf("web-%s-%08x", hash, crc32.ChecksumIEEE(fmt.Append(nil, i)))
	return model.Pod{Meta: u.meta(name, owner), Hash: hash, Scheduled: true, Ready: c.Ready, Containers: []model.ContainerState{c}}
}

// status returns the workload and its revisions as the controller would write them now.
func (u *update) status() model.Objects {
	var o model.Objects
	for i, counts := range [][2]int{{u.old, u.old}, {u.created, u.available}} {
		hash := fmt.Sprint("v", i+1)
		template := model.Template{Digest: hash, Marks: []string{hash}}
		o.Revisions = append(o.Revisions, model.ControllerRevision{Meta: u.meta(hash, "web"), Revision: i + 1, Hash: hash, Template: template})
		o.ReplicaSets = append(o.ReplicaSets, model.ReplicaSet{
			Meta: u.meta(hash, "web"), Revision: i + 1, Hash: hash, Template: template, Desired: counts[0], Pods: counts[0], Available: counts[1],
		})
	}
	done, template := u.available == u.wanted, o.Revisions[1].Template
	b := model.Builtin{
		Meta: u.meta("web", ""), Template: template,
		Desired: u.wanted, Pods: u.old + u.created, Updated: u.created, Available: u.old + u.available,
	}
	switch u.ref.Kind {
	case model.KindRollout:
		status := model.Status{Phase: "Progressing", Hash: "v2", StableHash: "v1", Pods: b.Pods, Updated: b.Updated, Available: b.Available}
		if done {
			status.Phase, status.StableHash = "Healthy", "v2"
		}
		o.Rollouts = []model.Rollout{{
			Meta: b.Meta, Revision: 2, Replicas: u.wanted, DeadlineSeconds: 600, Template: template, Canary: &model.Canary{MaxWeight: 100}, Status: status,
		}}
		return o
	case model.KindDeployment:
		b.Deployment = &model.Deployment{Revision: 2, DeadlineSeconds: 600}
	case model.KindStatefulSet:
		b.StatefulSet = &model.StatefulSet{UpdateRevision: "v2"}
	case model.KindJob:
		b.Job = &model.Job{Parallelism: u.wanted / 4, Completions: u.wanted, Active: u.created - u.available, Succeeded: u.available}
		b.Conditions = model.Conditions{{Type: model.JobComplete, True: done}}
	}
	o.Builtins = []model.Builtin{b}
	return o
}

func (u *update) workloads() model.Collection { return kind.Must(u.ref.Kind).Collection }

func (u *update) addStatus() {
	o := u.status()
	if u.ref.Kind == model.KindRollout || u.ref.Kind == model.KindDeployment {
		u.add(model.OpPut, o, model.ReplicaSets)
	}
	u.add(model.OpPut, o, u.workloads())
}

func (u *update) addPod(op model.Op, pod model.Pod) {
	u.add(op, model.Objects{Pods: []model.Pod{pod}}, model.Pods)
}

func (u *update) addEvent(i int, reason model.EventReason, message string) {
	pod := u.pod(2, i, creating)
	e := model.Event{Meta: u.meta(pod.Name+"."+string(reason), pod.UID), Reason: reason, Message: message, Count: 1, Warning: reason == model.EventUnhealthy}
	u.add(model.OpPut, model.Objects{PodEvents: []model.Event{e}}, model.PodEvents)
}

func (u *update) add(op model.Op, o model.Objects, collections ...model.Collection) {
	change := model.Change{Op: op, Target: u.ref}
	for _, collection := range collections {
		change.Batches = append(change.Batches, model.Batch{Collection: collection, Version: u.version, Objects: o})
	}
	u.Length += 10 * time.Millisecond
	u.Entries = append(u.Entries, recording.Entry{Millis: u.Length.Milliseconds(), Change: change})
}
