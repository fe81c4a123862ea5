package report

import (
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// servingLines says what each workload of the release is serving, those that ended badly first.
func servingLines(run result.Run) []string {
	rollouts := slices.DeleteFunc(slices.Clone(run.Rollouts), func(r result.Rollout) bool { return r.Serving == "" })
	if len(run.Rollouts) == 1 && len(rollouts) == 1 {
		return []string{rollouts[0].Serving}
	}
	// If the release touched none, what they serve is still the reader's first question.
	isQuiet := func(r result.Rollout) bool { return r.Untouched && (r.CalledOff || wentWell(r.Verdict)) }
	if notable := slices.DeleteFunc(slices.Clone(rollouts), isQuiet); len(notable) > 0 {
		rollouts = notable
	}
	slices.SortStableFunc(rollouts, result.ByPrecedence)
	lines := make([]string, len(rollouts))
	for i, r := range rollouts {
		lines[i] = r.ID() + ": " + r.Serving
	}
	return capped(lines)
}

// undoLines says what was and was not taken back. Commands in them are in backquotes.
func undoLines(run result.Run) []string {
	var taken, left []string
	for _, p := range run.TakenBack {
		taken = append(taken, "taken back: "+describePart(run, p))
	}
	for _, p := range run.NotTakenBack {
		label := "not taken back: "
		if p.Unconfirmed {
			label = "not confirmed: "
		}
		left = append(left, label+describePart(run, p))
	}
	lines := slices.Concat(capped(taken), capped(left))
	leftReleaseBehind := run.ExitCode != 0 && run.Verdict != result.Paused && len(run.Rollouts) > 0
	switch {
	case run.UndoNotReplayed:
		return []string{"not known: a replay ends at the verdict, before --on-failure"}
	case len(lines) == 0 && leftReleaseBehind:
		lines = []string{"nothing was taken back"}
	}
	if advice := run.UndoAdvice(); advice != "" {
		lines = append(lines, advice)
	}
	return lines
}

// describePart leaves out a detail that is the run's whole message, as for the commands abort and rollback.
func describePart(run result.Run, p result.Part) string {
	switch {
	case p.Detail == "" || p.Detail == run.Message:
		return p.What
	case strings.HasPrefix(p.Detail, "to "):
		return p.What + ", " + p.Detail
	}
	return p.What + ": " + p.Detail
}
