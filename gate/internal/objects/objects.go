// Package objects judges the other objects of a release: those that are no workloads. Like a judge, it does no I/O.
//
// A rule says what one status means (kinds.go, general.go). An object adds time, and whether the
// release answers for it (object.go). A Set says whether they hold the release up, or end it.
package objects

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	defaultDeadline = 10 * time.Minute
	// recentList is how old a list may be, and still confirm a pass.
	recentList = 5 * time.Second
	// lineGap is the least time between two lines of the log.
	lineGap = time.Second
)

// Options are the user's limits. Deadline and Timeout are 0 if they were not given.
type Options struct{ Grace, Deadline, Timeout time.Duration }

// Requests is what a Set wants of the loop.
type Requests struct {
	Follow []model.ObjectGroup
	Read   []model.Ref
	Lines  []result.Line
}

// Set is the other objects of one run. With none, it holds nothing up.
type Set struct {
	options Options
	objects []*object
	groups  []*group
	byRef   map[model.Ref]*group
	// skipped are the objects that are not even read, and cronJobs those that may get a warning all the same.
	skipped  []result.Object
	cronJobs []model.ReleaseObject
	// added holds every object that Add has had, and releases counts its calls.
	added    map[model.ObjectRef]bool
	releases int

	now   clock.Time
	blind bool
	// holding are the objects that hold the release up, the worst first.
	holding []*object
	// confirming is set from when Confirm asks for lists until they have become old.
	confirming bool
	// said is the last line of the log, and saidAt its time.
	said    string
	saidAt  time.Duration
	ended   bool
	problem *result.Problem
	cause   result.Object
	unsent  Requests
}

// New returns an empty Set.
func New(options Options) *Set {
	options.Deadline = cmp.Or(options.Deadline, defaultDeadline)
	return &Set{options: options, byRef: map[model.Ref]*group{}, added: map[model.ObjectRef]bool{}}
}

// Add takes in the contents of one release. Its workloads are judged elsewhere, and only show whether it changed anything.
func (s *Set) Add(contents []model.ReleaseObject, isWorkload func(model.ObjectRef) bool) {
	if s.ended {
		return
	}
	// A re-run must not turn a red job green, so every object counts in it. Many a release runs a Job anew each time.
	rerun := !slices.ContainsFunc(contents, func(o model.ReleaseObject) bool {
		return o.Effect != model.Unchanged && o.Effect != "" && qualifiedKind(o.ObjectRef) != "Job.batch"
	})
	routesMayBreak := slices.ContainsFunc(contents, altersRouting)
	known := len(s.groups)
	for _, o := range contents {
		if s.added[o.ObjectRef] {
			continue
		}
		s.added[o.ObjectRef] = o.Name != "" && o.Effect != model.Removed
		if len(o.NewImages) > 0 {
			s.cronJobs = append(s.cronJobs, o)
		}
		switch {
		case o.Effect == model.Removed || isWorkload(o.ObjectRef):
		case o.LeftOut:
			s.skip(o, "is left out by the targets that were given")
		case o.Name == "":
			s.skip(o, "has a generated name")
		default:
			leftAlone := o.Effect == model.Unchanged || o.OnlyLabels
			g := s.groupFor(o.ObjectRef)
			exposed := routesMayBreak && isRoute(o.ObjectRef)
			tracked := &object{ReleaseObject: o, group: g, counts: rerun || !leftAlone || exposed, exposed: exposed}
			s.objects, g.objects, g.Names = append(s.objects, tracked), append(g.objects, tracked), append(g.Names, o.Name)
		}
	}
	for _, g := range s.groups[known:] {
		s.unsent.Follow = append(s.unsent.Follow, g.ObjectGroup)
	}
	s.releases++
}

func (s *Set) skip(o model.ReleaseObject, why string) {
	s.skipped = append(s.skipped, result.Object{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, State: result.NotJudged, Message: why})
}

// groupFor never returns a group of an earlier release, whose watch knows only the names that it began with.
func (s *Set) groupFor(o model.ObjectRef) *group {
	ref := model.Ref{Kind: qualifiedKind(o), Namespace: o.Namespace, Name: "group-" + strconv.Itoa(s.releases+1)}
	g := s.byRef[ref]
	if g == nil {
		g = &group{ObjectGroup: model.ObjectGroup{Ref: ref, APIVersion: o.APIVersion, ObjectKind: o.Kind, WantStatus: isRead(o)}}
		s.groups, s.byRef[ref] = append(s.groups, g), g
	}
	return g
}

// Observe takes in any change, including the mere passing of time.
func (s *Set) Observe(now time.Duration, blind bool, change model.Change) {
	sightChanged := blind != s.blind
	s.now, s.blind = s.now.Next(now, time.Time{}, s.blind), blind
	if s.ended {
		return
	}
	changed := s.byRef[change.Target]
	if changed != nil {
		changed.apply(change, now)
	}
	updated := false
	for _, g := range s.groups {
		if g == changed || g.wake <= now || sightChanged {
			s.update(g)
			updated = true
		}
	}
	if updated {
		s.holding = slices.DeleteFunc(slices.Clone(s.objects), func(o *object) bool { return !o.holdsUp() })
		slices.SortStableFunc(s.holding, func(a, b *object) int { return cmp.Compare(urgency(b), urgency(a)) })
	}
	s.decide(changed, change.Op == model.OpRead)
	s.narrate()
}

