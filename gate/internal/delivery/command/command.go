// Package command is the delivery of a release by a command that the gate runs. It knows
// nothing of the tool, so it works out what the command changed by looking before and after.
package command

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// quotedLines is how many of a failed command's last lines the run's message holds.
const quotedLines = 3

// phase is how far the command has come.
type phase int

const (
	baselining phase = iota // the workloads are being read, to know what was there before
	deploying               // the command runs
	rereading               // the workloads are read again, since a watch may lag behind the command's last write
	over
)

// Command follows the deploy command.
type Command struct {
	delivery.None
	// FieldManager is set by a delivery whose tool applies the expected manifest, and has done so when it exits.
	FieldManager string
	// Explain is set by a delivery that understands the output of its tool.
	Explain func(output []string) Explanation

	release delivery.Release
	// timeout is --timeout, or 0.
	timeout time.Duration

	phase            phase
	beganAt, endedAt time.Duration
	outcome          model.Deployed
	output           []string
	traces           map[model.Ref]*trace
	// problem is why the command decides the run, or nil.
	problem *result.Problem
}

// Explanation is what a failed command's output says. The zero value leaves that to its last lines.
type Explanation struct {
	Lines  []string
	Advice string
}

// New returns a Command that has yet to be run.
func New(release delivery.Release, timeout time.Duration) *Command {
	return &Command{release: release, timeout: timeout, traces: map[model.Ref]*trace{}}
}

// Track implements delivery.Delivery.
func (c *Command) Track(m delivery.Member) {
	t := c.traceOf(m.Target())
	if c.phase != over && t.watched && !m.Done() {
		t.track(m.Subject())
	}
}

// Observe moves on to the next phase, if that is due.
func (c *Command) Observe(change model.Change) {
	if t := c.traces[change.Target]; t != nil && change.Op == model.OpRead {
		t.unread = false
	}
	timedOut := c.timeout > 0 && c.release.Moment().Now >= c.timeout
	switch {
	case c.phase == baselining && !c.anyMember(isUnloaded):
		c.begin()
	case c.phase == deploying && change.Op == model.OpDeployed:
		c.reread(change)
	case c.phase == deploying && timedOut:
		c.giveUp(result.TimedOut, fmt.Sprintf("--timeout %s ran out while the deploy command was running", result.Duration(c.timeout)))
	}
	if c.phase == rereading && !c.anyMember(c.isUnread) {
		c.end()
	}
}

// Stop implements delivery.Delivery.
func (c *Command) Stop(ref model.Ref, _ result.Problem) {
	if ref == (model.Ref{}) {
		c.phase = over
	}
}

// Progress implements delivery.Delivery.
func (c *Command) Progress(target model.Target) delivery.Progress {
	t := c.traceOf(target)
	// It is not known at once what the command did to a workload that was chosen after it.
	return delivery.Progress{Delivered: t.Delivered, Unsurveyed: c.phase == rereading && !t.watched, Failure: t.failure}
}

// Status implements delivery.Delivery.
func (c *Command) Status() delivery.Status {
	status := delivery.Status{
		Running: c.phase != over, EndedAt: c.endedAt, Failed: c.problem != nil, Problem: c.problem, Done: c.phase == over, Wake: judge.Never,
	}
	status.Synchronous = c.phase == over && c.FieldManager != ""
	if c.phase == baselining && len(c.release.Members()) == 0 {
		status.Wake = c.release.Moment().Now // there is nothing to read first
	}
	return status
}

// Heartbeat implements delivery.Delivery.
func (c *Command) Heartbeat() (model.Ref, result.Line, bool) {
	return model.Ref{}, result.Line{Text: "the deploy command is still running"}, c.phase == deploying
}

func (c *Command) anyMember(is func(delivery.Member) bool) bool {
	return slices.ContainsFunc(c.release.Members(), is)
}

func isUnloaded(m delivery.Member) bool { return !m.Done() && !m.Loaded() }

func (c *Command) isUnread(m delivery.Member) bool { return !m.Done() && c.traceOf(m.Target()).unread }

