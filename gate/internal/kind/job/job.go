// Package job is what the gate knows of Jobs.
//
// A Job's template cannot change, so it has no revisions: the update is the Job
// itself. Its conditions decide, never its counts, since a failure policy or a
// success policy can end it at any count. A pod that runs is work, not a stall.
package job

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/builtin"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

type workload struct {
	target model.Target
	// sawUnfinished is the UID of the last Job that was seen before its end.
	sawUnfinished string
	// ending is how the pinned Job ended. A TTL may delete it before a fresh read can confirm that.
	ending *judge.Standing
	// stuck is a pod that a proxy keeps from ending, and stuckFor runs for as long as it does.
	stuck    stuckPod
	stuckFor clock.TimerFor[string]
}

// New returns the judging half of the kind.
func New(target model.Target) judge.KindRules { return &workload{target: target} }

func complete(b *model.Builtin) bool { return b.Conditions.Get(model.JobComplete).True }

// failure returns the condition that says why the Job has failed. The controller
// sets FailureTarget first, and Failed only once the pods have been stopped.
func failure(b *model.Builtin) (model.Condition, bool) {
	at := slices.IndexFunc(b.Conditions, func(c model.Condition) bool {
		return c.True && (c.Type == model.JobFailing || c.Type == model.JobFailed)
	})
	if at < 0 {
		return model.Condition{}, false
	}
	return b.Conditions[at], true
}

func finished(b *model.Builtin) bool {
	_, failed := failure(b)
	return failed || complete(b)
}

// Describe implements judge.KindRules.
func (w *workload) Describe(s *model.Snapshot) *judge.Subject {
	b := s.Builtin()
	if b == nil || w.leftOverHook(b) {
		return nil
	}
	subject := &judge.Subject{
		Subject:  pin.Subject{Meta: b.Meta, Hash: b.UID, Template: b.Template, TemplateKnown: true, Images: b.Template.Images(), Promoted: complete(b)},
		Strategy: "a Job", Status: counts(b.Job), Deadline: judge.Deadline{Limit: builtin.DefaultDeadline},
		Irreversible: "a Job's work cannot be undone",
	}
	subject.Deleting = b.Deleting && !finished(b) // a TTL deletes it after either ending
	if c, failed := failure(b); failed {
		subject.FinishedAt = c.Changed
	}
	if complete(b) {
		subject.Stable.Hash, subject.FinishedAt = b.UID, b.Conditions.Get(model.JobComplete).Changed
	}
	return subject
}

// leftOverHook reports whether the Job is a hook that may be the last release's. Helm
// and Argo CD leave a finished hook in place until just before they create the next.
func (w *workload) leftOverHook(b *model.Builtin) bool {
	return w.target.Hook && finished(b) && w.sawUnfinished != b.UID
}

func counts(j *model.Job) string {
	return fmt.Sprintf("%d of %d succeeded, %d active, %d failed", j.Succeeded, max(j.Completions, 1), j.Active, j.Failed)
}

// Access implements judge.KindRules.
func (*workload) Access(look judge.Look) rule.Outcome {
	return rule.Outcome{Warnings: builtin.Warnings(look)}
}

// Verify implements judge.KindRules. A Job's status cannot be about another template.
func (w *workload) Verify(look judge.Look, _ bool) judge.Freshness {
	if b := look.Snapshot.Builtin(); !finished(b) {
		w.sawUnfinished = b.UID
	}
	return judge.Freshness{}
}

// Track implements judge.KindRules.
func (w *workload) Track(look judge.Look) judge.Progress {
	b := look.Snapshot.Builtin()
	if finished(b) {
		w.ending = new(ending(look, b))
		return judge.Progress{}
	}
	w.stuck = findStuckPod(look.Snapshot, b)
	w.stuckFor.Update(look.Now, w.stuck.verdict != nil, w.stuck.uid)
	// A container that exits is the controller's to try again, within backoffLimit. So
	// the early failure is only for pods that cannot begin: those stay active for ever.
	pods := activePods(look.Snapshot, b)
	if pods.Where(atWork).Len() > 0 {
		pods = nil
	}
	return judge.Progress{
		Marks: &clock.Marks{Moved: working(look.Snapshot, b)},
		Pods:  pods, PodsUnreadable: look.Snapshot.Unreadable(model.Pods),
	}
}

