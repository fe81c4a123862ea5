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

// checkTime is how long the check of these tests runs.
const checkTime = 10 * second

var (
	checkPasses = model.CommandResult{}
	checkFails  = model.CommandResult{Failure: "exited with code 1", ExitCode: 1}
)

type checkRun struct {
	model.Command
	at time.Duration
}

// checking gives the run a check whose runs end like this, in order, and pass after that. It returns the runs so far.
func (c *cluster) checking(ends ...model.CommandResult) *[]checkRun {
	runs := new([]checkRun)
	c.options.Checks = 1
	c.check = func(command model.Command) {
		end := checkPasses
		if len(*runs) < len(ends) {
			end = ends[len(*runs)]
		}
		*runs = append(*runs, checkRun{command, c.now})
		end.Role, end.ID = command.Role, command.ID
		c.after(checkTime, func() {
			c.emit(model.Change{Op: model.OpCommandEnded, CommandResult: &end, Logs: []model.Log{{Lines: []string{"GET /: 500"}}}})
		})
	}
	return runs
}

func TestACheckRunsBeforeEachPromotionAndBeforeThePass(t *testing.T) {
	c := newCluster(t)
	c.options.OnPause = judge.PausePromote
	runs := c.checking()
	c.canary("same")
	c.routedCanary("web", setWeight(20), manualPause, setWeight(60), manualPause).deploy("v2").goTo(0)
	o := c.run().endsAs(result.Passed).verbs(model.Promote, model.Promote)
	var got []string
	for _, run := range *runs {
		got = append(got, strings.Join(run.Env, " "))
	}
	const revisions = "GATE_REVISIONS=shop/rollout/web=2 "
	want := []string{revisions + "GATE_STEP=2 GATE_WEIGHT=20", revisions + "GATE_STEP=4 GATE_WEIGHT=60", revisions + "GATE_STEP=4 GATE_WEIGHT=100"}
	if !slices.Equal(got, want) {
		o.failf("the checks got %q, want %q", got, want)
	}
	if c.writes[0].at < checkTime {
		o.failf("promoted at %s, before the check had ended", c.writes[0].at)
	}
	o.proves(result.ProofCommand, result.Proven, "3 times")
}

func TestAFailedCheck(t *testing.T) {
	c := newCluster(t)
	c.options.OnPause, c.options.OnFailure = judge.PausePromote, judge.FailureRollback
	c.checking(checkFails)
	c.canary("web", setWeight(20), manualPause).deploy("v2").goTo(0)
	o := c.run().ends(result.CheckCommandFailed).wrote(due{model.Abort, checkTime}).proves(result.ProofCommand, result.Disproven, "")
	if !strings.Contains(o.Message, "GET /: 500") {
		o.failf("the output is not quoted")
	}
}

func TestACheckRunsBeforeAndAfterTheSoak(t *testing.T) {
	for want, ends := range map[result.Reason][]model.CommandResult{result.Completed: nil, result.CheckCommandFailed: {checkPasses, checkFails}} {
		c, _ := soaking(t)
		runs := c.checking(ends...)
		if o := c.run().ends(want).at(soakEnds + 2*checkTime); len(*runs) != 2 {
			o.failf("the check ran %d times", len(*runs))
		}
	}
}

func TestACheckRunsForAnUpdateThatWasAlreadyStable(t *testing.T) {
	c := newCluster(t)
	c.checking(checkFails)
	c.canary("web")
	c.run().ends(result.CheckCommandFailed)
}

func TestACheckRunsForAReleaseWithNoWorkload(t *testing.T) {
	c := newCluster(t)
	c.deploying(model.Deployed{})
	c.checking(checkFails)
	c.run().ends(result.CheckCommandFailed).at(commandEnds + checkTime)
}

func TestACheckRunsForAPauseOnlyIfThatPasses(t *testing.T) {
	for onPause, want := range map[judge.OnPause]result.Reason{judge.PausePass: result.CheckCommandFailed, judge.PauseExit: result.AwaitingPromotion} {
		c := newCluster(t)
		c.options.OnPause = onPause
		c.checking(checkFails)
		c.canary("web", setWeight(20), manualPause).deploy("v2").goTo(0)
		c.run().ends(want)
	}
}

func TestSeveralChecksRunInOrderUntilOneFails(t *testing.T) {
	c := newCluster(t)
	runs := c.checking(checkPasses, checkFails)
	c.options.Checks = 3
	c.canary("web")
	if o := c.run().ends(result.CheckCommandFailed); len(*runs) != 2 || (*runs)[1].Index != 1 || !strings.Contains(o.Message, "check 2 of 3") {
		o.failf("the runs were %+v", *runs)
	}
}

func TestACheckThatCannotStartUndoesNothing(t *testing.T) {
	c := newCluster(t)
	c.options.OnPause, c.options.OnFailure = judge.PausePromote, judge.FailureRollback
	c.checking(model.CommandResult{Failure: "could not be started", NotStarted: true})
	c.canary("web", setWeight(20), manualPause).deploy("v2").goTo(0)
	c.run().endsAs(result.Error).wroteNothing()
}

func TestACheckIsVoidOnceTheUpdateIsReplaced(t *testing.T) {
	for _, end := range []model.CommandResult{checkPasses, checkFails} {
		c := newCluster(t)
		c.options.OnPause, c.options.OnFailure = judge.PausePromote, judge.FailureRollback
		c.checking(end)
		c.canary("api", setWeight(20), manualPause).deploy("v2").goTo(0)
		web := c.canary("web", setWeight(20), manualPause).deploy("v2").goTo(0)
		c.at(checkTime/2, func() { c.watchesStale = true; web.deploy("v3") })
		c.run().ends(result.NewerUpdate).wroteNothing()
	}
}

func TestACheckRunsAgainAfterALongLapse(t *testing.T) {
	for healsAt, want := range map[time.Duration]int{20 * second: 1, 3 * minute: 2} {
		c := newCluster(t)
		runs := c.checking()
		web := c.canary("web").deploy("v2").complete()
		c.at(checkTime/2, func() { web.setAvailable(0) })
		c.at(healsAt, func() { web.setAvailable(4) })
		if o := c.run().endsAs(result.Passed); len(*runs) != want || c.now < healsAt {
			o.failf("healed at %s: the check ran %d times, want %d", healsAt, len(*runs), want)
		}
	}
}

func TestTimeoutEndsACheck(t *testing.T) {
	c := newCluster(t)
	c.options.Timeout = checkTime / 2
	c.checking()
	c.canary("web")
	c.run().ends(result.TimedOut).at(checkTime / 2)
}
