package reconcile_test

import (
	"context"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// commanding returns a run of the command, and a Rollout that is paused at revision 2.
func commanding(t *testing.T, command judge.Command, revision int) (*cluster, *app) {
	c := newCluster(t)
	c.options.Command, c.options.Expect.Revision, c.options.SyncTimeout = command, revision, 0
	return c, c.canary("web", setWeight(50), manualPause).deploy("v2").goTo(0)
}

func (o outcome) advises(text string) outcome {
	o.c.t.Helper()
	if !strings.Contains(o.Rollouts[0].Next, text) {
		o.failf("got the advice %q, want %q in it", o.Rollouts[0].Next, text)
	}
	return o
}

// restoredByAnother leaves the Rollout as the first write of a rollback of revision 2 does.
func (a *app) restoredByAnother() {
	a.apply("v1")
	a.rollout.Restoration = model.Restoration{Of: 2, Hash: "v1"}
}

func TestCommandsLeaveAnotherUpdateAlone(t *testing.T) {
	for _, command := range []judge.Command{judge.Abort, judge.Retry, judge.Rollback} {
		for name, script := range map[string]func(*cluster, *app){
			"by revision": func(_ *cluster, web *app) { web.deploy("v3").acknowledgeAbort() },
			"by image": func(c *cluster, web *app) {
				c.options.Expect.Revision = 0
				c.expectImage("shop/web:v2")
				web.deploy("v3").acknowledgeAbort()
			},
			"that the controller has yet to see": func(c *cluster, web *app) {
				web.apply("v3")
				c.at(second, func() { web.startUpdate("v3") })
			},
			"that follows the gate's restore": func(_ *cluster, web *app) {
				web.restoredByAnother()
				web.deploy("v3").goTo(0)
			},
		} {
			t.Run(string(command)+" "+name, func(t *testing.T) {
				c, web := commanding(t, command, 2)
				script(c, web)
				c.run().ends(result.NewerUpdate).at(0).wroteNothing()
			})
		}
		c, _ := commanding(t, command, 3)
		c.run().ends(result.UpdateNotSynced).at(0).wroteNothing()
	}
}

func TestAbortCommand(t *testing.T) {
	c, _ := commanding(t, judge.Abort, 2)
	c.run().ends(result.UpdateAborted).wrote(due{model.Abort, 0})

	c, web := commanding(t, judge.Abort, 2)
	web.acknowledgeAbort()
	web.returnToStable()
	c.run().ends(result.UpdateAborted).wroteNothing()

	c, web = commanding(t, judge.Abort, 2)
	c.answers = []answer{{before: func() { web.deploy("v3") }}}
	c.run().ends(result.NewerUpdate).wrote(due{model.Abort, 0})

	c, web = commanding(t, judge.Abort, 2)
	web.controllerDown = true
	c.run().ends(result.NotUndone).at(10 * minute)

	c, web = commanding(t, judge.Abort, 2)
	web.complete()
	c.run().ends(result.NotUndone).wroteNothing().advises("`rollout-gate rollback web -n shop --revision 2`")
}

func TestRetryCommand(t *testing.T) {
	c, web := commanding(t, judge.Retry, 2)
	c.options.OnPause = judge.PausePass
	web.acknowledgeAbort()
	c.run().ends(result.PauseReached).wrote(due{model.Retry, 0}).reports(confirmed("retry", "cleared the abort"))

	c, web = commanding(t, judge.Retry, 2)
	web.acknowledgeAbort()
	c.at(minute, web.acknowledgeAbort)
	c.run().ends(result.Aborted).wrote(due{model.Retry, 0}).advises("`rollout-gate retry web -n shop --revision 2`")

	c, web = commanding(t, judge.Retry, 2)
	c.at(minute, web.acknowledgeAbort)
	c.run().ends(result.Aborted).wroteNothing()

	c, web = commanding(t, judge.Retry, 2)
	web.acknowledgeAbort()
	c.answers = []answer{refused}
	c.run().ends(result.Forbidden).wrote(due{model.Retry, 0})
}

func TestRollbackCommandChoosesWhatWasStable(t *testing.T) {
	for name, test := range map[string]struct {
		script func(*cluster, *app)
		from   string
	}{
		"it still serves":          {func(_ *cluster, web *app) { web.events = nil; web.deploy("v3").goTo(0) }, "web-v1"},
		"an event says so":         {func(_ *cluster, web *app) { web.deploy("v3").complete() }, "web-v1"},
		"the latest event says so": {func(_ *cluster, web *app) { web.complete().deploy("v3").complete() }, "web-v2"},
		"it came back after a bad one": {func(c *cluster, web *app) {
			web.complete().deploy("v1").complete().deploy("v4").deploy("v1").deploy("v6").complete()
			c.options.Expect.Revision = 6
		}, "web-v1"},
		"there is no other": {func(c *cluster, web *app) {
			web.complete().events, c.options.Expect.Revision = nil, 2
		}, "web-v1"},
		"the user says so": {func(c *cluster, web *app) {
			web.deploy("v3").complete().events, c.options.ToRevision = nil, 2
		}, "web-v2"},
		"nothing says so": {func(_ *cluster, web *app) { web.deploy("v3").complete().events = nil }, ""},
		"the user's is gone": {func(c *cluster, web *app) {
			web.deploy("v3").complete()
			c.options.ToRevision = 9
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c, web := commanding(t, judge.Rollback, 3)
			web.rollout.Canary.Background = true // so that this cluster serves events
			test.script(c, web)
			o := c.run()
			if test.from == "" {
				o.ends(result.NotUndone).wroteNothing().said("--to-revision one of 2 (shop/web:v2), 1 (shop/web:v1)").advises("--to-revision N")
			} else if o.ends(result.Restored); len(c.writes) == 0 || c.writes[0].From != test.from {
				o.failf("got the writes %+v, want a restore from %s", c.writes, test.from)
			}
		})
	}
}

func TestRollbackCommandFinishesTheGatesOwnRestore(t *testing.T) {
	for name, test := range map[string]struct {
		script func(*cluster, *app)
		writes []due
	}{
		"that the controller has yet to see": {func(c *cluster, web *app) {
			web.restoredByAnother()
			c.at(second, func() { web.startUpdate("v1") })
		}, []due{{model.PromoteFull, second}}},
		"that stands at a pause": {func(_ *cluster, web *app) {
			web.restoredByAnother()
			web.startUpdate("v1")
			web.goTo(0)
		}, []due{{model.PromoteFull, 0}}},
		"named by image": {func(c *cluster, web *app) {
			c.options.Expect.Revision = 0
			c.expectImage("shop/web:v2")
			web.restoredByAnother()
			web.startUpdate("v1")
		}, []due{{model.PromoteFull, 0}}},
		"named by an annotation that the Rollout still has": {func(c *cluster, web *app) {
			c.options.Expect.Revision, c.options.Expect.Annotations = 0, map[string]string{"commit": "abc"}
			web.rollout.Annotations = c.options.Expect.Annotations
			web.restoredByAnother()
			web.startUpdate("v1")
		}, []due{{model.PromoteFull, 0}}},
		"that is finished": {func(_ *cluster, web *app) {
			web.restoredByAnother()
			web.startUpdate("v1")
			web.complete()
		}, nil},
		"that wins the race": {func(c *cluster, web *app) {
			c.answers = []answer{{before: web.restoredByAnother}}
			c.at(second, func() { web.startUpdate("v1") })
		}, []due{{model.Restore, 0}, {model.PromoteFull, second}}},
	} {
		t.Run(name, func(t *testing.T) {
			c, web := commanding(t, judge.Rollback, 2)
			test.script(c, web.complete())
			c.run().ends(result.Restored).wrote(test.writes...)
		})
	}
}

func TestSignalBetweenTheWritesOfARollback(t *testing.T) {
	for _, controllerDown := range []bool{false, true} {
		c, web := soaking(t)
		c.options.OnFailure = judge.FailureRollback
		web.controllerDown = controllerDown
		c.at(minute, func() { web.restarted(2) })
		ctx, cancel := context.WithCancelCause(t.Context())
		c.answers = []answer{{before: func() { cancel(result.Problemf(result.Terminated, "SIGTERM")) }}}
		o := c.runUntil(ctx).ends(result.Terminated).advises("finish the rollback with `rollout-gate rollback web -n shop --revision 2 --to-revision 1`")
		if controllerDown {
			o.wrote(due{model.Restore, minute}).at(minute + 5*second)
		} else {
			o.wrote(due{model.Restore, minute}, due{model.PromoteFull, minute})
		}
	}
}

func TestRollbackOfSeveralGoesByFlagsAndNotByManifests(t *testing.T) {
	c, web := commanding(t, judge.Rollback, 0)
	c.expectImage("shop/web:v2")
	api := c.canary("api").deploy("v2").complete()
	web.inManifest, api.inManifest = true, true
	c.run().each(result.Restored, result.LeftAlone)
}