// working reports whether a pod runs, or the controller waits to try one again.
func working(s *model.Snapshot, b *model.Builtin) bool {
	if !s.Readable(model.Pods) || b.Job.ManagedBy != "" {
		return b.Job.Active > 0
	}
	pods := activePods(s, b)
	backingOff := pods.Len() == 0 && b.Job.Failed > 0 && builtin.Refusal(model.Ref{}, b.UID, s) == nil
	return backingOff || pods.Where(atWork).Len() > 0
}

// Assess implements judge.KindRules.
func (w *workload) Assess(look judge.Look) judge.Standing {
	b := look.Snapshot.Builtin()
	if finished(b) {
		return ending(look, b)
	}
	s := judge.Standing{Warnings: look.Pods.Warnings(), Troubles: slices.Concat(look.Pods.Evidence(), failedPods(look.Snapshot, b))}
	if b.Job.Suspended || b.Job.Parallelism == 0 {
		hold := builtin.Hold{Text: "spec.suspend is set", Next: "ask whoever suspended it, which may be a queue; setting spec.suspend to false starts it"}
		if !b.Job.Suspended {
			hold = builtin.Hold{Text: "spec.parallelism is 0", Next: "raise spec.parallelism"}
		}
		builtin.Pause(look, &s, result.OnHold, hold)
		return s
	}
	s.Activity = rule.Activity{State: result.StateMoving, Text: counts(b.Job), ClockRuns: !working(look.Snapshot, b)}
	refusal := builtin.Refusal(look.Ref, b.UID, look.Snapshot)
	if refusal != nil {
		s.Warnings = append(s.Warnings, refusal.Warning())
	}
	s.StallCause = cmp.Or(refusal, stallCause(look, b, s.Troubles))
	if stuck := w.stuck.verdict; stuck != nil {
		s.Warnings, s.Wake = append(s.Warnings, stuck.Warning()), w.stuckFor.Left(look.Options.Grace)
		if w.stuckFor.Lasted(look.Options.Grace) {
			s.Faults.Verdict = stuck
		}
	}
	return s
}

func stallCause(look judge.Look, b *model.Builtin, troubles []rule.Evidence) *rule.Verdict {
	if cause := look.Pods.StallCause(); cause != nil {
		return cause.WithAll(troubles...)
	}
	if b.Job.ManagedBy != "" {
		return rule.End(result.ControllerNotActing, "no pod is active, and the Job is left to %s", b.Job.ManagedBy).
			Advising("check the controller that spec.managedBy names")
	}
	return rule.End(result.NoProgress, "no pod is running: %s", counts(b.Job)).Advising(builtin.ReadEvents(look.Ref))
}

// ending is the standing of a Job that has finished.
func ending(look judge.Look, b *model.Builtin) judge.Standing {
	if c, failed := failure(b); failed {
		return failedWith(look.Ref, c.Reason, c.Message, failedPods(look.Snapshot, b))
	}
	s := completed(rule.End(result.Completed, "the Job is complete: %s", counts(b.Job)), "its Complete condition is true")
	if look.Pin != nil && look.Pin.StableAtStart && !look.Expect.Any() {
		s.Goal.Pass = rule.End(result.AlreadyStable, "the Job was already complete when the gate started")
	}
	return s
}

func failedWith(ref model.Ref, reason, message string, pods []rule.Evidence) judge.Standing {
	v := rule.End(result.JobFailed, "the Job failed with %s: %s", reason, message).WithAll(pods...)
	if len(pods) == 0 {
		v = v.With(string(ref.Kind), ref.Name, "none of its failed pods is left")
	}
	return judge.Standing{Activity: rule.Waiting("the Job has failed"), Faults: rule.Outcome{Verdict: v}}
}

func completed(pass *rule.Verdict, evidence string) judge.Standing {
	goal := &judge.Goal{Pass: pass}
	goal.Proofs.Prove(result.ProofPromoted, "%s", evidence)
	goal.Proofs.Prove(result.ProofPods, "enough of them succeeded")
	return judge.Standing{Activity: rule.Waiting("the Job is complete"), Goal: goal}
}

// Analyses implements judge.KindRules.
func (*workload) Analyses(judge.Look, string) []result.Analysis { return nil }

// History implements judge.KindRules.
func (*workload) History(*model.Snapshot) []recovery.Revision { return nil }

// Undo implements judge.KindRules. Subject.Irreversible keeps the judge from asking.
func (*workload) Undo(judge.Look, recovery.Progress) recovery.Step {
	return recovery.GiveUp("nothing was changed")
}
