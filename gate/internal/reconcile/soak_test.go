package reconcile_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	promotedAt = 10 * second
	soakEnds   = promotedAt + 5*minute
)

// soaking returns a run with --soak 5m, of an update that is promoted at promotedAt.
func soaking(t *testing.T) (*cluster, *app) {
	c := newCluster(t)
	c.options.Soak = 5 * minute
	web := c.canary("web").deploy("v2")
	c.at(promotedAt, func() { web.complete() })
	return c, web
}

// restarted gives the first pods of v2 these restart counts. They are up again.
func (a *app) restarted(counts ...int) {
	a.editPod = func(rs *model.ReplicaSet, pod *model.Pod) {
		if i := int(pod.Name[len(pod.Name)-1] - '0'); rs.Hash == "v2" && i < len(counts) && counts[i] > 0 {
			pod.Containers[0].Restarts, pod.Containers[0].Exit = counts[i], &model.Exit{Code: 1, Reason: "Error"}
		}
	}
}

// restartedAfter has every pod of v2 start again now, after a run of that length.
func (a *app) restartedAfter(ran time.Duration, restarts int) {
	now := a.c.clock()
	a.editPod = func(rs *model.ReplicaSet, pod *model.Pod) {
		if c := &pod.Containers[0]; rs.Hash == "v2" {
			c.Restarts, c.Started, c.Exit = restarts, now, &model.Exit{Code: 1, Started: now.Add(-ran), Finished: now}
		}
	}
}

func (o outcome) proves(name result.ProofName, state result.ProofState, message string) outcome {
	o.c.t.Helper()
	if got := o.Rollouts[0].Proofs; !slices.ContainsFunc(got, func(p result.Proof) bool {
		return p.Name == name && p.State == state && strings.Contains(p.Message, message)
	}) {
		o.failf("got the proofs %+v, want %s %s with %q", got, name, state, message)
	}
	return o
}

