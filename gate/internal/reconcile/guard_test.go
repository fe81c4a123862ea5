package reconcile_test

import (
	"slices"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// rescale changes the spec and leaves the template alone, as an autoscaler does.
func (a *app) rescale() {
	a.rollout.Generation++
	a.rollout.Status.ObservedGeneration = a.rollout.Generation
}

func TestStatusUpdatesDoNotStopARecovery(t *testing.T) {
	t.Run("abort", func(t *testing.T) {
		c := recovering(t, judge.FailureAbort)
		c.answers = slices.Repeat([]answer{{before: c.stuckCanary().touch}}, 1000)
		c.run().wrote(due{model.Abort, deadline}).reports(confirmed("abort", "is aborted"))
	})
	t.Run("rollback", func(t *testing.T) {
		c := recovering(t, judge.FailureRollback)
		c.answers = slices.Repeat([]answer{{before: c.promotedAndStuck().touch}}, 1000)
		c.run().wrote(restore, promoteFull).reports(rolledBack)
	})
}

func TestRestoreWhoseAnswerIsLost(t *testing.T) {
	const first, later = stallAfterPromotion + second, stallAfterPromotion + 13*second
	takeUp := func(a *app) {
		a.rollout.Revision = 2
		a.startUpdate("v1")
		a.controllerDown = false
	}
	t.Run("is known while the controller has raised only the revision", func(t *testing.T) {
		c := recovering(t, judge.FailureRollback)
		web := c.promotedAndStuck()
		web.controllerDown, c.answers = true, []answer{answerWasLost}
		c.at(first, func() { web.rollout.Revision++ })
		c.at(later, func() { takeUp(web) })
		c.run().wrote(restore, due{model.PromoteFull, later}).reports(rolledBack)
	})
	// A restore that only removes a field leaves its field manager owning nothing.
	t.Run("is known without a mark", func(t *testing.T) {
		c := recovering(t, judge.FailureRollback)
		web := c.promotedAndStuck()
		web.controllerDown, c.answers = true, []answer{answerWasLost}
		c.at(first, func() { web.rollout.Restoration = model.Restoration{} })
		c.at(later, func() { takeUp(web) })
		c.run().wrote(restore, due{model.PromoteFull, later}).reports(rolledBack)
	})
	t.Run("is not taken for somebody else's update", func(t *testing.T) {
		c := recovering(t, judge.FailureRollback)
		web := c.promotedAndStuck()
		c.answers = []answer{lostOnTheWay}
		c.at(first, func() { web.deploy("v3") })
		c.run().wrote(restore).reports(unconfirmed("rollback", "the template has changed"))
	})
}

func TestOutageDoesNotUseUpARecovery(t *testing.T) {
	const back = stallAfterPromotion + 70*second
	c := recovering(t, judge.FailureRollback)
	c.promotedAndStuck()
	c.answers = []answer{lostOnTheWay}
	c.outage(stallAfterPromotion+second, back)
	c.run().wrote(restore, due{model.Restore, back}, due{model.PromoteFull, back + controllerTime}).reports(rolledBack)
}
