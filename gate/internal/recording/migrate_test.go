package recording

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

func TestFormat1IsAboutRollouts(t *testing.T) {
	rec := read(t, load(t, filepath.Join(fixtures, "v1.jsonl")))
	target := rec.Targets[0].Ref
	if rec.Version != 1 || target.Kind != model.KindRollout {
		t.Fatalf("got version %d, and the target %#v", rec.Version, target)
	}
	for _, e := range rec.Entries {
		if e.Target != target {
			t.Fatalf("the change at %d ms is for %#v", e.Millis, e.Target)
		}
	}
}

func TestChangeForAllWorkloadsStaysSoInFormat1(t *testing.T) {
	outage := model.Change{Op: model.OpBlind, Message: "connection refused"}
	if migrateChange(1, &outage); outage.Target != (model.Ref{}) {
		t.Errorf("it is for %#v", outage.Target)
	}
}

func TestMigratedRecordingIsWrittenInALaterFormat(t *testing.T) {
	old := read(t, load(t, filepath.Join(fixtures, "v1-every-key.jsonl")))
	rewritten := read(t, write(t, old))
	old.Version = rewritten.Version
	if diff := cmp.Diff(old, rewritten); diff != "" {
		t.Error(diff)
	}
}

func TestFormat2MustNameTheKind(t *testing.T) {
	file := write(t, &Recording{Header: Header{Targets: []model.Target{{Ref: model.Ref{Namespace: "shop", Name: "web"}}}}})
	if _, err := Read(bytes.NewReader(file)); err == nil {
		t.Error("a workload with no kind was accepted")
	}
}
