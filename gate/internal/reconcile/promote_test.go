package reconcile_test

import (
	"slices"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// promoting returns a cluster for a run with --on-pause promote.
func promoting(t *testing.T) *cluster {
	c := newCluster(t)
	c.options.OnPause = judge.PausePromote
	return c
}

// pausedAtHalf adds a canary whose revision 2 waits at its only pause, with two of four pods.
func (c *cluster) pausedAtHalf() *app {
	return c.canary("web", setWeight(50), manualPause).deploy("v2").goTo(0)
}

func (c *cluster) routedPausedAtHalf() *app {
	return c.routedCanary("web", setWeight(50), manualPause).deploy("v2").goTo(0)
}

func (c *cluster) threePauses() *app {
	return c.canary("web", setWeight(25), manualPause, setWeight(50), manualPause, setWeight(75), manualPause).deploy("v2").goTo(0)
}

func TestPromotesWhenThePauseIsReached(t *testing.T) {
	c := promoting(t)
	web := c.canary("web", setWeight(50), manualPause).deploy("v2")
	c.at(30*second, func() { web.goTo(0) })
	c.run().ends(result.Completed).wrote(due{model.Promote, 30 * second}).reports(confirmed("promote", "step 2"))
}

func TestPromotesEachPauseOnce(t *testing.T) {
	c := promoting(t)
	c.threePauses()
	c.run().ends(result.Completed).
		wrote(due{model.Promote, second}, due{model.Promote, 3 * second}, due{model.Promote, 5 * second}).
		reports(confirmed("promote", "step 2"), confirmed("promote", "step 4"), confirmed("promote", "step 6"))
}

func TestPromotesBlueGreen(t *testing.T) {
	c := promoting(t)
	c.blueGreen("web", model.BlueGreen{Manual: true}).deploy("v2").preview()
	c.run().ends(result.Completed).wrote(due{model.Promote, 0}).reports(confirmed("promote", "blue-green"))
}

func TestOtherPauseModesWriteNothing(t *testing.T) {
	for mode, want := range map[judge.OnPause]result.Reason{
		judge.PauseWait: result.Interrupted, judge.PauseExit: result.AwaitingPromotion, judge.PausePass: result.PauseReached,
	} {
		t.Run(string(mode), func(t *testing.T) {
			c := newCluster(t)
			c.options.OnPause = mode
			c.pausedAtHalf()
			c.run().ends(want).wroteNothing().reports()
		})
	}
}

func TestReadOnlyRunDoesNotPromote(t *testing.T) {
	c := promoting(t)
	c.options.ReadOnly = true
	c.pausedAtHalf()
	c.run().keepsWaiting().wroteNothing()
}

func TestPromotesOnlyUpToTheTarget(t *testing.T) {
	for name, until := range map[string]judge.Until{"weight": {Weight: 50}, "weight between two pauses": {Weight: 30}, "step": {Step: 4}} {
		t.Run(name, func(t *testing.T) {
			c := promoting(t)
			c.options.Until = until
			c.threePauses()
			c.run().ends(result.TargetReached).wrote(due{model.Promote, 0})
		})
	}
}

func TestPauseBeforeTheTargetIsNoPass(t *testing.T) {
	c := newCluster(t)
	c.options.OnPause, c.options.Until = judge.PausePass, judge.Until{Weight: 50}
	c.threePauses()
	c.run().ends(result.AwaitingPromotion).wroteNothing()
}

func TestTargetOutOfRangePromotesNothing(t *testing.T) {
	for name, until := range map[string]judge.Until{"step": {Step: 3}, "weight": {Weight: 101}} {
		t.Run(name, func(t *testing.T) {
			c := promoting(t)
			c.options.Until = until
			c.pausedAtHalf()
			c.run().ends(result.TargetOutOfRange).wroteNothing()
		})
	}
	t.Run("blue-green", func(t *testing.T) {
		c := promoting(t)
		c.options.Until = judge.Until{Weight: 50}
		c.blueGreen("web", model.BlueGreen{Manual: true}).deploy("v2").preview()
		c.run().ends(result.TargetOutOfRange).wroteNothing()
	})
}

// Only a pause that the spec leaves to a person is the gate's to clear.
func TestOtherPausesAreNotPromoted(t *testing.T) {
	for name, test := range map[string]struct {
		setUp func(*cluster)
		want  result.Reason
	}{
		"a timed step": {func(c *cluster) {
			web := c.canary("web", setWeight(50), model.Step{Kind: model.StepTimed, Seconds: 60}).deploy("v2").goTo(0)
			c.at(minute, web.resume)
		}, result.Completed},
		"a timed step that is overdue": {func(c *cluster) {
			c.canary("web", setWeight(50), model.Step{Kind: model.StepTimed, Seconds: 60}).deploy("v2").goTo(0)
		}, result.ControllerNotActing},
		"autoPromotionSeconds": {func(c *cluster) {
			web := c.blueGreen("web", model.BlueGreen{PauseSeconds: 60}).deploy("v2").preview()
			c.at(minute, web.resume)
		}, result.Completed},
		"spec.paused": {func(c *cluster) { c.pausedAtHalf().rollout.Held = true }, result.Interrupted},
		"an inconclusive analysis": {func(c *cluster) {
			c.pausedAtHalf().pause(model.PauseInconclusiveAnalysis)
		}, result.AnalysisInconclusive},
		"an inconclusive experiment": {func(c *cluster) {
			c.pausedAtHalf().pause(model.PauseInconclusiveExperiment)
		}, result.AnalysisInconclusive},
		"an inconclusive analysis under --on-unverified warn": {func(c *cluster) {
			c.options.WarnUnverified = true
			c.pausedAtHalf().pause(model.PauseInconclusiveAnalysis)
		}, result.Interrupted},
		"a pause step that the controller has not paused at": {func(c *cluster) {
			s := &c.pausedAtHalf().rollout.Status
			s.Pauses, s.ControllerPause = nil, false
		}, result.NoProgress},
		"a pause condition left on a promoted update": {func(c *cluster) {
			web := c.blueGreen("web", model.BlueGreen{Manual: true}).deploy("v2").complete()
			web.pause(model.PauseBlueGreen)
			web.rollout.Status.ActiveHash = "v1"
		}, result.ControllerNotActing},
		"spec.paused at a timed step": {func(c *cluster) {
			c.canary("web", setWeight(50), model.Step{Kind: model.StepTimed, Seconds: 60}).deploy("v2").goTo(0).rollout.Held = true
		}, result.Interrupted},
		"an aborted update": {func(c *cluster) { c.pausedAtHalf().rollout.Status.Abort = true }, result.Aborted},
	} {
		t.Run(name, func(t *testing.T) {
			c := promoting(t)
			test.setUp(c)
			if o := c.run().wroteNothing(); test.want.Verdict() == result.Stalled {
				o.endsAs(result.Stalled)
			} else {
				o.ends(test.want)
			}
		})
	}
}

func TestExitEndsAtAHoldAndWaitDoesNot(t *testing.T) {
	for _, test := range []struct {
		mode judge.OnPause
		warn bool
		hold func(*app)
		want result.Reason
	}{
		{judge.PauseExit, false, func(a *app) { a.rollout.Held = true }, result.OnHold},
		{judge.PausePass, false, func(a *app) { a.rollout.Held = true }, result.OnHold},
		{judge.PausePass, true, func(a *app) { a.pause(model.PauseInconclusiveAnalysis) }, result.AwaitingPromotion},
		{judge.PauseWait, false, func(a *app) { a.pause(model.PauseInconclusiveAnalysis) }, result.Interrupted},
	} {
		c := newCluster(t)
		c.options.OnPause, c.options.WarnUnverified = test.mode, test.warn
		test.hold(c.pausedAtHalf())
		c.run().ends(test.want).wroteNothing()
	}
}

// obstacles are the states in which a manual pause may be neither promoted nor
// passed. Each sets one up, and has it end at the time that it returns.
var obstacles = map[string]func(*cluster) time.Duration{
	"a new pod is not available": func(c *cluster) time.Duration {
		web := c.pausedAtHalf()
		web.replicaSet("v2").Available = 1
		return c.clearsAt30s(func() { web.scale("v2", 2) })
	},
	"a preview pod is not available": func(c *cluster) time.Duration {
		web := c.blueGreen("web", model.BlueGreen{Manual: true}).deploy("v2").preview()
		web.replicaSet("v2").Available = 3
		return c.clearsAt30s(func() { web.scale("v2", 4) })
	},
	"ReplicaSets are forbidden, and the status counts an unavailable pod": func(c *cluster) time.Duration {
		c.forbidden = []model.Collection{model.ReplicaSets}
		web := c.pausedAtHalf()
		web.replicaSet("v2").Available = 1
		return c.clearsAt30s(func() { web.scale("v2", 2) })
	},
	"the new ReplicaSet is gone": func(c *cluster) time.Duration {
		web := c.routedCanary("web", setWeight(50), manualPause).deploy("v2")
		rs := web.replicaSet("v2")
		c.at(10*second, func() { web.goTo(0).removeReplicaSet("v2") })
		return c.clearsAt30s(func() { web.replicaSets = append(web.replicaSets, rs) })
	},
	"the new pods are Ready between crashes": func(c *cluster) time.Duration {
		web := c.canary("web", setWeight(50), manualPause).deploy("v2")
		c.at(10*second, func() { web.goTo(0).crashLoop("v2", true) })
		return 10*second + c.options.Grace
	},
	"the spec is invalid": func(c *cluster) time.Duration {
		web := c.canary("web", setWeight(50), manualPause).deploy("v2")
		s := &web.rollout.Status
		c.at(10*second, func() {
			web.goTo(0)
			s.Conditions = append(s.Conditions, model.Condition{Type: model.InvalidSpec, True: true, Message: "no such Service"})
		})
		return c.clearsAt30s(func() { s.Conditions = s.Conditions[:len(s.Conditions)-1] })
	},
	"the controller has not observed the spec": func(c *cluster) time.Duration {
		web := c.canary("web", setWeight(50), manualPause).deploy("v2")
		c.at(10*second, func() { web.goTo(0).rollout.Generation++ })
		return c.clearsAt30s(func() { web.rollout.Status.ObservedGeneration++ })
	},
	"the router is at another weight": func(c *cluster) time.Duration {
		web := c.routedPausedAtHalf()
		web.route(0)
		return c.clearsAt30s(func() { web.route(50) })
	},
	"the router has not verified the weight": func(c *cluster) time.Duration {
		web := c.routedPausedAtHalf()
		web.rollout.Status.Weights.Unverified = true
		return c.clearsAt30s(func() { web.route(50) })
	},
	"the router keeps reporting an error": func(c *cluster) time.Duration {
		web := c.routedPausedAtHalf()
		web.rollout.Status.Conditions[0].Updated = epoch.Add(-minute)
		web.addEvent("TrafficRoutingError", "the Ingress is gone")
		web.events[len(web.events)-1].Count = 5
		return 15 * second // the controller would have tried again by then
	},
	"the pre-promotion analysis is running": func(c *cluster) time.Duration {
		web := c.blueGreen("web", model.BlueGreen{Manual: true, Pre: true}).deploy("v2").preview()
		run := web.analyse(model.RolePre)
		return c.clearsAt30s(func() { web.finish(run, model.Successful) })
	},
	"the run of an earlier step has not ended": func(c *cluster) time.Duration {
		web := c.canary("web", setWeight(50), analysisStep, manualPause).deploy("v2").goTo(0)
		run := web.runs[0]
		web.finish(run, model.Successful)
		web.resume()
		run.Phase, run.Ended = model.Running, time.Time{}
		return c.clearsAt30s(func() { web.finish(run, model.Successful) })
	},
	"the cluster cannot be seen": func(c *cluster) time.Duration {
		web := c.canary("web", setWeight(50), manualPause).deploy("v2")
		c.at(10*second, func() { c.emit(model.Change{Op: model.OpBlind, Message: "the watch of ReplicaSets fails"}) })
		c.at(11*second, func() { web.goTo(0) })
		return c.clearsAt30s(func() { c.emit(model.Change{Op: model.OpSight}) })
	},
}

func (c *cluster) clearsAt30s(do func()) time.Duration {
	c.at(30*second, do)
	return 30 * second
}

func TestPromotionWaitsForTheObstacleToGo(t *testing.T) {
	for name, setUp := range obstacles {
		t.Run(name, func(t *testing.T) {
			c := promoting(t)
			cleared := setUp(c)
			c.run().wrote(due{model.Promote, cleared})
		})
	}
}

func TestPassAtAPauseWaitsForTheObstacleToGo(t *testing.T) {
	for name, setUp := range obstacles {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.options.OnPause = judge.PausePass
			cleared := setUp(c)
			c.run().ends(result.PauseReached).at(cleared).wroteNothing()
		})
	}
}

