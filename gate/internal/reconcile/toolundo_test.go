package reconcile_test

import (
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/delivery/command"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// undoTime is how long the scripted tool takes to undo a release.
const undoTime = 5 * second

// tool is a delivery that takes a release back as Helm does: by putting the earlier templates in place.
type tool struct {
	delivery.Delivery
	c     *cluster
	state judge.ToolUndo
	// outcome is how its undo ends. Only UndoDone changes the cluster.
	outcome judge.ToolUndo
	// meanwhile, if set, happens just before the undo ends.
	meanwhile func()
	beganAt   time.Duration
	forgone   string
}

func (c *cluster) withTool() *tool {
	t := &tool{c: c, state: judge.ToolUndo{State: judge.UndoOffered}, outcome: judge.ToolUndo{State: judge.UndoDone}}
	c.options.OnFailure = judge.FailureRollback
	c.options.Delivery = func(release delivery.Release) delivery.Delivery {
		if t.Delivery = (delivery.None{}); c.options.Deploy {
			t.Delivery = command.New(release, 0)
		}
		return t
	}
	return t
}

func (t *tool) Undo(model.Ref) judge.ToolUndo { return t.state }
func (t *tool) ForgoUndo(why string)          { t.forgone = why }

func (t *tool) Status() delivery.Status {
	status := t.Delivery.Status()
	status.Done = status.Done && t.state.State != judge.UndoRunning
	return status
}

func (t *tool) BeginUndo() {
	t.state, t.beganAt = judge.ToolUndo{State: judge.UndoRunning}, t.c.now
	t.c.after(undoTime, func() {
		for _, a := range t.c.apps {
			if t.outcome.State == judge.UndoDone && a.rollout.Template.Digest != "v1" {
				a.putBack("v1")
			}
		}
		if t.meanwhile != nil {
			t.meanwhile()
		}
		t.state = t.outcome
		t.c.emit(model.Change{})
	})
}

// putBack applies an earlier template behind the gate's back.
func (a *app) putBack(tag string) {
	a.apply(tag)
	a.c.after(controllerTime, func() {
		if a.startUpdate(tag); a.rollout.Promoted() {
			a.completeAs("Rollback to stable")
		}
	})
}

func (o outcome) verbs(want ...model.Verb) outcome {
	o.c.t.Helper()
	var dues []due
	for i, verb := range want {
		dues = append(dues, due{verb: verb})
		if i < len(o.c.writes) {
			dues[i].at = o.c.writes[i].at
		}
	}
	return o.wrote(dues...)
}

// failingRelease has a canary at its pause, one that is promoted, one that is left alone, and one whose pods crash.
func failingRelease(t *testing.T) (*cluster, *tool) {
	c := newCluster(t)
	c.deploying(model.Deployed{})
	api, cart, web := c.canary("api", setWeight(50), manualPause), c.canary("cart"), c.canary("web")
	c.canary("same")
	c.at(second, func() {
		api.deploy("v2").goTo(0)
		cart.deploy("v2").complete()
		web.deploy("v2").scale("v2", 4)
		web.crashLoop("v2", false)
	})
	return c, c.withTool()
}

func TestAToolUndoesAfterTheAbortsAndNoTemplateIsPatched(t *testing.T) {
	c, tool := failingRelease(t)
	o := c.run().ends(result.CrashLoop).verbs(model.Abort, model.Abort, model.PromoteFull)
	if tool.beganAt <= c.writes[1].at || c.writes[2].name != "cart" {
		o.failf("the tool began at %s, among the writes %+v", tool.beganAt, c.writes)
	}
	for _, r := range o.Rollouts[:3] {
		if len(r.Actions) != 1 || r.Actions[0].Action != "rollback" || !r.Actions[0].Confirmed {
			o.failf("%s has the actions %+v", r.Name, r.Actions)
		}
	}
	if same := o.Rollouts[3]; len(same.Actions) > 0 {
		o.failf("the workload that was left alone has the actions %+v", same.Actions)
	}
}

func TestAToolThatFailsLeavesTheAborts(t *testing.T) {
	c, tool := failingRelease(t)
	tool.outcome = judge.ToolUndo{State: judge.UndoFailed, Message: "the tool failed"}
	o := c.run().ends(result.CrashLoop).verbs(model.Abort, model.Abort).reports(confirmed("abort", "traffic is back"))
	if actions := o.Rollouts[1].Actions; len(actions) != 1 || actions[0] != unconfirmed("rollback", "the tool failed") {
		o.failf("the promoted workload has the actions %+v", actions)
	}
}

func TestAToolThatDeclinesLeavesItToTheTemplates(t *testing.T) {
	c, tool := failingRelease(t)
	tool.outcome = judge.ToolUndo{State: judge.UndoByTemplates}
	c.run().ends(result.CrashLoop).verbs(model.Abort, model.Abort, model.Restore, model.PromoteFull)
}

func TestAToolIsNotRunOverANewerUpdate(t *testing.T) {
	c, tool := failingRelease(t)
	c.answers = []answer{{before: func() { c.apps[1].deploy("v3") }}}
	if o := c.run(); tool.beganAt > 0 || !strings.Contains(tool.forgone, "cart") {
		o.failf("the tool began at %s, or was told %q", tool.beganAt, tool.forgone)
	}
}

func TestAToolIsNotRunAfterAPass(t *testing.T) {
	c := newCluster(t)
	c.deploying(model.Deployed{})
	tool, web := c.withTool(), c.canary("web")
	c.at(second, func() { web.deploy("v2").complete() })
	if o := c.run().ends(result.Completed).wroteNothing(); tool.beganAt > 0 {
		o.failf("the tool began at %s", tool.beganAt)
	}
}

func TestRollbackThroughATool(t *testing.T) {
	c := newCluster(t)
	c.withTool()
	c.options.Command, c.options.OnFailure = judge.Rollback, judge.FailureNone
	c.canary("api", setWeight(50), manualPause).deploy("v2").goTo(0)
	c.canary("cart").deploy("v2").complete()
	c.run().each(result.Restored, result.Restored).verbs(model.Abort, model.PromoteFull)
}

func TestRollbackFinishesWhatAToolHasPutBack(t *testing.T) {
	c := newCluster(t)
	c.withTool().state = judge.ToolUndo{State: judge.UndoDone}
	c.options.Command, c.options.OnFailure = judge.Rollback, judge.FailureNone
	c.canary("web", setWeight(50), manualPause).deploy("v2").complete().deploy("v1").goTo(0)
	c.run().ends(result.Restored).verbs(model.PromoteFull)
}

func TestAToolIsNotRunOverAnUpdateThatOnlyAFreshReadShows(t *testing.T) {
	c, tool := failingRelease(t)
	cart := c.apps[1]
	c.answers = []answer{{before: func() {
		cart.deploy("v3")
		cart.watchLags = true
	}}}
	if o := c.run(); tool.beganAt > 0 || !strings.Contains(tool.forgone, "cart") {
		o.failf("the tool began at %s, or was told %q", tool.beganAt, tool.forgone)
	}
}

func TestAnUpdateThatComesJustAfterTheToolIsNotPromoted(t *testing.T) {
	c, tool := failingRelease(t)
	tool.meanwhile = func() { c.apps[1].putBack("v3") }
	o := c.run().verbs(model.Abort, model.Abort)
	if actions := o.Rollouts[1].Actions; len(actions) != 1 || actions[0].Confirmed {
		o.failf("it has the actions %+v", actions)
	}
}
