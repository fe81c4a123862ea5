package reconcile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// commandEnds is when the deploy command of these tests ends.
const commandEnds = 30 * second

// deploying gives the run a deploy command that ends like this. The test scripts what it does.
func (c *cluster) deploying(ended model.Deployed) {
	c.options.Deploy = true
	c.deploy = func(model.Command) {
		c.at(commandEnds, func() {
			c.emit(model.Change{Op: model.OpDeployed, Deployed: &ended, Logs: []model.Log{{Lines: []string{"chart is broken"}}}})
		})
	}
}

func (c *cluster) expectImage(spelt string) {
	image, err := expect.ParseImage(spelt)
	if err != nil {
		c.t.Fatal(err)
	}
	c.options.Expect.Images = append(c.options.Expect.Images, image)
}

// each wants these reasons of the workloads, in order.
func (o outcome) each(want ...result.Reason) outcome {
	o.c.t.Helper()
	if !slices.EqualFunc(o.Rollouts, want, func(r result.Rollout, reason result.Reason) bool { return r.Reason == reason }) {
		o.failf("want the reasons %v", want)
	}
	return o
}

func TestDeployNeedsNoExpectation(t *testing.T) {
	c := newCluster(t)
	c.deploying(model.Deployed{})
	c.options.Strict = true
	web := c.canary("web")
	c.at(20*second, func() { web.deploy("v2").complete() })
	c.run().ends(result.Completed).at(commandEnds).proves(result.ProofIdentity, result.Proven, "deploy command")
}

func TestDeployReadsWhatAStaleWatchHasMissed(t *testing.T) {
	c := newCluster(t)
	c.deploying(model.Deployed{})
	c.options.OnPause = judge.PauseExit
	web := c.canary("web", setWeight(50), manualPause)
	c.at(10*second, func() { c.watchesStale = true })
	c.at(20*second, func() { web.deploy("v2").goTo(0) })
	c.run().ends(result.AwaitingPromotion)
}

func TestDeployHoldsEveryWriteUntilTheCommandEnds(t *testing.T) {
	c := newCluster(t)
	c.deploying(model.Deployed{})
	c.options.OnPause = judge.PausePromote
	web := c.canary("web", setWeight(50), manualPause)
	c.at(second, func() { web.deploy("v2").goTo(0) })
	c.run().ends(result.Completed).wrote(due{model.Promote, commandEnds}).said("paused while the deploy command still runs")
}

func TestDeployFollowsWhatTheCommandLeft(t *testing.T) {
	c := newCluster(t)
	c.deploying(model.Deployed{})
	web := c.canary("web")
	c.at(second, func() { web.deploy("v2").complete() })
	c.at(10*second, func() { web.deploy("v3") })
	c.at(minute, func() { web.complete() })
	if r := c.run().ends(result.Completed).at(minute).Rollouts[0]; r.Revision != 3 || r.PreviousRevision != 1 {
		t.Errorf("got revision %d after %d", r.Revision, r.PreviousRevision)
	}
}

func TestDeployThatChangesNothingProvesNoIdentity(t *testing.T) {
	for image, want := range map[string]result.Reason{"": result.NotProven, "shop/web:v1": result.Completed, "shop/web:v2": result.UpdateNotSynced} {
		c := newCluster(t)
		c.deploying(model.Deployed{})
		if c.options.Strict = true; image != "" {
			c.expectImage(image)
		}
		c.canary("web")
		if o := c.run().ends(want); want == result.UpdateNotSynced {
			o.at(commandEnds + c.options.SyncTimeout)
		}
	}
}

func TestDeployAsksLittleOfWhatItLeftAlone(t *testing.T) {
	c := newCluster(t)
	c.deploying(model.Deployed{})
	c.options.Strict = true
	c.canary("api", analysisStep).deploy("v2").completeAs("Full promotion requested")
	web := c.canary("web")
	c.at(second, func() { web.deploy("v2").complete() })
	c.run().ends(result.Completed).each(result.Unchanged, result.Completed)
}

func TestDeployJudgesInFullWhatAFlagNames(t *testing.T) {
	c := newCluster(t)
	c.deploying(model.Deployed{})
	c.expectImage("shop/api:v2")
	c.canary("api", analysisStep).deploy("v2").completeAs("Full promotion requested")
	web := c.canary("web")
	c.at(second, func() { web.deploy("v2").complete() })
	c.run().each(result.AnalysisSkipped, result.Completed)
}