func TestLastingObstacleIsAStall(t *testing.T) {
	c := promoting(t)
	c.pausedAtHalf().replicaSet("v2").Available = 1
	c.run().ends(result.PodsNotReady).at(10 * minute).wroteNothing()
}

func TestBackgroundAnalysisBlocksOnlyByItsResult(t *testing.T) {
	setUp := func(t *testing.T) (*cluster, *app, *model.Run) {
		c := promoting(t)
		web := c.canary("web", setWeight(25), manualPause, setWeight(50), manualPause)
		web.rollout.Canary.Background = true
		c.options.Until, c.options.Timeout = judge.Until{Weight: 50}, 5*minute
		run := web.deploy("v2").goTo(0).analyse(model.RoleBackground)
		run.Metrics[0].Taken, run.Metrics[0].Good = 1, 1
		run.Metrics[0].Last = []model.Measurement{{Phase: model.Successful, Value: "1"}}
		return c, web, run
	}
	t.Run("running", func(t *testing.T) {
		c, _, _ := setUp(t)
		c.run().ends(result.TargetReached).wrote(due{model.Promote, 0})
	})
	for _, phase := range []model.Phase{model.Failed, model.Errored, model.Inconclusive} {
		t.Run(string(phase)+" before the status says so", func(t *testing.T) {
			c, web, run := setUp(t)
			web.finish(run, phase)
			web.rollout.Status.Current[model.RoleBackground] = model.RunRef{Name: run.Name, Phase: model.Running}
			c.run().wroteNothing()
		})
		t.Run(string(phase)+" in the status alone", func(t *testing.T) {
			c, web, run := setUp(t)
			web.finish(run, phase)
			web.runs = nil
			c.run().wroteNothing()
		})
	}
}

