package helm

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Helm calls a revision deployed whether or not its pods ever came up. So the revision
// to go back to also depends on how the workloads stood when the gate first saw them.

// start is how a release's workloads stood at the start of the run.
type start struct {
	seen bool
	// unfinished are those whose update had not finished or had been taken back, with the templates that served them.
	unfinished []model.ServingTemplate
	// returned are those that had gone back to an earlier template, which may have been done behind Helm's back.
	returned []model.ServingTemplate
	// answered is set once Helm has said which revisions have those templates.
	answered bool
	// unclear is set if the gate could not see what served one of them.
	unclear bool
}

func (s start) question() []model.ServingTemplate { return slices.Concat(s.unfinished, s.returned) }

func (s start) awaitsAnswer() bool { return len(s.question()) > 0 && !s.answered }

// takeAnswer notes which revisions have the templates. A workload that had returned
// matters only if its template is that of some revision, and not of the deployed one.
func (s *start) takeAnswer(answers []model.ServingTemplate, deployed int) {
	s.unfinished = slices.DeleteFunc(slices.Clone(answers), func(answer model.ServingTemplate) bool {
		hadReturned := slices.ContainsFunc(s.returned, func(r model.ServingTemplate) bool { return r.Workload == answer.Workload })
		return hadReturned && (len(answer.Revisions) == 0 || slices.Contains(answer.Revisions, deployed))
	})
	s.returned, s.answered = nil, true
}

func survey(members []delivery.Member) start {
	s := start{seen: true}
	for _, m := range members {
		subject := m.Subject()
		if subject == nil || m.RunsOnce() {
			continue
		}
		serving := model.ServingTemplate{Workload: m.Target().Ref, Holder: holderOf(m.Snapshot(), subject.Stable.Hash)}
		_, returned := m.Snapshot().NewestTemplate(subject.UID)
		// A restore of templates alone leaves Helm calling the bad revision deployed.
		isSettled := subject.Promoted && !subject.Restores()
		switch {
		case isSettled && returned && serving.Holder != "":
			s.returned = append(s.returned, serving)
		case isSettled:
		case serving.Holder != "":
			s.unfinished = append(s.unfinished, serving)
		case onlyLacksPods(m.Snapshot()) && !subject.Restores():
		case subject.First:
			s.unfinished = append(s.unfinished, serving)
		default:
			s.unclear = true
		}
	}
	return s
}

// holderOf names the ReplicaSet or ControllerRevision with that hash, or returns "".
func holderOf(s *model.Snapshot, hash string) string {
	if hash == "" {
		return ""
	}
	if at := slices.IndexFunc(s.ReplicaSets, func(rs model.ReplicaSet) bool { return rs.Hash == hash }); at >= 0 {
		return s.ReplicaSets[at].Name
	}
	if at := slices.IndexFunc(s.Revisions, func(r model.ControllerRevision) bool { return r.Hash == hash }); at >= 0 {
		return s.Revisions[at].Name
	}
	return ""
}

// onlyLacksPods reports whether a workload is served by its present template alone, as it is while it scales up or a node drains.
func onlyLacksPods(s *model.Snapshot) bool {
	b := s.Builtin()
	return b != nil && b.Observed() && b.Available > 0 && b.Pods == b.Updated
}

// candidates lists the revisions that a rollback of mine could go back to, newest first.
func (e *entry) candidates() model.HelmHistory {
	earlier := slices.DeleteFunc(e.history.Before(e.mine), func(r model.HelmRevision) bool { return !r.Applied() })
	slices.Reverse(earlier)
	return earlier
}

// previous returns the revision to go back to, or 0 if the gate cannot know it.
func (e *entry) previous() int {
	if e.target.ToRevision > 0 {
		return e.target.ToRevision
	}
	if e.mine == 0 || !e.start.seen || e.start.unclear || e.start.awaitsAnswer() {
		return 0
	}
	sawBefore, deployed := e.first.Deployed().Number < e.mine, e.first.Deployed().Number
	if sawBefore && len(e.start.unfinished) == 0 {
		return deployed
	}
	fitting := slices.DeleteFunc(e.candidates(), func(r model.HelmRevision) bool {
		return slices.ContainsFunc(e.start.unfinished, func(s model.ServingTemplate) bool { return !slices.Contains(s.Revisions, r.Number) })
	})
	if len(fitting) == 0 {
		return 0
	}
	if sawBefore {
		return fitting[0].Number
	}
	// The gate came after the upgrade, and did not see which of several was the last to be good.
	severalFit := slices.ContainsFunc(fitting, func(r model.HelmRevision) bool { return e.origin(r) != e.origin(fitting[0]) })
	othersWerePruned := len(e.start.unfinished) == 0 && e.history.Find(1).Number == 0
	if severalFit || othersWerePruned {
		return 0
	}
	return fitting[0].Number
}

// origin returns the revision that first had this one's manifest, as far as rollbacks tell.
func (e *entry) origin(r model.HelmRevision) int {
	for r.RollbackTo > 0 && r.RollbackTo < r.Number {
		target := e.history.Find(r.RollbackTo)
		if target.Number == 0 {
			return r.RollbackTo
		}
		r = target
	}
	return r.Number
}
