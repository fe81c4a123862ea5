package pin

import (
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func revision(n int, hash, stable string) *Subject {
	return &Subject{
		Meta: model.Meta{UID: "uid"}, Revision: n, HashRevision: n, Hash: hash, Promoted: hash == stable,
		Stable: Stable{Hash: stable}, Template: model.Template{Digest: hash}, TemplateKnown: true,
	}
}

func (t *Tracker) look(in Input) Status {
	if t.Sight(in.Now, in.Subject); t.Present(in.Subject) {
		t.Update(in)
	}
	return t.Status(in)
}

func TestPinsOnlyTheExpectedUpdateWithAFreshStatus(t *testing.T) {
	tracker := New(Config{})
	for _, in := range []Input{{Subject: revision(1, "a", "a"), Unmet: []string{"image"}}, {Subject: revision(1, "a", "a"), Stale: "not observed"}} {
		tracker.look(in)
		if p, pinned := tracker.Pin(); pinned {
			t.Fatalf("pinned %+v on %+v", p, in)
		}
	}
	tracker.look(Input{Subject: revision(2, "b", "b")})
	if p, _ := tracker.Pin(); p.Revision != 2 || p.Previous.Hash != "a" || p.StableAtStart {
		t.Errorf("got %+v, want revision 2 after a", p)
	}
}

func TestWhatEndsAPinnedUpdate(t *testing.T) {
	recreated, rollback := revision(1, "b", ""), revision(3, "a", "a")
	recreated.UID, rollback.RollbackTo = "other", "a"
	for want, next := range map[result.Reason]*Subject{
		result.NewerUpdate: revision(3, "c", "a"), result.RolledBack: rollback, result.Recreated: recreated, result.RolloutDeleted: nil,
	} {
		tracker := New(Config{})
		tracker.look(Input{Subject: revision(2, "b", "a")})
		tracker.look(Input{Subject: next})
		if got := tracker.look(Input{Subject: next, Now: clock.Time{Sighted: recreateWindow}}).Verdict; got == nil || got.Reason != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}
