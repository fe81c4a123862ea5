package release

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// A delivery that knows the whole release reports its contents. The objects among them that are no
// workloads are judged by package objects. They hold the release at its barriers, and can end it.

func (r *Release) showToObjects(change model.Change) {
	if change.Op == model.OpContents && !r.options.Command.Undoes() {
		r.objects.Add(change.Contents, kind.IsWorkload)
	}
	if r.stopped || r.ending.hasEnded() || r.delivery.Status().Failed {
		r.objects.End()
	}
	r.objects.Observe(r.at.Now, r.at.Blind, change)
	if problem, cause := r.objects.Problem(); problem != nil {
		r.end(rule.End(problem.Reason, "%s", problem.Message).With(cause.Kind, cause.Name, cause.Message))
	}
}

// objectsHoldAt lets the soak begin without them, unless a check comes first: that may well go through a load balancer or a route.
func (r *Release) objectsHoldAt(at barrier) bool {
	return r.objects.HoldsUp() && (at != beforeSoak || r.options.Checks > 0)
}

// askForObjects passes their requests on, and notes whether they alone keep the run from ending.
func (r *Release) askForObjects() {
	r.objectsAwaited = r.open == 0 && r.mayPass() && !r.objects.Confirm()
	wanted := r.objects.Take()
	for _, line := range wanted.Lines {
		r.say(model.Ref{}, line)
	}
	for _, group := range wanted.Follow {
		r.unsent = append(r.unsent, delivery.Request{Follow: &group})
	}
	for _, group := range wanted.Read {
		request := delivery.Request{About: group}
		request.Read = true
		r.unsent = append(r.unsent, request)
	}
}

// mayPass reports whether nothing has ended badly so far.
func (r *Release) mayPass() bool {
	endedBadly := func(m *member) bool {
		reason := m.judge.Reason()
		return reason != "" && !reason.Succeeds() && reason.Verdict() != result.Paused
	}
	return !r.ending.hasEnded() && !r.delivery.Status().Failed && !slices.ContainsFunc(r.members, endedBadly)
}

// withObjects adds the other objects to the result. An untried image is not worth a word in a release that has failed.
func (r *Release) withObjects(run result.Run) result.Run {
	failed := !r.mayPass()
	listed, warnings := r.objects.Report(func(image string) bool {
		return failed || slices.ContainsFunc(r.members, func(m *member) bool { return m.hasRun(image) })
	})
	run.Objects, run.Warnings = listed, append(run.Warnings, warnings...)
	return run
}

// hasRun reports whether a pod of the workload has run the image.
func (m *member) hasRun(image string) bool {
	hasNoPods := !m.RunsOnce() && m.snapshot.Readable(model.Pods) && len(m.snapshot.Pods) == 0
	template, _ := m.snapshot.Template()
	inTemplate := slices.ContainsFunc(template.Containers, func(c model.Container) bool { return c.Image == image })
	return !hasNoPods && (inTemplate || slices.Contains(m.target.Images, image))
}
