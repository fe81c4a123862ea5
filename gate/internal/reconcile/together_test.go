package reconcile_test

import (
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func together(t *testing.T) *cluster {
	c := newCluster(t)
	c.options.Together, c.options.OnPause, c.options.OnFailure = true, judge.PausePromote, judge.FailureRollback
	return c
}

func TestTogetherPromotesInRounds(t *testing.T) {
	c := together(t)
	c.canary("api", setWeight(25), manualPause, setWeight(50), manualPause).deploy("v2").goTo(0)
	web := c.canary("web", setWeight(25), manualPause, model.Step{Kind: model.StepTimed, Seconds: 600}, manualPause).deploy("v2")
	c.at(minute, func() { web.goTo(0) })
	c.at(3*minute, web.resume)
	first, second := due{model.Promote, minute}, due{model.Promote, 3 * minute}
	c.run().ends(result.Completed).wrote(first, first, second, second)
}

func TestTogetherUndoesAllThatChanged(t *testing.T) {
	c := together(t)
	c.canary("api", setWeight(50), manualPause).deploy("v2").goTo(0)
	cart := c.canary("cart").deploy("v2")
	c.canary("same")
	web := c.canary("web", setWeight(50), manualPause).deploy("v2")
	c.at(second, func() { cart.complete() })
	c.at(minute, web.acknowledgeAbort)
	o := c.run().ends(result.Aborted).each(result.CalledOff, result.CalledOff, result.AlreadyStable, result.Aborted)
	o.wrote(due{model.Abort, minute}, due{model.Restore, minute}, due{model.PromoteFull, minute})
}

func TestTogetherUndoesNothingAfterAVerdictThatIsNoFault(t *testing.T) {
	c := together(t)
	c.canary("api", setWeight(50), manualPause).deploy("v2").goTo(0)
	web := c.canary("web", setWeight(50), manualPause).deploy("v2")
	c.at(minute, func() { web.deploy("v3") })
	c.run().ends(result.NewerUpdate).at(minute).each(result.CalledOff, result.NewerUpdate).wroteNothing()
}

func TestTogetherStopsBlueGreenAtItsPause(t *testing.T) {
	c := together(t)
	c.options.Until.Weight = 50
	c.canary("api", setWeight(50), manualPause).deploy("v2").goTo(0)
	c.blueGreen("web", model.BlueGreen{Manual: true}).deploy("v2").preview()
	c.run().each(result.TargetReached, result.TargetReached).wroteNothing()
}

func TestTogetherUndoesAnUpdateThatHadEndedAtItsPause(t *testing.T) {
	c := together(t)
	c.options.OnPause = judge.PauseExit
	c.canary("api", setWeight(50), manualPause).deploy("v2").goTo(0)
	c.at(minute, c.canary("web", setWeight(50), manualPause).deploy("v2").acknowledgeAbort)
	c.run().each(result.CalledOff, result.Aborted).wrote(due{model.Abort, minute})
}

// setAvailable makes that many of the newest pods available.
func (a *app) setAvailable(pods int) { a.replicaSet(a.rollout.Status.Hash).Available = pods }

func TestTogetherWatchesAWorkloadThatHasPassed(t *testing.T) {
	for name, test := range map[string]struct {
		heals, watchesStale bool
	}{"it stays down": {}, "it heals": {heals: true}, "only a fresh read shows it": {watchesStale: true}} {
		t.Run(name, func(t *testing.T) {
			c := together(t)
			c.options.OnFailure = judge.FailureNone
			cart := c.canary("cart").deploy("v2").complete()
			web := c.canary("web", setWeight(50), manualPause).deploy("v2")
			if test.watchesStale {
				c.at(10*second, func() { web.goTo(0); c.at(c.now, func() { c.watchesStale = true; cart.setAvailable(0) }) })
			} else {
				c.at(10*second, func() { cart.setAvailable(0) })
				c.at(minute, func() { web.goTo(0) })
			}
			if !test.heals {
				c.run().endsAs(result.Stalled).wroteNothing()
				return
			}
			c.at(2*minute, func() { cart.setAvailable(4) })
			c.run().endsAs(result.Passed).wrote(due{model.Promote, 2 * minute})
		})
	}
}

func TestTogetherDoesNotStallAWorkloadThatWaitsForTheOthers(t *testing.T) {
	c := together(t)
	c.canary("cart").deploy("v2").complete()
	web := c.canary("web", model.Step{Kind: model.StepTimed, Seconds: 900}).deploy("v2").goTo(0)
	c.at(15*minute, func() { web.complete() })
	c.run().endsAs(result.Passed).at(15 * minute)
}

func TestTogetherHasOneSoak(t *testing.T) {
	c := together(t)
	c.options.Soak = minute
	cart, web := c.canary("cart").deploy("v2"), c.canary("web").deploy("v2")
	c.at(second, func() { cart.complete() })
	c.at(5*minute, func() { web.complete() })
	c.run().ends(result.Completed).at(6 * minute)

	c = together(t)
	c.options.Soak, c.options.OnFailure = minute, judge.FailureNone
	cart, web = c.canary("cart").deploy("v2"), c.canary("web").deploy("v2")
	c.at(second, func() { cart.complete() })
	c.at(5*minute, func() { web.complete() })
	c.at(5*minute+30*second, func() { cart.setAvailable(0) })
	c.run().ends(result.SoakFailed)
}
