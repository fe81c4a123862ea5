package judge

import (
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// requests is what the judge has asked of the cluster. It has at most one read
// and one write under way.
type requests struct {
	// reading is the claim that the read under way is for.
	reading rule.Claim
	// confirmed is the claim whose read has been answered by the present change.
	confirmed rule.Claim
	writing   bool
	unsent    Decision
}

// receive takes in a change. If that answers a write, it returns the answer, and
// whether the write was this judge's: in a replay it is the recorded run's.
func (r *requests) receive(c model.Change) (wrote *model.Wrote, ours bool) {
	r.confirmed = rule.Claim{}
	switch c.Op {
	case model.OpRead:
		r.confirmed, r.reading = r.reading, rule.Claim{}
	case model.OpWrote:
		ours, r.writing = r.writing, false
		return c.Wrote, ours
	}
	return nil, false
}

// confirm reports whether the present snapshot was freshly read for the claim,
// and asks for such a read if not. A verdict or a write is acted on only once this returns true.
func (r *requests) confirm(claim rule.Claim) bool {
	if r.confirmed == claim {
		return true
	}
	if r.reading == (rule.Claim{}) {
		r.reading, r.confirmed, r.unsent.Read = claim, rule.Claim{}, true
	}
	return false
}

func (r *requests) write(w model.Write) { r.writing, r.unsent.Write = true, &w }

func (r *requests) readLogs(refs []model.LogRef) { r.unsent.Logs = refs }

// take returns the requests that were made since it was last called.
func (r *requests) take() Decision {
	d := r.unsent
	r.unsent = Decision{}
	return d
}
