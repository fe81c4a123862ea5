package argocd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	// catchUp is how long Argo CD gets to react, to a workload's end or to a sync that was just asked for.
	catchUp = 5 * time.Second
	// hookAttempts is the number of failed attempts after which a hook is not taken for flaky.
	// Two would do, but a retry can also fail because the old Job is still being deleted.
	hookAttempts = 3
)

// standing is the answer of all the rules together.
type standing struct {
	verdict  *rule.Verdict
	activity rule.Activity
	warnings []rule.Warning
	proofs   rule.Proofs
	wake     time.Duration
}

// decide hears the rules in order of precedence. It changes nothing.
func decide(f facts) standing {
	s := standing{activity: activity(f), proofs: proofs(f)}
	if f.RenderError != "" {
		v := rule.End(result.ManifestError, "the manifests do not render: %s", f.RenderError)
		return standing{verdict: v.With(string(model.KindApplication), f.name, f.RenderError)}
	}
	failure, lasting := syncFailure(f)
	if failure != nil && !lasting {
		s.warnings, failure = append(s.warnings, failure.Saying("%s; Argo CD is trying again", failure.Message).Warning()), nil
	}
	for _, condition := range f.Errors {
		s.warnings = append(s.warnings, rule.Warning{Reason: result.AppError, Message: condition})
	}
	for _, message := range f.Ungated {
		s.warnings = append(s.warnings, rule.Warning{Reason: result.NotGated, Subject: message, Message: message})
	}
	s.verdict = cmp.Or(failure, replaced(f), pass(f, s.proofs), stoppedShort(f), timedOut(f, s.activity))
	if v := s.verdict; v != nil && len(v.Evidence) == 0 && !v.Reason.Succeeds() {
		s.verdict = v.With(string(model.KindApplication), f.name, status(f))
	}
	t, grace := f.timers, f.opts.Grace
	s.wake = clock.Soonest(t.failing.Left(grace), t.hookStuck.Left(grace), t.inError.Left(grace), t.drifted.Left(grace),
		t.held.Left(catchUp), t.awaiting.Left(catchUp), f.expectedBy-f.now)
	return s
}

// syncFailure returns the failure of the sync's present attempt, and whether it is
// the verdict. Argo CD retries for minutes, so the gate does not wait for the last attempt.
func syncFailure(f facts) (v *rule.Verdict, lasting bool) {
	sync := f.ownSync()
	if sync == nil || sync.Succeeded || f.Requested && !sync.Running { // a new sync is about to take its place
		return nil, false
	}
	if hook := stuckHook(sync); hook != nil && f.timers.hookStuck.Lasted(f.opts.Grace) {
		return rule.End(result.HookFailed, "the %s hook %s cannot start: %s", hook.Hook, hook, hook.CannotStart).With(hook.Kind, hook.Name, hook.CannotStart), true
	}
	failed, over := failures(sync), !syncing(f.App)
	if len(failed) == 0 {
		if !over {
			return nil, false
		}
		return rule.End(result.SyncFailed, "the sync of %s failed: %s", sync.Revision, sync.Message), true
	}
	first := failed[0]
	v = rule.End(result.SyncFailed, "the sync of %s failed at %s: %s", sync.Revision, first, first.Message)
	if first.Hook != "" {
		v = rule.End(result.HookFailed, "the %s hook %s failed: %s", first.Hook, first, first.Message)
	}
	for _, r := range failed {
		found := rule.Finding(r.Kind, r.Name, r.Message)
		found.LogRef = r.Log()
		v = v.WithAll(found)
	}
	return v, over || f.timers.failing.Lasted(f.opts.Grace) || first.Hook != "" && sync.Retries >= hookAttempts
}

// replaced rules on a commit that has taken the expected one's place. A sync of the
// expected one that is still running holds the newer one back, and is seen to its end.
func replaced(f facts) *rule.Verdict {
	if sync := f.ownSync(); f.Revision.Relation != model.Replaces || sync != nil && sync.Running {
		return nil
	}
	return rule.End(result.NewerCommit, "Argo CD has gone on to commit %s, which differs from %s in %s", f.Revision, f.commit, some(f.Revision.Differences))
}

