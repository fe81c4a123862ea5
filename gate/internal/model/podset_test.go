package model

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestPodSetsAndCursorsKeepUpWithTheSnapshot(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var s Snapshot
	var cursor PodCursor
	followed := map[string]Pod{}
	for version := range uint64(5000) {
		name := fmt.Sprint("web-", random.IntN(6))
		pod := Pod{
			// Some versions are late, and a name may pass to another pod.
			Meta:  Meta{Name: name, UID: fmt.Sprint(name, random.IntN(2)), Version: version + 3 - random.Uint64N(3), Owner: []string{"a", "b"}[random.IntN(2)]},
			Ready: random.IntN(3) > 0,
		}
		op := []Op{OpPut, OpPut, OpPut, OpPut, OpPut, OpPut, OpDelete, OpDelete, OpRead}[random.IntN(9)]
		s.Apply(Change{Op: op, Batches: []Batch{{Collection: Pods, Version: version, Objects: Objects{Pods: []Pod{pod}}}}}, 0)
		if random.IntN(4) == 0 {
			continue // the reader misses this change
		}
		var want []*Pod
		wantByUID := map[string]Pod{}
		for _, p := range s.Pods {
			if p.Owner == "a" && p.Ready {
				want, wantByUID[p.UID] = append(want, &p), p
			}
		}
		set := s.PodsOf("a").Where(ReadyPods)
		if set.Len() != len(want) || len(want) > 0 && !reflect.DeepEqual(set.All(), want) {
			t.Fatalf("at version %d the set has %v, want %v", version, set.All(), want)
		}
		changed, gone := cursor.Advance(set)
		for _, uid := range gone {
			delete(followed, uid)
		}
		for _, p := range changed {
			followed[p.UID] = *p
		}
		if !maps.EqualFunc(followed, wantByUID, func(a, b Pod) bool { return a.Version == b.Version }) {
			t.Fatalf("at version %d the cursor has told of %v, want %v", version, followed, wantByUID)
		}
	}
}

func TestCursorTellsOfOneChangedPodAlone(t *testing.T) {
	var s Snapshot
	var cursor PodCursor
	s.Apply(pods(OpList, 5, "a@1", "b@2", "c@3"), 0)
	cursor.Advance(s.PodsOf(""))
	s.Apply(pods(OpPut, 0, "b@6"), 0)
	if changed, _ := cursor.Advance(s.PodsOf("")); len(changed) != 1 || changed[0].Version != 6 {
		t.Errorf("got %v", changed)
	}
	if changed, _ := cursor.Advance(s.PodsOf("")); len(changed) != 0 {
		t.Errorf("with no change, got %v", changed)
	}
}