// A watch may be stale without anybody knowing, so only the fresh read counts.
func TestPromotionRestsOnTheFreshRead(t *testing.T) {
	for name, test := range map[string]struct {
		meanwhile func(*app)
		want      result.Verdict
	}{
		"a pod is lost":          {func(a *app) { a.replicaSet("v2").Available = 1 }, result.Stalled},
		"somebody aborts":        {(*app).acknowledgeAbort, result.Failed},
		"a newer update pauses":  {func(a *app) { a.deploy("v3").goTo(0) }, result.Superseded},
		"a new template is set":  {func(a *app) { a.apply("v3") }, result.Superseded},
		"somebody else promotes": {(*app).resume, result.Passed},
	} {
		t.Run(name, func(t *testing.T) {
			c := promoting(t)
			web := c.canary("web", setWeight(50), manualPause).deploy("v2")
			c.at(10*second, func() { web.goTo(0) })
			c.at(10*second+latency/2, func() { c.watchesStale = true; test.meanwhile(web) })
			c.run().endsAs(test.want).wroteNothing()
		})
	}
}

func TestPromotionHoldsTheVersionThatWasRead(t *testing.T) {
	c := promoting(t)
	web := c.canary("web", setWeight(50), manualPause).deploy("v2")
	c.at(10*second, func() { web.goTo(0) })
	c.at(10*second+latency/2, func() { c.watchesStale = true; web.touch() })
	c.at(10*second+latency, func() { c.watchesStale = false })
	c.run().ends(result.Completed).wrote(due{model.Promote, 10 * second})
}

