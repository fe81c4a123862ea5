package release

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Under --together the workloads wait for each other before each promotion, before the soak, and
// before the pass. Once all stand at such a barrier with their proofs in hand, the user's checks run.
// Every workload is then read afresh, and the barrier opens only if all of the proofs still hold.

type barrier int

const (
	noBarrier barrier = iota // some workload is still on its way
	beforePromotion
	beforeSoak
	beforePass
)

// barriers is how far the release has come.
type barriers struct {
	// cleared holds the pause that each member may be promoted past.
	cleared map[*member]string
	// open is the barrier that is being passed at this very moment.
	open barrier
	// round counts the times that every member was read afresh. roundFor is the place
	// that the present round is to confirm, or "" if some member has lapsed since it began.
	round    int
	roundFor string
	// passed is set once the last barrier has opened.
	passed bool
}

// holdFor returns what a member is kept from.
func (r *Release) holdFor() judge.Hold {
	if !r.options.Together || r.ending.hasEnded() {
		return judge.Hold{}
	}
	final := r.barriers.open == beforePass
	hold := judge.Hold{
		Soak: r.barriers.open != beforeSoak, Pass: !final, Pause: !final && r.options.OnPause != judge.PausePromote,
		Round: r.barriers.round, Final: final,
	}
	switch {
	case r.checks.running:
		hold.For = "the check"
	case len(r.members) > 1 || r.objects.HoldsUp():
		hold.For = "the rest of the release"
	default:
		hold.For = r.delivery.Status().HoldsPass
	}
	return hold
}

// advance takes the release past the barrier at which all of it stands, step by step.
func (r *Release) advance() {
	if r.checks.failure != nil {
		r.confirmFailedCheck()
		return
	}
	if r.promoting() || r.at.Blind {
		return
	}
	at := r.barrierReached()
	if at == noBarrier || r.objectsHoldAt(at) {
		r.barriers.roundFor = ""
		r.checks.lapse(r.at.Now, r.options.Grace)
		return
	}
	place := r.place(at)
	awaited := r.awaitedAt(at, place)
	timedOut := r.options.Timeout > 0 && r.at.Now >= r.options.Timeout
	switch {
	case awaited != "" && timedOut:
		r.end(rule.End(result.TimedOut, "--timeout %s ran out while waiting for %s", result.Duration(r.options.Timeout), awaited))
	case awaited != "":
		r.barriers.roundFor = ""
		r.runChecks(at, place)
	default:
		// Both are asked, so that their reads go side by side.
		workloadsAllow, objectsAllow := !r.needsRound(at) || r.confirmed(place), at == beforeSoak || r.objects.Confirm()
		if workloadsAllow && objectsAllow {
			r.pass(at)
		}
	}
}

// promoting reports whether some member has been cleared, and is still at its pause. Promotions go in rounds: a workload that
// is quick to its next pause waits there for the others. If any that has not been promoted lapses, the round is taken back.
func (r *Release) promoting() bool {
	cleared := r.barriers.cleared
	if len(cleared) == 0 {
		return false
	}
	waiting, lapsed := false, false
	for _, m := range r.members {
		at := m.judge.Standpoint()
		pause, wasCleared := cleared[m]
		stillAtPause := wasCleared && at.Pause == pause && !m.Done()
		waiting = waiting || stillAtPause
		lapsed = lapsed || ((stillAtPause || !wasCleared) && !isReady(m))
	}
	if lapsed || !waiting {
		clear(cleared)
	}
	return len(cleared) > 0
}

// isReady reports whether the member stands at some barrier with its proofs in hand, or is in nobody's way.
func isReady(m *member) bool {
	return m.Done() || m.judge.AwaitsOthers() || m.judge.Standpoint().Stage >= judge.AtPause
}

// barrierReached returns the first barrier that any member stands at, if none is still on its way there.
func (r *Release) barrierReached() barrier {
	at, soaking, awaitingOthers := beforePass, false, false
	for _, m := range r.members {
		stage := m.judge.Standpoint().Stage
		switch {
		case m.Done():
		case m.judge.AwaitsOthers():
			awaitingOthers = true
		case stage == judge.Soaking:
			soaking = true
		case !isReady(m), m.RunsOnce(): // a Job that is about to pass does so by itself
			return noBarrier
		case stage == judge.AtPause:
			at = min(at, beforePromotion)
		case stage == judge.BeforeSoak:
			at = min(at, beforeSoak)
		}
	}
	// With no workload left to watch, nothing but the delivery can say that the release has come.
	nothingToPass := r.open == 0 && (r.barriers.passed || !r.delivery.Status().Done)
	switch {
	case soaking && at != beforeSoak:
		return noBarrier
	case at == beforePass && (awaitingOthers || r.images.awaited() || nothingToPass):
		return noBarrier
	}
	return at
}

// place tells one arrival at a barrier from another.
func (r *Release) place(at barrier) string {
	var place strings.Builder
	fmt.Fprint(&place, at, r.revisions())
	for _, m := range r.members {
		place.WriteString("," + m.judge.Standpoint().Pause)
	}
	return place.String()
}

// awaitedAt says what the release must wait for at a barrier, other than its workloads, or returns "".
func (r *Release) awaitedAt(at barrier, place string) string {
	check := ""
	if r.checksAreDue(at) && r.checks.passedAt != place {
		check = "the check"
	}
	if at == beforePass {
		return cmp.Or(r.delivery.Status().HoldsPass, check)
	}
	return check
}

// needsRound is false where nothing is granted for good, and for a lone workload's promotion, which rests on a read of its own.
func (r *Release) needsRound(at barrier) bool {
	return at == beforePass || (at == beforePromotion && r.open > 1)
}

// confirmed reports whether every member has been read afresh for that place. It begins such a round if there is none.
func (r *Release) confirmed(place string) bool {
	b := &r.barriers
	if b.roundFor != place {
		b.round, b.roundFor = b.round+1, place
		for _, m := range r.members {
			r.lookAgain(m)
		}
	}
	return !slices.ContainsFunc(r.members, func(m *member) bool { return !m.Decided() && m.judge.Standpoint().Confirmed != b.round })
}

// pass opens a barrier. Every member looks at once, so that no change comes between them.
func (r *Release) pass(at barrier) {
	b := &r.barriers
	b.open, b.roundFor, b.passed = at, "", at == beforePass
	for _, m := range r.members {
		if standpoint := m.judge.Standpoint(); standpoint.Stage == judge.AtPause && !m.Done() {
			b.cleared[m] = standpoint.Pause
		}
	}
	for _, m := range r.members {
		r.look(m, model.Change{})
	}
	b.open, r.checks.passedAt = noBarrier, ""
}
