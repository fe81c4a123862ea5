package reconcile_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// app is one Rollout and all that it owns. A script changes the fields, or calls
// the methods, which leave the objects as the controller would.
type app struct {
	c   *cluster
	ref model.Ref
	store

	rollout model.Rollout
	deleted bool
	// workload holds the template if the Rollout has a workloadRef.
	workload    *model.TemplateHolder
	replicaSets []*model.ReplicaSet
	services    []model.Service
	runs        []*model.Run
	events      []model.Event
	podEvents   []model.Event
	// Pods follow from the ReplicaSets' counts. editPod, if set, changes each of them.
	editPod func(*model.ReplicaSet, *model.Pod)
	// controllerDown keeps the controller from acting on the gate's writes.
	controllerDown bool
	// watchLags drops the watch events of this Rollout alone.
	watchLags bool
	// inManifest is set if the user gave the Rollout with -f.
	inManifest bool
	// listDelay holds back each of its first lists.
	listDelay time.Duration
}

var (
	manualPause  = model.Step{Kind: model.StepManual}
	analysisStep = model.Step{Kind: model.StepAnalysis}
)

func setWeight(weight int) model.Step { return model.Step{Kind: model.StepWeight, Weight: weight} }

// canary adds a Rollout of four replicas whose revision 1, with the tag v1, is stable.
func (c *cluster) canary(name string, steps ...model.Step) *app {
	return c.add(name, model.Rollout{MaxUnavailable: 1, Canary: &model.Canary{Steps: steps, MaxWeight: 100}})
}

//nolint:unparam // each test names its Rollouts
func (c *cluster) routedCanary(name string, steps ...model.Step) *app {
	return c.add(name, model.Rollout{MaxUnavailable: 1, Canary: &model.Canary{Steps: steps, MaxWeight: 100, Router: "nginx"}})
}

//nolint:unparam // each test names its Rollouts
func (c *cluster) blueGreen(name string, strategy model.BlueGreen) *app {
	return c.add(name, model.Rollout{BlueGreen: &strategy})
}

func (c *cluster) add(name string, r model.Rollout) *app {
	r.Meta = model.Meta{Name: name, UID: name + "-uid", Created: epoch.Add(-time.Hour)}
	r.Replicas, r.DeadlineSeconds = 4, 600
	a := &app{
		c: c, ref: model.Ref{Kind: model.KindRollout, Namespace: "shop", Name: name}, rollout: r,
		store: store{watched: map[model.Collection]bool{}, lastRead: map[model.Collection]uint64{}},
	}
	c.apps = append(c.apps, a)
	c.now = -time.Hour
	a.deploy("v1").complete()
	c.now = 0
	return a
}

// useWorkloadRef moves the template into a Deployment.
func (a *app) useWorkloadRef() *app {
	r := &a.rollout
	a.workload = &model.TemplateHolder{Meta: model.Meta{Name: r.Name + "-template", UID: "deployment-uid"}, Generation: 1, Template: r.Template}
	r.Template, r.WorkloadRef = model.Template{}, &model.WorkloadRef{Kind: "Deployment", Name: a.workload.Name}
	r.Status.WorkloadGeneration = 1
	return a
}

// templateOf returns the template whose image has that tag. The tag is also its digest and its pod hash.
func (a *app) templateOf(tag string) model.Template {
	return model.Template{Containers: []model.Container{{Name: "app", Image: "shop/" + a.ref.Name + ":" + tag}}, Digest: tag, Marks: []string{tag}}
}

// apply changes the template. The controller has not seen it yet.
func (a *app) apply(tag string) {
	if w := a.workload; w != nil {
		w.Template, w.Generation = a.templateOf(tag), w.Generation+1
		return
	}
	a.rollout.Template, a.rollout.Generation = a.templateOf(tag), a.rollout.Generation+1
}

// deploy applies a template and has the controller start on it.
func (a *app) deploy(tag string) *app {
	a.apply(tag)
	a.startUpdate(tag)
	return a
}

func (a *app) replicaSet(hash string) *model.ReplicaSet {
	if at := slices.IndexFunc(a.replicaSets, func(rs *model.ReplicaSet) bool { return rs.Hash == hash }); at >= 0 {
		return a.replicaSets[at]
	}
	return nil
}

func (a *app) removeReplicaSet(hash string) {
	a.replicaSets = slices.DeleteFunc(a.replicaSets, func(rs *model.ReplicaSet) bool { return rs.Hash == hash })
}

