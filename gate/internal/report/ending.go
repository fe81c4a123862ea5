package report

import (
	"fmt"
	"slices"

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
	for _, p := range run.StillServing {
		lines = append(lines, p.What+": "+p.Detail)
	}
	return capped(lines)
}

// undoLines says what was and was not taken back. Commands in them are in backquotes.
func undoLines(run result.Run) []string {
	lines := slices.Concat(
		describeParts("taken back", run.TakenBack, run.Message),
		describeParts("not taken back", run.NotTakenBack, run.Message),
		describeParts("not confirmed", run.NotConfirmed, run.Message))
	leftReleaseBehind := run.ExitCode != 0 && run.Verdict != result.Paused && len(run.Rollouts) > 0
	switch {
	case run.UndoNotReplayed:
		return []string{"not known: a replay ends at the verdict, before --on-failure"}
	case len(lines) == 0 && leftReleaseBehind:
		lines = []string{whyNothingWasTakenBack(run)}
	}
	if advice := run.UndoAdvice(); advice != "" {
		lines = append(lines, advice)
	}
	return lines
}

// describeParts gives one line to the parts that have the same detail. It leaves out
// a detail that is the run's whole message, as for the commands abort and rollback.
func describeParts(fate string, parts []result.Part, message string) []string {
	var details grouping
	for _, p := range parts {
		details.add(p.Detail, p.What)
	}
	return capped(details.lines(mostParts, func(detail, names string) string {
		if detail == "" || detail == message {
			return fate + ": " + names
		}
		return fmt.Sprintf("%s: %s (%s)", fate, names, detail)
	}))
}

// whyNothingWasTakenBack quotes the rollback that was asked for, if the release touched no workload at all.
func whyNothingWasTakenBack(run result.Run) string {
	undo, wasAsked := run.Rollouts[0].LastUndo()
	if wasAsked && len(touched(run.Rollouts)) == 0 {
		return undo.Message
	}
	return "nothing was taken back"
}
