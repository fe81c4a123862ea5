package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// missingRunProofs rules on a check that the update is past, that has no run, and
// that no event or earlier look shows to be skipped. promote --full leaves just
// that once its event has expired. So it is disproven, unless something else explains it.
func missingRunProofs(rep Report, c checkRun) rule.Proofs {
	var proofs rule.Proofs
	back := mayHaveGoneBack(rep.in)
	if back && passedBefore(rep.in, c.check) {
		return nil
	}
	why := ""
	switch limit := rep.r.RunHistoryLimit; {
	case back:
		why = "this looks like a rollback that may skip it, and no event is left to say so"
	case limit == nil:
		why = "it may have been pruned, and this recording does not hold the history limit"
	case overHistoryLimit(rep, c.check, *limit):
		why = fmt.Sprintf("it may have been pruned, since successfulRunHistoryLimit is %d", *limit)
	case outlivedTTL(rep):
		why = "ttlStrategy may have removed it"
	case rep.r.EditedSinceCompletion():
		why = "the Rollout was edited after this update, perhaps to add it"
	default:
		v := rule.End(result.AnalysisSkipped, "%s has no run, and nothing that removes runs explains that", c).
			With("Rollout", rep.r.Name, fmt.Sprintf("revision %d has no run of %s; promote --full leaves none", rep.in.Pin.Revision, c))
		v.ByPerson = true
		proofs.Disprove(result.ProofChecks, c.String(), v)
		return proofs
	}
	message := fmt.Sprintf("no run of %s was found: %s", c, why)
	if rep.in.Rerun && rep.r.EditedSinceCompletion() {
		message += "; a new check has not run, and will with the next change of the pod template"
	}
	return lostEvidence(rep, rule.Warning{Reason: result.AnalysisNotFound, Subject: c.String(), Message: message})
}

// lostEvidence is the proof of a check whose evidence has expired, or never existed. A release
// that changed no pod template cannot make the controller run the check, so it is only warned.
func lostEvidence(rep Report, w rule.Warning) rule.Proofs {
	var proofs rule.Proofs
	if rep.in.Rerun {
		proofs.Waive(result.ProofChecks, w)
	} else {
		proofs.Unknown(result.ProofChecks, w)
	}
	return proofs
}

// overHistoryLimit reports whether the controller would have pruned a successful
// run of the check. It keeps the newest ones up to the limit, experiments apart from AnalysisRuns.
func overHistoryLimit(rep Report, missing check, limit int) bool {
	all := rep.in.Snapshot.Runs
	if missing.role == model.RoleExperiment {
		all = rep.in.Snapshot.Experiments
	}
	kept := 0
	for i := range all {
		run := &all[i]
		if run.Owner != rep.in.Pin.UID || run.Phase != model.Successful {
			continue
		}
		// The controller spares a run for as long as the status names it, so its age says nothing.
		named := run.Role == model.RoleBackground && run.Revision == rep.in.Pin.Revision || rep.r.Status.Current[run.Role].Name == run.Name
		if older := run.Revision < rep.in.Pin.Revision || checkOf(run).order(rep.r) < missing.order(rep.r); older && !named && limit > 0 {
			return false
		}
		kept++
	}
	return kept >= limit
}

// order sorts checks by when their runs start.
func (c check) order(r *model.Rollout) int {
	switch {
	case c.role == model.RoleBackground && r.Canary != nil:
		return 2*r.Canary.BackgroundFrom - 1
	case c.role == model.RolePost:
		return 1
	}
	return 2 * c.index
}

// outlivedTTL reports whether a run of this update could have expired by now. The
// controller sets no ttlStrategy itself, so the runs that remain must show that a policy adds one.
func outlivedTTL(rep Report) bool {
	rs := rep.in.Snapshot.ReplicaSet(rep.in.Pin.Hash)
	if rs == nil {
		return false
	}
	age, known := rep.in.Now.Ago(rs.Created)
	return known && slices.ContainsFunc(rep.in.Snapshot.Runs, func(run model.Run) bool {
		return run.Owner == rep.in.Pin.UID && run.TTLSeconds != nil && age >= time.Duration(*run.TTLSeconds)*time.Second
	})
}

// mayHaveGoneBack reports a rollback that the gate came too late to see, and that
// the controller may have let skip its checks: one within rollbackWindow, or to
// pods that were up all through the revision before.
func mayHaveGoneBack(in Input) bool {
	s, rs := in.Snapshot, in.Snapshot.ReplicaSet(in.Pin.Hash)
	at := slices.IndexFunc(s.ReplicaSets, func(other model.ReplicaSet) bool {
		return other.Owner == in.Pin.UID && other.Revision == in.Pin.Revision-1
	})
	if rs == nil || !rs.Reused || at < 0 || in.Pin.Previous.Hash != "" || in.completion() != "" {
		return false
	}
	before := &s.ReplicaSets[at]
	return withinWindow(s, rs, before) || slices.ContainsFunc(s.Pods, func(pod model.Pod) bool { return pod.Owner == rs.UID && !pod.Created.After(before.Created) })
}

// passedBefore reports whether the same template passed the check under an earlier revision.
func passedBefore(in Input, c check) bool {
	var last *model.Run
	for i := range in.Snapshot.Runs {
		if run := &in.Snapshot.Runs[i]; run.Owner == in.Pin.UID && run.Hash == in.Pin.Hash && checkOf(run) == c && (last == nil || later(run, last)) {
			last = run
		}
	}
	return last != nil && last.Phase == model.Successful && !last.CutShort() &&
		len(measurementProofs(in.Snapshot, checkRun{check: c, run: last}, false)) == 0
}
