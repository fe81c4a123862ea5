package model

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// pods returns a change of pods, each written as NAME@VERSION.
func pods(op Op, listVersion uint64, objects ...string) Change {
	b := Batch{Collection: Pods, Version: listVersion}
	for _, object := range objects {
		var p Pod
		if _, err := fmt.Sscanf(object, "%1s@%d", &p.Name, &p.Version); err != nil {
			panic(err)
		}
		b.Pods = append(b.Pods, p)
	}
	return Change{Op: op, Batches: []Batch{b}}
}

func forbidden(c Collection) Change {
	return Change{Op: OpList, Batches: []Batch{{Collection: c, Unreadable: "forbidden"}}}
}

func rollout(op Op, r Rollout) Change {
	return Change{Op: op, Batches: []Batch{{Collection: Rollouts, Version: r.Version, Objects: Objects{Rollouts: []Rollout{r}}}}}
}

func TestSnapshotKeepsTheNewestOfEachObject(t *testing.T) {
	for name, test := range map[string]struct {
		changes []Change
		want    string
	}{
		"objects are in name order":          {[]Change{pods(OpList, 5, "c@1", "a@2"), pods(OpPut, 0, "b@6")}, "a@2 b@6 c@1"},
		"a watch updates and deletes":        {[]Change{pods(OpList, 5, "a@1", "b@2"), pods(OpPut, 0, "a@6"), pods(OpDelete, 0, "b@7", "z@8")}, "a@6"},
		"a list drops what it lacks":         {[]Change{pods(OpList, 5, "a@1", "b@2"), pods(OpRead, 9, "b@2")}, "b@2"},
		"a lagging watch revives nothing":    {[]Change{pods(OpRead, 9), pods(OpPut, 0, "a@9")}, ""},
		"a lagging watch deletes nothing":    {[]Change{pods(OpRead, 9, "a@8"), pods(OpDelete, 0, "a@7")}, "a@8"},
		"a slow read keeps a newer change":   {[]Change{pods(OpPut, 0, "a@10", "b@11"), pods(OpRead, 9, "a@3")}, "a@10 b@11"},
		"a list older than the last is void": {[]Change{pods(OpRead, 9, "a@8"), pods(OpList, 5, "b@4")}, "a@8"},
		"what is forbidden is forgotten":     {[]Change{pods(OpList, 5, "a@1"), pods(OpPut, 0, "b@6"), forbidden(Pods)}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var s Snapshot
			for _, c := range test.changes {
				s.Apply(c, 0)
			}
			var held []string
			for _, p := range s.Pods {
				held = append(held, fmt.Sprintf("%s@%d", p.Name, p.Version))
			}
			if got := strings.Join(held, " "); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestOnlyAListAnswersForACollection(t *testing.T) {
	var s Snapshot
	for _, step := range []struct {
		change             Change
		answered, readable bool
	}{
		{pods(OpPut, 0, "a@1"), false, false}, {forbidden(Pods), true, false}, {pods(OpList, 5), true, true},
	} {
		s.Apply(step.change, 0)
		if s.Answered(Pods) != step.answered || s.Readable(Pods) != step.readable {
			t.Errorf("after %+v: answered %v, readable %v", step.change, s.Answered(Pods), s.Readable(Pods))
		}
	}
}

func TestOnlyAWatchEventIsUnbroken(t *testing.T) {
	var s Snapshot
	for i, step := range []struct {
		op       Op
		version  uint64
		unbroken bool
		first    bool
	}{{OpList, 1, false, true}, {OpList, 1, false, false}, {OpPut, 2, true, false}, {OpRead, 2, true, false}, {OpRead, 4, false, false}} {
		s.Apply(rollout(step.op, Rollout{Meta: Meta{Name: "web", Version: step.version}}), 0)
		if s.Unbroken != step.unbroken || s.FirstLists() != step.first {
			t.Errorf("step %d: unbroken %v, first lists only %v", i, s.Unbroken, s.FirstLists())
		}
	}
}

func TestOnlyTheNewestEventsAreKept(t *testing.T) {
	var s Snapshot
	const total = maxEvents + 50
	for i := range uint64(total) {
		event := Event{Meta: Meta{Name: fmt.Sprint(i), Version: i + 1}}
		s.Apply(Change{Op: OpPut, Batches: []Batch{{Collection: Events, Objects: Objects{Events: []Event{event}}}}}, 0)
	}
	if len(s.Events) != maxEvents {
		t.Fatalf("%d events are held", len(s.Events))
	}
	for _, e := range s.Events {
		if e.Version <= total-maxEvents {
			t.Errorf("the old event %s is held", e.Name)
		}
	}
}

func TestServerTimeRunsOnFromTheLastAnswer(t *testing.T) {
	var s Snapshot
	if !s.ServerTime(0).IsZero() {
		t.Error("the time is known before any answer")
	}
	noon := time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)
	s.Apply(Change{Op: OpList, ServerTime: noon}, time.Minute)
	s.Apply(Change{Op: OpPut}, 2*time.Minute)
	if got := s.ServerTime(3 * time.Minute); !got.Equal(noon.Add(2 * time.Minute)) {
		t.Errorf("got %s", got)
	}
}

func TestReplicaSetOfAnEarlierRolloutIsIgnored(t *testing.T) {
	s := Snapshot{Objects: Objects{
		Rollouts:    []Rollout{{Meta: Meta{UID: "new"}}},
		ReplicaSets: []ReplicaSet{{Meta: Meta{Owner: "old"}, Hash: "a"}, {Meta: Meta{Owner: "new"}, Hash: "b"}},
	}}
	if s.ReplicaSet("a") != nil || s.ReplicaSet("b") == nil {
		t.Errorf("got %v and %v", s.ReplicaSet("a"), s.ReplicaSet("b"))
	}
}
