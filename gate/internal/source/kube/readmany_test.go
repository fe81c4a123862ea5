package kube

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// crowd returns a server with that many Rollouts in one namespace.
func crowd(size int) *server {
	s := &server{roundTrip: 100 * time.Millisecond}
	for i := range size {
		s.rollouts = append(s.rollouts, model.Ref{Kind: model.KindRollout, Namespace: "shop", Name: fmt.Sprint("app-", i)})
	}
	return s
}

func readsUntil(t *testing.T, source *Source, limit time.Duration) map[model.Ref]model.Change {
	t.Helper()
	reads := map[model.Ref]model.Change{}
	for _, change := range changesUntil(t, source, limit) {
		if _, twice := reads[change.Target]; change.Op == model.OpFault || (twice && change.Op == model.OpRead) {
			t.Fatalf("got %+v", change)
		}
		if change.Op == model.OpRead {
			reads[change.Target] = change
		}
	}
	return reads
}

func TestReadsOfManyWorkloadsShareTheirLists(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := crowd(200)
		missing := model.Ref{Kind: model.KindRollout, Namespace: "shop", Name: "app-x"}
		source := s.follow(t, append([]model.Ref{missing}, s.rollouts...)...)
		changesUntil(t, source, time.Second)
		source.Read(s.rollouts[0])
		alone := readsUntil(t, source, 2*time.Second)[s.rollouts[0]]

		asked := time.Now()
		source.Read(missing)
		for _, workload := range s.rollouts {
			source.Read(workload)
		}
		reads := readsUntil(t, source, 5*time.Second)
		if lists := s.calls(func(c *call) bool { return !c.watch && !c.at.Before(asked) }); len(lists) > 15 {
			t.Errorf("the reads took %d lists", len(lists))
		}
		for _, workload := range s.rollouts {
			got := reads[workload].Batches
			if len(got) != len(alone.Batches) || len(got[0].Rollouts) != 1 || got[0].Rollouts[0].Name != workload.Name {
				t.Fatalf("%s got %+v, and alone it would get %+v", workload, got, alone.Batches)
			}
		}
		if len(reads[missing].Nearby) == 0 {
			t.Errorf("a missing workload got no similar names: %+v", reads[missing])
		}
	})
}

func TestSharedReadBeginsAfterItWasAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := crowd(20)
		source := s.follow(t, s.rollouts...)
		changesUntil(t, source, time.Second)
		early, late := s.rollouts[:10], s.rollouts[10:]
		for _, workload := range early {
			source.Read(workload)
		}
		time.Sleep(gatherTime + s.roundTrip/2)
		s.changeRollouts()
		for _, workload := range late {
			source.Read(workload)
		}
		reads := readsUntil(t, source, 5*time.Second)
		before := reads[early[0]].Batches[0].WorkloadVersion()
		for _, workload := range late {
			if got := reads[workload].Batches[0].WorkloadVersion(); got <= before {
				t.Errorf("%s was answered with version %d, from a list that began before it asked", workload, got)
			}
		}
	})
}

func TestManyReadsUnderARoleThatNamesEachWorkload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := crowd(12)
		s.answerInstead(func(c *call) (*http.Response, error) {
			if c.resource != "rollouts" || c.URL.Query().Has("fieldSelector") {
				return nil, nil
			}
			const refusal = `{"kind":"Status","status":"Failure","reason":"Forbidden","code":403}`
			return reply(http.StatusForbidden, "application/json", refusal), nil
		})
		source := s.follow(t, s.rollouts...)
		changesUntil(t, source, time.Second)
		for _, workload := range s.rollouts {
			source.Read(workload)
		}
		if reads := readsUntil(t, source, 5*time.Second); len(reads) != len(s.rollouts) {
			t.Errorf("%d of %d reads were answered", len(reads), len(s.rollouts))
		}
	})
}
