package kube

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

func isBlind(c model.Change) bool { return c.Op == model.OpBlind }

func TestRequestsAMinuteAtAPause(t *testing.T) {
	for name, c := range map[string]struct {
		rollouts []model.Ref
		most     int
	}{"one Rollout": {[]model.Ref{web}, 10}, "120 in 30 namespaces": {fleet(), 60}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{rollouts: c.rollouts}
				if changes := changesUntil(t, s.follow(t, c.rollouts...), time.Hour); slices.ContainsFunc(changes, isBlind) {
					t.Errorf("a quiet watch was taken for a dead one")
				}
				if n := len(s.calls(func(c *call) bool { return c.watch })) / 60; n < 5 || n > c.most {
					t.Errorf("got %d requests a minute, want at most %d", n, c.most)
				}
			})
		})
	}
}

func TestLongWatchesAreRenewedAfterTheHeartbeatFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{rollouts: []model.Ref{web}}
		source := s.follow(t, web)
		changesUntil(t, source, 5*time.Second)
		s.answerInstead(func(*call) (*http.Response, error) { return nil, errors.New("connection refused") })
		awaitOp(t, source, model.OpBlind, 20*time.Second)
		changesUntil(t, source, 30*time.Second)
		pods := func(c *call) bool { return c.watch && c.resource == "pods" }
		if n := len(s.calls(pods)); n != 1 {
			t.Errorf("got %d watches on pods during the outage, want the first alone", n)
		}
		s.answerInstead(nil)
		awaitOp(t, source, model.OpSight, 35*time.Second)
		if synctest.Wait(); len(s.calls(pods)) != 2 {
			t.Errorf("got %d watches on pods, want a second as soon as the cluster is back", len(s.calls(pods)))
		}
	})
}

func TestEveryWatchIsShortWhenTheHeartbeatCannotVouch(t *testing.T) {
	for name, s := range map[string]*server{
		"HTTP/1, where each has its own connection": {http1: true},
		"a proxy that buffers": {instead: func(c *call) (*http.Response, error) {
			if !c.watch {
				return nil, nil
			}
			select {
			case <-time.After(c.length):
				return reply(http.StatusOK, "application/json", ""), nil
			case <-c.Context().Done():
				return nil, c.Context().Err()
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s.rollouts = []model.Ref{web}
				start := time.Now()
				if slices.ContainsFunc(changesUntil(t, s.follow(t, web), 10*time.Minute), isBlind) {
					t.Error("the gate went blind")
				}
				later := s.calls(func(c *call) bool { return c.resource == "pods" && c.at.Sub(start) > shortWatch })
				if len(later) < 45 || slices.ContainsFunc(later, func(c *call) bool { return c.length != shortWatch }) {
					t.Errorf("got %d watches on pods in 10 minutes, want one every %s", len(later), shortWatch)
				}
			})
		})
	}
}

func TestWatchThatDiesAloneIsFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{rollouts: []model.Ref{web}, instead: func(c *call) (*http.Response, error) {
			if !c.watch || c.resource != "replicasets" {
				return nil, nil
			}
			response, _ := c.stream()
			return response, nil
		}}
		if change, at := awaitOp(t, s.follow(t, web), model.OpBlind, mostLongWatch+watchSlack); change.Stale != at {
			t.Errorf("got %s of stale view, want all %s", change.Stale, at)
		}
	})
}

func TestHeartbeatMovesOnWhenItsWatchEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := model.Ref{Kind: model.KindRollout, Namespace: "shop", Name: "api"}
		s := &server{rollouts: []model.Ref{web, api}, instead: func(c *call) (*http.Response, error) {
			if c.watch && c.resource == "rollouts" && !c.URL.Query().Has("fieldSelector") {
				return reply(http.StatusForbidden, "application/json", `{"message":"only by name"}`), nil
			}
			return nil, nil
		}}
		changesUntil(t, s.follow(t, web, api), 2*time.Minute)
		if n := len(s.calls(func(c *call) bool { return c.length == shortWatch })); n < 10 || n > 13 {
			t.Errorf("got %d short watches in 2 minutes, want one every %s", n, shortWatch)
		}
	})
}
