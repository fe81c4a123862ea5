// Package helm is the judging half of the delivery by Helm. It says which revision of a release the run is
// about, has that revision's workloads judged, and takes the release back with helm rollback.
//
// It does no I/O. It asks its questions as commands, and package tool answers them with the user's own helm.
package helm

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/delivery/command"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/journal"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// fieldManager is the name under which Helm writes.
const fieldManager = "helm"

// Options is what the user asked of the run.
type Options struct {
	judge.Options
	// AwaitRelease makes a release that does not exist something to wait for.
	AwaitRelease bool
}

// Releases is the delivery of a run with one or more Helm releases among its targets.
type Releases struct {
	// Delivery is the deploy command, or None. It is told of the command's end only once the gate knows what Helm stored.
	delivery.Delivery
	release delivery.Release
	options Options
	// deploys is set if there is a deploy command. ended is how that ended, and held is set until Delivery has been told.
	deploys bool
	ended   *model.Change
	held    bool

	entries []*entry
	// unread holds the members that have not been read since their manifest became known.
	unread map[model.Ref]bool
	// mistaken holds the members that were pinned while Helm ran, and turned out to differ from their manifest.
	mistaken map[model.Ref]bool
	// broughtBack holds those that joined only with the rollback, because the release had deleted them.
	broughtBack map[model.Ref]bool
	// settledAt is when the last release got its revision.
	settledAt time.Duration
	witness   witness
}

// New returns the delivery of those releases. deploy is nil if the run has no deploy command.
func New(release delivery.Release, targets []model.Target, deploy *command.Command, options Options) *Releases {
	d := &Releases{
		Delivery: delivery.None{}, release: release, options: options,
		unread: map[model.Ref]bool{}, mistaken: map[model.Ref]bool{}, broughtBack: map[model.Ref]bool{},
		witness: witness{troubles: map[model.Ref]*trouble{}},
	}
	if deploy != nil {
		deploy.FieldManager = fieldManager
		d.Delivery, d.deploys = deploy, true
	}
	for _, target := range targets {
		d.entries = append(d.entries, &entry{
			target: target, journal: journal.New(options.Start),
			contents: map[int]model.HelmContents{}, versions: map[model.Ref]uint64{},
		})
	}
	return d
}

// Track implements delivery.Delivery.
func (d *Releases) Track(m delivery.Member) {
	d.Delivery.Track(m)
	e := d.entryOf(m.Target().Ref)
	if e == nil || e.stage != choosing || e.verdict != nil {
		return
	}
	e.notePulse(m, d.now())
	trouble := d.witness.look(e.ref(), m, d.now())
	judgeWillTell := d.Delivery.Progress(m.Target()).Changed
	if trouble != nil && !judgeWillTell {
		d.release.Ask(delivery.Say(m.Target().Ref, result.Line{Kind: result.WarningLine, Text: trouble.Message}))
	}
}

// Observe implements delivery.Delivery.
func (d *Releases) Observe(change model.Change) {
	change = d.takeIn(change)
	if d.anyEntry(func(e *entry) bool { return e.stage == unread && e.verdict == nil }) {
		return // the command must not begin before the gate knows which revisions there were
	}
	wasSettled := d.settled()
	for _, e := range d.entries {
		d.advance(e)
	}
	if d.settled() && !wasSettled {
		d.settledAt = d.now()
	}
	d.Delivery.Observe(change)
	if d.held && d.settled() {
		d.held = false
		d.Delivery.Observe(*d.ended)
	}
}

// takeIn notes what a change says, and returns what the deploy command's delivery may know of it.
func (d *Releases) takeIn(change model.Change) model.Change {
	e := d.entryNamed(change.Target)
	switch {
	case change.Op == model.OpDeployed:
		d.ended, d.held = &change, true
		return model.Change{}
	case change.Op == model.OpRead && d.unread[change.Target]:
		d.wasRead(change.Target)
	case change.Op == model.OpCommandEnded && change.CommandResult.Role == model.RoleUndo:
		d.rollbackEnded(*change.CommandResult, change.Logs)
	case e != nil && change.Op == model.OpLogs:
		d.witness.takeLog(change.Logs)
	case e != nil && change.Op == model.OpHelm:
		d.takeReading(e, *change.Helm)
	}
	return change
}

// Review implements delivery.Delivery.
func (d *Releases) Review(change model.Change) {
	d.Delivery.Review(change)
	for _, e := range d.entries {
		d.reviewUndone(e)
		d.review(e)
		d.flush(e)
	}
	if !d.options.Logs {
		return
	}
	if logs := d.witness.nextLog(); logs != nil {
		d.release.Ask(delivery.Request{About: d.entries[0].ref(), Decision: judge.Decision{Logs: logs}})
	}
}

// Stop implements delivery.Delivery.
func (d *Releases) Stop(ref model.Ref, problem result.Problem) {
	d.Delivery.Stop(ref, problem)
	for _, e := range d.entries {
		if ref == (model.Ref{}) || ref == e.ref() {
			e.conclude(rule.End(problem.Reason, "%s", problem.Message), d.now())
			e.abandonUndo(problem.Message)
			d.flush(e)
		}
	}
}

