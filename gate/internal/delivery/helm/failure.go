package helm

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// quotedLines is how many of a failed command's last lines its message holds, at the most.
const quotedLines = 3

// commandFailure is how the deploy command failed.
type commandFailure struct {
	// how completes "the deploy command".
	how    string
	output []string
}

// helmError returns Helm's own error, without what Helm printed before it.
func (f commandFailure) helmError() string {
	lines := f.output[max(len(f.output)-quotedLines, 0):]
	for i, line := range slices.Backward(f.output) {
		if strings.HasPrefix(line, "Error: ") {
			lines = f.output[i:min(i+quotedLines, len(f.output))]
			break
		}
	}
	return strings.Join(lines, " | ")
}

// explainCommand is the verdict on a release whose deploy command has failed.
func (e *entry) explainCommand(f commandFailure, now time.Duration) *rule.Verdict {
	v := rule.End(result.DeployFailed, "%s", strings.TrimSuffix("the deploy command "+f.how+": "+f.helmError(), ": "))
	stored, latest := e.newRevisions(), e.history.Latest()
	switch {
	case e.output.Locked && latest.Status.Pending():
		v = v.Saying("another operation holds Helm's lock, so nothing was deployed: %s", e.describePending(now)).
			Advising("run the job again once the other has ended; " + e.howToFree())
	case e.output.Locked:
		v = v.Saying("another operation held Helm's lock, so nothing was deployed").Advising("run the job again")
	case latest.Status.Pending():
		v = v.Saying("%s; %s", v.Message, e.describePending(now)).Advising(e.howToFree())
	case e.output.ConflictWith != "":
		v = v.Saying("Helm's server-side apply conflicts with the field manager %q", e.output.ConflictWith).
			Advising("give Helm --force-conflicts to take those fields over, or leave them out of the chart if they are that manager's to set")
	case len(stored) > 0 && slices.Contains(e.output.Quoted, stored[0].Number):
		v = e.blameHook(v, stored[0].Number)
	}
	if to := e.wentBackByItself(); to > 0 {
		v = v.Saying("%s; Helm has gone back by itself, to revision %d", v.Message, to)
	}
	if len(f.output) > quotedLines {
		output := rule.Finding("Command", "", "the last lines of its output")
		output.Log = f.output
		v = v.WithAll(output)
	}
	return v
}

// wentBackByItself returns the revision that the command's own --rollback-on-failure has gone back to, or 0.
func (e *entry) wentBackByItself() int {
	stored := e.newRevisions()
	if len(stored) != 2 || !slices.Contains(e.output.Quoted, stored[0].Number) || !stored[1].Applied() {
		return 0
	}
	return stored[1].RollbackTo
}

// explainRevision is the verdict on a revision that somebody else's Helm has marked as failed.
func (e *entry) explainRevision() *rule.Verdict {
	v := rule.End(result.DeployFailed, "Helm's %s", describe(e.history.Find(e.mine))).Advising("fix what Helm reports, and deploy again")
	return e.blameHook(v, e.mine)
}

// blameHook turns the verdict into that of the hook at which the revision stopped, if it stopped at one.
func (e *entry) blameHook(v *rule.Verdict, revision int) *rule.Verdict {
	hook := e.unfinishedHook(revision)
	if hook == nil {
		return v
	}
	name := strings.ToLower(hook.Kind) + "/" + hook.Name
	record := e.history.Find(revision)
	what, next := "failed", fmt.Sprintf("fix what made the hook %s fail, and deploy again", name)
	if ranOutOfTime(record) {
		what = "did not finish within Helm's --timeout"
		next = fmt.Sprintf("check whether %s is still running; then fix what held it up, or raise Helm's --timeout, and deploy again", name)
	}
	return rule.End(result.HookFailed, "the hook %s of Helm's revision %d %s", name, revision, what).
		With(string(model.KindHelm), e.ref().Name, describe(record)).Advising(next)
}

// ranOutOfTime reports whether the revision failed at Helm's --timeout. Helm 4 and Helm 3 word that differently.
func ranOutOfTime(r model.HelmRevision) bool {
	return strings.Contains(r.Description, "context deadline exceeded") || strings.Contains(r.Description, "timed out waiting for the condition")
}