func TestSoak(t *testing.T) {
	for name, test := range map[string]struct {
		script func(*cluster, *app)
		want   result.Reason
		at     time.Duration
		proof  string
	}{
		"nothing happens": {func(*cluster, *app) {}, result.Completed, soakEnds, "with no crash"},
		"one crash": {func(c *cluster, web *app) {
			c.at(minute, func() { web.restarted(1) })
		}, result.Completed, soakEnds, "1 pod crashed once"},
		"a crash before it, and one in it": {func(c *cluster, web *app) {
			c.at(second, func() { web.restarted(1) })
			c.at(minute, func() { web.restarted(2) })
		}, result.Completed, soakEnds, "1 pod crashed once"},
		"one container crashes twice": {func(c *cluster, web *app) {
			c.at(minute, func() { web.restarted(1) })
			c.at(4*minute, func() { web.restarted(2) })
		}, result.SoakFailed, 4 * minute, "crashed 2 times"},
		"more pods crash than may be unavailable": {func(c *cluster, web *app) {
			c.at(minute, func() { web.restarted(1, 1) })
		}, result.SoakFailed, minute, "2 pods have crashed"},
		"as many pods crash as may be unavailable": {func(c *cluster, web *app) {
			web.rollout.MaxUnavailable = 2
			c.at(minute, func() { web.restarted(1, 1) })
		}, result.Completed, soakEnds, "2 pods crashed once"},
		"pods turn unready": {func(c *cluster, web *app) {
			c.at(minute, func() { web.replicaSet("v2").Available = 2 })
		}, result.SoakFailed, 2 * minute, "2 of 4 pods ready"},
		"pods turn unready for less than the grace": {func(c *cluster, web *app) {
			c.at(minute, func() { web.replicaSet("v2").Available = 2 })
			c.at(110*second, func() { web.scale("v2", 4) })
		}, result.Completed, soakEnds + 50*second, "not counting 50s in which too few pods were ready"},
		"short dips add up": {func(c *cluster, web *app) {
			for at := minute; at < soakEnds; at += 30 * second {
				c.at(at, func() { web.replicaSet("v2").Available = 2 })
				c.at(at+25*second, func() { web.scale("v2", 4) })
			}
		}, result.SoakFailed, 130 * second, "have been down for 1m"},
		"a dip at the end needs a grace of calm": {func(c *cluster, web *app) {
			c.at(soakEnds-5*second, func() { web.replicaSet("v2").Available = 2 })
			c.at(soakEnds, func() { web.scale("v2", 4) })
		}, result.Completed, soakEnds + minute, "no crash"},
		"a drain takes most pods for a while": {func(c *cluster, web *app) {
			c.at(minute, func() { web.scale("v2", 1) })
			c.at(3*minute, func() { web.scale("v2", 4) })
		}, result.Completed, soakEnds, "no crash"},
		"a drain takes all pods for a while": {func(c *cluster, web *app) {
			c.at(minute, func() { web.scale("v2", 0) })
			c.at(3*minute, func() { web.scale("v2", 4) })
		}, result.Completed, soakEnds + 2*minute, "no crash"},
		"crashes at start-up, and then stays up": {func(c *cluster, web *app) {
			c.at(15*second, func() { web.restartedAfter(5*second, 1) })
			c.at(30*second, func() { web.restartedAfter(5*second, 2) })
		}, result.Completed, soakEnds + 80*second, "8 exits at start-up"},
		"crashes after start-up": {func(c *cluster, web *app) {
			c.at(25*second, func() { web.restartedAfter(11*second, 1) })
		}, result.SoakFailed, 25 * second, "4 pods have crashed"},
		"no more turn unready than may be unavailable": {func(c *cluster, web *app) {
			c.at(minute, func() { web.replicaSet("v2").Available = 3 })
		}, result.Completed, soakEnds, "no crash"},
		"an autoscaler adds slow pods": {func(c *cluster, web *app) {
			c.at(4*minute, func() { web.rollout.Replicas, web.replicaSet("v2").Pods = 8, 8 })
			c.at(7*minute, func() { web.scale("v2", 8) })
		}, result.Completed, 7 * minute, "no crash"},
		"an autoscaler adds pods that never come up": {func(c *cluster, web *app) {
			c.at(4*minute, func() { web.rollout.Replicas, web.replicaSet("v2").Pods = 8, 8 })
		}, result.SoakFailed, 14 * minute, "no more have come up"},
		"blind time": {func(c *cluster, _ *app) { c.outage(minute, 3*minute) }, result.Completed, soakEnds + 2*minute, "no crash"},
	} {
		t.Run(name, func(t *testing.T) {
			c, web := soaking(t)
			test.script(c, web)
			state := result.Proven
			if test.want == result.SoakFailed {
				state = result.Disproven
			}
			c.run().ends(test.want).at(test.at).proves(result.ProofSoak, state, test.proof).wroteNothing()
		})
	}
}

func TestSoakWithoutPodsIsNotProven(t *testing.T) {
	c, _ := soaking(t)
	c.forbidden = []model.Collection{model.Pods}
	c.run().ends(result.Completed).at(soakEnds).proves(result.ProofSoak, result.Unknown, "pods are not examined")
}

func TestSoakDoesNotDelayARefusal(t *testing.T) {
	c, _ := soaking(t)
	c.options.Strict = true
	c.run().ends(result.NotProven).at(promotedAt)
}

func TestSoakEndsWhenAnotherUpdateTakesOver(t *testing.T) {
	c, web := soaking(t)
	c.options.OnFailure = judge.FailureRollback
	c.at(minute, func() { web.deploy("v3") })
	c.run().ends(result.NewerUpdate).wroteNothing()
}

func TestRollbackAfterTheSoak(t *testing.T) {
	c, web := soaking(t)
	c.options.OnFailure = judge.FailureRollback
	c.at(minute, func() { web.restarted(2) })
	c.run().ends(result.SoakFailed).wrote(due{model.Restore, minute}, due{model.PromoteFull, minute}).reports(rolledBack)
}

func TestSoakRollsBackWhatWasStableOnlyIfItsRevisionIsNamed(t *testing.T) {
	for _, revision := range []int{0, 2} {
		c := newCluster(t)
		c.options.Soak, c.options.OnFailure, c.options.Expect.Revision = 5*minute, judge.FailureRollback, revision
		web := c.canary("web").deploy("v2").complete()
		c.at(minute, func() { web.restarted(2) })
		if o := c.run().ends(result.SoakFailed); revision == 0 {
			o.wroteNothing()
		} else {
			o.reports(rolledBack)
		}
	}
}
