package reconcile_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// unseeable is how long before a step a change may come without any read being able to show it.
const unseeable = 4 * latency

// randomRelease is a release of several workloads to which things happen at random, and what is really true of each.
type randomRelease struct {
	*cluster
	random *rand.Rand
	// downSince and foreignSince are when a workload lost its pods, and when another pipeline's update came.
	downSince, foreignSince map[*app]time.Duration
}

func newRandomRelease(t *testing.T, seed uint64) *randomRelease {
	r := &randomRelease{
		cluster: together(t), random: rand.New(rand.NewPCG(seed, 0)),
		downSince: map[*app]time.Duration{}, foreignSince: map[*app]time.Duration{},
	}
	if r.chance(2) {
		r.options.Soak = 20 * second
	}
	if r.chance(3) {
		r.checking()
	}
	if r.chance(2) {
		r.deploying(model.Deployed{})
	} else if r.chance(3) {
		r.deploying(model.Deployed{Failure: "exited with code 1"})
	}
	if r.chance(4) {
		from := r.someTime()
		r.outage(from, from+r.someTime())
	}
	for i := range 2 + r.random.IntN(3) {
		r.addWorkload(fmt.Sprint("w", i))
	}
	return r
}

func (r *randomRelease) chance(oneIn int) bool { return r.random.IntN(oneIn) == 0 }

func (r *randomRelease) someTime() time.Duration {
	return second + time.Duration(r.random.Int64N(int64(90*second)))
}

func (r *randomRelease) addWorkload(name string) {
	var steps []model.Step
	for i := range r.random.IntN(3) {
		steps = append(steps, setWeight(25*(i+1)), manualPause)
	}
	a := r.canary(name, steps...)
	r.expectImage("shop/" + name + ":v2")
	isOurs := func() bool { return a.rollout.Template.Digest == "v2" && !a.rollout.Status.Abort }
	if !r.chance(12) {
		r.at(second, func() { a.deploy("v2") })
		r.at(r.someTime(), func() {
			if isOurs() {
				a.goTo(0)
			}
		})
	}
	if r.chance(3) {
		from := r.someTime()
		r.at(from, func() { r.losePods(a, r.someTime()) })
	}
	if r.chance(8) {
		r.at(r.someTime(), func() {
			a.deploy("v3").goTo(0)
			r.foreignSince[a] = r.now
		})
	}
}

// losePods makes none of the workload's pods ready for a while, whatever else it does meanwhile.
func (r *randomRelease) losePods(a *app, length time.Duration) {
	r.downSince[a] = r.now
	a.editPod = func(_ *model.ReplicaSet, pod *model.Pod) { pod.Ready, pod.Containers[0].Ready = false, false }
	r.after(length, func() {
		delete(r.downSince, a)
		a.editPod = nil
	})
}

func (r *randomRelease) hasLasted(since map[*app]time.Duration, a *app) bool {
	at, isSo := since[a]
	return isSo && r.now-at > unseeable
}

func (r *randomRelease) mustAllHold(step string) {
	for _, a := range r.apps {
		_, justReplaced := r.foreignSince[a]
		switch {
		case r.hasLasted(r.downSince, a):
			r.t.Errorf("%s at %s, while %s has no pod ready", step, r.now, a.ref.Name)
		case r.hasLasted(r.foreignSince, a), a.rollout.Template.Digest != "v2" && !justReplaced:
			r.t.Errorf("%s at %s, while %s has %s", step, r.now, a.ref.Name, a.rollout.Template.Digest)
		}
	}
}

func (r *randomRelease) checkWrite(a *app, w model.Write) {
	_, justReplaced := r.foreignSince[a]
	finishesRestore := w.Verb == model.PromoteFull && a.rollout.Template.Digest == "v1" && a.rollout.Restoration.Of > 0
	isExpected := a.rollout.Template.Digest == "v2" || (justReplaced && !r.hasLasted(r.foreignSince, a))
	if !isExpected && !finishesRestore {
		r.t.Errorf("%s of %s at %s, which has %s", w.Verb, a.ref.Name, r.now, a.rollout.Template.Digest)
	}
	if w.Verb == model.Promote {
		r.mustAllHold("a promotion of " + a.ref.Name)
	}
}

func TestEveryProofHoldsAtEachStepOfARandomRelease(t *testing.T) {
	verdicts, writes := map[result.Verdict]int{}, map[model.Verb]int{}
	for seed := range uint64(150) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := newRandomRelease(t, seed)
			r.options.OnFailure = judge.FailureRollback
			r.onWrite = func(a *app, w model.Write) {
				writes[w.Verb]++
				r.checkWrite(a, w)
			}
			o := r.run()
			verdicts[o.Verdict]++
			if o.ExitCode == 0 {
				r.mustAllHold("the pass")
			}
			if o.Reason == result.Interrupted || t.Failed() {
				o.failf("the run hung, or broke a rule")
			}
		})
	}
	// A generator that never reached these would prove nothing.
	if verdicts[result.Passed] == 0 || verdicts[result.Failed] == 0 || verdicts[result.Superseded] == 0 ||
		writes[model.Promote] == 0 || writes[model.Abort] == 0 || writes[model.Restore] == 0 {
		t.Errorf("the runs had only the verdicts %v and the writes %v", verdicts, writes)
	}
}
