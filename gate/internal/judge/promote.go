package judge

import (
	"fmt"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// promotion is the state of the gate's latest promote.
type promotion struct {
	// stepIndex and since tell one pause from the next.
	stepIndex int
	since     time.Time
	// action is its place in the story, counted from 1; 0 until it is sent.
	action  int
	refusal string
	retryAt time.Duration
}

// promote clears the pause. The write holds the version that was judged, and
// nothing but the pause: unlike the plugin's promote, it can never skip a step.
func (j *Judge) promote(p model.Pause) {
	if j.writing || j.opts.ReadOnly || j.unready() != "" || !j.clock.reached(j.promotion.retryAt) || !j.confirmed("promote") {
		return
	}
	if !j.promotion.at(j.r, p) {
		j.promotion = promotion{stepIndex: j.r.Status.StepIndex, since: p.Since}
	}
	j.write(model.Write{Verb: model.Promote, Version: j.r.Version})
}

func (p promotion) at(r *model.Rollout, pause model.Pause) bool {
	return p.stepIndex == r.Status.StepIndex && p.since.Equal(pause.Since)
}

func (j *Judge) promoted(w model.Wrote, asked bool) {
	p := &j.promotion
	p.refusal = w.Error
	if w.Conflict || !asked {
		return
	}
	message := "promoted past the blue-green pause"
	if j.story.steps > 0 {
		message = fmt.Sprintf("promoted past the pause at step %d", p.stepIndex+1)
	}
	if w.Error != "" {
		message = "the promotion got no clear answer: " + w.Error
		if w.Refused {
			message = "the promotion was refused: " + w.Error
		}
		p.retryAt = j.clock.now + writeRetry
	}
	p.action = j.act(p.action, result.Action{Action: string(model.Promote), Message: message})
	if w.Refused {
		j.warn(result.PromotionRefused, "", message)
	}
}

// trackPromotion confirms a promote once the controller has left that pause.
func (j *Judge) trackPromotion() {
	r, p := j.r, &j.promotion
	pause, atPause := r.Pause(model.PauseStep, model.PauseBlueGreen)
	if atPause && (p.at(r, pause) || j.opts.ReadOnly) || j.writing || !atPause && r.Status.ControllerPause {
		return
	}
	if p.action > 0 && p.refusal == "" && !r.Status.Abort {
		j.story.actions[p.action-1].Confirmed = true
	}
	*p = promotion{}
}
