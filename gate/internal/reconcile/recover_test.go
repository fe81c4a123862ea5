package reconcile_test

import (
	"slices"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// deadline is the --progress-deadline of these tests, and so the time of a stall's verdict.
const deadline = 20 * second

func recovering(t *testing.T, mode judge.OnFailure) *cluster {
	c := newCluster(t)
	c.options.OnFailure, c.options.ProgressDeadline = mode, deadline
	return c
}

// stuck starts revision 2, with two new pods of which only one ever becomes available.
func (a *app) stuck() *app {
	rs := a.deploy("v2").replicaSet("v2")
	rs.Desired, rs.Pods, rs.Available = 2, 2, 1
	return a
}

func (c *cluster) stuckCanary() *app { return c.canary("web", setWeight(50), manualPause).stuck() }

// stallsOncePromoted starts revision 2. It becomes stable after 5 seconds, and then stalls with one pod of four.
func (a *app) stallsOncePromoted() *app {
	a.deploy("v2")
	a.c.at(5*second, func() { a.complete().replicaSet("v2").Available = 1 })
	return a
}

// stallAfterPromotion is the time of the verdict on stallsOncePromoted.
const stallAfterPromotion = 5*second + deadline

func (c *cluster) promotedAndStuck() *app {
	return c.canary("web", setWeight(50), manualPause).stallsOncePromoted()
}

var bothModes = []judge.OnFailure{judge.FailureAbort, judge.FailureRollback}

func TestAbortsAnUpdateThatIsNotPromoted(t *testing.T) {
	for _, mode := range bothModes {
		t.Run(string(mode), func(t *testing.T) {
			c := recovering(t, mode)
			web := c.stuckCanary()
			c.run().ends(result.PodsNotReady).wrote(due{model.Abort, deadline}).at(deadline + 2*controllerTime).
				reports(confirmed("abort", "revision 2 is aborted"))
			if web.rollout.AbortedFor != string(result.PodsNotReady) {
				t.Errorf("the abort carries the reason %q", web.rollout.AbortedFor)
			}
		})
	}
}

func TestAbortsOnEachBadVerdict(t *testing.T) {
	t.Run("failed", func(t *testing.T) {
		c := recovering(t, judge.FailureAbort)
		c.pausedAtHalf().crashLoop("v2", false)
		c.run().ends(result.CrashLoop).wrote(due{model.Abort, 2 * c.options.Grace})
	})
	t.Run("unverified", func(t *testing.T) {
		c := recovering(t, judge.FailureAbort)
		c.inconclusive()
		c.run().ends(result.AnalysisInconclusive).wrote(due{model.Abort, 0})
	})
}

// inconclusive adds a canary that is paused on an inconclusive analysis, under --on-pause exit.
func (c *cluster) inconclusive() *app {
	c.options.OnPause = judge.PauseExit
	web := c.canary("web", setWeight(50), analysisStep, setWeight(75), manualPause).deploy("v2").goTo(0)
	web.finish(web.runs[0], model.Inconclusive)
	web.pause(model.PauseInconclusiveAnalysis)
	return web
}

func TestOtherVerdictsSetOffNoRecovery(t *testing.T) {
	for want, setUp := range map[result.Reason]func(*cluster){
		result.Completed:         func(c *cluster) { c.at(minute, c.pausedAtHalf().resume) },
		result.AwaitingPromotion: func(c *cluster) { c.pausedAtHalf(); c.options.OnPause = judge.PauseExit },
		result.TimedOut:          func(c *cluster) { c.stuckCanary(); c.options.Timeout = deadline / 2 },
		result.Interrupted:       func(c *cluster) { c.pausedAtHalf() },
		result.TargetOutOfRange:  func(c *cluster) { c.stuckCanary(); c.options.Until.Step = 9 },
		result.UpdateNotSynced:   func(c *cluster) { c.stuckCanary(); c.expectImages("shop/web:v3") },
		result.NewerUpdate: func(c *cluster) {
			web := c.stuckCanary()
			c.at(10*second, func() { web.deploy("v3") })
		},
	} {
		t.Run(string(want), func(t *testing.T) {
			c := recovering(t, judge.FailureRollback)
			setUp(c)
			c.run().ends(want).wroteNothing().reports()
		})
	}
}

func TestRecoveryMustBeAskedFor(t *testing.T) {
	t.Run("--on-failure none", func(t *testing.T) {
		c := recovering(t, judge.FailureNone)
		c.stuckCanary()
		c.run().ends(result.PodsNotReady).wroteNothing().reports()
	})
	t.Run("read-only", func(t *testing.T) {
		c := recovering(t, judge.FailureAbort)
		c.options.ReadOnly = true
		c.stuckCanary()
		c.run().ends(result.PodsNotReady).wroteNothing().reports()
	})
}

func TestRecoveryIsWithheld(t *testing.T) {
	for name, test := range map[string]struct {
		setUp func(*cluster)
		why   string
	}{
		"the Rollout is deleted": {func(c *cluster) {
			web := c.stuckCanary()
			c.at(5*second, func() { web.deleted = true })
		}, "the Rollout is gone"},
		"the Rollout is being deleted": {func(c *cluster) {
			web := c.stuckCanary()
			c.at(5*second, func() { web.rollout.Deleting = true })
		}, "the Rollout is gone"},
		"the controller never started": {func(c *cluster) { c.canary("web", setWeight(50), manualPause).apply("v2") }, "never started"},
		"it was stable at the start": {func(c *cluster) {
			c.canary("web").deploy("v2").complete().replicaSet("v2").Available = 1
		}, "already stable"},
		"it is a first deploy": {func(c *cluster) {
			web := c.canary("web")
			web.rollout.Status.StableHash, web.rollout.Status.Phase, web.replicaSet("v1").Available, web.events = "", "Progressing", 1, nil
		}, "first deploy"},
		"somebody asked for a full promotion": {func(c *cluster) { c.stuckCanary().rollout.Status.PromoteFull = true }, "somebody promoted"},
		"somebody promoted it in full": {func(c *cluster) {
			web := c.stuckCanary()
			c.at(4*second, func() { web.rollout.Status.PromoteFull = true })
			c.at(5*second, func() { web.completeAs("Full promotion requested").replicaSet("v2").Available = 1 })
		}, "somebody promoted"},
		"somebody promoted it past its analysis": {func(c *cluster) {
			web := c.canary("web", setWeight(50), analysisStep, manualPause).deploy("v2").goTo(0)
			c.at(5*second, func() {
				web.runs[0].Terminated, web.runs[0].Phase = true, model.Successful
				web.resume()
			})
		}, "somebody promoted"},
	} {
		for _, mode := range bothModes {
			t.Run(name+"/"+string(mode), func(t *testing.T) {
				c := recovering(t, mode)
				test.setUp(c)
				c.run().wroteNothing().reports(unconfirmed(string(mode), test.why))
			})
		}
	}
}

func TestAbortAfterAConflict(t *testing.T) {
	t.Run("is read and sent again", func(t *testing.T) {
		c := recovering(t, judge.FailureAbort)
		c.answers = []answer{{before: c.stuckCanary().rescale}}
		c.run().wrote(due{model.Abort, deadline}, due{model.Abort, deadline}).reports(confirmed("abort", "is aborted"))
	})
	for name, test := range map[string]struct {
		meanwhile func(*app)
		why       string
	}{
		"a newer update":        {func(a *app) { a.deploy("v3") }, "newer update"},
		"a new template":        {func(a *app) { a.apply("v3") }, "newer update"},
		"a new pod hash":        {func(a *app) { a.rollout.Status.Hash = "v3" }, "newer update"},
		"the same one, redone":  {func(a *app) { a.deploy("v3").deploy("v2") }, "newer update"},
		"a re-created Rollout":  {func(a *app) { a.rollout.UID = "another" }, "the Rollout is gone"},
		"a promotion meanwhile": {func(a *app) { a.complete() }, "already promoted"},
	} {
		t.Run("spares "+name, func(t *testing.T) {
			c := recovering(t, judge.FailureAbort)
			web := c.stuckCanary()
			c.answers = []answer{{before: func() { c.watchesStale = true; test.meanwhile(web) }}}
			c.run().ends(result.PodsNotReady).wrote(due{model.Abort, deadline}).reports(unconfirmed("abort", test.why))
		})
	}
}

func TestAbortDoesNotOverruleAPromotionAfterTheVerdict(t *testing.T) {
	for name, promote := range map[string]func(*app){
		"the pause is cleared":         func(a *app) { a.rollout.Status.Pauses = nil },
		"it has reached another pause": (*app).resume,
	} {
		t.Run(name, func(t *testing.T) {
			c := recovering(t, judge.FailureAbort)
			web := c.inconclusive()
			c.answers = []answer{{before: func() { promote(web) }}}
			c.run().wrote(due{model.Abort, 0}).reports(unconfirmed("abort", "somebody promoted"))
		})
	}
}

func TestAbortThatFails(t *testing.T) {
	t.Run("is not repeated after a refusal", func(t *testing.T) {
		c := recovering(t, judge.FailureAbort)
		c.stuckCanary()
		c.answers = []answer{refused}
		c.run().ends(result.PodsNotReady).at(deadline).wrote(due{model.Abort, deadline}).reports(unconfirmed("abort", "denied by the webhook"))
	})
	t.Run("is tried again after a wait", func(t *testing.T) {
		c := recovering(t, judge.FailureAbort)
		c.stuckCanary()
		c.answers = []answer{lostOnTheWay}
		c.run().wrote(due{model.Abort, deadline}, due{model.Abort, deadline + 2*second}).reports(confirmed("abort", "is aborted"))
	})
	t.Run("is not repeated if it landed", func(t *testing.T) {
		c := recovering(t, judge.FailureAbort)
		c.stuckCanary()
		c.answers = []answer{answerWasLost}
		c.run().wrote(due{model.Abort, deadline}).reports(confirmed("abort", "is aborted"))
	})
	t.Run("is given up after a minute", func(t *testing.T) {
		c := recovering(t, judge.FailureAbort)
		c.stuckCanary()
		c.answers = slices.Repeat([]answer{lostOnTheWay}, 100)
		c.run().ends(result.PodsNotReady).at(deadline + minute).reports(unconfirmed("abort", "the abort to be accepted"))
	})
}

func TestAbortIsNotRepeatedWhileOnItsWay(t *testing.T) {
	c := recovering(t, judge.FailureAbort)
	web := c.stuckCanary()
	c.writeTime = 10 * second
	c.at(deadline+5*second, func() { web.addEvent(model.EventReconcileError, "the object has been modified") })
	c.run().wrote(due{model.Abort, deadline}).reports(confirmed("abort", "is aborted"))
}

func TestAbortDoesNotOverruleAFullPromotionAfterTheVerdict(t *testing.T) {
	c := recovering(t, judge.FailureAbort)
	web := c.stuckCanary()
	c.answers = []answer{{before: func() { web.rollout.Status.PromoteFull = true }}}
	c.run().wrote(due{model.Abort, deadline}).reports(unconfirmed("abort", "somebody promoted"))
}

func TestAbortAtAPauseIsFollowedToItsEnd(t *testing.T) {
	c := recovering(t, judge.FailureAbort)
	c.inconclusive()
	c.run().reports(confirmed("abort", "traffic is back"))
}

func TestAbortIsConfirmedIfTheRouterNeverGotAWeight(t *testing.T) {
	c := recovering(t, judge.FailureAbort)
	web := c.routedCanary("web", setWeight(50), manualPause).stuck()
	web.rollout.Status.Weights, web.controllerDown = nil, true
	c.at(deadline+10*second, web.acknowledgeAbort)
	c.run().at(deadline + 10*second).reports(confirmed("abort", "traffic is back"))
}

func TestAbortGetsAMinuteWhateverTheDeadline(t *testing.T) {
	c := recovering(t, judge.FailureAbort)
	c.options.ProgressDeadline = 5 * minute
	c.stuckCanary().controllerDown = true
	c.run().at(6 * minute)
}

func TestAbortIsNotRepeatedDuringAnOutage(t *testing.T) {
	c := recovering(t, judge.FailureAbort)
	c.stuckCanary()
	c.answers = []answer{lostOnTheWay}
	c.outage(deadline+second, deadline+30*second)
	c.run().wrote(due{model.Abort, deadline}, due{model.Abort, deadline + 30*second})
}

func TestAbortIsNotRepeatedAfterARetry(t *testing.T) {
	for name, first := range map[string]answer{"accepted": {}, "its answer lost": answerWasLost} {
		t.Run(name, func(t *testing.T) {
			c := recovering(t, judge.FailureAbort)
			web := c.stuckCanary()
			web.controllerDown, c.answers = true, []answer{first}
			c.at(deadline+5*second, func() { web.rollout.Status.Abort = false })
			c.run().at(deadline + 5*second).wrote(due{model.Abort, deadline}).reports(unconfirmed("abort", "undone"))
		})
	}
	t.Run("that the watch missed", func(t *testing.T) {
		c := recovering(t, judge.FailureAbort)
		web := c.stuckCanary()
		web.controllerDown, c.answers = true, []answer{{before: func() { c.watchesStale = true }}}
		c.at(deadline+5*second, func() { c.watchesStale, web.rollout.Status.Abort = false, false })
		c.run().wrote(due{model.Abort, deadline}).reports(unconfirmed("abort", "undone"))
	})
}

func TestAbortedUpdateIsOnlyFollowed(t *testing.T) {
	c := recovering(t, judge.FailureRollback)
	web := c.pausedAtHalf()
	c.at(10*second, web.acknowledgeAbort)
	c.at(30*second, web.returnToStable)
	c.run().ends(result.Aborted).at(30 * second).wroteNothing().reports(confirmed("abort", "was already aborted"))
}

// The controller sets abortedAt before it moves any traffic.
func TestAbortIsConfirmedOnlyOnceTrafficIsBack(t *testing.T) {
	for name, test := range map[string]struct {
		setUp func(*cluster) *app
		// partly is a step of the way back that does not yet end the bad version's traffic.
		partly func(*app)
	}{
		"canary, pods still running": {(*cluster).pausedAtHalf, func(a *app) { a.replicaSet("v2").Desired = 0 }},
		"canary, pods still wanted": {(*cluster).pausedAtHalf, func(a *app) {
			a.replicaSet("v2").Pods, a.replicaSet("v2").Available = 0, 0
		}},
		"canary, ReplicaSets forbidden": {func(c *cluster) *app {
			c.forbidden = []model.Collection{model.ReplicaSets}
			return c.pausedAtHalf()
		}, func(a *app) { a.scale("v2", 1) }},
		"router, weight not zero": {(*cluster).routedPausedAtHalf, func(a *app) { a.route(5) }},
		"router, weight not verified": {(*cluster).routedPausedAtHalf, func(a *app) {
			a.route(0)
			a.rollout.Status.Weights.Unverified = true
		}},
		"blue-green, Service not switched back": {func(c *cluster) *app {
			return c.blueGreen("web", model.BlueGreen{Manual: true}).deploy("v2").preview()
		}, func(a *app) { a.rollout.Status.ActiveHash = "v2" }},
	} {
		t.Run(name, func(t *testing.T) {
			c := recovering(t, judge.FailureAbort)
			web := test.setUp(c)
			c.at(10*second, func() { web.acknowledgeAbort(); test.partly(web) })
			c.at(40*second, web.returnToStable)
			c.run().at(40 * second).wroteNothing().reports(confirmed("abort", "traffic is back"))
		})
	}
}

func TestRecoveryIsBoundedInTime(t *testing.T) {
	for name, test := range map[string]struct{ timeout, ends time.Duration }{
		"by a minute":                   {0, deadline + minute},
		"by --timeout":                  {deadline + 30*second, deadline + 30*second},
		"but gets 10s beyond a verdict": {deadline + second, deadline + 10*second},
	} {
		t.Run(name, func(t *testing.T) {
			c := recovering(t, judge.FailureAbort)
			c.options.Timeout = test.timeout
			c.routedCanary("web", setWeight(50), manualPause).stuck().controllerDown = true
			c.run().ends(result.PodsNotReady).at(test.ends).reports(unconfirmed("abort", "the controller to acknowledge"))
		})
	}
}

func TestSignalDuringRecoveryKeepsTheVerdict(t *testing.T) {
	c := recovering(t, judge.FailureAbort)
	c.stuckCanary().controllerDown = true
	o := c.runUntil(c.cancelAt(deadline+5*second, &result.Problem{Reason: result.Terminated, Message: "got SIGTERM"}))
	o.ends(result.Terminated).reports(unconfirmed("abort", "got SIGTERM"))
	if got := o.Rollouts[0].Reason; got != result.PodsNotReady {
		t.Errorf("the Rollout's reason is %s", got)
	}
}

// An abort removes the pods, and their logs with them.
func TestLogsAreReadBeforeTheAbort(t *testing.T) {
	c := recovering(t, judge.FailureAbort)
	c.options.Logs, c.logTime = true, 4*second
	c.pausedAtHalf().crashLoop("v2", false)
	o := c.run().ends(result.CrashLoop).wrote(due{model.Abort, 2*c.options.Grace + c.logTime})
	if log := o.Rollouts[0].Evidence[0].Log; len(log) == 0 {
		t.Error("the evidence has no log")
	}
}
