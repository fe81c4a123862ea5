package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	// recoveryTime is how long an abort may take, and a rollback at the least.
	recoveryTime = time.Minute
	// recoveryFloor is the time that --on-failure gets even when --timeout has run out.
	recoveryFloor = 10 * time.Second
)

// recovery is the state of --on-failure.
type recovery struct {
	// action is its place in the story, counted from 1; 0 before it begins.
	action int
	began  time.Duration
	// verb is the write last sent, and guard the version that it was made on.
	verb  model.Verb
	guard uint64
	// aborted is set once an abort, the gate's or another's, is in place, and restored once that write went through.
	aborted  bool
	restored string
	// restoredFrom is the version that the restore replaced.
	restoredFrom uint64
	refusal      string
	retryAt      time.Duration
	// stepIndex and paused are where the update stood at the verdict.
	stepIndex int
	paused    bool
	// waitingFor is what to report if time runs out.
	waitingFor string
}

func recoverable(reason result.Reason) bool {
	return slices.Contains([]result.Verdict{result.Failed, result.Stalled, result.Unverified}, reason.Verdict())
}

// recovered carries out --on-failure, and reports whether that is over.
func (j *Judge) recovered() bool {
	if j.opts.ReadOnly || !recoverable(j.verdict.reason) || j.opts.OnFailure != FailureAbort && j.opts.OnFailure != FailureRollback {
		return true
	}
	m := &j.recovery
	if m.action == 0 {
		m.began, m.waitingFor = j.clock.now, "the cluster to answer"
		j.story.actions = append(j.story.actions, result.Action{Action: string(j.opts.OnFailure)})
		m.action = len(j.story.actions)
	}
	if !j.writing && !j.in.Blind && j.recoveryStep() {
		return true
	}
	limit := m.began + recoveryTime
	if m.restored != "" && j.r != nil {
		limit = m.began + max(recoveryTime, j.deadline())
	}
	if j.opts.Timeout > 0 {
		limit = min(limit, max(j.opts.Timeout, m.began+recoveryFloor))
	}
	if j.clock.reached(limit) {
		j.abandonRecovery("gave up after " + result.Duration(j.clock.now-m.began))
		return true
	}
	return false
}

// abandonRecovery closes an action that could not be confirmed.
func (j *Judge) abandonRecovery(why string) {
	if j.recovery.action > 0 {
		j.report(false, "%s while waiting for %s", why, j.recovery.waitingFor)
	}
}

// report closes the action. It returns true so that a step can end with it.
func (j *Judge) report(confirmed bool, format string, args ...any) bool {
	m := j.recovery
	name := j.story.actions[m.action-1].Action
	j.act(m.action, result.Action{Action: name, Confirmed: confirmed, Message: fmt.Sprintf(format, args...)})
	return true
}

// recoveryStep takes the next step towards safety, and reports whether none is left.
func (j *Judge) recoveryStep() bool {
	r, p, m := j.r, j.pin, &j.recovery
	t, _ := j.s.Template()
	switch {
	case m.refusal != "":
		return j.report(false, "the write was refused: %s", m.refusal)
	case r == nil || r.Deleting || r.UID != j.origin.uid:
		return j.report(false, "nothing was changed: the Rollout is gone")
	case p == nil:
		return j.report(false, "nothing was changed: the controller never started on this update")
	case m.restored != "":
		return j.followRestore(t)
	case r.Revision != p.revision || r.Status.Hash != p.hash || t.Digest != p.digest:
		if m.verb == model.Restore {
			return j.report(false, "the template has changed, and it is not certain that this gate changed it")
		}
		return j.report(false, "a newer update has taken over, and was left untouched")
	case p.stableAtStart:
		return j.report(false, "nothing was changed: revision %d was already stable when the gate started", p.revision)
	case j.verdict.byPerson || r.Status.PromoteFull || j.fullyPromoted():
		return j.report(false, "nothing was changed: somebody promoted this update, and the gate does not overrule that")
	case p.first:
		return j.report(false, "nothing was changed: a first deploy has no stable revision to go back to")
	case !r.Promoted():
		return j.followAbort()
	case j.opts.OnFailure == FailureAbort:
		return j.report(false, "abort cannot help: revision %d is already promoted; --on-failure rollback would restore the earlier template", p.revision)
	}
	return j.restore()
}

