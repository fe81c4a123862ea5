package helm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	// Helm has nothing to watch, so it is asked: often for a revision that is to come, and seldom for one that replaces it.
	pollWhileChoosing, pollWhileFollowing = time.Second, 10 * time.Second
)

// advance takes a release as far towards its workloads' judging as the facts allow.
func (d *Releases) advance(e *entry) {
	if e.verdict != nil {
		return
	}
	if e.unreadable != "" && !e.undo.decided {
		d.end(e, d.explainUnreadable(e))
		return
	}
	if !e.start.seen && !slices.ContainsFunc(d.membersOf(e), func(m delivery.Member) bool { return !m.Done() && !m.Loaded() }) {
		e.start = survey(d.membersOf(e))
		if e.start.awaitsAnswer() {
			d.ask(e, model.HelmQuery{Serving: e.start.question()}, 0)
		}
	}
	if e.stage == choosing && e.start.seen && !e.asking {
		d.choose(e)
	}
	switch {
	case e.stage != preparing || e.asking:
	case d.options.Command == judge.Rollback:
		d.beginRollback(e)
	default:
		d.beginFollowing(e)
	}
}

func (d *Releases) choose(e *entry) {
	var c choice
	switch {
	case !d.deploys:
		c = d.chooseWithoutCommand(e)
	case d.ended == nil:
		return
	case d.ended.Deployed.Failure == "":
		c = e.afterSuccess()
	default:
		c = choice{revision: e.afterFailure(), own: true}
		if c.revision == 0 {
			c.verdict = e.explainCommand(d.commandFailure(), d.now())
		}
	}
	e.mine, e.own = c.revision, c.own
	if c.awaited != e.awaited && c.awaited != "" {
		e.hasWaited = true
		e.journal.Say(result.ProgressLine, "waiting: "+c.awaited)
		d.progressed(e)
	}
	e.awaited = c.awaited
	switch {
	case c.verdict != nil:
		d.end(e, c.verdict)
	case c.awaited != "":
	case d.options.Command == judge.Rollback:
		d.prepareRollback(e)
	case e.replaced() != nil:
		d.end(e, e.replaced())
	default:
		d.expect(e)
	}
}

// chooseWithoutCommand also waits until Helm has finished with the revision.
func (d *Releases) chooseWithoutCommand(e *entry) choice {
	now, latest := d.now(), e.history.Latest()
	c := e.withoutCommand(d.options, now >= d.release.ExpectedBy())
	if c.verdict != nil || !latest.Status.Pending() {
		return c
	}
	stuck := d.isStuck(e)
	switch {
	case c.revision != 0 && c.revision != latest.Number && !e.onlyRollbacksFollow(c.revision):
	case stuck && d.options.Command == judge.Rollback: // the user has asked for what frees it
	case stuck:
		c.verdict = e.stuck(now)
	default:
		c.awaited = fmt.Sprintf("Helm's revision %d is %s", latest.Number, latest.Status)
	}
	return c
}

// expect asks for the revision's workloads, and for what a rollback of it would do.
func (d *Releases) expect(e *entry) {
	e.stage, e.undo.to = preparing, e.previous()
	query := model.HelmQuery{Expect: e.mine, Undo: e.mine, Since: e.mine}
	if e.own {
		query.Since = e.history.Before(e.mine).LatestApplied().Number
	}
	d.ask(e, query, e.undo.to)
}

func (d *Releases) beginFollowing(e *entry) {
	e.stage = following
	d.reread(e)
	switch {
	case d.deploys && d.ended.Deployed.Failure != "":
		e.conclude(e.explainCommand(d.commandFailure(), d.now()), d.now())
	case e.failedRevision() && !d.options.Command.Undoes():
		e.conclude(e.explainRevision(), d.now())
	default:
		e.journal.Say(result.NoteLine, fmt.Sprintf("following Helm's revision %d, with %s", e.mine, result.Count(len(e.workloads), "workload")))
	}
}

