// Package promotion follows the gate's own promotes, from the write until the
// controller has left the pause. Whether a pause may be promoted is not decided here.
package promotion

import (
	"cmp"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	// retryDelay is the wait after a write that failed.
	retryDelay = 2 * time.Second
	// settleDelay is how old a pause must be. The controller writes several times
	// as it enters one, and up to 1.9 it can miss a write that lands among its own.
	settleDelay = time.Second
)

// Pause is one pause of an update.
type Pause struct {
	// Name is how a report calls it, such as "the pause at step 2". With Since, it tells one pause from the next.
	Name  string
	Since time.Time
}

func (p Pause) is(other Pause) bool { return p.Name == other.Name && p.Since.Equal(other.Since) }

// Place is where the update stands with regard to pauses.
type Place struct {
	// Pause is the one that holds it, or nil.
	Pause *Pause
	// Resuming is set when a pause has been cleared, and the controller has not acted on that yet.
	Resuming bool
	Aborted  bool
}

// Promoter is the state of the latest promote. The zero value is ready.
type Promoter struct {
	// number counts the pauses that were promoted, and pause is the latest.
	number int
	pause  Pause
	// action is what the report says of it; zero until the API server has answered.
	action  result.Action
	failure string
	retryAt time.Duration
	// settling runs while the update is in a pause that has only just begun.
	settling clock.TimerFor[string]
}

// Failure returns the error of the last write for this pause, or "".
func (p *Promoter) Failure() string { return p.failure }

// Wait returns how long it is until the next write may be made; 0 or less if it may now.
func (p *Promoter) Wait(now clock.Time) time.Duration {
	wait := p.retryAt - now.Run
	if p.settling.Waiting(settleDelay) {
		wait = max(wait, p.settling.Left(settleDelay))
	}
	return wait
}

// Action returns the latest promote for the report, with a number from 1 that tells it from earlier ones.
func (p *Promoter) Action() (number int, action result.Action, known bool) {
	return p.number, p.action, p.action != result.Action{}
}

// Sent notes a write for that pause.
func (p *Promoter) Sent(pause Pause) {
	if !p.pause.is(pause) {
		*p = Promoter{number: p.number + 1, pause: pause}
	}
}

// Answered takes in the API server's answer, and returns any warning. ours is
// false in a replay, where the recorded run made the write.
func (p *Promoter) Answered(now clock.Time, w model.Wrote, ours bool) []rule.Warning {
	p.failure = w.Error
	if w.Conflict || !ours {
		return nil
	}
	p.action = result.Action{Action: string(model.Promote), Message: "promoted past " + p.pause.Name}
	if w.Error == "" {
		return nil
	}
	p.retryAt = now.Run + retryDelay
	if !w.Refused {
		p.action.Message = "the promotion got no clear answer: " + w.Error
		return nil
	}
	p.action.Message = "the promotion was refused: " + w.Error
	return []rule.Warning{{Reason: result.PromotionRefused, Message: p.action.Message}}
}

// Update confirms the promote once the controller has left its pause. In a
// replay no write says which pause that was, so any pause is taken for it.
func (p *Promoter) Update(now clock.Time, place Place, replay bool) {
	at := cmp.Or(place.Pause, &Pause{})
	ago, known := now.Ago(at.Since)
	p.settling.Update(now, place.Pause != nil && (!known || ago < settleDelay+clock.StampSlack), at.Name)
	if place.Pause != nil && (replay || p.pause.is(*place.Pause)) || place.Pause == nil && place.Resuming {
		return
	}
	if p.pause != (Pause{}) && p.action != (result.Action{}) {
		p.action.Confirmed = p.failure == "" && !place.Aborted
	}
	p.pause, p.failure, p.retryAt = Pause{}, "", 0
}
