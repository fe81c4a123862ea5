package rollout

import (
	"fmt"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/kind/inservice"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/routing"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Serving implements judge.Server.
func (*Follower) Serving(s *model.Snapshot) string {
	r := s.Rollout()
	if !s.Readable(model.ReplicaSets) {
		return fmt.Sprintf("%d of %s available; the gate cannot see of which revision", r.Status.Available, result.Count(r.Replicas, "pod"))
	}
	var all []inservice.Revision
	for _, rs := range s.ReplicaSets {
		if rs.Owner != r.UID {
			continue
		}
		revision := inservice.Revision{Number: rs.Revision, Images: rs.Template.Images()}
		if share, getsTraffic := routing.Of(s, clock.Time{}, rs.Hash).Share(); getsTraffic {
			revision.Ready, revision.Remark = readyPods(s, rs), share
		}
		if r.Status.Abort && !r.Promoted() && rs.Hash == r.Status.Hash {
			revision.Remark = strings.TrimSpace(revision.Remark + " (aborted, and on its way out)")
		}
		all = append(all, revision)
	}
	return inservice.Describe(all, r.Replicas)
}

// readyPods prefers the pods themselves to the ReplicaSet's count, which trails them. Only some revisions' pods are watched.
func readyPods(s *model.Snapshot, rs model.ReplicaSet) int {
	if pods := s.PodsOf(rs.UID); pods.Len() > 0 {
		return pods.Where(model.ReadyPods).Len()
	}
	return rs.Available
}
