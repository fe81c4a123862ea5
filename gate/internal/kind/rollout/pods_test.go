package rollout

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func (w *world) setPod(c model.ContainerState) *world {
	c.Name, c.Image = "app", "web:2"
	if c.Running {
		c.Started = epoch.Add(w.now)
	}
	w.pods = []model.Pod{{Meta: model.Meta{Name: "web-new-a", UID: "pod", Owner: "rs2"}, Scheduled: true, Ready: c.Running, Containers: []model.ContainerState{c}}}
	return w
}

func TestCrashLoopAtTheKubeletsRealPace(t *testing.T) {
	crash := &model.Exit{Code: 1}
	loop := func(t *testing.T) *world {
		w := newWorld(t, flags{}, manualStep)
		w.pauseAt(0)
		for restarts, backOff := range []time.Duration{0, 10 * time.Second, 20 * time.Second, 40 * time.Second} {
			w.setPod(model.ContainerState{Running: true, Restarts: restarts, Exit: map[bool]*model.Exit{true: crash}[restarts > 0]}).pass(2 * time.Second)
			w.setPod(model.ContainerState{Waiting: "CrashLoopBackOff", Restarts: restarts, Exit: crash}).pass(backOff).keepsWaiting()
		}
		return w.setPod(model.ContainerState{Running: true, Restarts: 4, Exit: crash})
	}
	t.Run("stays up", func(t *testing.T) { loop(t).pass(time.Hour).keepsWaiting() })
	t.Run("crashes again", func(t *testing.T) {
		w := loop(t).pass(30 * time.Second)
		w.keepsWaiting()
		w.setPod(model.ContainerState{Exited: true, Restarts: 4, Exit: crash}).pass(0).ends(result.CrashLoop)
	})
	t.Run("promoted in a moment of readiness", func(t *testing.T) {
		w := loop(t)
		w.promote()
		w.rollout.Replicas, w.rollout.Status.Updated = 1, 1
		w.pass(50 * time.Second).keepsWaiting()
		w.pass(10 * time.Second).ends(result.Completed)
	})
}

func TestImageErrorWithNoEventsFailsAtTwiceTheGraceAndKeepsItsFirstAnswer(t *testing.T) {
	w := newWorld(t, flags{}, weightStep)
	w.setPod(model.ContainerState{Waiting: "ErrImagePull", Message: "manifest unknown"}).pass(time.Second)
	w.setPod(model.ContainerState{Waiting: "ContainerCreating"}).pass(time.Second)
	w.setPod(model.ContainerState{Waiting: "ImagePullBackOff", Message: "Back-off"}).pass(time.Hour).endsAt(2*time.Minute, result.ImagePullFailed)
	if got := w.judge.Result().Evidence[0].Message; got != `container "app" cannot get image web:2: manifest unknown` {
		t.Errorf("got %q", got)
	}
}
