package objects

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// settleTime is how long a status that names no generation must stand before it is taken to be about the change.
const settleTime = 10 * time.Second

// object is one of the other objects, and how long it has stood as it does.
type object struct {
	model.ReleaseObject
	group *group
	// counts is set if the release answers for it. Any other object can only get a warning.
	counts bool
	// exposed is set if the release has changed something that the object depends on.
	// A status can then be out of date, even though it names the object's present generation.
	exposed bool

	standing standing
	uid      string
	// unchanged times the present state of the present spec.
	unchanged clock.TimerFor[version]
	// patience is how long that state must last before the gate stops waiting for another.
	patience time.Duration
	// troubled runs from its first bad status until it no longer holds the release up, so that flapping gains no time.
	troubled clock.Timer
}

type version struct {
	uid        string
	generation int64
	state      state
}

// update takes in what its group holds now.
func (o *object) update(now clock.Time, grace time.Duration) {
	status := o.group.snapshot.Status(o.Name)
	o.standing = o.group.assess(o.ObjectRef, status)
	current := version{state: o.standing.state}
	if status != nil {
		current.uid, current.generation, o.uid = status.UID, status.Generation, status.UID
	}
	o.unchanged.Update(now, true, current)

	justChanged := o.Effect != model.Unchanged
	state := o.standing.state
	mayPredateOwnChange := justChanged && (state == undated || state == foreign)
	mayPredateOtherChange := o.exposed && (state == ready || state == undated)
	o.patience = 0
	switch {
	case mayPredateOwnChange, mayPredateOtherChange:
		o.patience = settleTime
	case justChanged && state == silent:
		o.patience = grace
	case state == silent && status.Age(o.group.snapshot.ServerTime(now.Run)) < grace:
		o.patience = grace // a re-run may have come straight after the run that created it
	}
	o.troubled.Update(now, o.holdsUp() && (o.isBad() || o.troubled.Lasted(0)))
}

func (o *object) isBad() bool { return o.standing.state == notReady || o.standing.state == failed }

// holdsUp reports whether the release must wait for it.
func (o *object) holdsUp() bool {
	if o.standing.state == unread {
		return true
	}
	return o.counts && (o.isBad() || o.unchanged.Waiting(o.patience))
}

// verdict returns the reason why it ends the release, or "".
func (o *object) verdict(deadline time.Duration) result.Reason {
	switch {
	case o.counts && o.standing.state == failed:
		return result.ObjectFailed
	case o.counts && o.standing.state == notReady && o.troubled.Lasted(deadline):
		return result.ObjectNotReady
	}
	return ""
}

// isReliedOn reports whether a pass rests on its status.
func (o *object) isReliedOn() bool {
	return o.counts && (o.standing.state == ready || o.standing.state == undated)
}

// describe words how it stands, without its name.
func (o *object) describe() string {
	message := o.standing.message
	switch {
	case o.standing.state == undated && o.holdsUp():
		message += ", which names no generation, and so must stand for " + result.Duration(settleTime)
	case o.standing.state == ready && o.holdsUp():
		message += ", which must stand for " + result.Duration(settleTime) + ", since the release changed a Service or Gateway"
	}
	warning := model.LastEvent(o.group.snapshot.Events, o.uid, func(e model.Event) bool { return e.Warning })
	if o.isBad() && warning != nil {
		message += "; its last warning was " + string(warning.Reason) + ": " + warning.Message
	}
	return message
}

func (o *object) String() string { return o.ObjectRef.String() + " " + o.describe() }
