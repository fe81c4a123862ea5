package judge

import (
	"fmt"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

var templateChanged = activity{state: result.StateWaiting, text: "the pod template was changed"}

// superseded rules on another template taking over. It never goes by the
// generation, which scaling, pausing and restarting raise too.
func (j *Judge) superseded() *ending {
	r, p := j.r, j.pin
	if r.Revision <= p.revision && r.Status.Hash != p.hash {
		// 1.7 may write the new hash before the new revision, which the report should name.
		j.doing = templateChanged
		if !j.clock.lasted("unnumbered", settleTime) {
			return undecided
		}
		return end(result.NewerUpdate, "revision %d was replaced by another template%s", p.revision, j.nowRunning())
	}
	if r.Revision > p.revision {
		if j.anyReplicaSet(func(rs *model.ReplicaSet) bool { return rs.Revision == r.Revision && rs.Reused && rs.Hash != p.hash }) {
			return end(result.RolledBack, "revision %d was replaced by a rollback: %s", p.revision, j.successor())
		}
		return end(result.NewerUpdate, "revision %d was replaced by %s", p.revision, j.successor())
	}
	t, known := j.s.Template()
	if !known || t.Digest == p.digest {
		return nil
	}
	if j.doubt() == "" {
		p.digest = t.Digest // another spelling of the same template
		return nil
	}
	j.doing = templateChanged
	if j.clock.lasted("replaced", rewriteTime) {
		return end(result.NewerUpdate, "the template of revision %d was replaced by one that the controller has not started on%s", p.revision, j.nowRunning())
	}
	return undecided
}

func (j *Judge) successor() string {
	return fmt.Sprintf("revision %d%s", j.r.Revision, j.nowRunning())
}

func (j *Judge) nowRunning() string {
	if t, _ := j.s.Template(); len(t.Images()) > 0 {
		return " (" + strings.Join(t.Images(), ", ") + ")"
	}
	return ""
}
