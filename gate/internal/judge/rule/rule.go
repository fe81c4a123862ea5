// Package rule is the vocabulary in which every rule answers. A rule changes
// nothing: it returns these values, and the judge acts on them.
package rule

import "github.com/OWNER/rollout-gate/gate/internal/result"

// Outcome is the answer of one rule. The zero value has no objection.
type Outcome struct {
	// Verdict ends the run, once a fresh read has confirmed it.
	Verdict *Verdict
	// Hold keeps the later rules from ending the run, because this one may yet.
	Hold     bool
	Warnings []Warning
	// Confirm asks for a fresh read of the cluster, to check a claim against.
	Confirm Claim
}

// Decisive reports whether the later rules go unheard.
func (o Outcome) Decisive() bool { return o.Verdict != nil || o.Hold }

// First combines outcomes in order of precedence, up to the first decisive one.
func First(outcomes ...Outcome) Outcome {
	var all Outcome
	for _, o := range outcomes {
		all.Verdict, all.Hold, all.Warnings = o.Verdict, o.Hold, append(all.Warnings, o.Warnings...)
		if all.Confirm == (Claim{}) {
			all.Confirm = o.Confirm
		}
		if o.Decisive() {
			break
		}
	}
	return all
}

// Warning is worth knowing, and does not change the verdict. A rule may repeat
// it at every look: it is shown once for each reason and subject.
type Warning struct {
	Reason  result.Reason
	Subject string
	Message string
}

// Claim is something that the gate believes and has yet to confirm. Watches are
// not ordered against each other and may go stale unnoticed, so a claim counts
// only if it still holds on a read that began after it was made.
type Claim struct {
	Topic Topic
	// About tells claims of one topic apart.
	About string
}

// Topic is what a Claim is about.
type Topic int

// The topics.
const (
	ClaimVerdict      Topic = iota + 1 // the run ends for this reason
	ClaimPromotion                     // the pause may be promoted
	ClaimRecovery                      // the next write of --on-failure is still wanted
	ClaimRetry                         // the update is still aborted
	ClaimUndo                          // the workload holds the update that abort or rollback names
	ClaimRound                         // the workload stands as it did, for a step that the whole release is to take
	ClaimUndone                        // the workload holds what the tool's undo left
	ClaimAbsence                       // the workload does not exist
	ClaimOldRuns                       // some analysis runs are those of an earlier attempt
	ClaimAnalysisPods                  // the pods of an analysis Job, which are not watched, are as they were last seen
	ClaimUnchecked                     // a check did not finish, which --on-unverified warn lets go
)

// Activity is what an update is doing now.
type Activity struct {
	State result.State
	Text  string
	// Step is the canary step, counted from 1, and Where the same in words,
	// such as " at step 2/4". Both are zero where there is no step to speak of.
	Step  int
	Where string
	// ClockRuns is set while the update should be moving, so that standing still counts towards a stall.
	ClockRuns bool
	// AtTimeout is the verdict if --timeout runs out here, when that is not TimedOut.
	AtTimeout *Verdict
}

// Waiting is the activity of an update that has not begun, or has been stopped.
func Waiting(text string) Activity { return Activity{State: result.StateWaiting, Text: text} }

// Position is how far an update has come.
type Position struct{ Step, Steps, Weight int }
