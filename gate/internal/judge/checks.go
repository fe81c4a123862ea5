package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// check is one analysis or experiment that the spec declares.
type check struct {
	role model.Role
	// index is that of the canary step, for the roles that have one.
	index int
}

func (c check) stepped() bool { return c.role == model.RoleStep || c.role == model.RoleExperiment }

func (c check) String() string {
	switch c.role {
	case model.RoleStep:
		return fmt.Sprintf("the analysis of step %d", c.index+1)
	case model.RoleExperiment:
		return fmt.Sprintf("the experiment of step %d", c.index+1)
	}
	return "the " + string(c.role) + " analysis"
}

// position is where the update stands against a check.
type position int

const (
	ahead position = iota
	current
	behind
)

// attempt is a check with the run that counts for it, if there is one.
type attempt struct {
	check
	position position
	run      *model.Run
}

// history is what the gate has seen of one check in this attempt.
type history struct {
	// named is the run that the status last gave for it.
	named string
	// position is where it stood, once seen is set.
	position position
	seen     bool
	// skipped is set if it went by with no run, and beforeFull if it went by before any promote --full.
	skipped, beforeFull bool
	// asked is set once its experiment paused as inconclusive, and resumed while somebody has cleared that pause.
	asked, resumed bool
}

// checks is the memory of the pinned update's analysis.
type checks struct {
	// runs holds its runs by name. Finished ones stay after the controller prunes them.
	runs map[string]*model.Run
	// void names runs whose result belongs to an aborted attempt or to other steps.
	void map[string]bool
	// voidInDoubt is set while that rests on the first look, when the Rollout may have lagged behind its runs.
	voidInDoubt bool
	history     map[check]history
	stepHash    string
	stepIndex   int
	// full is set once promoteFull was seen, and pausedInconclusive once the controller asked for a person.
	full, pausedInconclusive bool
	// rollback is set for one within the window or to the stable template, and inDelay for one within a scale-down delay.
	rollback, inDelay bool
	// missed is set once a version of the Rollout, and so a retry, may have gone unseen.
	missed  bool
	version uint64
	// attempts is the outcome of the last trackChecks.
	attempts []attempt
}

func declared(r *model.Rollout) []check {
	var list []check
	for i, step := range r.Steps() {
		switch step.Kind {
		case model.StepAnalysis:
			list = append(list, check{model.RoleStep, i})
		case model.StepExperiment:
			list = append(list, check{model.RoleExperiment, i})
		}
	}
	if r.Canary != nil && r.Canary.Background {
		list = append(list, check{role: model.RoleBackground})
	}
	if r.BlueGreen != nil && r.BlueGreen.Pre {
		list = append(list, check{role: model.RolePre})
	}
	if r.BlueGreen != nil && r.BlueGreen.Post {
		list = append(list, check{role: model.RolePost})
	}
	return list
}

func (j *Judge) position(c check) position {
	r := j.r
	switched := r.Status.ActiveHash == j.pin.hash
	switch {
	case r.Promoted(), c.role == model.RolePre && switched, c.stepped() && r.Status.StepIndex > c.index:
		return behind
	case c.role == model.RolePost && !switched, c.stepped() && r.Status.StepIndex < c.index,
		c.role == model.RoleBackground && r.Canary != nil && !r.Canary.BackgroundDue(r.Status.StepIndex):
		return ahead
	}
	return current
}

func (j *Judge) isBehind(run *model.Run) bool {
	return j.position(check{run.Role, run.StepIndex}) == behind
}

func (j *Judge) trackChecks() {
	r, m := j.r, &j.checks
	firstLook := m.runs == nil
	if firstLook {
		m.runs, m.void = map[string]*model.Run{}, map[string]bool{}
	}
	j.rememberRuns()
	retried := !r.Status.Abort && (!r.Status.AbortedAt.IsZero() || r.Status.StepIndex < m.stepIndex)
	if firstLook || !r.Promoted() && (retried || r.Status.StepHash != m.stepHash) {
		j.startAttempt()
		m.voidInDoubt = firstLook && slices.ContainsFunc(slices.Collect(maps.Keys(m.void)), func(name string) bool {
			return r.Status.Current[m.runs[name].Role].Name != name
		})
	}
	if m.voidInDoubt && j.confirmed("earlier attempt") {
		m.voidInDoubt = false
		maps.DeleteFunc(m.void, func(name string, _ bool) bool { return m.runs[name] != nil && j.isBehind(m.runs[name]) })
	}
	m.missed = m.missed || !firstLook && r.Version != m.version && !j.s.Unbroken
	m.version = r.Version
	m.stepHash, m.stepIndex = r.Status.StepHash, r.Status.StepIndex
	m.full = m.full || r.Status.PromoteFull
	j.trackWaiver()
	if _, paused := r.Pause(model.PauseInconclusiveAnalysis); paused {
		m.pausedInconclusive = true
	}
	m.attempts = nil
	floor := j.lastAbort()
	for _, c := range declared(r) {
		a := attempt{check: c, position: j.position(c)}
		j.noteProgress(a)
		a.run = j.runFor(a, floor)
		if a.run != nil && c.stepped() && a.run.Created.After(floor) {
			floor = a.run.Created // a later step's run cannot be older than this one
		}
		m.attempts = append(m.attempts, a)
	}
}

