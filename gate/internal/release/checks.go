package release

import (
	"cmp"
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

const (
	// usualCheckTime is how long a check may run if no workload has a progress deadline to go by.
	usualCheckTime = 10 * time.Minute
	// quotedLines is how many of a failed check's last lines the message holds.
	quotedLines = 3
)

// checks runs the commands of --check, one after another, at each barrier.
type checks struct {
	// asked is the last request. It has yet to be answered while running is set.
	asked   model.Command
	running bool
	// place and revisions are where the release stood when this series began, and next is the check that comes next in it.
	place, revisions string
	next             int
	// passedAt is the place at which all of them last passed, at the time passedWhen. series counts such passes.
	passedAt   string
	passedWhen time.Duration
	series     int
	// failure is the verdict, until a fresh read has shown that the check tested this release.
	failure *rule.Verdict
}

// lapse takes in that some workload is not ready. A pod may come and go, but after a longer time the checks must run again.
func (c *checks) lapse(now, grace time.Duration) {
	if now > c.passedWhen+grace {
		c.passedAt = ""
	}
}

// checksAreDue is false only before a run ends at a pause, which is no pass.
func (r *Release) checksAreDue(at barrier) bool {
	isLeftAtPause := func(m *member) bool {
		return m.judge.Standpoint().Stage == judge.LeftAtPause || !cmp.Or(m.judge.Reason(), result.Completed).Succeeds()
	}
	return r.options.Checks > 0 && (at != beforePass || !slices.ContainsFunc(r.members, isLeftAtPause))
}

// awaitsChecks reports whether the run cannot be over, because it could only pass with checks that have not run.
func (r *Release) awaitsChecks() bool {
	failed := r.ending.hasEnded() || r.delivery.Status().Failed
	return r.options.Checks > 0 && !r.barriers.passed && !failed
}

// runChecks starts the next check, unless one is running or it is too early.
func (r *Release) runChecks(at barrier, place string) {
	c := &r.checks
	if c.running || (at == beforePass && r.delivery.Status().HoldsPass != "") {
		return
	}
	if c.place != place {
		c.place, c.revisions, c.next = place, r.revisions(), 0
	}
	c.running = true
	c.asked = model.Command{Role: model.RoleCheck, ID: c.asked.ID + 1, Index: c.next, Env: r.checkEnv(), Timeout: r.checkTime()}
	when := map[barrier]string{beforePromotion: "before the promotion", beforeSoak: "before the soak", beforePass: "before the pass"}
	request := delivery.Say(model.Ref{}, result.Line{Text: "running " + r.nameOfCheck() + " " + when[at]})
	request.Command = new(c.asked)
	r.unsent = append(r.unsent, request)
}

func (r *Release) nameOfCheck() string {
	if r.options.Checks == 1 {
		return "the check"
	}
	return fmt.Sprintf("check %d of %d", r.checks.asked.Index+1, r.options.Checks)
}

// takeCheckResult takes in the change if it is the end of the running check.
func (r *Release) takeCheckResult(change model.Change) {
	c, answer := &r.checks, change.CommandResult
	if change.Op != model.OpCommandEnded || !c.running || answer.Role != model.RoleCheck || answer.ID != c.asked.ID {
		return
	}
	c.running = false
	if answer.Failure != "" {
		c.place, c.failure = "", failedCheck(r.nameOfCheck(), *answer, change.Logs)
		return
	}
	r.say(model.Ref{}, result.Line{Text: r.nameOfCheck() + " passed"})
	c.next++
	if c.next == r.options.Checks {
		c.place, c.passedAt, c.passedWhen, c.series = "", c.place, r.at.Now, c.series+1
	}
}

func failedCheck(name string, answer model.CommandResult, logs []model.Log) *rule.Verdict {
	var output []string
	for _, log := range logs {
		output = append(output, log.Lines...)
	}
	message := name + " " + answer.Failure
	if last := output[max(len(output)-quotedLines, 0):]; len(last) > 0 {
		message += ": " + strings.Join(last, " | ")
	}
	reason := result.CheckCommandFailed
	if answer.NotStarted {
		reason = result.BadUsage // that says nothing against the release, so nothing is rolled back
	}
	v := rule.End(reason, "%s", message)
	if answer.NotStarted {
		v = v.Advising("give --check a command that exists where the gate runs, and can be executed")
	}
	if len(output) > quotedLines {
		evidence := rule.Finding("Command", "", "the last lines of its output")
		evidence.Log = output
		v = v.WithAll(evidence)
	}
	return v
}

// confirmFailedCheck ends the release, unless a fresh read shows that the check was testing another update.
func (r *Release) confirmFailedCheck() {
	c := &r.checks
	inDoubt := func(m *member) bool { return !m.Decided() && m.judge.Standpoint().Stage == judge.InDoubt }
	if !r.confirmed(fmt.Sprint("failed check ", c.asked.ID)) || slices.ContainsFunc(r.members, inDoubt) {
		return
	}
	failure := c.failure
	c.failure = nil
	if c.revisions == r.revisions() {
		r.end(failure)
	} else {
		r.say(model.Ref{}, result.Line{Text: "a workload was restarted while " + r.nameOfCheck() + " ran, so that will run again"})
	}
}

// checkProof says what the checks have shown, at the moment of the pass only.
func (r *Release) checkProof() string {
	if r.barriers.open != beforePass || r.checks.passedAt == "" {
		return ""
	}
	subject := "the check"
	if r.options.Checks > 1 {
		subject = fmt.Sprintf("all %d checks", r.options.Checks)
	}
	if r.checks.series == 1 {
		return subject + " passed"
	}
	return fmt.Sprintf("%s passed %d times, the last just before this verdict", subject, r.checks.series)
}

// checkTime is the longest progress deadline of the workloads.
func (r *Release) checkTime() time.Duration {
	longest := r.options.ProgressDeadline
	for _, m := range r.members {
		if !m.RunsOnce() {
			longest = max(longest, m.judge.Standpoint().Deadline)
		}
	}
	return cmp.Or(longest, usualCheckTime)
}

// checkEnv tells a check what it is testing.
func (r *Release) checkEnv() []string {
	step, weight := "", ""
	for _, m := range r.changedMembers() {
		if p := m.judge.Standpoint().Position; p != nil {
			step, weight = fmt.Sprint(min(p.Step, p.Steps)), fmt.Sprint(p.Weight)
			break
		}
	}
	return []string{"GATE_REVISIONS=" + r.revisions(), "GATE_STEP=" + step, "GATE_WEIGHT=" + weight}
}

// changedMembers lists the members that the release has changed, or all of them if this is a re-run.
func (r *Release) changedMembers() []*member {
	var changed []*member
	for _, m := range r.members {
		if at := m.judge.Standpoint(); at.Changed && at.Revision > 0 {
			changed = append(changed, m)
		}
	}
	if len(changed) == 0 {
		return r.members
	}
	return changed
}

// revisions lists the release's updates as the output of that name does.
func (r *Release) revisions() string {
	var entries []string
	for _, m := range r.changedMembers() {
		if revision := m.judge.Standpoint().Revision; revision > 0 {
			entries = append(entries, result.RevisionEntry(m.target.Ref, revision))
		}
	}
	return strings.Join(append(entries, r.delivery.Status().Revisions...), ",")
}