func (a *app) owned(name string) model.Meta {
	return model.Meta{Name: name, UID: name + "-uid", Owner: a.rollout.UID, Created: a.c.clock()}
}

// touch changes the Rollout's resourceVersion and nothing that matters.
func (a *app) touch() { a.rollout.Status.Message += "." }

func (a *app) addEvent(reason model.EventReason, message string) {
	now := a.c.clock()
	a.events = append(a.events, model.Event{
		Meta: a.owned(fmt.Sprintf("%s.%03d", a.ref.Name, len(a.events))), Reason: reason, Message: message, Count: 1, First: now, Last: now,
	})
}

// analyse starts a run of one metric that wants three measurements.
func (a *app) analyse(role model.Role) *model.Run {
	r := &a.rollout
	run := &model.Run{
		Meta: a.owned(fmt.Sprintf("%s-%s-%d-%d", r.Name, r.Status.Hash, r.Revision, len(a.runs))),
		Role: role, Revision: r.Revision, Hash: r.Status.Hash, Phase: model.Running,
		Metrics: []model.Metric{{Name: "success-rate", Wanted: 3, Phase: model.Running}},
	}
	if role == model.RoleStep {
		run.StepIndex = r.Status.StepIndex
	}
	a.runs = append(a.runs, run)
	if r.Status.Current == nil {
		r.Status.Current = map[model.Role]model.RunRef{}
	}
	r.Status.Current[role] = model.RunRef{Name: run.Name, Phase: run.Phase}
	return run
}

// finish ends a run. The controller has not acted on its result yet.
func (a *app) finish(run *model.Run, phase model.Phase) {
	m := &run.Metrics[0]
	run.Phase, run.Ended, m.Phase, m.Taken = phase, a.c.clock(), phase, m.Wanted
	m.Last = []model.Measurement{{Phase: phase, Value: "0.9"}}
	if phase == model.Successful {
		m.Good = m.Taken
	}
	if a.rollout.Status.Current[run.Role].Name == run.Name {
		a.rollout.Status.Current[run.Role] = model.RunRef{Name: run.Name, Phase: phase}
	}
}

// crashLoop puts the pods of one template in a crash loop. They are either up and Ready just now, or backing off.
//
//nolint:unparam // each test says whose pods crash
func (a *app) crashLoop(hash string, up bool) {
	since := a.c.clock()
	if !up {
		a.replicaSet(hash).Available = 0
	}
	a.editPod = func(rs *model.ReplicaSet, pod *model.Pod) {
		if state := &pod.Containers[0]; rs.Hash == hash {
			state.Restarts, state.Exit, state.Started = 7, &model.Exit{Code: 1, Reason: "Error"}, since
			if !up {
				state.Running, state.Waiting, state.Started = false, "CrashLoopBackOff", time.Time{}
			}
		}
	}
}

// objects returns what the API server holds, with the pods and the status's pod counts filled in.
func (a *app) objects() model.Objects {
	o := model.Objects{Services: a.services, Events: a.events, PodEvents: a.podEvents}
	r := a.rollout
	for _, rs := range a.replicaSets {
		o.ReplicaSets, o.Pods = append(o.ReplicaSets, *rs), append(o.Pods, a.pods(rs)...)
		r.Status.Pods, r.Status.Available = r.Status.Pods+rs.Pods, r.Status.Available+rs.Available
		if rs.Hash == r.Status.Hash {
			r.Status.Updated = rs.Pods
		}
	}
	for _, run := range a.runs {
		if run.Role == model.RoleExperiment {
			o.Experiments = append(o.Experiments, *run)
		} else {
			o.Runs = append(o.Runs, *run)
		}
	}
	if a.workload != nil {
		o.Workloads = []model.TemplateHolder{*a.workload}
	}
	if !a.deleted {
		o.Rollouts = []model.Rollout{r}
	}
	return o
}

func (a *app) pods(rs *model.ReplicaSet) []model.Pod {
	pods := make([]model.Pod, rs.Pods)
	for i := range pods {
		name, ready := fmt.Sprintf("%s-%d", rs.Name, i), i < rs.Available
		pods[i] = model.Pod{
			Meta: model.Meta{Name: name, UID: name + "-uid", Owner: rs.UID, Created: rs.Created}, Scheduled: true, Ready: ready,
			Containers: []model.ContainerState{{Container: rs.Template.Containers[0], Running: true, Ready: ready, Started: rs.Created}},
		}
		if a.editPod != nil {
			a.editPod(rs, &pods[i])
		}
	}
	return pods
}
