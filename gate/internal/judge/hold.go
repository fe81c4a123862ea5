package judge

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Hold is what the release keeps an update from, until all of its workloads can do that at once. The
// judge goes on looking meanwhile, and reports its Standpoint. The zero value holds nothing back.
type Hold struct {
	// Soak keeps the soak from beginning, Pass keeps a pass from being given, and Pause the verdict AwaitingPromotion.
	Soak, Pass, Pause bool
	// For completes "waiting for".
	For string
	// Round, when it rises, asks for a fresh read. Final says that the round has confirmed
	// every workload, so that a verdict which was held needs no read of its own.
	Round int
	Final bool
}

// Stage is how far an update has come, for the others of its release.
type Stage int

// The stages. From AtPause on, all the proofs that are due at that point hold.
const (
	UnderWay Stage = iota
	// InDoubt means that the update is about to end badly, or may have been replaced.
	InDoubt
	Soaking
	// AtPause means that it is ready to be promoted, and LeftAtPause that it would end as AwaitingPromotion.
	AtPause
	BeforeSoak
	LeftAtPause
	Passing
)

// AtEnd reports whether the update would have its verdict now, if the release did not hold that back.
func (s Stage) AtEnd() bool { return s == LeftAtPause || s == Passing }

// Standpoint is how a workload stood at its last look.
type Standpoint struct {
	Stage Stage
	// Pause tells apart the pauses that it has to be promoted past; "" if it is at none.
	Pause string
	// Confirmed is the last Hold.Round for which it was read.
	Confirmed int

	// Revision is that of the pinned update. Changed is set unless that was stable before the release.
	Revision int
	Changed  bool
	// Position is set only for a kind whose updates have steps and weights.
	Position *rule.Position
	// Deadline is its progress deadline.
	Deadline time.Duration
}

// Standpoint returns how the workload stood at the last look.
func (j *Judge) Standpoint() Standpoint { return j.standpoint }

func stageOf(f facts, r ruling) Stage {
	switch v := r.Verdict; {
	case v != nil && v.Reason.Succeeds():
		return Passing
	case v != nil && v.Reason == result.AwaitingPromotion:
		return LeftAtPause
	case v != nil, f.look.Pin != nil && f.pin.Decisive():
		return InDoubt
	case r.promote != nil:
		return AtPause
	case f.awaitsSoak && !r.Decisive():
		return BeforeSoak
	case f.soaking:
		return Soaking
	}
	return UnderWay
}

func (j *Judge) updateStandpoint(f facts, r ruling) {
	s := Standpoint{Stage: stageOf(f, r), Confirmed: j.standpoint.Confirmed}
	if f.look.Confirmed == j.roundClaim() {
		s.Confirmed = j.instruction.Hold.Round
	}
	if p := f.place.Pause; p != nil {
		s.Pause = fmt.Sprint(p.Name, p.Since.Unix())
	}
	if p := f.look.Pin; p != nil && f.subject != nil {
		s.Revision, s.Changed, s.Deadline = p.Revision, !p.StableAtStart, progressDeadline(j.opts, f.subject)
		if f.subject.Abortable {
			s.Position = new(positionOf(f.standing))
		}
	}
	j.standpoint = s
}

func positionOf(s Standing) rule.Position {
	if s.Goal == nil || s.Goal.Pass == nil {
		return s.Position
	}
	return cmp.Or(s.Goal.Pass.Reached, s.Position)
}

func (j *Judge) roundClaim() rule.Claim {
	return rule.Claim{Topic: rule.ClaimRound, About: strconv.Itoa(j.instruction.Hold.Round)}
}

// askForRound asks for the read of the release's present round, unless that has been answered.
func (j *Judge) askForRound() {
	if j.instruction.Hold.Round > j.standpoint.Confirmed && !j.Decided() {
		j.requests.confirm(j.roundClaim())
	}
}

// holdBack takes out of a ruling what the release does not allow yet.
func (j *Judge) holdBack(f *facts, r ruling) ruling {
	hold, stage := j.instruction.Hold, j.standpoint.Stage
	switch {
	case stage == AtPause && !j.instruction.Writes.clears(j.standpoint.Pause):
		r.promote = nil
		if hold.For != "" {
			r.note = "ready to go past " + f.place.Pause.Name + ", and waiting for " + hold.For
		}
	case stage == LeftAtPause && hold.Pause:
		r.Verdict = nil
	case stage == Passing && hold.Pass && !j.RunsOnce():
		r.Verdict = nil
		j.rest(f)
	case stage == BeforeSoak:
		j.rest(f)
	}
	return r
}

// rest notes that the update has done its part. If it loses a pod while it waits, it gets a whole deadline to replace that.
func (j *Judge) rest(f *facts) {
	j.stall.restart()
	j.arrival.comingUp = false
	if f.activity.State != result.StatePaused {
		text := "ready, and waiting for " + cmp.Or(j.instruction.Hold.For, "a fresh read")
		f.activity = rule.Activity{State: result.StateMoving, Step: f.activity.Step, Where: f.activity.Where, Text: text}
	}
	f.activity.ClockRuns = false
	j.activity = f.activity
}
