package pods

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

// crashedIn is a container that is down after a run between those seconds.
func crashedIn(from, to, restarts int) model.ContainerState {
	c := exitedWith(1, restarts)
	c.Exit.Started, c.Exit.Finished = second(from), second(to)
	return c
}

func TestCrashedContainerMustOutliveItsLastRun(t *testing.T) {
	for ran, want := range map[time.Duration]time.Duration{
		0: grace, 25 * time.Second: 25*time.Second + grace, healthyRun: healthyRun + grace, healthyRun + time.Second: grace,
	} {
		c := model.ContainerState{Running: true, Restarts: 1, Started: epoch, Exit: &model.Exit{Started: epoch.Add(-ran), Finished: epoch}}
		if got := SteadyIn(c, clock.Time{Server: epoch}, grace); got != want {
			t.Errorf("after a run of %s it must stay up for %s, want %s", ran, got, want)
		}
	}
}

var (
	migration = model.Ref{Kind: model.KindJob, Name: "migrate"}
	database  = model.Ref{Kind: model.KindStatefulSet, Name: "db"}
)

func (n *node) waitsFor(ref model.Ref) *node {
	n.in.Prerequisite, n.in.Deadline = Prerequisite{Ref: ref, Pending: true}, 10*time.Minute
	return n.look()
}

func (n *node) hasItsPrerequisite() *node {
	n.in.Prerequisite, n.in.Deadline = Prerequisite{Ref: migration, ArrivedAt: n.in.Now.Server}, 10*time.Minute
	return n.look()
}

func TestPrerequisiteExcusesCrashes(t *testing.T) {
	waiting := func(t *testing.T) *node { return newNode(t, crashedIn(-1, 0, 3)).waitsFor(migration) }
	for name, story := range map[string]func(*testing.T){
		"the retry after it succeeds": func(t *testing.T) {
			up := model.ContainerState{Running: true, Restarts: 4, Started: second(400), Exit: crashedIn(-1, 0, 3).Exit}
			waiting(t).at(200).hasItsPrerequisite().at(400).shows(up).fails(0)
		},
		"the retry after it fails": func(t *testing.T) {
			waiting(t).at(200).hasItsPrerequisite().at(400).shows(crashedIn(399, 400, 4)).fails(400)
		},
		"a retry begun before it fails after it": func(t *testing.T) {
			waiting(t).at(200).hasItsPrerequisite().at(220).shows(crashedIn(190, 220, 4)).at(500).shows(crashedIn(470, 500, 5)).fails(500)
		},
		"it arrived before the gate looked": func(t *testing.T) {
			newNode(t, crashedIn(-9, -8, 6)).hasItsPrerequisite().at(290).shows(crashedIn(289, 290, 7)).fails(290)
		},
		"it never arrives":       func(t *testing.T) { waiting(t).fails(600) },
		"it excuses no bad pull": func(t *testing.T) { newNode(t, noImage).waitsFor(migration).fails(120) },
	} {
		t.Run(name, story)
	}
}

func TestOnlyAJobExcusesPodsThatAreUnready(t *testing.T) {
	for ref, want := range map[model.Ref]bool{migration: true, database: false} {
		n := newNode(t, model.ContainerState{Running: true}).waitsFor(ref)
		if excused := n.report.Excuse() != ""; excused != want {
			t.Errorf("%s: got the excuse %q", ref, n.report.Excuse())
		}
		if excuse := n.at(601).report.Excuse(); excuse != "" {
			t.Errorf("%s: past the deadline, got the excuse %q", ref, excuse)
		}
	}
}

func TestPodsWithAFaultAreNotComingUp(t *testing.T) {
	for name, c := range map[string]struct {
		state model.ContainerState
		want  bool
	}{"being created": {creating, true}, "unpullable": {noImage, false}, "crashed": {exitedWith(1, 0), false}} {
		if got := newNode(t, c.state).report.ComingUp(); got != c.want {
			t.Errorf("%s: coming up is %v", name, got)
		}
	}
}

func TestFaultOutlivesAScaleToZero(t *testing.T) {
	scaledToZero := func(n *node) []result.Proof {
		n.pods = nil
		return n.look().report.Unhealed(result.ProofPods).Checklist()
	}
	broken := scaledToZero(newNode(t, noImage).shows(creating))
	if len(broken) != 1 || broken[0].State != result.Disproven {
		t.Errorf("an image that was never pulled gives %+v", broken)
	}
	healed := newNode(t, noImage).shows(running)
	healed.pods[0].Ready = true
	healed.look().pods = nil
	if proofs := healed.look().report.Unhealed(result.ProofPods); proofs != nil {
		t.Errorf("a fault that has healed gives %+v", proofs)
	}
}

func TestOldEvictionSaysNothing(t *testing.T) {
	for age, want := range map[time.Duration]bool{time.Minute: true, 24 * time.Hour: false} {
		n := newNode(t)
		n.pods[0].Evicted = &model.Eviction{Message: "too much", At: epoch.Add(-age)}
		if got := n.look().report.HasFatalFault(); got != want {
			t.Errorf("an eviction %s ago is a fault: %v", age, got)
		}
	}
}

func TestScaleToZeroThatOutrunsTheWatchOfPods(t *testing.T) {
	terminating := func(c model.ContainerState) *model.PodSet { return model.NewPodSet(podOf("a", c)) }
	for name, c := range map[string]struct {
		before   Input
		last     *model.PodSet
		doubtful bool
	}{
		"no pod was ever wanted":         {Input{}, nil, false},
		"no pod was seen":                {Input{Demand: Demand{Wanted: 1}}, nil, true},
		"the controller counted one":     {Input{Demand: Demand{Wanted: 1, Available: 1}}, nil, false},
		"a pod was starting":             {Input{Demand: Demand{Wanted: 1}, Pods: terminating(creating)}, terminating(creating), false},
		"only a terminating pod says so": {Input{Demand: Demand{Wanted: 1}, Pods: terminating(creating)}, terminating(noImage), true},
	} {
		var h Health
		h.Update(c.before)
		proofs := h.Update(Input{Demand: Demand{AllPods: c.last}}).Unhealed(result.ProofPods)
		if (proofs != nil) != c.doubtful {
			t.Errorf("%s: got %+v", name, proofs)
		}
	}
}
