// Package soak keeps watching an update after its other proofs hold. Controllers
// stop caring at the promotion, and many bad releases run well for their first minute.
package soak

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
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
	// Grace is how long pods that were ready may be down in all, and Deadline how long new ones may take to start.
	Length, Grace, Deadline time.Duration
	// Health is the report on the same pods.
	Health pods.Report
}

// Soak is the state of --soak for one workload. The zero value has not begun.
type Soak struct {
	running bool
	// step and proofs are the update's canary step and its proofs when the soak began.
	step   int
	proofs rule.Proofs
	// The last look was at seenAt. If it saw the pods, seeing is set and they were in that phase.
	seenAt time.Duration
	seeing bool
	phase  phase
	time   ledger

	cursor       model.PodCursor
	crashes      crashes
	availability availability
}

// Begin starts the soak of an update that stands at that step with these proofs.
func (s *Soak) Begin(subject Subject, step int, proofs rule.Proofs) {
	*s = Soak{
		running: true, step: step, proofs: proofs,
		crashes: crashesSoFar(subject.Pods.All()), availability: availability{wasReady: map[string]bool{}, enough: subject.needed()},
	}
}

// Running reports whether the soak has begun.
func (s *Soak) Running() bool { return s.running }

// RunsAt reports whether it has begun, and at that step.
func (s *Soak) RunsAt(step int) bool { return s.running && s.step == step }

// Discount takes back time that turns out to have been blind.
func (s *Soak) Discount(blind time.Duration) { s.time.add(s.phase, -blind) }

// Settled returns the present proofs, but takes those named in subject.Settles from when the soak began.
func (s *Soak) Settled(subject Subject, now rule.Proofs) rule.Proofs {
	settled := func(p rule.Proof) bool { return slices.Contains(subject.Settles, p.Name) }
	return slices.Concat(
		dated(slices.DeleteFunc(slices.Clone(s.proofs), func(p rule.Proof) bool { return !settled(p) }), now),
		slices.DeleteFunc(slices.Clone(now), settled))
}

// dated says of each earlier entry that is not among the present ones when it was true.
func dated(earlier, present rule.Proofs) rule.Proofs {
	for i, p := range earlier {
		stillHolds := slices.ContainsFunc(present, func(other rule.Proof) bool { return other.Proof == p.Proof })
		if p.State == result.Proven && !stillHolds {
			earlier[i].Message += " when the soak began"
		}
	}
	return earlier
}

// Update takes in a look.
func (s *Soak) Update(in Input) {
	if s.seeing {
		s.time.add(s.phase, in.Now.Sighted-s.seenAt)
	}
	s.seeing, s.seenAt = !in.Late, in.Now.Sighted
	if in.Late {
		return
	}
	changed, gone := s.cursor.Advance(in.Pods)
	s.crashes.update(in, changed, gone)
	s.availability.update(in, changed, gone)
	starting := len(s.crashes.starting) > 0
	s.phase = phase{
		soaking:  !starting && !s.availability.dipped,
		down:     !starting && s.availability.fallen,
		starting: starting && in.Health.Excuse() == "",
	}
	if s.availability.dipped {
		s.time.unbroken = 0
	}
}

func (s Subject) needed() int { return max(s.Needed, min(s.Wanted, 1)) }

// Failure returns the verdict if the update has not stayed healthy, or nil. troubles is what else is known against it.
func (s *Soak) Failure(in Input, troubles []rule.Evidence) *rule.Verdict {
	failed := func(format string, args ...any) *rule.Verdict {
		return rule.End(result.SoakFailed, "%s into the soak, %s", result.Duration(s.time.elapsed), fmt.Sprintf(format, args...))
	}
	worst, crashed := s.crashes.worst()
	tooManyCrashed := crashed > max(1, in.MaxUnavailable)
	neverStarts := in.Health.HasCrashLoop() || s.time.starting >= in.Deadline
	switch {
	case worst.count > 1:
		return failed("a container has crashed %d times: %s", worst.count, worst.Message).WithAll(worst.Evidence)
	case tooManyCrashed && worst.isEviction():
		worst.Count = crashed
		return failed("%d pods have crashed: %s", crashed, worst.Message).WithAll(worst.Evidence).Advising(pods.EvictionAdvice)
	case tooManyCrashed:
		worst.Count = crashed
		return failed("%d pods have crashed: %s", crashed, worst.Message).WithAll(worst.Evidence)
	case s.phase.starting && neverStarts:
		return failed("a container keeps crashing as it starts%s", firstOf(troubles)).WithAll(troubles...).Advising(result.CrashLoop.Next())
	case s.phase.down && s.time.down >= in.Grace:
		down := result.Duration(s.time.down)
		return failed("%s, and pods that were ready have been down for %s", s.describeReady(in), down).WithAll(troubles...)
	case s.availability.tooFew.Lasted(in.Deadline):
		waited := result.Duration(s.availability.tooFew.Age())
		return failed("%s, and no more have come up in %s", s.describeReady(in), waited).WithAll(troubles...)
	}
	return nil
}