// Progress implements delivery.Delivery.
func (d *Releases) Progress(target model.Target) delivery.Progress {
	progress, e := d.Delivery.Progress(target), d.entryOf(target.Ref)
	if d.broughtBack[target.Ref] {
		progress = delivery.Progress{}
	}
	if d.deploys && e != nil && e.stage == following && target.Hook {
		progress.Changed = true // Helm's record says that this revision ran it
	}
	if d.mistaken[target.Ref] {
		progress.Rewrites++
	}
	// Until Helm's first answer, any member may turn out to be a release's.
	mayBelong := e != nil || d.anyEntry(func(e *entry) bool { return e.stage == unread })
	tooEarly := mayBelong && (e == nil || e.stage < following || d.unread[target.Ref])
	progress.Promised = progress.Promised || mayBelong
	switch failure := d.failure(); {
	case tooEarly && target.Hook && !progress.Changed: // the Job that is there may be the last release's
		progress.Unsurveyed = true
	case tooEarly && d.deploys: // the deploy command's delivery holds the judges back
	case tooEarly && e != nil && e.hasWaited && d.options.Command == judge.Wait:
		progress.Awaited = "Helm has not applied the expected revision yet"
	case tooEarly:
		progress.Unsurveyed = true
	case !tooEarly && failure != nil:
		progress.Failure = rule.End(result.CalledOff, "%s", failure.Message).Advising("fix what made it fail")
	}
	return progress
}

// failure returns the problem of a revision that is judged, and that Helm itself gave up on; otherwise nil.
func (d *Releases) failure() *result.Problem {
	e := d.findEntry(func(e *entry) bool { return e.stage == following && e.failedRevision() })
	if e == nil || d.options.Command.Undoes() {
		return nil
	}
	return &result.Problem{Reason: result.DeployFailed, Message: fmt.Sprintf("Helm's revision %d has failed", e.mine)}
}

// Status implements delivery.Delivery.
func (d *Releases) Status() delivery.Status {
	status := d.Delivery.Status()
	if d.anyEntry(func(e *entry) bool { return e.stage == unread }) {
		status.Wake = judge.Never
	}
	status.Running = status.Running || !d.settled()
	if status.Problem == nil && !status.Running {
		status.Problem = d.failure()
	}
	status.EndedAt = max(status.EndedAt, d.settledAt)
	status.Done = status.Done && d.witness.awaitsLog == nil
	for _, e := range d.entries {
		status.Failed = status.Failed || e.endedBadly()
		status.Done = status.Done && e.verdict != nil && !e.undo.underWay()
		status.Wake = min(status.Wake, d.wake(e))
		if e.mine > 0 {
			status.Revisions = append(status.Revisions, fmt.Sprintf("%s=%d", e.ref(), e.mine))
		}
	}
	return status
}

// Undecided implements delivery.Delivery.
func (d *Releases) Undecided(unreadOnly bool) []model.Ref {
	var refs []model.Ref
	for _, e := range d.entries {
		if e.verdict == nil && (!unreadOnly || e.stage == unread) {
			refs = append(refs, e.ref())
		}
	}
	return refs
}

// Heartbeat implements delivery.Delivery.
func (d *Releases) Heartbeat() (model.Ref, result.Line, bool) {
	for _, e := range d.entries {
		switch {
		case e.undo.underWay():
			return e.ref(), result.Line{Text: "helm rollback is still running"}, true
		case e.awaited != "" && e.verdict == nil:
			return e.ref(), result.Line{Text: "still waiting: " + e.awaited}, true
		}
	}
	return d.Delivery.Heartbeat()
}

// settled reports whether each release has the revision that its workloads are judged by, or needs none.
func (d *Releases) settled() bool {
	return !d.anyEntry(func(e *entry) bool { return e.stage < following && e.verdict == nil })
}

func (d *Releases) anyEntry(is func(*entry) bool) bool { return slices.ContainsFunc(d.entries, is) }

func (d *Releases) entryNamed(ref model.Ref) *entry {
	return d.findEntry(func(e *entry) bool { return e.ref() == ref })
}

// entryOf returns the release that a workload belongs to, or nil.
func (d *Releases) entryOf(workload model.Ref) *entry {
	return d.findEntry(func(e *entry) bool { return e.has(workload) })
}

func (d *Releases) findEntry(is func(*entry) bool) *entry {
	if at := slices.IndexFunc(d.entries, is); at >= 0 {
		return d.entries[at]
	}
	return nil
}

func (d *Releases) now() time.Duration { return d.release.Moment().Now }

// flush passes the lines of a release's journal on to the log.
func (d *Releases) flush(e *entry) {
	if lines := e.journal.TakeLines(); len(lines) > 0 {
		d.release.Ask(delivery.Request{About: e.ref(), Decision: judge.Decision{Lines: lines}})
	}
}
