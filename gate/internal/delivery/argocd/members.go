package argocd

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Observe makes the workloads of an app's new rendering its members. An app or a
// workload that has passed is judged again if need be, and one that has failed stays so.
func (d *Apps) Observe(change model.Change) {
	news := change.Rendering
	if news == nil {
		return
	}
	a := d.reopen(news.App)
	if a.endedBadly() {
		return
	}
	d.release.SetMembers(d.membersAfter(news), "no longer part of the app")
	for _, m := range d.workloadsOf(a) {
		ref, p := m.Target().Ref, d.Progress(m.Target())
		mayRunAgain := m.RunsOnce() && m.Pinned()
		if hasFailed(m) || (!mayRunAgain && !slices.Contains(news.Rewritten, ref)) {
			continue
		}
		p.Awaited, p.Delivered = a.judge.Awaited(ref), judge.Delivered{Rewrites: p.Rewrites + 1}
		d.progress[ref] = p
		d.release.Progressed(ref)
	}
}

// reopen gives the app a judge that has seen nothing of its earlier rendering. It adds an app that is new.
func (d *Apps) reopen(target model.Target) *followedApp {
	at := slices.IndexFunc(d.apps, func(a *followedApp) bool { return a.target.Ref == target.Ref })
	if at < 0 {
		a := d.add(target)
		a.handedOverAt = d.release.Moment().Now
		d.release.Ask(delivery.Say(target.Ref, result.Line{Text: "the commit changes this app, so it is gated too"}))
		return a
	}
	a := d.apps[at]
	if !a.endedBadly() {
		a.judge, a.done = a.judge.successor(), false
	}
	return a
}

func hasFailed(m delivery.Member) bool {
	return m.Decided() && (!m.Done() || m.Result().Verdict != result.Passed)
}

// membersAfter lists the workloads of the whole run, given one app's new rendering. One that has
// left the app stays if it has failed, or if --revision names it: the run must not pass without it.
func (d *Apps) membersAfter(news *model.Rendering) []model.Target {
	var others []model.Target
	rendered := slices.Clone(news.Workloads)
	for _, m := range d.release.Members() {
		target := m.Target()
		at := slices.IndexFunc(rendered, func(t model.Target) bool { return t.Ref == target.Ref })
		switch {
		case at >= 0:
			rendered[at].Revision = target.Revision
		case target.App != news.App.App, hasFailed(m), target.Revision > 0:
			others = append(others, target)
		}
	}
	return append(others, rendered...)
}

// differsOnlyWhereIgnored reports whether Argo CD has synced the workload and calls it Synced, and it has the commit's
// images. Any other difference from the manifest is then one that Argo CD was told to ignore, and will never go.
func differsOnlyWhereIgnored(a *followedApp, m delivery.Member) bool {
	target := m.Target()
	if len(target.Images) == 0 || !a.judge.CallsSynced(target.Ref) {
		return false
	}
	template, _ := m.Snapshot().Template()
	holder, isElsewhere := m.Snapshot().TemplateHolder(target.Namespace)
	if isElsewhere && !a.judge.CallsSynced(holder) {
		return false
	}
	return !slices.ContainsFunc(target.Images, func(image string) bool {
		return !slices.ContainsFunc(template.Containers, func(c model.Container) bool { return c.Image == image })
	})
}
