package judge

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// recreateWindow is how long a deleted Rollout may take to come back.
const recreateWindow = 5 * time.Second

// origin is what was seen before the pin.
type origin struct {
	looks int
	// uid is set once a Rollout has met the expectation.
	uid string
	// These are the stable hash and the revision on the first look.
	stableAtStart   string
	revisionAtStart int
	// stable was the stable hash while stableRevision was the newest, and stableDown whether it had no pod up.
	stable         string
	stableRevision int
	stableDown     bool
	// These were last seen with promoteFull set. The revision alone will not do:
	// it rises before the controller clears the flag.
	fullRevision int
	fullHash     string
	// unmetDigest was the template of unmetRevision, while the expectation did not hold.
	unmetDigest   string
	unmetRevision int
}

// pin is the one update that the verdict is about.
type pin struct {
	revision int
	hash     string
	digest   string
	images   []string
	// previous is the hash that was stable before it, if that is known.
	previous     string
	previousDown bool
	// first is set for a first deploy, and stableAtStart if it was over when the gate came.
	first, stableAtStart bool
	// seenFull is set once all its pods were available, and restarted once a restart was seen.
	seenFull, restarted bool
}

// presence rules on a Rollout that is missing, deleted or re-created.
func (j *Judge) presence() *ending {
	r, o := j.r, &j.origin
	if o.looks++; o.looks == 1 && r != nil {
		o.stableAtStart, o.revisionAtStart = r.Status.StableHash, r.Revision
	}
	switch {
	case r != nil && o.uid != "" && r.UID != o.uid:
		return end(result.Recreated, "the Rollout was deleted and created again%s", j.nowRunning())
	case r != nil && !r.Deleting:
		return nil
	case o.uid != "" || r != nil && !j.opts.AwaitRollout:
		j.doing = activity{state: result.StateWaiting, text: "the Rollout was deleted"}
		if j.clock.lasted("deleted", recreateWindow) {
			return end(result.RolloutDeleted, "the Rollout was deleted before the update finished")
		}
		return undecided
	}
	missing := fmt.Sprintf("there is no Rollout %q in namespace %q", j.key.Name, j.key.Namespace)
	if len(j.s.Nearby) > 0 {
		missing += "; did you mean " + strings.Join(j.s.Nearby, " or ") + "?"
	}
	if !j.opts.AwaitRollout {
		return end(result.RolloutNotFound, "%s", missing)
	}
	if o.looks == 1 {
		j.confirmed("missing") // only a fresh read brings the near names
	}
	return cmp.Or(j.awaitSync([]string{missing}), undecided)
}

// sync waits for the expected update, and pins it.
func (j *Judge) sync() *ending {
	r, o, want := j.r, &j.origin, j.opts.Expect
	if r.Status.PromoteFull {
		o.fullRevision, o.fullHash = r.Revision, r.Status.Hash
	}
	if want.Revision > 0 && r.Revision > want.Revision {
		return end(result.NewerUpdate, "revision %d was replaced by %s", want.Revision, j.successor())
	}
	unmet := want.Unmet(j.s)
	for _, image := range j.in.Unsorted {
		unmet = append(unmet, fmt.Sprintf("expected image %s, whose repository no Rollout uses yet", image))
	}
	if len(unmet) > 0 {
		j.rememberStable()
		if t, _ := j.s.Template(); j.unobserved() == "" {
			o.unmetDigest, o.unmetRevision = t.Digest, r.Revision
		}
		if o.uid != "" {
			return end(result.NewerUpdate, "the expected template was replaced before the controller started on it%s", j.nowRunning())
		}
		j.warnOfNearMiss()
		return j.awaitSync(unmet)
	}
	o.uid = r.UID
	doubt := j.doubt()
	if doubt == "" {
		j.pinUpdate()
		return nil
	}
	j.rememberStable()
	if j.heldUnscaled() && j.specProblem() == nil {
		j.doing = j.pauseActivity(onHold, model.Pause{})
		if j.opts.OnPause.ends() {
			return j.doing.atTimeout
		}
		return nil
	}
	j.doing = activity{state: result.StateWaiting, text: "waiting: " + doubt, clockRuns: true}
	return cmp.Or(j.invalidSpec(), j.stalled())
}

func (j *Judge) rememberStable() {
	if rs := j.s.ReplicaSet(j.r.Status.Hash); rs != nil {
		j.origin.stable, j.origin.stableRevision = j.r.Status.StableHash, rs.Revision
		j.origin.stableDown = j.stableDown()
	}
}

func (j *Judge) stableDown() bool {
	rs := j.s.ReplicaSet(j.r.Status.StableHash)
	return rs != nil && rs.Desired > 0 && rs.Available == 0
}

func (j *Judge) awaitSync(unmet []string) *ending {
	e := end(result.UpdateNotSynced, "the expected update did not come: %s", strings.Join(unmet, "; "))
	for _, difference := range unmet {
		e.with("Rollout", j.key.Name, difference)
	}
	if j.r != nil && j.specProblem() != nil {
		e.with("Rollout", j.key.Name, j.specProblem().message)
	}
	j.doing = activity{state: result.StateWaiting, text: "waiting: " + strings.Join(unmet, "; "), atTimeout: e}
	if len(j.in.Unsorted) == 0 && j.clock.reached(j.opts.SyncTimeout) {
		return e
	}
	return nil
}

func (j *Judge) warnOfNearMiss() {
	t, _ := j.s.Template()
	for _, image := range j.opts.Expect.Images {
		if miss := image.NearMiss(t); miss != "" {
			j.warn(result.NearMiss, image.String(), miss)
		}
	}
}

func (j *Judge) pinUpdate() {
	r, o := j.r, j.origin
	t, _ := j.s.Template()
	p := &pin{
		revision: r.Revision, hash: r.Status.Hash, digest: t.Digest, images: t.Images(),
		first:         r.Revision == 1 || r.Status.StableHash == "",
		stableAtStart: o.stableAtStart == r.Status.Hash,
	}
	if rs := j.s.ReplicaSet(p.hash); p.images == nil && rs != nil {
		p.images = rs.Template.Images()
	}
	switch {
	case !r.Promoted():
		p.previous, p.previousDown = r.Status.StableHash, j.stableDown()
	case o.stableRevision == p.revision-1 && o.stable != p.hash:
		p.previous, p.previousDown = o.stable, o.stableDown
	}
	j.pin = p
	j.clock.stall = 0
	j.introduce()
	j.warnAtStart()
}

func (j *Judge) warnAtStart() {
	r := j.r
	var pauses time.Duration
	for i, step := range r.Steps() {
		if i >= r.Status.StepIndex {
			pauses += time.Duration(step.Seconds) * time.Second
		}
	}
	if b := r.BlueGreen; b != nil && !b.Manual {
		pauses = time.Duration(b.PauseSeconds) * time.Second
	}
	if limit := j.opts.Timeout; limit > 0 && pauses > limit && !r.Promoted() {
		j.warn(result.TimeoutTooShort, "", fmt.Sprintf("the timed pauses alone take %s, and --timeout is %s", result.Duration(pauses), result.Duration(limit)))
	}
	tool := r.GitOps
	if w := j.s.Workload(); w != nil {
		tool = w.GitOps
	}
	if tool != "" && j.opts.OnFailure == FailureRollback {
		j.warn(result.GitOpsManaged, "", tool+" manages this template and will undo a rollback at its next sync; revert the change in Git too")
	}
}

// replicaSet returns the pinned ReplicaSet, or nil if it cannot be seen.
func (j *Judge) replicaSet() *model.ReplicaSet { return j.s.ReplicaSet(j.pin.hash) }