func (j *Judge) rememberRuns() {
	m := &j.checks
	maps.DeleteFunc(m.runs, func(_ string, run *model.Run) bool { return !run.Phase.Finished() && !run.Terminated })
	for _, run := range slices.Concat(j.s.Runs, j.s.Experiments) {
		// Rollbacks reuse the hash, and an experiment's may not be the ReplicaSet's.
		if run.Owner == j.r.UID && run.Revision == j.pin.revision && (run.Hash == j.pin.hash || run.Role == model.RoleExperiment) {
			m.runs[run.Name] = &run
		}
	}
}

// startAttempt forgets what a retry or an edit of the steps has undone.
func (j *Judge) startAttempt() {
	m := &j.checks
	m.history = map[check]history{}
	m.full = j.origin.fullRevision == j.pin.revision && j.origin.fullHash == j.pin.hash
	j.marks = marks{}
	if j.r.Status.Abort {
		return // the step index was reset, so it says nothing about these runs
	}
	for name, run := range m.runs {
		if run.Phase.Finished() && !j.isBehind(run) {
			m.void[name] = true
		}
	}
}

// noteProgress records which run the status names, and a check going by without one.
func (j *Judge) noteProgress(a attempt) {
	m := &j.checks
	h := m.history[a.check]
	name := j.r.Status.Current[a.role].Name
	run := m.runs[name]
	retrying := !j.r.Status.AbortedAt.IsZero()
	if name != "" && !retrying && (!a.stepped() || a.position == current && (run == nil || run.StepIndex == a.index)) {
		h.named = name
	}
	// The status names every run for at least one version, so only an unbroken
	// watch can prove that there was none. Blue-green keeps the names, so there it
	// is enough to have come before the promotion; but the sign that lets a rollback
	// skip is brief, so one is given the benefit of the doubt.
	if a.position == behind && (h.seen && h.position != behind || !h.seen && !j.pin.stableAtStart) && a.role != model.RoleBackground {
		witnessed := h.seen && j.s.Unbroken
		if !a.stepped() && j.replicaSet() != nil {
			witnessed = !j.goesBack()
		}
		h.skipped = witnessed && h.named == ""
	}
	if _, asking := j.r.Pause(model.PauseInconclusiveExperiment); a.position == current {
		h.asked, h.resumed = h.asked || asking, h.asked && !asking
	}
	h.beforeFull = h.beforeFull || a.position == behind && !m.full && !j.r.Promoted()
	h.position, h.seen = a.position, true
	m.history[a.check] = h
}

// runFor picks the run that counts. Results from before floor do not.
func (j *Judge) runFor(a attempt, floor time.Time) *model.Run {
	m := &j.checks
	newest, followed := j.newest(a.check, ""), m.runs[m.history[a.check].named]
	switch {
	case newest == nil:
		return nil
	case a.position == behind && a.stepped() && !m.missed && followed != nil && followed.StepIndex == a.index &&
		followed.Phase == model.Successful && !followed.Terminated:
		return followed // from a stale cache, the controller may start a finished step's run again
	case a.position == behind || m.full:
		// A run that was cut short is never void: had it been redone, it would not be the newest.
		old := m.void[newest.Name] || newest.Created.Before(floor)
		if old && newest.Phase.Finished() && !newest.CutShort() && m.history[a.check].named != newest.Name {
			return nil
		}
		return newest
	case a.position == current:
		if followed != nil && followed.StepIndex == a.index {
			return followed
		}
	}
	return nil
}

// newest returns the last run of a check, leaving out the one named.
func (j *Judge) newest(c check, except string) *model.Run {
	var newest *model.Run
	for _, run := range j.checks.runs {
		if run.Role == c.role && run.StepIndex == c.index && run.Name != except && (newest == nil || later(run, newest)) {
			newest = run
		}
	}
	return newest
}

// lastUnpassed returns the last run of a check if that did not pass. Blue-green skips
// its checks for a ReplicaSet in any scale-down delay, so there the runs that this
// template had under earlier revisions count too.
func (j *Judge) lastUnpassed(c check) *model.Run {
	last := j.newest(c, "")
	for i := range j.s.Runs {
		run := &j.s.Runs[i]
		if j.r.BlueGreen != nil && run.Owner == j.r.UID && run.Hash == j.pin.hash && run.Role == c.role && (last == nil || later(run, last)) {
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
func (j *Judge) children(run *model.Run) []*model.Run {
	var list []*model.Run
	for i := range j.s.Runs {
		if child := &j.s.Runs[i]; child.Owner == run.UID {
			list = append(list, child)
		}
	}
	return list
}
