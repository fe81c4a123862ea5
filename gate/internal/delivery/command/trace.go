package command

import (
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// identity tells one object, and one pod template, from another.
type identity struct{ uid, digest string }

func identityOf(s *judge.Subject) identity {
	if s == nil {
		return identity{}
	}
	return identity{s.UID, s.Template.Digest}
}

// trace is what the command has done to one member.
type trace struct {
	judge.Delivered
	// watched is set if the member was seen before the command. It was then before, and is now latest.
	watched        bool
	before, latest identity
	// template is the one that it had before.
	template model.Template
	// unfinished is set if that template had yet to become the stable one.
	unfinished bool
	// unread is set until the read that follows the command has been answered.
	unread  bool
	failure *rule.Verdict
}

func (c *Command) traceOf(target model.Target) *trace {
	t := c.traces[target.Ref]
	if t == nil {
		t = &trace{Delivered: judge.Delivered{ByCommand: true, Running: true}}
		c.traces[target.Ref] = t
	}
	return t
}

// ReplacedUnfinished reports whether the command put its template in the place of an update that had not finished.
func (c *Command) ReplacedUnfinished(ref model.Ref) bool {
	t := c.traces[ref]
	return t != nil && t.Changed && t.unfinished
}

// watch notes what the member holds as the command begins. s is nil if it does not exist.
func (t *trace) watch(s *judge.Subject, now time.Time) {
	t.watched, t.before, t.latest, t.Before = true, identityOf(s), identityOf(s), &pin.Stable{}
	if s != nil {
		t.unfinished = s.Abortable && !s.Promoted || s.Stable.Hash != "" && s.Stable.Hash != s.Hash
		t.Before, t.template, t.Ailment = &s.Stable, s.Template, judge.AilmentOf(s, now)
	}
}

// track takes in a change to the member while the command runs.
func (t *trace) track(s *judge.Subject) {
	now := identityOf(s)
	if now == t.latest || now.uid == "" {
		return
	}
	recreated := now.uid != t.before.uid
	if recreated {
		t.Before = &pin.Stable{}
	}
	if t.Changed || recreated {
		t.Rewrites++
	}
	t.latest, t.Changed = now, now != t.before
	t.OnlyStamped = !recreated && s.Template.Restamps(t.template)
}

// survey completes the trace. A member that was not watched is the command's work if it
// is younger than the command, which began at that time by the API server's clock.
func (t *trace) survey(s *judge.Subject, began time.Time) {
	if s == nil {
		return
	}
	youngerThanCommand := !began.IsZero() && !s.Created.Before(began.Add(-clock.StampSlack))
	if !t.watched && youngerThanCommand {
		t.Changed, t.Before = true, &pin.Stable{}
	}
	t.Left, t.NewImages = s.Template, nil
	for _, c := range t.Left.Containers {
		hadIt := slices.ContainsFunc(t.template.Containers, func(earlier model.Container) bool { return earlier.Image == c.Image })
		if t.Changed && !hadIt {
			t.NewImages = append(t.NewImages, c.Image)
		}
	}
}
