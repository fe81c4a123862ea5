package reconcile_test

import (
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

var (
	restore     = due{model.Restore, stallAfterPromotion}
	promoteFull = due{model.PromoteFull, stallAfterPromotion + controllerTime}
	rolledBack  = confirmed("rollback", "(shop/web:v1) is stable again, as revision 3")
)

func TestRollbackRestoresTheStableTemplateAndSkipsItsSteps(t *testing.T) {
	c := recovering(t, judge.FailureRollback)
	c.promotedAndStuck()
	c.run().ends(result.PodsNotReady).wrote(restore, promoteFull).reports(rolledBack)
	if w := c.writes[0]; w.From != "web-v1" || w.Workload != nil {
		t.Errorf("got %+v", w)
	}
}

func TestRollbackWritesToTheReferencedWorkload(t *testing.T) {
	c := recovering(t, judge.FailureRollback)
	web := c.canary("web", setWeight(50), manualPause).useWorkloadRef().stallsOncePromoted()
	// A Rollout that is newer than the restore must not be taken for a sign of it.
	c.answers = []answer{{before: web.touch}}
	c.run().wrote(restore, promoteFull).reports(rolledBack)
	if w := c.writes[0]; w.From != "web-v1" || w.Workload == nil || *w.Workload != *web.rollout.WorkloadRef {
		t.Errorf("got %+v", w)
	}
}

func TestRollbackSkipsARevisionThatWasNeverStable(t *testing.T) {
	c := recovering(t, judge.FailureRollback)
	c.canary("web", setWeight(50), manualPause).deploy("aborted").stallsOncePromoted()
	c.run().wrote(restore, promoteFull).reports(confirmed("rollback", "shop/web:v1"))
}

func TestAbortCannotUndoAPromotion(t *testing.T) {
	c := recovering(t, judge.FailureAbort)
	c.promotedAndStuck()
	c.run().ends(result.PodsNotReady).wroteNothing().reports(unconfirmed("abort", "already promoted"))
}

func TestRollbackIsRefused(t *testing.T) {
	for name, test := range map[string]struct {
		setUp func(*cluster)
		why   string
	}{
		"the earlier ReplicaSet is gone": {func(c *cluster) {
			web := c.promotedAndStuck()
			c.at(10*second, func() { web.removeReplicaSet("v1") })
		}, "cannot be known"},
		"the earlier revision was down": {func(c *cluster) { c.promotedAndStuck().replicaSet("v1").Available = 0 }, "had no pod available"},
		"the workload cannot be read": {func(c *cluster) {
			c.forbidden = []model.Collection{model.Workloads}
			c.canary("web", setWeight(50), manualPause).useWorkloadRef().stallsOncePromoted()
		}, "cannot be read"},
	} {
		t.Run(name, func(t *testing.T) {
			c := recovering(t, judge.FailureRollback)
			test.setUp(c)
			c.run().endsAs(result.Stalled).wroteNothing().reports(unconfirmed("rollback", test.why))
		})
	}
}

func TestAbortBecomesARollbackIfThePromotionWinsTheRace(t *testing.T) {
	c := recovering(t, judge.FailureRollback)
	web := c.stuckCanary()
	c.answers = []answer{{before: func() { web.complete() }}}
	c.run().wrote(due{model.Abort, deadline}, due{model.Restore, deadline}, due{model.PromoteFull, deadline + controllerTime}).reports(rolledBack)
}

func TestRestoreThatFails(t *testing.T) {
	for name, test := range map[string]struct {
		answers func(*app) []answer
		writes  []due
		action  result.Action
	}{
		"a conflict": {func(a *app) []answer { return []answer{{before: a.rescale}} }, []due{restore, restore, promoteFull}, rolledBack},
		"a conflict with a newer update": {
			func(a *app) []answer { return []answer{{before: func() { a.deploy("v3") }}} },
			[]due{restore}, unconfirmed("rollback", "the template has changed"),
		},
		"a refusal": {func(*app) []answer { return []answer{refused} }, []due{restore}, unconfirmed("rollback", "denied by the webhook")},
		"lost on the way": {
			func(*app) []answer { return []answer{lostOnTheWay} },
			[]due{restore, {model.Restore, restore.at + 2*second}, {model.PromoteFull, promoteFull.at + 2*second}}, rolledBack,
		},
		"its answer lost": {func(*app) []answer { return []answer{answerWasLost} }, []due{restore, promoteFull}, rolledBack},
		"the full promotion conflicts": {
			func(a *app) []answer { return []answer{{}, {before: a.rescale}} }, []due{restore, promoteFull, promoteFull}, rolledBack,
		},
		"the full promotion is refused": {
			func(*app) []answer { return []answer{{}, refused} }, []due{restore, promoteFull}, unconfirmed("rollback", "denied by the webhook"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := recovering(t, judge.FailureRollback)
			c.answers = test.answers(c.promotedAndStuck())
			c.run().ends(result.PodsNotReady).wrote(test.writes...).reports(test.action)
		})
	}
}

// After the restore the script plays the controller, from 5 seconds on.
func TestFullPromotionIsOnlyForTheRestoredTemplate(t *testing.T) {
	const first, later = stallAfterPromotion + 5*second, stallAfterPromotion + 13*second
	for name, test := range map[string]struct {
		first, later func(*app)
		writes       []due
		action       result.Action
	}{
		"somebody deploys over it": {
			func(a *app) { a.deploy("v3") }, func(*app) {},
			[]due{restore}, unconfirmed("rollback", "replaced by somebody else"),
		},
		"the revision rises before the status follows": {
			func(a *app) { a.rollout.Revision++ },
			func(a *app) { a.rollout.Revision--; a.startUpdate("v1"); a.controllerDown = false },
			[]due{restore, {model.PromoteFull, later}}, rolledBack,
		},
		"the bad revision recovers before the controller starts": {
			func(a *app) { a.scale("v2", 4); a.rollout.Revision++ },
			func(a *app) { a.rollout.Revision--; a.startUpdate("v1"); a.controllerDown = false },
			[]due{restore, {model.PromoteFull, later}}, rolledBack,
		},
		"the old status is stamped with the new generation": {
			func(a *app) { a.scale("v2", 4); a.rollout.Revision++; a.rollout.Status.ObservedGeneration++ },
			func(a *app) { a.rollout.Revision--; a.startUpdate("v1"); a.controllerDown = false },
			[]due{restore, {model.PromoteFull, later}}, rolledBack,
		},
		"the controller promotes it by itself": {
			func(a *app) { a.startUpdate("v1"); a.complete().replicaSet("v1").Available = 1 },
			func(a *app) { a.scale("v1", 4) },
			[]due{restore}, rolledBack,
		},
		"somebody has asked for it already": {
			func(a *app) { a.startUpdate("v1"); a.rollout.Status.PromoteFull = true },
			func(a *app) { a.complete() },
			[]due{restore}, rolledBack,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := recovering(t, judge.FailureRollback)
			web := c.promotedAndStuck()
			web.controllerDown = true
			c.at(first, func() { test.first(web) })
			c.at(later, func() { test.later(web) })
			if o := c.run().wrote(test.writes...).reports(test.action); test.action.Confirmed {
				o.at(later)
			}
		})
	}
}