func TestDeployNeverWritesToWhatItLeftAlone(t *testing.T) {
	c := newCluster(t)
	c.deploying(model.Deployed{})
	c.options.OnPause, c.options.OnFailure = judge.PausePromote, judge.FailureAbort
	c.canary("api", setWeight(50), manualPause).deploy("v2").goTo(0)
	web := c.canary("web")
	c.at(second, func() { web.deploy("v2").complete() })
	c.run().each(result.AwaitingPromotion, result.Completed).wroteNothing()
}

func TestDeployDropsWhatIsNoLongerChosen(t *testing.T) {
	c := newCluster(t)
	api, web := c.canary("api"), c.canary("web")
	c.deploying(model.Deployed{Chosen: true, Targets: []model.Target{{Ref: web.ref}}})
	c.at(second, func() {
		api.deleted = true
		web.deploy("v2").complete()
	})
	c.run().each(result.Completed).said("no longer chosen")
}

func TestFailedDeploy(t *testing.T) {
	for name, test := range map[string]struct {
		command func(web *app)
		writes  []due
	}{
		"changes nothing":  {func(*app) {}, nil},
		"starts an update": {func(web *app) { web.deploy("v2").goTo(0) }, []due{{model.Abort, commandEnds}}},
		"completes one":    {func(web *app) { web.deploy("v2").complete() }, []due{{model.Restore, commandEnds}, {model.PromoteFull, commandEnds}}},
		"goes back itself": {func(web *app) {
			web.deploy("v2").complete()
			web.c.after(second, func() { web.deploy("v1").goTo(0) })
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.deploying(model.Deployed{Failure: "exited with code 9"})
			c.options.OnFailure = judge.FailureRollback
			web := c.canary("web", setWeight(50), manualPause)
			c.at(second, func() { test.command(web) })
			if o := c.run().ends(result.DeployFailed).wrote(test.writes...); !strings.Contains(o.Message, "code 9: chart is broken") {
				o.failf("the output is not quoted")
			}
		})
	}
}

func TestTimeoutEndsADeployCommand(t *testing.T) {
	c := newCluster(t)
	c.deploying(model.Deployed{})
	c.options.Timeout = 10 * second
	c.canary("web")
	c.run().ends(result.TimedOut).at(10 * second)
}

func TestDeployWithNoWorkloadsYet(t *testing.T) {
	c := newCluster(t)
	c.deploying(model.Deployed{Failure: "exited with code 1"})
	c.run().ends(result.DeployFailed).at(commandEnds)
}

func TestFailedDeployMarksWhatItLeftAlone(t *testing.T) {
	c := newCluster(t)
	c.deploying(model.Deployed{Failure: "exited with code 1"})
	web := c.canary("web", setWeight(50), manualPause)
	c.canary("api")
	c.at(second, func() { web.deploy("v2").goTo(0) })
	if o := c.run().ends(result.DeployFailed); o.Rollouts[0].Bystander || !o.Rollouts[1].Bystander {
		o.failf("want only api to be a bystander")
	}
}

func TestDeployIsSupersededByAChangeThatKeepsTheImages(t *testing.T) {
	c := newCluster(t)
	c.deploying(model.Deployed{})
	web := c.canary("web")
	c.at(second, func() { web.apply("v2") })
	c.at(minute, func() {
		images := web.rollout.Template.Containers
		web.deploy("v3").complete().rollout.Template.Containers = images
	})
	c.run().ends(result.NewerUpdate)
}

func TestFailedDeployLeavesAnotherPipelinesUpdateAlone(t *testing.T) {
	for _, changed := range []int{0, 1} {
		c := newCluster(t)
		c.deploying(model.Deployed{Failure: "exited with code 1"})
		c.options.OnFailure = judge.FailureRollback
		c.expectImage("shop/web:v3")
		c.canary("web")
		c.canary("worker")
		c.at(second, func() { c.apps[changed].deploy("v2").complete() })
		o := c.run().ends(result.DeployFailed).wroteNothing()
		for _, p := range o.Rollouts[0].Proofs {
			if p.Name == result.ProofIdentity && p.State == result.Proven {
				o.failf("it claims that %s", p.Message)
			}
		}
	}
}

func TestFailedDeployThatChangedNothingSaysSo(t *testing.T) {
	for _, image := range []string{"shop/web:v2", "shop/web:v1"} {
		c := newCluster(t)
		c.deploying(model.Deployed{Failure: "exited with code 1"})
		c.options.OnFailure = judge.FailureRollback
		c.expectImage(image)
		c.canary("web")
		c.run().ends(result.DeployFailed).wroteNothing().reports(unconfirmed("rollback", "nothing was changed, so there is nothing to undo"))
	}
}
