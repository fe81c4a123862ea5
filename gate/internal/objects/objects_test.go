package objects

import (
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

var (
	changedConfig = model.ReleaseObject{ObjectRef: kindOf("v1", "ConfigMap"), Effect: model.Changed}

	good       = status(conditions("Ready=True@2"))
	bad        = status(conditions("Ready=False@2"))
	goodAnyhow = status(conditions("Ready=True"))
)

// world is a Set, with a cluster that holds one Widget and answers at once.
type world struct {
	*testing.T
	set     *Set
	group   model.Ref
	truth   model.ObjectStatus
	version uint64
	now     time.Duration
	blind   bool
	reads   int
}

func begin(t *testing.T, widget model.ReleaseObject, fields string, others ...model.ReleaseObject) *world {
	t.Helper()
	w := &world{T: t, set: New(Options{Grace: time.Minute, Timeout: time.Hour})}
	widget.ObjectRef = aWidget
	w.set.Add(append(others, widget), func(ref model.ObjectRef) bool { return ref.Kind == "Job" })
	for _, g := range w.set.Take().Follow {
		w.group = g.Ref
		w.tell(model.Change{Op: model.OpServed, Served: &model.Served{HasStatus: true}})
	}
	w.becomesUnseen(fields)
	w.tell(w.listing(model.OpList))
	return w
}

func changed(t *testing.T, fields string) *world {
	t.Helper()
	return begin(t, model.ReleaseObject{Effect: model.Changed}, fields)
}

func (w *world) listing(op model.Op) model.Change {
	objects := model.Objects{Statuses: []model.ObjectStatus{w.truth}}
	return model.Change{Op: op, Batches: []model.Batch{{Collection: model.Statuses, Version: w.version, Objects: objects}}}
}

func (w *world) tell(change model.Change) {
	if change.Op != model.OpTick {
		change.Target = w.group
	}
	w.set.Observe(w.now, w.blind, change)
	w.answer()
}

func (w *world) answer() {
	for range w.set.Take().Read {
		w.reads++
		w.tell(w.listing(model.OpRead))
	}
}

func (w *world) becomesUnseen(fields string) {
	w.version++
	w.truth = decoded(w.T, aWidget, fields)
	w.truth.Version = w.version
}

func (w *world) becomes(fields string) *world {
	w.becomesUnseen(fields)
	w.tell(w.listing(model.OpPut))
	return w
}

// after lets time pass. As the loop does, it shows the Set the time only when that has asked for it.
func (w *world) after(d time.Duration) *world {
	end := w.now + d
	for w.set.Wake() <= end {
		w.now = w.set.Wake()
		w.tell(model.Change{})
	}
	w.now = end
	return w
}

func (w *world) holds(want bool) *world {
	w.Helper()
	problem, _ := w.set.Problem()
	if w.set.HoldsUp() != want || problem != nil {
		w.Fatalf("at %s: holds the release up: %t, want %t; problem: %v", w.now, w.set.HoldsUp(), want, problem)
	}
	return w
}

func (w *world) ends(want result.Reason) {
	w.Helper()
	p, _ := w.set.Problem()
	if p == nil || p.Reason != want {
		w.Fatalf("at %s: got %v, want %s", w.now, p, want)
	}
}

func (w *world) reports(want result.ObjectState, warnings int) {
	w.Helper()
	listed, warned := w.set.Report(func(string) bool { return false })
	if got := listed[len(listed)-1]; got.State != want || len(warned) != warnings {
		w.Errorf("got %+v and the warnings %v, want %s and %d", got, warned, want, warnings)
	}
}

func TestFreshGoodStatusCostsNoWait(t *testing.T) {
	changed(t, good).holds(false).reports(result.Ready, 0)
}

func TestGoodStatusWithNoGenerationMustStand(t *testing.T) {
	changed(t, goodAnyhow).after(9*time.Second).holds(true).after(time.Second).holds(false).reports(result.Ready, 0)
	changed(t, goodAnyhow).after(9 * time.Second).becomes(bad).becomes(goodAnyhow).after(9 * time.Second).holds(true)
	begin(t, model.ReleaseObject{Effect: model.Unchanged}, goodAnyhow).holds(false)
}

func TestBadStatusStallsAtTheDeadline(t *testing.T) {
	changed(t, bad).after(10*time.Minute - time.Second).holds(true).after(time.Second).ends(result.ObjectNotReady)
	changed(t, bad).after(9 * time.Minute).becomes(good).holds(false).becomes(bad).after(9 * time.Minute).holds(true)
}

func TestFlappingGainsNoTime(t *testing.T) {
	w := changed(t, bad)
	for range 61 {
		w.after(5 * time.Second).becomes(goodAnyhow).after(5 * time.Second).becomes(bad)
	}
	w.ends(result.ObjectNotReady)
}

func TestOutageStopsTheClock(t *testing.T) {
	w := changed(t, bad).after(time.Minute)
	w.blind = true
	w.tell(model.Change{})
	w.after(20 * time.Minute).blind = false
	w.tell(model.Change{})
	w.after(8 * time.Minute).holds(true).after(time.Minute).ends(result.ObjectNotReady)
}

func TestVerdictsRestOnAFreshRead(t *testing.T) {
	w := changed(t, bad)
	w.becomesUnseen(good)
	w.after(10 * time.Minute).holds(false)

	w = changed(t, good).after(time.Minute)
	w.becomesUnseen(bad)
	w.tell(model.Change{})
	if w.set.Confirm() {
		t.Fatal("an old list confirmed a pass")
	}
	w.answer()
	w.holds(true).becomes(good)
	if !w.set.Confirm() || w.reads != 1 {
		t.Errorf("a recent list did not confirm the pass, after %d reads", w.reads)
	}
}

func TestFinalFailureEndsAtOnce(t *testing.T) {
	changed(t, status(conditions("Stalled=True@2"))).ends(result.ObjectFailed)
}

func TestNoStatusIsWaitedForUntilGrace(t *testing.T) {
	changed(t, "spec: {}").after(59*time.Second).holds(true).after(time.Second).holds(false).reports(result.NotJudged, 0)
	changed(t, "spec: {}").after(2 * time.Minute).becomes(bad).holds(true)
}

func TestTimeoutEndsTheWait(t *testing.T) {
	w := changed(t, good).after(59 * time.Minute).becomes(bad).after(time.Minute)
	w.tell(model.Change{})
	w.ends(result.TimedOut)
}

func TestReleaseAnswersForWhatItChanged(t *testing.T) {
	untouched, relabelled := model.ReleaseObject{Effect: model.Unchanged}, model.ReleaseObject{Effect: model.Changed, OnlyLabels: true}
	begin(t, untouched, bad, changedConfig).holds(false).reports(result.NotReady, 1)
	begin(t, relabelled, bad).holds(false).reports(result.NotReady, 1)
	begin(t, untouched, status(conditions("Stalled=True@2")), changedConfig).holds(false)
}

func TestEveryObjectCountsInARerun(t *testing.T) {
	untouched := model.ReleaseObject{Effect: model.Unchanged}
	begin(t, untouched, bad).holds(true)
	begin(t, untouched, bad, model.ReleaseObject{ObjectRef: kindOf("batch/v1", "Job"), Effect: model.Created}).holds(true)
	begin(t, model.ReleaseObject{}, bad, changedConfig).holds(true) // what was done to it is not known
}

func TestRefusedKindIsNotJudged(t *testing.T) {
	w := changed(t, bad)
	w.tell(model.Change{Op: model.OpList, Batches: []model.Batch{{Collection: model.Statuses, Unreadable: "forbidden"}}})
	w.holds(false).reports(result.NotJudged, 0)
}

func TestReportShowsTheMomentOfTheVerdict(t *testing.T) {
	w := changed(t, bad)
	w.set.End()
	w.becomes(good).reports(result.NotReady, 0)
}

func TestCronJobIsUntriedUnlessAPodRanItsImage(t *testing.T) {
	s := New(Options{})
	cronJob := model.ReleaseObject{ObjectRef: kindOf("batch/v1", "CronJob"), Effect: model.Changed, NewImages: []string{"web:v2", "report:v2"}}
	s.Add([]model.ReleaseObject{cronJob}, func(model.ObjectRef) bool { return false })
	_, warnings := s.Report(func(image string) bool { return image == "web:v2" })
	if len(warnings) != 1 || !strings.HasSuffix(warnings[0].Message, "has run report:v2") {
		t.Errorf("got %v", warnings)
	}
	if _, warnings := s.Report(func(string) bool { return true }); len(warnings) > 0 {
		t.Errorf("got %v", warnings)
	}
}
