package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// runs holds the AnalysisRuns and Experiments of the pinned update.
type runs struct {
	// byName keeps the finished ones after the controller has pruned them.
	byName map[string]*model.Run
	// discarded names those whose result belongs to an aborted attempt, or to steps that were edited since.
	discarded map[string]bool
	// unconfirmed is set while runs were discarded on the first look alone. The
	// Rollout may have been read before they finished, and be past them by now.
	unconfirmed bool
}

func (rs *runs) remember(in Input) {
	if rs.byName == nil {
		rs.byName, rs.discarded = map[string]*model.Run{}, map[string]bool{}
	}
	maps.DeleteFunc(rs.byName, func(_ string, run *model.Run) bool { return !run.Phase.Finished() && !run.Terminated })
	for _, run := range slices.Concat(in.Snapshot.Runs, in.Snapshot.Experiments) {
		// A rollback reuses the hash, and an experiment's hash need not be the ReplicaSet's.
		if run.Owner == in.Pin.UID && run.Revision == in.Pin.Revision && (run.Hash == in.Pin.Hash || run.Role == model.RoleExperiment) {
			rs.byName[run.Name] = &run
		}
	}
}

// discardResults forgets the results of checks that the update has yet to get past again.
func (rs *runs) discardResults(in Input, firstLook bool) {
	r := in.rollout()
	rs.unconfirmed = false
	if r.Status.Abort {
		return // an abort resets the step index, which then says nothing about these runs
	}
	for name, run := range rs.byName {
		if run.Phase.Finished() && in.position(checkOf(run)) != behind {
			rs.discarded[name] = true
			rs.unconfirmed = rs.unconfirmed || firstLook && r.Status.Current[run.Role].Name != name
		}
	}
}

// recheckDiscarded takes back the runs that a fresh read shows to be this attempt's after all.
func (rs *runs) recheckDiscarded(in Input) {
	if !rs.unconfirmed || in.Confirmed.Topic != rule.ClaimOldRuns {
		return
	}
	rs.unconfirmed = false
	maps.DeleteFunc(rs.discarded, func(name string, _ bool) bool {
		return rs.byName[name] != nil && in.position(checkOf(rs.byName[name])) == behind
	})
}

// newest returns the last run of a check, leaving out the one named.
func (rs runs) newest(c check, except string) *model.Run {
	var newest *model.Run
	for _, run := range rs.byName {
		if checkOf(run) == c && run.Name != except && (newest == nil || later(run, newest)) {
			newest = run
		}
	}
	return newest
}

// lastUnpassed returns the last run of a check if that did not pass. Blue-green skips
// its checks for a ReplicaSet in any scale-down delay, so there the runs that this
// template had under earlier revisions count too.
func (rs runs) lastUnpassed(in Input, c check) *model.Run {
	last := rs.newest(c, "")
	for i := range in.Snapshot.Runs {
		run := &in.Snapshot.Runs[i]
		if in.rollout().BlueGreen != nil && run.Owner == in.Pin.UID && run.Hash == in.Pin.Hash && run.Role == c.role && (last == nil || later(run, last)) {
			last = run
		}
	}
	if last == nil || last.Phase == model.Successful && !last.CutShort() {
		return nil
	}
	return last
}

func later(a, b *model.Run) bool {
	return cmp.Or(a.Created.Compare(b.Created), a.Attempt-b.Attempt, strings.Compare(a.Name, b.Name)) > 0
}

// children returns the AnalysisRuns of an experiment.
func children(s *model.Snapshot, experiment *model.Run) []*model.Run {
	var list []*model.Run
	for i := range s.Runs {
		if child := &s.Runs[i]; child.Owner == experiment.UID {
			list = append(list, child)
		}
	}
	return list
}

// firstChild returns the first AnalysisRun of an experiment that fits, or nil.
func firstChild(s *model.Snapshot, experiment *model.Run, fits func(*model.Run) bool) *model.Run {
	list := children(s, experiment)
	if at := slices.IndexFunc(list, fits); at >= 0 {
		return list[at]
	}
	return nil
}

func isBad(run *model.Run) bool { return run.Phase.Bad() }
