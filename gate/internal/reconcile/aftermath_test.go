package reconcile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// serves wants what each workload is serving at the end, in order.
func (o outcome) serves(want ...string) outcome {
	o.c.t.Helper()
	var got []string
	for _, r := range o.Rollouts {
		got = append(got, r.Serving)
	}
	if !slices.Equal(got, want) {
		o.failf("serving %q, want %q", got, want)
	}
	return o
}

// undid wants the parts that were taken back, and those that were not, each as names with spaces between them.
func (o outcome) undid(taken, left string) outcome {
	o.c.t.Helper()
	names := func(parts []result.Part) string {
		var all []string
		for _, p := range parts {
			all = append(all, p.What)
		}
		return strings.Join(all, " ")
	}
	if names(o.TakenBack) != taken || names(o.NotTakenBack) != left {
		o.failf("took back %+v and left %+v, want %q and %q", o.TakenBack, o.NotTakenBack, taken, left)
	}
	return o
}

func TestServingIsWhatARollbackLeft(t *testing.T) {
	c := recovering(t, judge.FailureRollback)
	c.promotedAndStuck()
	c.run().serves("revision 3 (shop/web:v1) on 4 pods").undid("shop/web", "")
}

func TestServingFollowsTheRouterAndTheActiveService(t *testing.T) {
	c := newCluster(t)
	c.options.OnPause = judge.PauseExit
	c.routedCanary("web", setWeight(20), manualPause).deploy("v2").goTo(0)
	o := c.run().ends(result.AwaitingPromotion)
	old, updated, _ := strings.Cut(o.Rollouts[0].Serving, ", and ")
	if !strings.HasSuffix(old, "with 80% of the traffic") || !strings.HasSuffix(updated, "with 20% of the traffic") {
		o.failf("serving %q", o.Rollouts[0].Serving)
	}

	c = newCluster(t)
	c.options.OnPause = judge.PauseExit
	c.blueGreen("web", model.BlueGreen{Manual: true}).deploy("v2").preview()
	c.run().ends(result.AwaitingPromotion).serves("revision 1 (shop/web:v1) on 4 pods")
}

func TestServingSaysWhenItIsNoLongerSeen(t *testing.T) {
	c := newCluster(t)
	api, web := c.canary("api").deploy("v2"), c.canary("web").deploy("v2")
	c.at(second, func() { api.complete() })
	c.at(2*minute, func() { web.complete() })
	o := c.run().ends(result.Completed)
	if !strings.Contains(o.Rollouts[0].Serving, "last seen") || strings.Contains(o.Rollouts[1].Serving, "last seen") {
		o.failf("serving %q and %q", o.Rollouts[0].Serving, o.Rollouts[1].Serving)
	}
}

func TestOneCommandIsAdvisedForAReleaseThatFellTogether(t *testing.T) {
	for _, mode := range []judge.OnFailure{judge.FailureNone, judge.FailureRollback} {
		c := recovering(t, mode)
		c.options.Together = true
		c.canary("api", setWeight(50), manualPause).deploy("v2").goTo(0)
		c.canary("same")
		c.promotedAndStuck()
		o := c.run().endsAs(result.Stalled)
		want := "rollout/api rollout/web -n shop --revision rollout/api=2,rollout/web=2 --to-revision rollout/api=1,rollout/web=1"
		if mode == judge.FailureRollback {
			want = ""
			o.undid("shop/api shop/web", "")
		}
		if o.UndoArguments != want || strings.Contains(o.Next, "rollout-gate") {
			o.failf("%s: got the arguments %q, and the advice %q", mode, o.UndoArguments, o.Next)
		}
	}
}

func TestAbortByTheControllerLeavesTheTemplateInPlace(t *testing.T) {
	c := newCluster(t)
	web := c.canary("web", setWeight(50), manualPause).deploy("v2")
	c.at(minute, web.acknowledgeAbort)
	c.run().ends(result.Aborted).undid("", "shop/web").advises("rollout-gate retry")
}

func TestAProofFromBeforeTheSoakSaysSo(t *testing.T) {
	c, web := soaking(t)
	c.at(minute, func() { web.setAvailable(0) })
	c.run().ends(result.SoakFailed).proves(result.ProofPods, result.Proven, "available when the soak began")

	c, _ = soaking(t)
	o := c.run().ends(result.Completed)
	if slices.ContainsFunc(o.Rollouts[0].Proofs, func(p result.Proof) bool { return strings.Contains(p.Message, "when the soak began") }) {
		o.failf("a proof that still holds is dated: %+v", o.Rollouts[0].Proofs)
	}
}
