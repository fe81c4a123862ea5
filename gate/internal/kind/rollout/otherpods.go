package rollout

import (
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// The pods of analysis Jobs are not watched. They are read after firstJobCheck, and then less and less often.
const (
	firstJobCheck = 3 * time.Second
	lastJobCheck  = time.Minute
)

// otherPods follows the pods that can hold an update up, and are not its own.
type otherPods struct {
	stableHealth, jobHealth pods.Health
	// measuring runs while the Job that it names does, and nextCheck is the age at which its pods are read again.
	measuring clock.TimerFor[string]
	nextCheck time.Duration

	otherPodsReport
}

// otherPodsReport is how they stood at the last look.
type otherPodsReport struct {
	stable, job pods.Report
	// jobCheckIn is the wait until the Job's pods are to be read.
	jobCheckIn time.Duration
}

func (o *otherPods) update(f facts) {
	s := f.Snapshot
	input := func(noun string, set *model.PodSet) pods.Input {
		return pods.Input{Now: f.Now, Grace: f.Options.Grace, Noun: noun, Pods: set, Events: s.PodEvents}
	}
	var stable *model.PodSet
	if rs := stableReplicaSet(f); rs != nil {
		stable = livingPods(s, rs)
	}
	o.stable = o.stableHealth.Update(input("stable pod", stable))

	job, runUID := f.checks.AwaitedJob()
	o.measuring.Update(f.Now, job != "", job)
	switch age := o.measuring.Age(); {
	case age == 0:
		o.nextCheck = firstJobCheck
	case f.Confirmed != (rule.Claim{}): // every fresh read lists them
		o.nextCheck = age + min(max(age, firstJobCheck), lastJobCheck)
	}
	var jobPods []model.Pod
	for _, pod := range s.AnalysisPods {
		if job != "" && strings.HasPrefix(pod.Name, runUID) && !pod.Deleting && !pod.Disrupted {
			jobPods = append(jobPods, pod)
		}
	}
	o.job, o.jobCheckIn = o.jobHealth.Update(input("analysis pod", model.NewPodSet(jobPods...))), o.measuring.Left(o.nextCheck)
}

// stableReplicaSet returns the one that serves beside an unfinished update, or nil.
func stableReplicaSet(f facts) *model.ReplicaSet {
	if f.r.Promoted() {
		return nil
	}
	return f.Snapshot.ReplicaSet(f.r.Status.StableHash)
}

// sickStablePods says what is wrong with the stable revision's pods, or returns
// nil. A router waits for them, and an abort sends them all the traffic.
func sickStablePods(f facts) *rule.Verdict {
	if len(f.others.stable.Warnings()) == 0 {
		return nil // pods that are merely starting are no news: an abort scales them up
	}
	cause := f.others.stable.StallCause()
	evidence := slices.Clone(f.others.stable.Evidence())
	for i := range evidence {
		evidence[i].Message = "of the stable revision: " + evidence[i].Message
	}
	return rule.End(result.StablePodsNotReady, "%s", cause.Message).WithAll(evidence...)
}

// stablePodsBlocking returns too few stable pods as the cause of a stall, or nil.
func stablePodsBlocking(f facts) *rule.Verdict {
	stable := stableReplicaSet(f)
	if stable == nil || stable.Available >= f.r.Needed(stable.Desired) {
		return nil
	}
	v := rule.End(result.StablePodsNotReady, "%d of %s available", stable.Available, result.Count(stable.Desired, "stable pod"))
	if cause := f.others.stable.StallCause(); cause != nil {
		v = v.Saying("%s", cause.Message).WithAll(f.others.stable.Evidence()...)
	}
	return v.With("ReplicaSet", stable.Name, "the controller waits for the stable pods before it moves on")
}

// jobCannotStart returns an analysis Job whose pod cannot start as the cause of
// a stall, or nil. The controller would wait for such a Job for ever.
func jobCannotStart(f facts) *rule.Verdict {
	job, _ := f.checks.AwaitedJob()
	cause := f.others.job.CannotStart()
	if job == "" || cause == nil {
		return nil
	}
	return rule.End(result.AnalysisNotStarted, "the analysis Job %s cannot start: %s", job, cause.Message).WithAll(f.others.job.Evidence()...)
}

// jobCheck asks for a fresh read when the pods of an analysis Job are due to be looked at.
func jobCheck(look judge.Look, o otherPodsReport) rule.Outcome {
	if o.jobCheckIn > 0 || look.Snapshot.Unreadable(model.Pods) != "" {
		return rule.Outcome{}
	}
	return rule.Outcome{Confirm: rule.Claim{Topic: rule.ClaimAnalysisPods}}
}
