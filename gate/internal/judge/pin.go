package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/argo"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	// recreateWindow is how long a deleted Rollout may take to come back.
	recreateWindow = 5 * time.Second
	// settleTime is how long a status must stand when nothing can vouch for it.
	settleTime = 3 * time.Second
	// rewriteTime is how long a ReplicaSet may differ from the template before
	// that is put down to an admission policy, and not to a stale status.
	rewriteTime = 10 * time.Second
)

// origin is what was seen before the pin.
type origin struct {
	looks int
	// uid is set once a Rollout has met the expectation.
	uid string
	// stableAtStart is the stable hash on the first look.
	stableAtStart string
	// stable was the stable hash while stableRevision was the newest.
	stable         string
	stableRevision int
	// newborn is set if the Rollout was seen before it had any status.
	newborn bool
	// fullRevision is the last revision seen with promoteFull set.
	fullRevision int
}

// pin is the one update that the verdict is about.
type pin struct {
	revision int
	hash     string
	digest   string
	images   []string
	// previous is the hash that was stable before it, if that is known.
	previous string
	// first is set for a first deploy, and stableAtStart if it was over when the gate came.
	first, stableAtStart bool
	// seenFull is set once all its pods were available, and restarted once a restart was seen.
	seenFull, restarted bool
}

