package helm

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// These rules say which revision the run is about. They change nothing.

// choice is their answer.
type choice struct {
	// revision is 0 if there is none to judge, or none yet. own is set if it is known to be this run's work.
	revision int
	own      bool
	// awaited says what the gate waits for, if it is too early to tell.
	awaited string
	// verdict is set if the release can be judged without its workloads.
	verdict *rule.Verdict
}

// afterSuccess chooses the revision that Helm printed, or else the only new one.
func (e *entry) afterSuccess() choice {
	stored, latest := e.newRevisions(), e.history.Latest()
	var c choice
	switch {
	case stored.Find(e.output.Printed).Number > 0:
		c = choice{revision: e.output.Printed, own: true}
	case len(stored) == 1:
		c = choice{revision: latest.Number, own: true}
	case len(stored) > 1:
		return choice{verdict: rule.End(result.NewerUpdate,
			"revisions %s were stored while the deploy command ran, and its output does not say which is its own", numbers(stored))}
	case latest.Number == 0:
		return choice{verdict: e.notFound()}
	default:
		c = choice{revision: latest.Number} // a tool around Helm may skip an upgrade that would change nothing
	}
	if unmet := e.unmet(c.revision); unmet != "" {
		return choice{verdict: rule.End(result.UpdateNotSynced, "after the deploy command, %s", unmet)}
	}
	return c
}

// afterFailure returns the revision of a command that has failed, or 0 if that is not certain.
// A failed command prints no revision, so only its error can tie it to one.
func (e *entry) afterFailure() int {
	stored := e.newRevisions()
	if len(stored) == 1 && stored[0].Status == model.HelmFailed && slices.Contains(e.output.Quoted, stored[0].Number) {
		return stored[0].Number
	}
	return 0
}

// withoutCommand chooses the revision of a run that deploys nothing: the one that --revision names, or else the latest.
func (e *entry) withoutCommand(o Options, overdue bool) choice {
	latest, named := e.history.Latest(), e.target.Revision
	switch {
	case e.mine > 0:
		return choice{revision: e.mine, own: e.own}
	case latest.Number == 0 && (o.Command != judge.Wait || (!o.AwaitRelease && named == 0)):
		return choice{verdict: e.notFound()}
	case named > 0 && named < latest.Number:
		return choice{revision: named, own: true}
	case o.Command == judge.Rollback && named == 0 && e.isRolledBack():
		return choice{revision: e.history.BeforeRollbacks().Number, own: true}
	}
	unmet := e.unmet(latest.Number)
	switch {
	case unmet == "":
		wasUnderWay := !latest.Applied() || len(e.start.unfinished) > 0 || e.start.unclear
		isNew := len(e.newRevisions()) > 0
		return choice{revision: latest.Number, own: wasUnderWay || isNew || named > 0 || o.Command != judge.Wait}
	case o.Command != judge.Wait:
		return choice{verdict: rule.End(result.UpdateNotSynced, "nothing was changed: %s", unmet).
			Advising("check the revision, the namespace and the context")}
	case overdue:
		return choice{verdict: rule.End(result.UpdateNotSynced, "%s", unmet)}
	}
	return choice{awaited: unmet}
}

// isRolledBack reports whether an earlier run has begun to take back the revision that --image, --annotation or --to-revision means.
func (e *entry) isRolledBack() bool {
	meant := e.history.BeforeRollbacks().Number
	_, wasRead := e.contents[meant]
	return wasRead && meant < e.history.Latest().Number && e.unmet(meant) == "" && e.onlyRollbacksFollow(meant)
}

// onlyRollbacksFollow reports whether every later revision is an attempt to take this one back, to where --to-revision says.
func (e *entry) onlyRollbacksFollow(revision int) bool {
	return !slices.ContainsFunc(e.history.After(revision), func(r model.HelmRevision) bool {
		goesElsewhere := r.RollbackTo >= revision || r.RollbackTo > 0 && e.target.ToRevision > 0 && r.RollbackTo != e.target.ToRevision
		return !r.IsRollback() || goesElsewhere
	})
}

// unmet says how a revision differs from what the flags expect, or returns "".
func (e *entry) unmet(revision int) string {
	lacking := e.contents[revision].Unmet
	switch named := e.target.Revision; {
	case revision == 0:
		return "Helm has no revision of the release yet"
	case named > 0 && named != revision:
		return fmt.Sprintf("expected Helm's revision %d, found %d", named, revision)
	case len(lacking) > 0:
		return fmt.Sprintf("expected %s, which Helm's revision %d does not have", strings.Join(lacking, " and "), revision)
	}
	return ""
}

func (e *entry) notFound() *rule.Verdict {
	return rule.End(result.RolloutNotFound, "there is no Helm release %q in namespace %q", e.ref().Name, e.ref().Namespace).
		Advising("check the name, --namespace and --context; if the release is yet to be installed, give --sync-timeout")
}

// replaced returns the verdict on a revision that is no longer the release's latest, or nil.
func (e *entry) replaced() *rule.Verdict {
	latest := e.history.Latest()
	switch {
	case latest.Number < e.mine, strings.HasPrefix(string(latest.Status), "uninstall"):
		return rule.End(result.RolloutDeleted, "the Helm release has been uninstalled")
	case latest.Number == e.mine:
		return nil
	case latest.RollbackTo > 0:
		return rule.End(result.RolledBack, "Helm's revision %d has been rolled back to %d, as revision %d", e.mine, latest.RollbackTo, latest.Number)
	}
	return rule.End(result.NewerUpdate, "Helm's revision %d has followed revision %d", latest.Number, e.mine)
}

// stuck is the verdict on a revision that stays pending. Helm's client writes every state, so a killed one leaves its last for good.
func (e *entry) stuck(now time.Duration) *rule.Verdict {
	return rule.End(result.HelmPending, "%s, and no hook is at work; its client has probably been killed", e.describePending(now)).
		Advising(e.howToFree())
}

func (e *entry) describePending(now time.Duration) string {
	latest := e.history.Latest()
	return fmt.Sprintf("revision %d has been %s for %s", latest.Number, latest.Status, result.Duration(e.age(latest, now)))
}

// howToFree names a rollback even after a first install, whose own revision will do: helm uninstall would delete its data.
func (e *entry) howToFree() string {
	to := e.history.Deployed().Number
	if to == 0 {
		to = e.history.Latest().Number
	}
	return fmt.Sprintf("if no Helm client is still at work on it, free the release with `helm rollback %s %d -n %s`, and deploy again",
		e.ref().Name, to, e.ref().Namespace)
}

func numbers(revisions model.HelmHistory) string {
	var all []string
	for _, r := range revisions {
		all = append(all, fmt.Sprint(r.Number))
	}
	return strings.Join(all, ", ")
}