func urgency(o *object) time.Duration {
	switch {
	case o.standing.state == failed:
		return clock.Never
	case o.isBad():
		return 1 + o.troubled.Age()
	}
	return 0
}

func (s *Set) update(g *group) {
	wait := clock.Never
	for _, o := range g.objects {
		o.update(s.now, s.options.Grace)
		wait = clock.Soonest(wait, o.unchanged.Left(o.patience), o.troubled.Left(s.options.Deadline))
	}
	g.wake = clock.Never
	if wait != clock.Never && !s.blind {
		g.wake = s.now.Run + wait
	}
}

// decide ends the release for an object, but only on a fresh read: a watch may lag, or have died.
func (s *Set) decide(changed *group, justRead bool) {
	for _, o := range s.holding {
		reason := o.verdict(s.options.Deadline)
		switch {
		case reason == "" || s.blind:
		case justRead && o.group == changed:
			s.endFor(reason, o)
			return
		default:
			s.read(o.group)
		}
	}
	if s.HoldsUp() && s.options.Timeout > 0 && s.now.Run >= s.options.Timeout {
		s.endFor(result.TimedOut, s.holding[0])
	}
}

func (s *Set) endFor(reason result.Reason, o *object) {
	message := o.String()
	switch reason {
	case result.ObjectNotReady:
		message = fmt.Sprintf("after %s, %s", result.Duration(s.options.Deadline), message)
	case result.TimedOut:
		message = fmt.Sprintf("--timeout %s ran out: %s", result.Duration(s.options.Timeout), message)
	}
	s.problem, s.cause, s.ended = &result.Problem{Reason: reason, Message: message}, o.entry(), true
}

func (s *Set) read(g *group) {
	if !g.reading {
		g.reading = true
		s.unsent.Read = append(s.unsent.Read, g.Ref)
	}
}

// narrate logs what the release waits for, whenever that changes.
func (s *Set) narrate() {
	line := s.Waiting()
	if line == "" && s.said != "" {
		line = "no other object holds the release up any more"
	}
	tooSoon := s.said != "" && s.HoldsUp() && s.now.Run < s.saidAt+lineGap
	if s.ended || line == s.said || tooSoon {
		return
	}
	s.said, s.saidAt = line, s.now.Run
	s.unsent.Lines = append(s.unsent.Lines, result.Line{Text: line})
}

// Waiting says what holds the release up, or is "". The first reading is not worth a word.
func (s *Set) Waiting() string {
	awaited := slices.DeleteFunc(slices.Clone(s.holding), func(o *object) bool { return o.standing.state == unread })
	switch {
	case s.ended || len(awaited) == 0:
		return ""
	case len(awaited) == 1:
		return "waiting: " + awaited[0].String()
	}
	return fmt.Sprintf("waiting for %d objects: %s", len(awaited), awaited[0])
}

// HoldsUp reports whether the release must wait for some object.
func (s *Set) HoldsUp() bool { return !s.ended && len(s.holding) > 0 }

// Confirm reports whether the objects allow a pass or a promotion now. Call it only when nothing
// else is in the way: it has every status that is relied on listed again, unless that has just been done.
func (s *Set) Confirm() bool {
	if s.ended {
		return s.problem == nil
	}
	if s.HoldsUp() {
		s.confirming = false
		return false
	}
	var old []*group
	var newest time.Duration
	for _, g := range s.groups {
		if g.reading {
			return false
		}
		if slices.ContainsFunc(g.objects, (*object).isReliedOn) && s.now.Run > g.listedAt+recentList {
			old = append(old, g)
		}
		newest = max(newest, g.listedAt)
	}
	// On a slow link the first answers of a round are old by the time that the last one comes.
	if len(old) == 0 || (s.confirming && s.now.Run <= newest+recentList) {
		return true
	}
	s.confirming = true
	for _, g := range old {
		s.read(g)
	}
	return false
}

// End stops the judging, because the release has its verdict.
// The report then shows how the objects stood, and not what a rollback made of them.
func (s *Set) End() { s.ended = true }

// Problem returns why an object ends the release, and that object. It returns nil if none does.
func (s *Set) Problem() (*result.Problem, result.Object) { return s.problem, s.cause }

// Wake returns when to call Observe again if nothing changes.
func (s *Set) Wake() time.Duration {
	wake := clock.Never
	if s.ended {
		return wake
	}
	for _, g := range s.groups {
		wake = min(wake, g.wake)
	}
	return wake
}

// Take returns what the Set wants done, once.
func (s *Set) Take() Requests {
	requests := s.unsent
	s.unsent = Requests{}
	return requests
}
