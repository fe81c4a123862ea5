package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// These keep a report for people to about one screen. The JSON result has everything.
const (
	mostCauses = 10
	mostNames  = 6
	mostParts  = 30
	mostLines  = 10
)

// outline is what a report for people says, and in which order. The text, the Markdown page and the annotations all follow it.
type outline struct {
	// causes has at least one entry. The first is the one to read.
	causes []cause
	// others sums up the workloads that have no cause to tell, or is "".
	others string
	// warnings are those of the run and of these other workloads.
	warnings []string
	// serving and undo end the report.
	serving, undo []string
}

// cause is the outcome of one workload, or of the run if it has no Name.
type cause struct {
	result.Rollout
	// alike names the other workloads that ended with the same message.
	alike []string
	// also is the run's own reason and message, if this cause lies behind them.
	also string
}

func (c cause) isOfRun() bool { return c.Name == "" }

func outlineOf(run result.Run) outline {
	causes, rest := splitCauses(run)
	o := outline{causes: withLead(run, causes), serving: servingLines(run), undo: undoLines(run)}
	o.causes[0].Evidence = slices.Concat(o.causes[0].Evidence, sharedEvidence(o.causes[0], rest))
	o.others = describeOthers(run, rest)
	for _, w := range run.Warnings {
		o.warnings = append(o.warnings, w.Message)
	}
	o.warnings = append(o.warnings, warningsOfOthers(rest)...)
	return o
}

// splitCauses returns the workloads that have something of their own to tell, worst first, and the rest.
func splitCauses(run result.Run) (causes []cause, rest []result.Rollout) {
	for _, r := range slices.SortedStableFunc(slices.Values(run.Rollouts), result.ByPrecedence) {
		speaksForRun := len(run.Rollouts) == 1 && r.Reason == run.Reason
		same := slices.IndexFunc(causes, func(c cause) bool { return c.Reason == r.Reason && c.Message == r.Message })
		switch {
		case r.Retold && r.Reason != run.Reason:
		case r.CalledOff && !r.Situation.HalfRolledBack, wentWell(r.Verdict) && !speaksForRun:
			rest = append(rest, r)
		case same >= 0 && r.Verdict != result.Paused: // each pause has its own command to go on
			causes[same].alike = append(causes[same].alike, r.ID())
		case len(causes) == mostCauses:
			rest = append(rest, r)
		default:
			causes = append(causes, cause{Rollout: r})
		}
	}
	return causes, rest
}

func wentWell(v result.Verdict) bool { return v == result.Passed || v == result.Done }

// withLead puts the cause first that explains the run's verdict.
func withLead(run result.Run, causes []cause) []cause {
	if at := slices.IndexFunc(causes, func(c cause) bool { return c.Reason == run.Reason }); at >= 0 {
		return slices.Concat(causes[at:at+1], causes[:at], causes[at+1:])
	}
	// A deploy command fails when its migration does, and the migration says why.
	workloadBroke := len(causes) > 0 && (causes[0].Verdict == result.Failed || causes[0].Verdict == result.Stalled)
	if run.Verdict == result.Failed && workloadBroke {
		causes[0].also = fmt.Sprintf("%s (%s)", run.Message, run.Reason)
		return causes
	}
	own := result.Rollout{Verdict: run.Verdict, Reason: run.Reason, Message: run.Message, Next: run.Next}
	return slices.Insert(causes, 0, cause{Rollout: own})
}

// sharedEvidence returns the evidence for the release's verdict that the called-off workloads carry.
func sharedEvidence(lead cause, rest []result.Rollout) []result.Evidence {
	var shared []result.Evidence
	for _, r := range rest {
		for _, e := range r.Evidence {
			isSame := func(other result.Evidence) bool { return other.Kind == e.Kind && other.Name == e.Name }
			known := slices.ContainsFunc(lead.Evidence, isSame) || slices.ContainsFunc(shared, isSame)
			isOwnStatus := e.Kind == string(r.Kind) && e.Name == r.Name && len(e.Log) == 0
			if r.CalledOff && r.Reason == lead.Reason && !known && !isOwnStatus && len(shared) < mostLines {
				shared = append(shared, e)
			}
		}
	}
	return shared
}

// describeOthers names the workloads by what became of them, as in "no longer followed: a, b; passed: c".
func describeOthers(run result.Run, rest []result.Rollout) string {
	var fates grouping
	listed := hasTable(run)
	for _, r := range rest {
		switch {
		case r.Untouched:
			fates.add("not restarted by this release", r.ID())
		case listed, r.CalledOff && r.Kind == model.KindHelm: // Helm's entry is the release itself
		case len(run.Rollouts) == 1 && r.CalledOff: // it is the release, and no other workload
		case r.CalledOff:
			fates.add("no longer followed", r.ID())
		default:
			fates.add(string(r.Verdict), r.ID())
		}
	}
	return strings.Join(fates.lines(mostNames, func(fate, names string) string { return fate + ": " + names }), "; ")
}

// hasTable reports whether the report lists the workloads one by one. After a failure that would bury the cause.
func hasTable(run result.Run) bool {
	return wentWell(run.Verdict) && len(run.Rollouts) > 1 && len(touched(run.Rollouts)) > 0
}

func touched(rollouts []result.Rollout) []result.Rollout {
	return slices.DeleteFunc(slices.Clone(rollouts), func(r result.Rollout) bool { return r.Untouched })
}

// warningsOfOthers gives each warning and unknown proof once, with all the workloads that have it.
func warningsOfOthers(rest []result.Rollout) []string {
	var messages grouping
	for _, r := range rest {
		for _, p := range assumed(r) {
			messages.add(p.Message, r.ID())
		}
		for _, w := range warningsBesideProofs(r) {
			messages.add(w.Message, r.ID())
		}
	}
	return capped(messages.lines(mostNames, func(message, names string) string { return names + ": " + message }))
}

// grouping collects names under keys, and keeps the order in which the keys first came.
type grouping struct {
	keys  []string
	names map[string][]string
}

func (g *grouping) add(key, name string) {
	if g.names == nil {
		g.names = map[string][]string{}
	}
	if g.names[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.names[key] = append(g.names[key], name)
}

func (g *grouping) lines(most int, word func(key, names string) string) []string {
	lines := make([]string, len(g.keys))
	for i, key := range g.keys {
		lines[i] = word(key, result.List(slices.Compact(g.names[key]), most))
	}
	return lines
}

func capped(lines []string) []string {
	if len(lines) <= mostLines+1 {
		return lines
	}
	return append(lines[:mostLines:mostLines], fmt.Sprintf("and %d more, which the JSON result lists", len(lines)-mostLines))
}