func TestPromotionIsNotRepeatedWhileOnItsWay(t *testing.T) {
	c := promoting(t)
	web := c.pausedAtHalf()
	c.writeTime = 10 * second
	c.at(5*second, func() { web.addEvent(model.EventPaused, "Rollout is paused (CanaryPauseStep)") })
	c.run().ends(result.Completed).wrote(due{model.Promote, 0}).reports(confirmed("promote", "step 2"))
}

func TestPromotionAfterAConflict(t *testing.T) {
	t.Run("is read and sent again", func(t *testing.T) {
		c := promoting(t)
		c.answers = []answer{{before: c.pausedAtHalf().touch}}
		c.run().ends(result.Completed).wrote(due{model.Promote, 0}, due{model.Promote, 0}).reports(confirmed("promote", "step 2"))
	})
	t.Run("is not claimed if somebody else promoted", func(t *testing.T) {
		c := promoting(t)
		c.answers = []answer{{before: c.pausedAtHalf().resume}}
		c.run().ends(result.Completed).wrote(due{model.Promote, 0}).reports()
	})
	t.Run("leaves a newer update alone", func(t *testing.T) {
		c := promoting(t)
		web := c.pausedAtHalf()
		c.answers = []answer{{before: func() { web.deploy("v3").goTo(0) }}}
		c.run().ends(result.NewerUpdate).wrote(due{model.Promote, 0}).reports()
	})
}

