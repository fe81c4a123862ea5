package release

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// scriptedDelivery says the same of every member.
type scriptedDelivery struct {
	delivery.None
	progress delivery.Progress
	endedAt  time.Duration
}

func (d scriptedDelivery) Progress(model.Target) delivery.Progress { return d.progress }
func (d scriptedDelivery) Status() delivery.Status                 { return delivery.Status{EndedAt: d.endedAt} }

// twoWorkloads returns a release that is asked to promote and to roll back, and its first member.
func twoWorkloads() (*Release, *member) {
	var targets []model.Target
	for _, name := range []string{"api", "web"} {
		targets = append(targets, model.Target{Ref: model.Ref{Kind: model.KindRollout, Namespace: "shop", Name: name}})
	}
	options := Options{OnPause: judge.PausePromote, OnFailure: judge.FailureRollback, Soak: time.Minute}
	options.SyncTimeout = 10 * time.Minute
	r := New(targets, options)
	return r, r.members[0]
}

func TestWhoMayWrite(t *testing.T) {
	all := judge.Writes{Promote: true, OnFailure: judge.FailureRollback}
	named := judge.Writes{Promote: true, OnFailure: judge.FailureRollback, Command: true}
	nothing := judge.Writes{OnFailure: judge.FailureNone}
	delivered := func(r *Release, d judge.Delivered) {
		r.delivery = scriptedDelivery{progress: delivery.Progress{Delivered: d}}
	}
	calledOff := func(r *Release, reason result.Reason) { r.ending.cause, r.ending.reason = r.members[1], reason }
	for name, c := range map[string]struct {
		given func(*Release, *member)
		want  judge.Writes
	}{
		"as asked": {func(*Release, *member) {}, all},
		"in a replay": {
			func(r *Release, _ *member) { r.options.ReadOnly = true },
			judge.Writes{Promote: true, OnFailure: judge.FailureRollback, Withheld: judge.InReplay},
		},
		"while the deploy command runs": {
			func(r *Release, _ *member) { delivered(r, judge.Delivered{Running: true}) },
			judge.Writes{Promote: true, OnFailure: judge.FailureRollback, Withheld: judge.WhileDeploying},
		},
		"left alone": {func(r *Release, _ *member) { delivered(r, judge.Delivered{LeftAlone: "yes"}) }, nothing},
		"left alone, but named": {
			func(r *Release, m *member) { delivered(r, judge.Delivered{LeftAlone: "yes"}); m.expect.Revision = 2 }, named,
		},
		"an image never came":            {func(r *Release, _ *member) { r.images.expired = true }, nothing},
		"an image never came, but named": {func(r *Release, m *member) { r.images.expired, m.expect.Revision = true, 2 }, named},
		"a sibling's update never came":  {func(r *Release, _ *member) { r.siblings = judge.SiblingNeverCame }, nothing},
		"called off for a fault":         {func(r *Release, _ *member) { calledOff(r, result.Aborted) }, all},
		"called off for a newer update":  {func(r *Release, _ *member) { calledOff(r, result.NewerUpdate) }, nothing},
		"together, before its round":     {func(r *Release, _ *member) { r.options.Together = true }, judge.Writes{OnFailure: judge.FailureRollback}},
	} {
		r, m := twoWorkloads()
		c.given(r, m)
		if got := r.instructionFor(m).Writes; got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestAnUpdateThatMayNotBePromotedEndsAtItsPause(t *testing.T) {
	r, m := twoWorkloads()
	r.siblings = judge.SiblingNeverCame
	if got := r.instructionFor(m).OnPause; got != judge.PauseExit {
		t.Errorf("got --on-pause %s", got)
	}
}

func TestTheWaitForAnUpdateCountsFromTheEndOfTheDelivery(t *testing.T) {
	for name, c := range map[string]struct {
		delivery scriptedDelivery
		want     time.Duration
	}{
		"no delivery":       {scriptedDelivery{}, 10 * time.Minute},
		"the command ended": {scriptedDelivery{endedAt: time.Minute}, 11 * time.Minute},
		"the command runs":  {scriptedDelivery{progress: delivery.Progress{Delivered: judge.Delivered{Running: true}}}, judge.Never},
		"not applied yet":   {scriptedDelivery{progress: delivery.Progress{Awaited: "not synced"}}, judge.Never},
	} {
		r, m := twoWorkloads()
		r.delivery = c.delivery
		if got := r.instructionFor(m).ExpectedBy; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAWorkloadWithNoExpectationWaitsForItsSiblings(t *testing.T) {
	r, m := twoWorkloads()
	if awaited := r.instructionFor(m).Awaited; len(awaited) > 0 {
		t.Errorf("with nothing expected of any workload, it waits for %v", awaited)
	}
	r.members[1].expect = expect.Update{Revision: 2}
	r.updateSiblings()
	if len(r.instructionFor(m).Awaited) == 0 {
		t.Error("it is judged before the update of its sibling has come")
	}
}