// begin notes what is stable, and has the command run. It does not if a workload cannot be followed.
func (c *Command) begin() {
	members := c.release.Members()
	if at := slices.IndexFunc(members, delivery.Member.Done); at >= 0 {
		lost := members[at].Result()
		c.giveUp(lost.Reason, "the deploy command was not run: "+lost.Message)
		return
	}
	for _, m := range members {
		c.traceOf(m.Target()).watch(m.Subject(), m.Snapshot().ServerTime(c.release.Moment().Now))
	}
	c.phase, c.beganAt = deploying, c.release.Moment().Now
	request := delivery.Say(model.Ref{}, result.Line{Text: "running the deploy command"})
	request.Command = &model.Command{Role: model.RoleDeploy}
	c.release.Ask(request)
}

func (c *Command) giveUp(reason result.Reason, message string) {
	c.phase, c.problem = over, &result.Problem{Reason: reason, Message: message}
	for _, m := range c.release.Members() {
		c.release.Abandon(m.Target().Ref, *c.problem)
	}
}

// reread takes in the end of the command, and the workloads that are chosen now.
func (c *Command) reread(change model.Change) {
	c.phase, c.outcome = rereading, *change.Deployed
	for _, log := range change.Logs {
		c.output = append(c.output, log.Lines...)
	}
	if c.outcome.Failure == "" {
		c.release.Ask(delivery.Say(model.Ref{}, result.Line{Text: "the deploy command succeeded"}))
	}
	if c.outcome.Chosen {
		c.release.SetMembers(c.outcome.Targets, "is no longer chosen, since the deploy command deleted it or changed its labels")
	}
	for _, m := range c.release.Members() {
		if !m.Done() {
			c.traceOf(m.Target()).unread = true
			c.release.Ask(delivery.Request{About: m.Target().Ref, Decision: judge.Decision{Read: true}})
		}
	}
}

// end settles what the command did to each workload, so that the judges can rule.
func (c *Command) end() {
	c.phase, c.endedAt = over, c.release.Moment().Now
	changedAny := false
	for _, m := range c.release.Members() {
		t := c.traceOf(m.Target())
		t.survey(m.Subject(), m.Snapshot().ServerTime(c.beganAt))
		changedAny = changedAny || (t.Changed && !m.RunsOnce())
	}
	failed := c.outcome.Failure != ""
	if failed {
		c.fail()
	}
	for _, m := range c.release.Members() {
		t := c.traceOf(m.Target())
		t.Running, t.Failed, t.ChangedOthers = false, failed, changedAny
		if !failed {
			t.FieldManager = c.FieldManager
		}
		if m.Done() {
			continue
		}
		untouched := t.before.uid != "" && !t.Changed
		if (changedAny || failed) && untouched && len(m.Unmet(t.Applied())) == 0 {
			t.LeftAlone = "the deploy command left it as it was"
		}
		c.release.Progressed(m.Target().Ref)
	}
}

// fail ends the release, because the command has failed. Only the first member's verdict quotes the output.
func (c *Command) fail() {
	message := "the deploy command " + c.outcome.Failure
	var cause Explanation
	if c.Explain != nil {
		cause = c.Explain(c.output)
	}
	if len(cause.Lines) == 0 {
		cause.Lines = c.output[max(len(c.output)-quotedLines, 0):]
	}
	if len(cause.Lines) > 0 {
		message += ": " + strings.Join(cause.Lines, " | ")
	}
	c.problem = &result.Problem{Reason: result.DeployFailed, Message: message, Next: cause.Advice}
	for i, m := range c.release.Members() {
		v := rule.End(result.DeployFailed, "%s", message).Advising(cause.Advice)
		if i > 0 {
			v = v.Saying("the deploy command %s", c.outcome.Failure)
		} else if len(c.output) > len(cause.Lines) {
			output := rule.Finding("Command", "", "the last lines of its output")
			output.Log = c.output
			v = v.WithAll(output)
		}
		c.traceOf(m.Target()).failure = v
	}
}