func TestPromotionThatFails(t *testing.T) {
	t.Run("is tried again after a wait", func(t *testing.T) {
		for _, failure := range []answer{refused, lostOnTheWay} {
			c := promoting(t)
			c.pausedAtHalf()
			c.answers = []answer{failure}
			c.run().ends(result.Completed).wrote(due{model.Promote, 0}, due{model.Promote, 2 * second}).reports(confirmed("promote", "step 2"))
		}
	})
	t.Run("is not tried again once a pod is lost", func(t *testing.T) {
		c := promoting(t)
		web := c.pausedAtHalf()
		c.answers = []answer{{before: func() { web.replicaSet("v2").Available = 1 }, failure: "connection reset"}}
		c.run().endsAs(result.Stalled).wrote(due{model.Promote, 0}).reports(unconfirmed("promote", "no clear answer"))
	})
	t.Run("is not repeated if it landed", func(t *testing.T) {
		c := promoting(t)
		c.pausedAtHalf()
		c.answers = []answer{answerWasLost}
		c.run().ends(result.Completed).wrote(due{model.Promote, 0}).reports(unconfirmed("promote", "no clear answer"))
	})
	t.Run("does not carry on past the target", func(t *testing.T) {
		c := promoting(t)
		c.options.Until = judge.Until{Weight: 50}
		c.threePauses()
		c.answers = []answer{answerWasLost}
		c.run().ends(result.TargetReached).wrote(due{model.Promote, 0})
	})
	t.Run("is a stall if it is always refused", func(t *testing.T) {
		c := promoting(t)
		c.options.ProgressDeadline = 20 * second
		c.pausedAtHalf()
		c.answers = slices.Repeat([]answer{refused}, 100)
		c.run().ends(result.PromotionRefused).at(20 * second).warns(result.PromotionRefused).reports(unconfirmed("promote", "was refused: denied by the webhook"))
		if len(c.writes) > 11 {
			t.Errorf("%d writes in 20s", len(c.writes))
		}
	})
}

func TestPromotionIsConfirmedOnlyOnceTheControllerMovesOn(t *testing.T) {
	t.Run("the controller is down", func(t *testing.T) {
		c := promoting(t)
		c.pausedAtHalf().controllerDown = true
		c.run().ends(result.ControllerNotActing).reports(unconfirmed("promote", "step 2"))
	})
	t.Run("an abort ends the pause", func(t *testing.T) {
		c := promoting(t)
		web := c.pausedAtHalf()
		web.controllerDown = true
		c.at(4*second, web.acknowledgeAbort)
		c.run().ends(result.Aborted).reports(unconfirmed("promote", "step 2"))
	})
}

func TestSamePauseAfterARetryIsANewPromotion(t *testing.T) {
	c := promoting(t)
	web := c.pausedAtHalf()
	c.answers = []answer{answerWasLost}
	web.controllerDown = true
	c.at(4*second, func() { web.goTo(0).controllerDown = false })
	c.run().ends(result.Completed).reports(unconfirmed("promote", "no clear answer"), confirmed("promote", "step 2"))
}

