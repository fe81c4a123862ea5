package release

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
)

// Nothing says which workload of a release needs which. So while one is on its way,
// it is taken for a prerequisite of all the others, and excuses their crashes.

// prerequisites holds the member that the others are most likely to be waiting for, and the one that it may be waiting for itself.
type prerequisites struct{ first, second pods.Prerequisite }

func (p prerequisites) of(m *member) pods.Prerequisite {
	if p.first.Ref == m.target.Ref {
		return p.second
	}
	return p.first
}

func (p *prerequisites) consider(candidate pods.Prerequisite) {
	switch {
	case candidate.Outranks(p.first):
		p.first, p.second = candidate, p.first
	case candidate.Outranks(p.second):
		p.second = candidate
	}
}

// updatePrerequisites has the members whose pods are in trouble look again, if what they may be waiting for has changed.
func (r *Release) updatePrerequisites() {
	var now prerequisites
	for _, m := range r.members {
		now.consider(m.asPrerequisite())
	}
	if now == r.prerequisites {
		return
	}
	r.prerequisites = now
	for _, m := range r.members {
		if m.judge.MayNeedAnother() {
			r.lookAgain(m)
		}
	}
}

func (m *member) asPrerequisite() pods.Prerequisite {
	p := m.judge.AsPrerequisite()
	// The Job may have completed before the gate looked, and the pods be in a back-off that began before that.
	if !p.Pending && m.jobCompletedAt.After(p.ArrivedAt) {
		p.ArrivedAt = m.jobCompletedAt
	}
	return p
}

// completionOfJob returns zero for a member that is no Job, or has never been complete.
func (m *member) completionOfJob() time.Time {
	if !m.RunsOnce() {
		return time.Time{}
	}
	if s := m.Subject(); s != nil && s.Promoted {
		return s.FinishedAt
	}
	return m.jobCompletedAt
}