// proofs is the evidence for the app's pass.
func proofs(f facts) rule.Proofs {
	var p rule.Proofs
	switch at := f.Revision; {
	case !at.Carries() || !f.ownRelease():
		p.Await(result.ProofIdentity, "Argo CD does not have the expected update")
	case f.commit.ID == "": // the workloads answer for what is expected of them
	case f.doubtsOwner():
		p = ownerProof(f)
	case f.ByOwner:
		p.Prove(result.ProofIdentity, "it has the spec that commit %s gives it", f.commit)
	case at.Relation == model.Expected:
		p.Prove(result.ProofIdentity, "Argo CD is at commit %s", at)
	case at.Relation == model.Alike && f.HasSecrets && !f.headIsLater:
		p.Unknown(result.ProofIdentity, rule.Warning{Reason: result.LaterCommit, Message: fmt.Sprintf(
			"Argo CD is at commit %s, which renders as %s does, but may be the earlier of the two, and their Secrets cannot be compared; "+
				"run the gate in a checkout that has both", at, f.commit)})
	case at.Relation == model.Alike:
		p.Prove(result.ProofIdentity, "Argo CD is at commit %s, which renders as %s does", at, f.commit)
	default:
		p.Unknown(result.ProofIdentity, rule.Warning{Reason: result.LaterCommit, Message: fmt.Sprintf(
			"Argo CD is at the later commit %s, which keeps the pod templates of %s and changes %s", at, f.commit, some(at.Differences))})
	}
	sync, missing := f.ownSync(), ""
	switch {
	case len(f.Errors) > 0:
		missing = f.Errors[0]
	case !f.Revision.Carries():
		missing = "not synced yet"
	case syncing(f.App):
		missing = "the sync has not ended"
	case sync != nil && !sync.Succeeded:
		missing = "the sync failed"
	case len(outOfSync(f.App)) > 0:
		missing = "out of sync: " + some(outOfSync(f.App))
	}
	p.Require(result.ProofPromoted, missing, "every resource is synced")
	switch {
	case len(f.Hooks) == 0:
	case f.wasSynced():
		p.Prove(result.ProofChecks, "the sync passed its hooks: %s", some(f.Hooks))
	case missing != "":
		p.Await(result.ProofChecks, "the hooks have not passed yet")
	default:
		p.Unknown(result.ProofChecks, rule.Warning{Reason: result.HookNotRun, Message: fmt.Sprintf(
			"no full sync of %s has succeeded, so nothing shows that %s passed; a change to a hook alone starts no sync", f.Revision, some(f.Hooks))})
	}
	return p
}

// pass is the only source of an app's pass.
func pass(f facts, proofs rule.Proofs) *rule.Verdict {
	if proofs.Outstanding() != "" {
		return nil
	}
	v := rule.End(result.Completed, "commit %s is synced", f.Revision)
	if f.ByOwner {
		v = rule.End(result.Completed, "revision %s is synced, with the spec of commit %s", f.Revision, f.commit)
	}
	for _, p := range proofs {
		switch {
		case p.State == result.Proven:
		case f.opts.Strict && (p.Name != result.ProofChecks || !f.opts.WarnUnverified):
			return rule.End(result.NotProven, "the gate cannot show that %s, which --strict requires: %s", p.Name.Claim(), p.Message)
		default:
			v.Warnings = append(v.Warnings, p.Warning)
		}
	}
	if left := resourceNames(f.App, func(r model.AppResource) bool { return r.Leftover }); len(left) > 0 {
		v.Warnings = append(v.Warnings, rule.Warning{Reason: result.NotPruned, Message: "no longer in git, and not pruned: " + some(left)})
	}
	if owner := f.unseenOwner(); owner != nil {
		v.Warnings = append(v.Warnings, ownerWarning(owner))
	}
	return v
}

