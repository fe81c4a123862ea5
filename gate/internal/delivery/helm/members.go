package helm

import (
	"cmp"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// A release's workloads are at first those of its present revision, so that the gate sees how they stood.
// Those of a new revision join them while Helm is at work. In the end they are those of the revision that is judged.

// takeReading takes in a reading, and the workloads that it names.
func (d *Releases) takeReading(e *entry, reading model.HelmReading) {
	isFirst := e.stage == unread
	e.takeIn(reading, d.now())
	switch {
	case isFirst:
		d.claim(e, reading.Watched)
	case reading.Expected > 0:
		d.setWorkloads(e, reading.Targets)
	case e.stage == choosing && e.verdict == nil:
		d.add(e, reading.Watched)
	case e.undo.underWay():
		for _, target := range reading.Watched {
			d.broughtBack[target.Ref] = !e.has(target.Ref)
		}
		d.add(e, reading.Watched)
	}
}

func (d *Releases) add(e *entry, targets []model.Target) {
	added := slices.DeleteFunc(slices.Clone(targets), func(t model.Target) bool { return d.entryOf(t.Ref) != nil })
	if len(added) > 0 {
		d.setWorkloads(e, slices.Concat(e.workloads, added))
	}
	for _, target := range added { // its watch may have given its first list before it was a member
		d.read(target.Ref)
	}
}

// nameWorkloads says which revision of each workload the command rollback is about. 0 names none.
func (d *Releases) nameWorkloads(e *entry, revisionOf func(delivery.Member) int) {
	var all []model.Target
	for _, m := range d.release.Members() {
		target := m.Target()
		if e.has(target.Ref) {
			target.Revision = revisionOf(m)
		}
		all = append(all, target)
	}
	d.release.SetMembers(all, "")
}

// claim marks the members that the run began with as the release's own.
func (d *Releases) claim(e *entry, present []model.Target) {
	for _, m := range d.release.Members() {
		if slices.ContainsFunc(present, func(t model.Target) bool { return t.Ref == m.Target().Ref }) {
			e.setWorkloads(append(e.workloads, m.Target()))
		}
	}
}

// setWorkloads replaces a release's share of the members. A member keeps what the flags say of its revisions.
func (d *Releases) setWorkloads(e *entry, targets []model.Target) {
	present, wanted := map[model.Ref]model.Target{}, map[model.Ref]bool{}
	for _, target := range targets {
		wanted[target.Ref] = true
	}
	var all []model.Target
	for _, m := range d.release.Members() {
		target := m.Target()
		present[target.Ref] = target
		if !e.has(target.Ref) && !wanted[target.Ref] {
			all = append(all, target)
		}
	}
	for _, other := range d.entries { // a hook may have been taken for another release's
		other.setWorkloads(slices.DeleteFunc(slices.Clone(other.workloads), func(t model.Target) bool { return wanted[t.Ref] }))
	}
	targets = slices.Clone(targets)
	for i := range targets {
		t, known := &targets[i], present[targets[i].Ref]
		t.Revision, t.ToRevision = cmp.Or(t.Revision, known.Revision), cmp.Or(t.ToRevision, known.ToRevision)
	}
	e.setWorkloads(targets)
	d.release.SetMembers(append(all, targets...), "")
}

// membersOf returns the members that belong to a release.
func (d *Releases) membersOf(e *entry) []delivery.Member {
	return slices.DeleteFunc(slices.Clone(d.release.Members()), func(m delivery.Member) bool { return !e.has(m.Target().Ref) })
}

func (d *Releases) progressed(e *entry) {
	for _, target := range e.workloads {
		d.release.Progressed(target.Ref)
	}
}

// reread has a release's workloads read afresh. They are compared with a manifest as they are read, so what was read before says nothing of it.
func (d *Releases) reread(e *entry) {
	for _, target := range e.workloads {
		d.unread[target.Ref] = true
		if !d.held { // otherwise the deploy command's delivery is about to ask for the same read
			d.read(target.Ref)
		}
	}
}

func (d *Releases) read(workload model.Ref) {
	d.release.Ask(delivery.Request{About: workload, Decision: judge.Decision{Read: true}})
}

func (d *Releases) wasRead(ref model.Ref) {
	delete(d.unread, ref)
	for _, m := range d.release.Members() {
		if m.Target().Ref == ref {
			d.mistaken[ref] = d.mistaken[ref] || m.Pinned() && m.Subject() != nil && len(m.Unmet(expect.Applied{})) > 0
			d.release.Progressed(ref)
		}
	}
}
