package rollout

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func TestStaleHealthyIsNeverPinned(t *testing.T) {
	for name, stale := range map[string]func(*world){
		"generation not observed":  func(w *world) { w.rollout.Generation++ },
		"revision ahead of status": func(w *world) { w.rollout.Revision++ },
		"newer ReplicaSet exists":  func(w *world) { w.stable.Revision = 3 },
		"rollback not begun":       func(w *world) { w.rollout.Template = w.stable.Template },
		"stuck in replica passes":  func(w *world) { w.rollout.Template.Marks, w.rollout.Replicas = []string{"v3"}, 2 },
		"unmarked field changed":   func(w *world) { w.rollout.Template.Digest, w.rollout.Replicas = "v3", 2 },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, flags{OnFailure: judge.FailureAbort})
			w.promote()
			stale(w)
			if r := w.pass(time.Hour).ends(result.ControllerNotActing); r.Revision != 0 || len(w.writes) > 0 {
				t.Errorf("pinned revision %d, and wrote %v", r.Revision, w.writes)
			}
		})
	}
}

func TestReplicaSetRewrittenByAPolicyStillPasses(t *testing.T) {
	w := newWorld(t, flags{})
	w.promote()
	w.fresh.Template.Marks = []string{"rewritten"}
	w.pass(time.Hour).endsAt(rewriteTime, result.AlreadyStable)
}

func TestRaisedReplicasGetTimeToShowANewTemplate(t *testing.T) {
	w := newWorld(t, flags{})
	w.promote()
	w.rollout.Replicas = 5
	w.pass(time.Second).keepsWaiting()
}

func TestNewHashBeforeItsRevision(t *testing.T) {
	for revision, want := range map[int]string{3: "revision 2 was replaced by revision 3", 2: "revision 2 was replaced by another template"} {
		w := newWorld(t, flags{}, weightStep)
		w.pass(time.Second).rollout.Status.Hash = "newer"
		w.pass(time.Second).keepsWaiting()
		w.rollout.Revision = revision
		if got := w.pass(time.Minute).ends(result.NewerUpdate).Message; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestChangeOfStrategy(t *testing.T) {
	w := newWorld(t, flags{})
	w.addRun("bg", model.RoleBackground, model.Successful)
	w.rollout.Canary, w.rollout.BlueGreen = nil, &model.BlueGreen{}
	w.pass(time.Second).keepsWaiting()
}