// presence rules on a Rollout that is missing, deleted or re-created.
func (j *Judge) presence() *ending {
	r, o := j.r, &j.origin
	if o.looks++; o.looks == 1 && r != nil {
		o.stableAtStart = r.Status.StableHash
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
	o.newborn = o.newborn || r.Status.Hash == ""
	if r.Status.PromoteFull {
		o.fullRevision = r.Revision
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
	j.doing = activity{state: result.StateWaiting, text: "waiting: " + doubt, clockRuns: true}
	return cmp.Or(j.invalidSpec(), j.stalled())
}

func (j *Judge) rememberStable() {
	if rs := j.s.ReplicaSet(j.r.Status.Hash); rs != nil {
		j.origin.stable, j.origin.stableRevision = j.r.Status.StableHash, rs.Revision
	}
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

// unobserved says what the controller has yet to see, or "".
func (j *Judge) unobserved() string {
	r := j.r
	if !r.Observed() {
		return fmt.Sprintf("the controller has not observed generation %d", r.Generation)
	}
	if w := j.s.Workload(); w != nil && w.Generation != r.Status.WorkloadGeneration {
		return fmt.Sprintf("the controller has not observed generation %d of %s %q", w.Generation, r.WorkloadRef.Kind, w.Name)
	}
	return ""
}

// doubt says why the status cannot be trusted to describe the present
// template, or "". Replica-only and pause passes stamp a new generation on an
// old status, so an observed generation is not enough.
func (j *Judge) doubt() string {
	r := j.r
	if problem := j.specProblem(); problem != nil {
		return problem.message
	}
	if unobserved := j.unobserved(); unobserved != "" {
		return unobserved
	}
	const stale = "the status does not describe the new template yet"
	t, known := j.s.Template()
	switch {
	case r.Status.Hash == "" || r.Revision == 0:
		return stale
	case !r.Status.Abort && !r.Status.AbortedAt.IsZero():
		return "the controller has not taken up the retry"
	case r.Promoted() && !r.Held && r.Status.Updated > r.Replicas:
		return stale
	case !known && j.s.Readable(argo.Workloads):
		return fmt.Sprintf("%s %q does not exist", r.WorkloadRef.Kind, r.WorkloadRef.Name)
	}
	if (!known || !j.s.Readable(argo.ReplicaSets)) && !j.clock.lasted(fmt.Sprint("settling ", r.Revision, r.Status.Hash), settleTime) {
		return "letting the status settle, since it cannot be cross-checked"
	}
	if !j.s.Readable(argo.ReplicaSets) {
		return ""
	}
	rs := j.s.ReplicaSet(r.Status.Hash)
	if rs == nil || rs.Revision != r.Revision || j.anyReplicaSet(func(other *argo.ReplicaSet) bool { return other.Revision > r.Revision }) {
		return stale
	}
	if !rs.Holds(t, r) && !j.rewritten(t) {
		return stale
	}
	return ""
}

// rewritten reports whether the current ReplicaSet differs from the template only because an
// admission policy changed it.
func (j *Judge) rewritten(t argo.Template) bool {
	r := j.r
	if r.Promoted() && r.Status.Updated != r.Replicas || j.anyReplicaSet(func(other *argo.ReplicaSet) bool { return other.Holds(t, r) }) {
		return false
	}
	return j.clock.lasted("rewritten "+t.Digest, rewriteTime)
}

func (j *Judge) anyReplicaSet(is func(*argo.ReplicaSet) bool) bool {
	return slices.ContainsFunc(j.s.ReplicaSets, func(rs argo.ReplicaSet) bool { return rs.Owner == j.r.UID && is(&rs) })
}

// specProblem returns what keeps the controller from starting on the spec.
func (j *Judge) specProblem() *ending {
	if c := j.r.Status.Conditions.Get("InvalidSpec"); c.True {
		return end(result.InvalidSpec, "the spec is invalid: %s", c.Message)
	}
	if c := j.r.Progressing(); c.Reason == "ReplicaSetCreateError" {
		return end(result.ReplicaSetCreateError, "the ReplicaSet cannot be created: %s", c.Message).with("ReplicaSet", j.key.Name, c.Message)
	}
	return nil
}

func (j *Judge) invalidSpec() *ending {
	e := j.specProblem()
	if e == nil {
		return nil
	}
	j.warn(e.reason, "", e.message)
	if e.reason == result.InvalidSpec && j.clock.lasted("invalid", j.opts.Grace) {
		return e.with("Rollout", j.key.Name, fmt.Sprintf("InvalidSpec has been set for %s", result.Duration(j.clock.age("invalid"))))
	}
	return nil
}

func (j *Judge) pinUpdate() {
	r, o := j.r, j.origin
	t, _ := j.s.Template()
	p := &pin{
		revision: r.Revision, hash: r.Status.Hash, digest: t.Digest, images: t.Images(),
		first:         r.Revision == 1 || r.Status.StableHash == "" || o.newborn && o.stable == "" && r.Promoted() && j.s.Unbroken,
		stableAtStart: o.stableAtStart == r.Status.Hash,
	}
	if rs := j.s.ReplicaSet(p.hash); p.images == nil && rs != nil {
		p.images = rs.Template.Images()
	}
	switch {
	case !r.Promoted():
		p.previous = r.Status.StableHash
	case o.stableRevision == p.revision-1 && o.stable != p.hash:
		p.previous = o.stable
	}
	j.pin = p
	j.clock.stall = 0
	j.introduce()
	j.warnAtStart()
}

func (j *Judge) warnAtStart() {
	r := j.r
	var pauses time.Duration
	for _, step := range r.Steps()[min(r.Status.StepIndex, len(r.Steps())):] {
		pauses += time.Duration(step.Seconds) * time.Second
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

// superseded rules on another template taking over. It never goes by the
// generation, which scaling, pausing and restarting raise too.
func (j *Judge) superseded() *ending {
	r, p := j.r, j.pin
	if r.Revision > p.revision || r.Status.Hash != p.hash {
		if j.anyReplicaSet(func(rs *argo.ReplicaSet) bool { return rs.Revision == r.Revision && rs.Reused && rs.Hash != p.hash }) {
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
	j.doing = activity{state: result.StateWaiting, text: "the pod template was changed"}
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

// replicaSet returns the pinned ReplicaSet, or nil if it cannot be seen.
func (j *Judge) replicaSet() *argo.ReplicaSet { return j.s.ReplicaSet(j.pin.hash) }
