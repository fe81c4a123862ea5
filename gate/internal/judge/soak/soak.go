// Package soak keeps watching an update after its other proofs hold. Controllers
// stop caring at the promotion, and many bad releases run well for their first minute.
package soak

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Subject is the pods of the update, as its kind sees them.
type Subject struct {
	Pods *model.PodSet
	// Unreadable says why they cannot be seen, or is "". Late is set if they yet may be.
	Unreadable string
	Late       bool
	// Available is the controller's count. Needed of the Wanted pods must stay available.
	Available, Wanted, Needed int
	MaxUnavailable            int
	// Settles names the proofs that turn pending whenever a pod comes or goes. They
	// have to hold only when the soak begins, since it watches the pods from then on.
	Settles []result.ProofName
}

// Input is one look at an update that is where it may pass.
type Input struct {
	Subject
	Now clock.Time
	// Grace is how long pods that were ready may be down, and Deadline how long new ones may take to start.
	Length, Grace, Deadline time.Duration
	DescribeCrash           func(*model.Pod, model.ContainerState) rule.Evidence
}

// Soak is the state of --soak for one workload. The zero value has not begun.
type Soak struct {
	running bool
	// step and proofs are the update's canary step and its proofs when the soak began.
	step   int
	proofs rule.Proofs
	// lasted is the time in which the pods could be seen, up to the last look. That was at seenAt, and saw them if seeing is set.
	lasted, seenAt time.Duration
	seeing         bool

	cursor  model.PodCursor
	crashes crashes
	// wasReady holds the UIDs of the pods that have been ready during the soak.
	wasReady map[string]bool
	// tooFew runs while too few pods are ready. fallen runs if that is because ready pods have turned unready.
	tooFew, fallen clock.Timer
	ready          int
}

// Begin starts the soak of an update that stands at that step with these proofs.
func (s *Soak) Begin(subject Subject, step int, proofs rule.Proofs) {
	*s = Soak{running: true, step: step, proofs: proofs, crashes: crashesSoFar(subject.Pods.All()), wasReady: map[string]bool{}}
}

// Running reports whether the soak has begun.
func (s *Soak) Running() bool { return s.running }

// RunsAt reports whether it has begun, and at that step.
func (s *Soak) RunsAt(step int) bool { return s.running && s.step == step }

// Discount takes back time that turns out to have been blind.
func (s *Soak) Discount(blind time.Duration) { s.lasted = max(s.lasted-blind, 0) }

// Settled returns the present proofs, but takes those named in subject.Settles from when the soak began.
func (s *Soak) Settled(subject Subject, now rule.Proofs) rule.Proofs {
	settled := func(p rule.Proof) bool { return slices.Contains(subject.Settles, p.Name) }
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(s.proofs), func(p rule.Proof) bool { return !settled(p) }),
		slices.DeleteFunc(slices.Clone(now), settled))
}

// Update takes in a look.
func (s *Soak) Update(in Input) {
	if s.seeing {
		s.lasted += in.Now.Sighted - s.seenAt
	}
	if s.seeing, s.seenAt = !in.Late, in.Now.Sighted; in.Late {
		return
	}
	changed, gone := s.cursor.Advance(in.Pods)
	s.crashes.update(changed, in.DescribeCrash)
	for _, uid := range gone {
		delete(s.wasReady, uid)
	}
	for _, pod := range changed {
		if pod.Ready {
			s.wasReady[pod.UID] = true
		}
	}
	s.ready = in.Pods.Where(model.ReadyPods).Len()
	fallen := len(s.wasReady) - s.ready
	if in.Unreadable != "" {
		s.ready = in.Available
	}
	s.tooFew.Update(in.Now, s.ready < in.needed())
	s.fallen.Update(in.Now, s.ready < in.needed() && in.Wanted-fallen < in.needed())
}

func (s Subject) needed() int { return max(s.Needed, min(s.Wanted, 1)) }

// Failure returns the verdict if the update has not stayed healthy, or nil. troubles is what else is known against it.
func (s *Soak) Failure(in Input, troubles []rule.Evidence) *rule.Verdict {
	failed := func(format string, args ...any) *rule.Verdict {
		return rule.End(result.SoakFailed, "%s into the soak, %s", result.Duration(s.lasted), fmt.Sprintf(format, args...))
	}
	switch worst, crashed := s.crashes.worst(); {
	case worst.count > 1:
		return failed("a container has crashed %d times: %s", worst.count, worst.Message).WithAll(worst.Evidence)
	case crashed > max(1, in.MaxUnavailable):
		worst.Count = crashed
		return failed("%d pods have crashed: %s", crashed, worst.Message).WithAll(worst.Evidence)
	case s.fallen.Lasted(in.Grace):
		return failed("%s, and pods that were ready have been down for %s", s.availability(in), result.Duration(s.fallen.Age())).WithAll(troubles...)
	case s.tooFew.Lasted(in.Deadline):
		return failed("%s, and no more have come up in %s", s.availability(in), result.Duration(s.tooFew.Age())).WithAll(troubles...)
	}
	return nil
}

func (s *Soak) availability(in Input) string {
	return fmt.Sprintf("%d of %s ready where %d must be", s.ready, result.Count(in.Wanted, "pod"), in.needed())
}

// Proofs returns the entry of the soak proof, for an update with no Failure.
func (s *Soak) Proofs(in Input) rule.Proofs {
	var proofs rule.Proofs
	length, left := result.Duration(in.Length), in.Length-s.lasted
	wake := clock.Soonest(left, s.fallen.Left(in.Grace), s.tooFew.Left(in.Deadline))
	switch worst, crashed := s.crashes.worst(); {
	case in.Late:
		proofs.AwaitPatiently(result.ProofSoak, "the soak waits for the list of pods", 0)
	case s.ready < in.needed():
		proofs.AwaitPatiently(result.ProofSoak, fmt.Sprintf("soaking for %s, with %s", length, s.availability(in)), wake)
	case left > 0:
		proofs.AwaitPatiently(result.ProofSoak, "soaking for "+length, wake)
	case in.Unreadable != "" && in.Wanted > 0:
		proofs.Unknown(result.ProofSoak, rule.Warning{
			Reason: result.MissingAccess, Subject: string(model.Pods), Message: "pods are not examined, so a crash can go unseen: " + in.Unreadable,
		})
	case crashed > 0:
		proofs.Prove(result.ProofSoak, "it stayed available for %s, though %s crashed once: %s", length, result.Count(crashed, "pod"), worst.Message)
	default:
		proofs.Prove(result.ProofSoak, "it stayed available for %s, with no crash", length)
	}
	return proofs
}