func TestOnlyTheExpectedUpdateIsPromoted(t *testing.T) {
	c := promoting(t)
	c.expectImages("shop/web:v3")
	web := c.pausedAtHalf()
	c.at(minute, func() { web.deploy("v3").goTo(0) })
	c.run().ends(result.Completed).wrote(due{model.Promote, minute})
}

func TestTimedPauseLongerThanTheDeadlineIsWaitedOut(t *testing.T) {
	for name, setUp := range map[string]func(*cluster) *app{
		"canary": func(c *cluster) *app {
			return c.canary("web", setWeight(50), model.Step{Kind: model.StepTimed, Seconds: 60}).deploy("v2").goTo(0)
		},
		"blue-green": func(c *cluster) *app {
			return c.blueGreen("web", model.BlueGreen{PauseSeconds: 60}).deploy("v2").preview()
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := promoting(t)
			c.options.ProgressDeadline = 20 * second
			c.at(minute, setUp(c).resume)
			c.run().ends(result.Completed).wroteNothing()
		})
	}
}

func TestTargetIsAPassWithNoPauseMode(t *testing.T) {
	c := newCluster(t)
	c.options.Until = judge.Until{Weight: 50}
	c.pausedAtHalf()
	c.run().ends(result.TargetReached).wroteNothing()
}

func TestInconclusivePauseIsAWarningWhileWaiting(t *testing.T) {
	c := newCluster(t)
	c.pausedAtHalf().pause(model.PauseInconclusiveAnalysis)
	c.run().keepsWaiting().warns(result.AnalysisInconclusive)
}

func TestAnalysisThatIsBehindDoesNotBlockAPromotion(t *testing.T) {
	c := promoting(t)
	c.options.WarnUnverified = true
	web := c.canary("web", setWeight(50), analysisStep, manualPause).deploy("v2").goTo(0)
	web.finish(web.runs[0], model.Inconclusive)
	web.resume() // somebody has judged the measurements, and promoted
	c.run().wrote(due{model.Promote, 0})
}

func TestUnclearAnswerIsNotCalledARefusal(t *testing.T) {
	c := promoting(t)
	c.pausedAtHalf()
	c.answers = []answer{lostOnTheWay}
	if o := c.run(); slices.ContainsFunc(o.Rollouts[0].Warnings, func(w result.Warning) bool { return w.Reason == result.PromotionRefused }) {
		o.failf("it warns of a refusal")
	}
}

// Timestamps hold whole seconds, so two pauses can have the same start.
func TestPausesThatBeginInOneSecondAreToldApart(t *testing.T) {
	c := promoting(t)
	web := c.canary("web", setWeight(25), manualPause, setWeight(50), manualPause).deploy("v2").goTo(0)
	web.controllerDown = true
	c.at(4*second, func() {
		web.resume()
		web.rollout.Status.Pauses[0].Since, web.controllerDown = epoch, false
	})
	c.run().ends(result.Completed).reports(confirmed("promote", "step 2"), confirmed("promote", "step 4"))
}

func TestPromotionIsReportedIfTheWatchOutrunsItsAnswer(t *testing.T) {
	c := promoting(t)
	c.options.Until = judge.Until{Weight: 50}
	web := c.threePauses()
	web.rollout.Canary.Steps[3] = model.Step{Kind: model.StepTimed, Seconds: 30}
	c.answers = []answer{{delay: 5 * second}}
	c.at(30*second, web.resume)
	c.run().ends(result.TargetReached).wrote(due{model.Promote, 0}).reports(confirmed("promote", "step 2"))
}

// A read that was asked for to confirm something else may have begun before the pause did.
func TestPromotionGetsAReadOfItsOwn(t *testing.T) {
	c := promoting(t)
	c.options.ProgressDeadline, c.readTime = deadline, 5*second
	web := c.stuckCanary()
	c.at(deadline+2*second, func() { web.goTo(0) })
	c.run().wrote(due{model.Promote, deadline + 2*c.readTime})
}
