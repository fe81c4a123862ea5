package pin

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Config is what the user asked for.
type Config struct {
	Ref model.Ref
	// Revision is the expected revision, or 0.
	Revision int
	// Await makes a missing workload something to wait for, and not an error.
	Await bool
}

// Input is one look at the workload.
type Input struct {
	Now clock.Time
	// Subject is nil if the workload does not exist. Nearby then holds names like its own.
	Subject *Subject
	Nearby  []string
	// NoNamespace is set if its namespace is known not to exist either.
	NoNamespace bool
	// Unmet lists the expectations that do not hold.
	Unmet []string
	// Hints are warnings and Notes are evidence that may explain why they do not.
	Hints []rule.Warning
	Notes []rule.Evidence
	// Advice replaces the usual next step if they never come to hold.
	Advice string
	// ExpectedBy is when the wait for the expected update ends, or clock.Never.
	ExpectedBy time.Duration
	// Before is what was stable before the command of --deploy, if that is known.
	Before *Stable
	// Stale says why the status cannot be trusted to describe the template, or is "".
	Stale string
}

// Tracker follows one workload to the pin, and beyond it.
type Tracker struct {
	config Config
	looks  int
	// uid is set once a workload has met the expectation.
	uid string
	// stableAtStart is the hash that was stable at the first look.
	stableAtStart string
	// before is what was stable while beforeRevision was the newest, as seen before the pin.
	before         Stable
	beforeRevision int

	pinned bool
	pin    Pin
	// stamped is the update that was pinned until a stamp replaced it, or nil. successor is the template with that stamp.
	stamped   *Pin
	successor model.Template

	deleted, hashChanged, templateChanged clock.Timer
}

// New returns a Tracker that has seen nothing.
func New(config Config) *Tracker { return &Tracker{config: config} }

// Pin returns the pinned update, and whether there is one yet.
func (t *Tracker) Pin() (Pin, bool) { return t.pin, t.pinned }

// UID returns that of the workload which met the expectation, or "".
func (t *Tracker) UID() string { return t.uid }

// Present reports whether the workload exists, and is the one that was followed so far.
func (t *Tracker) Present(s *Subject) bool {
	return s != nil && !s.Deleting && (t.uid == "" || s.UID == t.uid)
}

// NeedsFreshStatus reports whether Update will use Input.Stale: for an update
// that could be pinned, or for a pinned one whose template reads differently now.
func (t *Tracker) NeedsFreshStatus(in Input) bool {
	if t.pinned {
		return t.sameRevision(in.Subject) && t.otherTemplate(in.Subject)
	}
	return len(in.Unmet) == 0 && !t.overtaken(in.Subject)
}

// Sight notes whether the workload is there. Call it first at every look.
func (t *Tracker) Sight(now clock.Time, s *Subject) {
	if t.looks++; t.looks == 1 && s != nil {
		t.stableAtStart = s.Stable.Hash
	}
	t.deleted.Update(now, t.wasDeleted(s))
}

// Update pins the update if it is ready for that, and otherwise notes what the
// later rules need to know. Call it only for a workload that is Present.
func (t *Tracker) Update(in Input) {
	s := in.Subject
	if !t.pinned && !t.overtaken(s) {
		if len(in.Unmet) == 0 {
			t.uid = s.UID
		}
		if len(in.Unmet) == 0 && in.Stale == "" && !t.replacedSinceStamp(s) {
			t.pinned, t.pin = true, t.inherit(t.pinOf(s, in.Before))
		} else if s.HashRevision > 0 {
			t.before, t.beforeRevision = s.Stable, s.HashRevision
		}
	}
	if !t.pinned {
		return
	}
	if t.NeedsFreshStatus(in) && in.Stale == "" {
		t.pin.Template = s.Template // the controller made no new revision, so this is another spelling of the same template
	}
	t.hashChanged.Update(in.Now, s.Revision <= t.pin.Revision && s.Hash != t.pin.Hash)
	t.templateChanged.Update(in.Now, t.sameRevision(s) && t.otherTemplate(s))
}

func (t *Tracker) pinOf(s *Subject, beforeDeploy *Stable) Pin {
	sawRevisionBefore := t.beforeRevision == s.Revision-1
	p := Pin{
		UID: s.UID, Revision: s.Revision, Hash: s.Hash, Template: s.Template, Images: s.Images, First: s.First,
		StableAtStart: t.stableAtStart == s.Hash, Returned: sawRevisionBefore && t.before.Hash == s.Hash,
	}
	switch {
	case !s.Promoted:
		p.Previous = s.Stable
	case sawRevisionBefore && !p.Returned:
		p.Previous = t.before
	}
	if beforeDeploy != nil {
		if p.StableAtStart = beforeDeploy.Hash == s.Hash; beforeDeploy.Hash != "" && !p.StableAtStart {
			p.Previous = *beforeDeploy
		}
	}
	return p
}

func (t *Tracker) wasDeleted(s *Subject) bool {
	if s == nil {
		return t.uid != ""
	}
	return s.Deleting && (t.uid != "" || !t.config.Await)
}

// overtaken reports whether the expected revision has already been replaced.
func (t *Tracker) overtaken(s *Subject) bool {
	return t.config.Revision > 0 && s.Revision > t.config.Revision
}

func (t *Tracker) sameRevision(s *Subject) bool {
	return s.Revision <= t.pin.Revision && s.Hash == t.pin.Hash
}

func (t *Tracker) otherTemplate(s *Subject) bool {
	return s.TemplateKnown && s.Template.Digest != t.pin.Template.Digest
}
