// Package deployment is what the gate knows of Deployments.
//
// The controller keeps a ReplicaSet for each pod template. The Deployment's own
// counts and its Available condition mix all of them, so the new ReplicaSet's are read.
package deployment

import (
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/builtin"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// New returns the judging half of the kind.
func New(target model.Target) judge.KindRules { return builtin.New(target.Ref, state) }

func state(v builtin.View) builtin.State {
	d := v.Deployment
	s := builtin.State{History: model.ReplicaSets, Strategy: "rolling update", Deadline: time.Duration(d.DeadlineSeconds) * time.Second}
	if d.Recreate {
		s.Strategy = "Recreate"
	}
	var newest model.ReplicaSet
	var owned []model.ReplicaSet
	for _, rs := range v.Snapshot.ReplicaSets {
		if rs.Owner != v.UID {
			continue
		}
		if owned = append(owned, rs); rs.Revision > newest.Revision {
			newest = rs
		}
		s.Revisions = append(s.Revisions, builtin.Revision{
			Name: rs.Name, Number: rs.Revision, Hash: rs.Hash, Created: rs.Created, Template: rs.Template, Reused: rs.Reused,
			Pods: v.Snapshot.PodsOf(rs.UID), Serving: rs.Available > 0,
		})
	}
	progressing := v.Conditions.Get(model.Progressing)
	// observedGeneration is not enough. It is current, beside the old revision, while the
	// Deployment is paused, in a pass that only scales, and while Recreate ends the old pods.
	if newest.Template.Digest != v.Template.Digest || newest.Revision != d.Revision {
		s.Stale = builtin.NoRevisionYet
		if progressing.Reason == model.ReasonCreateError {
			s.Obstacle = rule.End(result.ReplicaSetCreateError, "%s", progressing.Message).With(string(v.Ref.Kind), v.Name, progressing.Message)
		}
		if d.Paused {
			s.Hold = pausedHold(v)
		}
		return s
	}
	s.NewAvailable = newest.Available
	// The condition outlives an undo for a moment, and then names the ReplicaSet that was undone.
	s.DeadlineExceeded = progressing.Reason == model.ReasonDeadlineExceeded && strings.Contains(progressing.Message, newest.Name)
	// The controller leaves this reason in place when pods fail after the update has finished.
	s.WasAvailable = progressing.Reason == model.ReasonNewAvailable && strings.Contains(progressing.Message, newest.Name)
	if newest.Failure != "" {
		s.Obstacle = pods.Refused("ReplicaSet", newest.Name, newest.Failure)
	}
	// A paused Deployment still scales, so it is held only while an old ReplicaSet wants pods.
	if d.Paused && slices.ContainsFunc(owned, func(rs model.ReplicaSet) bool { return rs.UID != newest.UID && rs.Desired > 0 }) {
		s.Hold = pausedHold(v)
	}
	return s
}

func pausedHold(v builtin.View) *builtin.Hold {
	return &builtin.Hold{
		Text: "spec.paused is set",
		Next: "ask whoever paused it; `kubectl rollout resume " + v.Ref.KindAndName() + " -n " + v.Ref.Namespace + "` lets it go on",
	}
}
