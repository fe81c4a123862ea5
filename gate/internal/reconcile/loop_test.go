package reconcile_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func (c *cluster) cancelAt(at time.Duration, cause error) context.Context {
	ctx, cancel := context.WithCancelCause(c.t.Context())
	c.at(at, func() { cancel(cause) })
	return ctx
}

func TestOutageIsRiddenOut(t *testing.T) {
	c := newCluster(t)
	c.at(minute, c.pausedAtHalf().resume)
	c.outage(10*second, 2*minute)
	c.run().ends(result.Completed).at(2 * minute).said("connection refused").said("the cluster is back after 1m50s")
}

func TestOutageEndsTheRunAtItsLimit(t *testing.T) {
	c := newCluster(t)
	c.maxOutage = 100 * second
	c.pausedAtHalf()
	c.outage(10*second, minute)
	c.outage(2*minute, horizon)
	// Another error in the same outage does not start it anew.
	c.at(3*minute, func() { c.emit(model.Change{Op: model.OpBlind, Message: "no route to host"}) })
	c.run().ends(result.ClusterUnreachable).at(2*minute + c.maxOutage).said("no route to host")
}

func TestOutageStopsTheStallClock(t *testing.T) {
	c := recovering(t, judge.FailureNone)
	c.stuckCanary()
	c.outage(10*second, 10*second+2*minute)
	c.run().ends(result.PodsNotReady).at(deadline + 2*minute)
}

func TestTimeout(t *testing.T) {
	const timeout = 45 * second
	for name, test := range map[string]struct {
		setUp func(*cluster)
		want  result.Reason
		at    time.Duration
	}{
		"with the cluster in view": {func(*cluster) {}, result.TimedOut, timeout},
		"during an outage":         {func(c *cluster) { c.outage(10*second, horizon) }, result.ClusterUnreachable, timeout},
		"before the first list": {func(c *cluster) {
			c.slow = map[model.Collection]time.Duration{model.Rollouts: horizon}
		}, result.ClusterUnreachable, timeout},
		"when the last read is not answered":  {func(c *cluster) { c.readsHang = true }, result.ClusterUnreachable, timeout + minute},
		"the same in a recording of format 1": {func(c *cluster) { c.readsHang, c.options.OldRecording = true, true }, result.ClusterUnreachable, timeout + 6*second},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.options.Timeout = timeout
			c.stuckCanary()
			test.setUp(c)
			c.run().ends(test.want).at(test.at)
		})
	}
}

func TestFaultEndsOneRolloutOrAll(t *testing.T) {
	for name, test := range map[string]struct {
		target model.Ref
		want   []result.Reason
	}{
		"one": {model.Ref{Kind: model.KindRollout, Namespace: "shop", Name: "api"}, []result.Reason{result.Completed, result.Forbidden}},
		"all": {model.Ref{}, []result.Reason{result.Forbidden, result.Forbidden}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.at(minute, c.pausedAtHalf().resume)
			c.canary("api", manualPause).deploy("v2").goTo(0)
			c.at(10*second, func() {
				c.emit(model.Change{Op: model.OpFault, Target: test.target, Reason: string(result.Forbidden), Message: "no right"})
			})
			o := c.run().ends(result.Forbidden)
			if got := []result.Reason{o.Rollouts[0].Reason, o.Rollouts[1].Reason}; !slices.Equal(got, test.want) {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}

func TestCancellationGivesItsCause(t *testing.T) {
	for want, cause := range map[result.Reason]error{
		result.Terminated: &result.Problem{Reason: result.Terminated, Message: "got SIGTERM"}, result.Interrupted: nil,
	} {
		c := newCluster(t)
		c.pausedAtHalf()
		c.runUntil(c.cancelAt(10*second, cause)).ends(want).at(10 * second)
	}
}

func TestVerdictStandsWhileOtherRolloutsGoOn(t *testing.T) {
	c := newCluster(t)
	web := c.pausedAtHalf()
	c.at(10*second, web.resume)
	c.at(20*second, func() { web.deploy("v3") })
	c.at(minute, c.canary("api", manualPause).deploy("v2").goTo(0).resume)
	c.run().ends(result.Completed).at(minute)
}

// Some CI systems end a job that prints nothing.
func TestTheLogIsNeverQuietForLong(t *testing.T) {
	for name, setUp := range map[string]func(*cluster){
		"one Rollout":      func(*cluster) {},
		"several Rollouts": func(c *cluster) { c.canary("api", manualPause).deploy("v2").goTo(0) },
		"an outage":        func(c *cluster) { c.outage(10*second, 4*minute) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.pausedAtHalf()
			setUp(c)
			c.run().keepsWaiting()
			var last time.Duration
			for _, l := range append(c.lines, line{at: horizon}) {
				if l.at-last > 30*second {
					t.Fatalf("no line between %s and %s", last, l.at)
				}
				last = l.at
			}
			if most := int(horizon/(30*second)) + 10; len(c.lines) > most {
				t.Errorf("%d lines, want at most %d", len(c.lines), most)
			}
		})
	}
}

func TestRecordGetsReadsAndWritesButNoLogs(t *testing.T) {
	c := recovering(t, judge.FailureAbort)
	c.options.Logs = true
	c.pausedAtHalf().crashLoop("v2", false)
	c.run().ends(result.CrashLoop)
	var ops []string
	for _, change := range c.recorded {
		ops = append(ops, string(change.Op))
	}
	if got := strings.Join(slices.Compact(slices.Clone(ops)), " "); !strings.HasPrefix(got, "list ask read wrote put") || slices.Contains(ops, "") || strings.Contains(got, "logs") {
		t.Errorf("recorded %s", got)
	}
}