func TestRollbackGetsTheProgressDeadline(t *testing.T) {
	c := recovering(t, judge.FailureRollback)
	c.options.ProgressDeadline = 3 * minute
	c.promotedAndStuck().controllerDown = true
	c.run().at(5*second + 6*minute).reports(unconfirmed("rollback", "the restored template to become stable"))
}

// With no ReplicaSet to check it against, only the revision shows that a status is about the restored template.
func TestRollbackIsNotConfirmedByTheBadRevisionsStatus(t *testing.T) {
	c := recovering(t, judge.FailureRollback)
	web := c.promotedAndStuck()
	web.controllerDown = true
	c.at(stallAfterPromotion+5*second, func() {
		c.forbidden = []model.Collection{model.ReplicaSets}
		web.sendList(model.ReplicaSets)
		web.scale("v2", 4)
		web.rollout.Status.ObservedGeneration++
	})
	c.run().wrote(restore).reports(unconfirmed("rollback", "gave up"))
}

func TestRolloutIsDeletedDuringTheRollback(t *testing.T) {
	c := recovering(t, judge.FailureRollback)
	web := c.promotedAndStuck()
	web.controllerDown = true
	c.at(stallAfterPromotion+5*second, func() {
		c.emit(model.Change{Op: model.OpBlind, Message: "the watch of ReplicaSets fails"})
		web.deleted = true
	})
	c.run().wrote(restore).reports(unconfirmed("rollback", "after 5m of retrying"))
}