func firstOf(troubles []rule.Evidence) string {
	if len(troubles) == 0 {
		return ""
	}
	return ": " + troubles[0].Message
}

func (s *Soak) describeReady(in Input) string {
	return fmt.Sprintf("%d of %s ready where %d must be", s.availability.ready, result.Count(in.Wanted, "pod"), in.needed())
}

// left returns how much longer the pods must stay up. After a dip they must do so for
// a grace without a break, or pods that flap could soak a few seconds at a time.
func (s *Soak) left(in Input) time.Duration {
	return max(in.Length-s.time.soaked, min(in.Length, in.Grace)-s.time.unbroken)
}

// wake returns the wait until the soak's standing changes by itself.
func (s *Soak) wake(in Input) time.Duration {
	wake := clock.Soonest(s.availability.tooFew.Left(in.Deadline), s.crashes.startedIn(in))
	switch {
	case s.phase.down:
		return clock.Soonest(wake, in.Grace-s.time.down)
	case s.phase.starting:
		return clock.Soonest(wake, in.Deadline-s.time.starting)
	case s.phase.soaking:
		return clock.Soonest(wake, s.left(in))
	}
	return wake
}

// Proofs returns the entry of the soak proof, for an update with no Failure.
func (s *Soak) Proofs(in Input) rule.Proofs {
	if in.Wanted == 0 && in.Health.Unhealed(result.ProofSoak) != nil {
		return in.Health.Unhealed(result.ProofSoak)
	}
	var proofs rule.Proofs
	soaking, wake := "soaking for "+result.Duration(in.Length), s.wake(in)
	count := in.Health.Count(in.Pods, in.Now, in.Grace)
	switch {
	case in.Late:
		proofs.AwaitPatiently(result.ProofSoak, "the soak waits for the list of pods", 0)
	case len(s.crashes.starting) > 0:
		proofs.AwaitPatiently(result.ProofSoak, "the soak waits for a container that crashed as it started to stay up", wake)
	case s.availability.ready < in.needed():
		proofs.AwaitPatiently(result.ProofSoak, soaking+", with "+s.describeReady(in), wake)
	case s.left(in) > 0:
		proofs.AwaitPatiently(result.ProofSoak, soaking, wake)
	case in.Unreadable != "" && in.Wanted > 0:
		proofs.Unknown(result.ProofSoak, rule.Warning{
			Reason: result.MissingAccess, Subject: string(model.Pods),
			Message: "pods are not examined, so a crash can go unseen: " + in.Unreadable,
		})
	case count.Steady < in.needed():
		proofs.AwaitPatiently(result.ProofSoak, "the soak goes on: "+count.Unsteady, count.Wait)
	default:
		proofs.Prove(result.ProofSoak, "%s", s.describeOutcome(in))
	}
	return proofs
}

// describeOutcome words a soak that is over, with all that went wrong in it.
func (s *Soak) describeOutcome(in Input) string {
	text := "it stayed available for " + result.Duration(in.Length)
	if s.time.down >= time.Second {
		text += fmt.Sprintf(", not counting %s in which too few pods were ready", result.Duration(s.time.down))
	}
	worst, crashed := s.crashes.worst()
	switch {
	case crashed > 0:
		return fmt.Sprintf("%s, though %s crashed once: %s", text, result.Count(crashed, "pod"), worst.Message)
	case s.crashes.falseStarts > 0:
		return fmt.Sprintf("%s, after %s at start-up", text, result.Count(s.crashes.falseStarts, "exit"))
	}
	return text + ", with no crash"
}