// end gives a release a verdict that its workloads have no part in. If they are not being judged yet, they leave
// the run, since they may hold another's update.
func (d *Releases) end(e *entry, v *rule.Verdict) {
	e.conclude(v, d.now())
	if e.stage < following {
		d.setWorkloads(e, nil)
		return
	}
	d.release.End(v)
}

// review goes by what the judges have made of a release's workloads, and keeps an eye on Helm's history meanwhile.
func (d *Releases) review(e *entry) {
	if e.verdict != nil || e.stage == unread {
		return
	}
	now, members := d.now(), d.membersOf(e)
	failed := slices.ContainsFunc(members, func(m delivery.Member) bool { return endsRelease(m.Reason()) })
	allDone := e.stage == following && !slices.ContainsFunc(members, func(m delivery.Member) bool { return !m.Done() })
	switch problem := d.Delivery.Status().Problem; {
	case e.stage < following && problem != nil:
		d.end(e, rule.End(problem.Reason, "%s", problem.Message))
	case e.stage < following && d.timedOut():
		d.end(e, rule.End(result.TimedOut, "--timeout %s ran out: %s", result.Duration(d.options.Timeout), cmp.Or(e.awaited, "Helm did not answer")))
	case e.stage == following && d.options.Command == judge.Rollback:
		d.reviewRollback(e, allDone)
	case e.stage == following && (failed || e.undo.decided):
		e.conclude(rule.End(result.CalledOff, "Helm has applied revision %d, and the release was then called off", e.mine), now)
	case e.stage == following && e.replaced() != nil:
		d.end(e, e.replaced())
	case allDone && e.confirmed:
		e.conclude(e.pass(d.options.Command), now)
	case e.asking:
	case allDone: // a release that changes no pod template shows only in Helm's history
		d.ask(e, model.HelmQuery{}, 0)
		e.confirming = true
	case d.nextPoll(e) <= now:
		d.ask(e, model.HelmQuery{}, 0)
	}
}

// endsRelease reports whether a workload's verdict is one against the release.
func endsRelease(reason result.Reason) bool {
	return slices.Contains([]result.Verdict{result.Failed, result.Stalled, result.Unverified}, reason.Verdict())
}

func (d *Releases) timedOut() bool { return d.options.Timeout > 0 && d.now() >= d.options.Timeout }

// nextPoll returns when to read the history again. While the deploy command runs, the reading half does so unasked.
func (d *Releases) nextPoll(e *entry) time.Duration {
	switch {
	case e.stage == choosing && e.start.seen && !d.deploys:
		return e.readAt + pollWhileChoosing
	case e.stage == following && !d.options.Command.Undoes():
		return e.readAt + pollWhileFollowing
	}
	return judge.Never
}

func (d *Releases) wake(e *entry) time.Duration {
	if e.verdict != nil || e.asking {
		return judge.Never
	}
	return d.nextPoll(e)
}

// ask puts a question to Helm. to is the revision that a rollback would go back to.
func (d *Releases) ask(e *entry, query model.HelmQuery, to int) {
	e.asking = true
	d.release.Ask(delivery.Request{Command: &model.Command{Role: model.RoleRead, Release: e.ref(), Revision: to, Helm: &query}})
}

func (d *Releases) commandFailure() commandFailure {
	return commandFailure{how: d.ended.Deployed.Failure, output: linesOf(d.ended.Logs)}
}

func linesOf(logs []model.Log) []string {
	var lines []string
	for _, log := range logs {
		lines = append(lines, log.Lines...)
	}
	return lines
}

func (d *Releases) explainUnreadable(e *entry) *rule.Verdict {
	if d.ended != nil && d.ended.Deployed.Failure != "" {
		return e.explainCommand(d.commandFailure(), d.now())
	}
	return rule.End(result.HelmUnreadable, "helm cannot read the release %s: %s", e.ref().Name, e.unreadable).
		Advising("fix what Helm reports, and run the gate again")
}