// stoppedShort rules on a sync that will not end by itself.
func stoppedShort(f facts) *rule.Verdict {
	t := f.timers
	switch {
	case t.inError.Lasted(f.opts.Grace):
		return rule.End(result.AppError, "%s", strings.Join(f.Errors, "; "))
	case t.drifted.Lasted(f.opts.Grace):
		return rule.End(result.StillOutOfSync, "commit %s was synced, and the cluster still differs in %s", f.Revision, some(outOfSync(f.App)))
	case t.awaiting.Lasted(catchUp) && f.endsAtPause:
		return awaitingSync(f)
	case t.held.Lasted(catchUp) && syncing(f.App):
		return rule.End(result.SyncHeldBack, "the sync has not ended, and %s is not complete", f.Unfinished)
	}
	return nil
}

func awaitingSync(f facts) *rule.Verdict {
	return rule.End(result.AwaitingSync, "commit %s is not synced: %s", f.Revision, f.awaitsPerson())
}

// timedOut applies --sync-timeout only until a sync begins: a later wave may wait for a long canary.
func timedOut(f facts, a rule.Activity) *rule.Verdict {
	over, begun := f.outOfTime(), syncing(f.App) && f.ownSync() != nil || f.drifted() || f.Busy
	switch {
	case f.awaitsPerson() != "" && over:
		v := awaitingSync(f)
		return v.Saying("%s (--timeout %s ran out)", v.Message, result.Duration(f.opts.Timeout))
	case f.awaitsPerson() != "":
		return nil
	case !begun && (over || f.now >= f.expectedBy && len(f.Errors) == 0):
		v := rule.End(result.UpdateNotSynced, "the expected update did not come: %s", strings.TrimPrefix(a.Text, "waiting: "))
		if f.Revision.Carries() && syncIsQueued(f.App) {
			return v.Advising("check that Argo CD's application controller is running and keeping up; or raise --sync-timeout")
		}
		return v
	case over:
		return rule.End(result.TimedOut, "--timeout %s ran out: %s", result.Duration(f.opts.Timeout), a.Text)
	}
	return nil
}

func activity(f facts) rule.Activity {
	moving := func(format string, args ...any) rule.Activity {
		return rule.Activity{State: result.StateMoving, Text: fmt.Sprintf(format, args...)}
	}
	switch sync := f.ownSync(); {
	case f.awaitsPerson() != "":
		return rule.Activity{State: result.StatePaused, Text: awaitingSync(f).Message}
	case sync != nil && sync.Running:
		return moving("%s", strings.TrimSuffix(fmt.Sprintf("syncing %s: %s", sync.Revision, sync.Message), ": "))
	case f.Revision.ID == "":
		return rule.Waiting("waiting: Argo CD has resolved no commit")
	case !f.Revision.Carries():
		return rule.Waiting(fmt.Sprintf("waiting: Argo CD is at commit %s, not %s", f.Revision, f.commit))
	case !f.ownRelease():
		return rule.Waiting(fmt.Sprintf("waiting: at commit %s, the workloads lack the expected update", f.Revision))
	case syncIsRunning(f.App):
		return rule.Waiting(fmt.Sprintf("waiting: the sync of %s is still running: %s", f.Sync.Revision, f.Sync.Message))
	case syncIsQueued(f.App):
		return moving("a sync of %s is requested, and has not started", f.Revision)
	case len(outOfSync(f.App)) > 0:
		return rule.Waiting(fmt.Sprintf("waiting: at commit %s, out of sync: %s", f.Revision, some(outOfSync(f.App))))
	case f.awaitsOwner():
		return rule.Waiting(fmt.Sprintf(
			"waiting: commit %s changes nothing in the app, but %s may yet change it", f.commit, f.unseenOwner()))
	}
	return moving("at commit %s, in sync", f.Revision)
}

// status is the evidence when there is none better.
func status(f facts) string {
	parts := []string{"at commit " + cmp.Or(f.Revision.String(), "unknown")}
	if differing := outOfSync(f.App); len(differing) > 0 {
		parts = append(parts, "out of sync: "+some(differing))
	}
	if f.Sync != nil {
		parts = append(parts, fmt.Sprintf("the last sync, of %s, says: %s", f.Sync.Revision, f.Sync.Message))
	}
	return strings.Join(slices.Concat(parts, f.Errors), "; ")
}