func (j *Judge) followAbort() bool {
	r, m := j.r, &j.recovery
	j.story.actions[m.action-1].Action = string(FailureAbort)
	m.aborted = m.aborted || r.Status.Abort
	switch {
	case !r.Status.Abort && m.aborted:
		return r.Version > m.guard && j.report(false, "the abort was undone, by a retry or by the controller")
	case !r.Status.Abort && m.paused && j.leftPause():
		return j.report(false, "nothing was changed: somebody promoted this update after the verdict, and the gate does not overrule that")
	case !r.Status.Abort:
		m.waitingFor = "the abort to be accepted"
		j.send(model.Write{Verb: model.Abort, Version: r.Version, Reason: string(j.verdict.reason)})
		return false
	case r.Status.AbortedAt.IsZero():
		m.waitingFor = "the controller to acknowledge the abort"
		return false
	case !j.backOnStable():
		m.waitingFor = "traffic to return to the stable revision"
		return false
	case m.verb == "":
		return j.report(true, "revision %d was already aborted, and traffic is back on the stable revision", j.pin.revision)
	}
	return j.report(true, "revision %d is aborted, and traffic is back on the stable revision", j.pin.revision)
}

func (j *Judge) leftPause() bool {
	kind, _ := j.pause()
	return kind == notPaused || j.r.Status.StepIndex != j.recovery.stepIndex
}

// backOnStable looks at the traffic itself: abortedAt does not mean that it is back.
func (j *Judge) backOnStable() bool {
	status := j.r.Status
	switch rs := j.replicaSet(); {
	case j.r.BlueGreen != nil:
		return status.ActiveHash == status.StableHash
	case j.r.Routed():
		return status.Weights == nil || status.Weights.Canary == 0 && !status.Weights.Unverified
	case rs != nil:
		return rs.Desired == 0 && rs.Pods == 0
	}
	return status.Updated == 0
}

func (j *Judge) restore() bool {
	r, m := j.r, &j.recovery
	j.story.actions[m.action-1].Action = string(FailureRollback)
	from := j.s.ReplicaSet(j.pin.previous)
	w := model.Write{Verb: model.Restore, Version: r.Version, Workload: r.WorkloadRef}
	switch workload := j.s.Workload(); {
	case from == nil:
		return j.report(false, "refused: the template that was stable before revision %d cannot be known, because its ReplicaSet was not seen", j.pin.revision)
	case j.pin.previousDown:
		return j.report(false, "refused: revision %d, which was stable before, had no pod available", from.Revision)
	case workload != nil:
		w.Version = workload.Version
	case r.WorkloadRef != nil:
		return j.report(false, "refused: %s %q cannot be read", r.WorkloadRef.Kind, r.WorkloadRef.Name)
	}
	w.From, m.waitingFor = from.Name, "the earlier template to be accepted"
	j.send(w)
	return false
}

// followRestore takes the restored template to stable, past its steps.
func (j *Judge) followRestore(t model.Template) bool {
	r, m := j.r, &j.recovery
	version := r.Version
	if w := j.s.Workload(); w != nil {
		version = w.Version
	}
	m.waitingFor = "the restored template to become stable"
	switch {
	case version <= m.restoredFrom:
	case t.Digest != m.restored:
		return j.report(false, "the earlier template was restored, and then replaced by somebody else%s", j.nowRunning())
	case r.Revision <= j.pin.revision || j.doubt() != "":
	case !r.Promoted() && !r.Status.PromoteFull:
		j.send(model.Write{Verb: model.PromoteFull, Version: r.Version})
	case j.notServing(false, true) == "":
		return j.report(true, "the earlier template (%s) is stable again, as revision %d", strings.Join(t.Images(), ", "), r.Revision)
	}
	return false
}

// send writes at once on the verdict's own fresh read, and reads again before any later write.
func (j *Judge) send(w model.Write) {
	m := &j.recovery
	if m.verb == "" || j.clock.reached(m.retryAt) && j.confirmed("recovery") {
		m.verb, m.guard = w.Verb, w.Version
		j.write(w)
	}
}

func (j *Judge) recoveryWrote(w model.Wrote) {
	m := &j.recovery
	switch {
	case w.Conflict:
	case w.Refused:
		m.refusal = w.Error
	case w.Error != "":
		m.retryAt = j.clock.now + writeRetry
	case w.Verb == model.Abort:
		m.aborted = true
		j.say(result.ActionLine, fmt.Sprintf("aborting revision %d", j.pin.revision))
	case w.Verb == model.Restore:
		m.restored, m.restoredFrom = cmp.Or(w.Digest, "unknown"), m.guard
		j.say(result.ActionLine, fmt.Sprintf("restoring the template that was stable before revision %d", j.pin.revision))
	}
}
