package judge

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
)

// Instruction is what the release asks of one judge at present: what is expected, what it may
// write, and whether its answer is final. The release computes it afresh before every look.
type Instruction struct {
	// Expect says which update is meant.
	Expect expect.Update
	// Awaited lists further reasons why that update cannot have come yet.
	Awaited []string
	// AwaitedAdvice is the next step if those reasons stay, when a better one than the usual is known.
	AwaitedAdvice string
	// ExpectedBy is when the wait for it ends; Never while the wait is for something that has its own limit.
	ExpectedBy time.Duration
	// AwaitWorkload makes a missing workload something to wait for, and not an error.
	AwaitWorkload bool
	// Siblings stands in for the identity of a workload of which nothing is expected.
	Siblings  SiblingIdentity
	Delivered Delivered
	// Unchanged is set for a workload that is no part of the release. It only has to be stable, and have its pods.
	Unchanged bool
	// Excused is set for such a workload if it was broken already. It then only must not get worse.
	Excused *Ailment

	// OnPause, Until and Soak say how far the update must come to pass.
	OnPause OnPause
	Until   Until
	Soak    time.Duration

	Writes Writes

	// Prerequisite is another workload of the release, which this one's pods may be waiting for.
	Prerequisite pods.Prerequisite

	// Together is set if the workloads of the run stand or fall as one.
	Together bool
	Hold     Hold
	// CheckProof says what the user's own checks have shown, or is "".
	CheckProof string
	// OthersUnderWay is set while another workload of the run has yet to come to its verdict.
	OthersUnderWay bool
	Ending         Ending
}

// Writes is what a judge may do to its workload. The zero value allows nothing.
type Writes struct {
	// Promote allows a promotion past any pause, and PromotePause past the one with that Standpoint.Pause.
	Promote      bool
	PromotePause string
	// OnFailure is what to do after a bad verdict.
	OnFailure OnFailure
	// Command allows the writes of abort, retry or rollback.
	Command bool
	// ByTool says whether a tool takes the release back. That allows the abort before it, and the promotion of what it has put back.
	ByTool ToolUndo
	// Withheld keeps promotions and OnFailure from being made, though they were asked for.
	Withheld Withholding
}

// Withholding is why a write that the user asked for is not made.
type Withholding int

// The reasons to withhold a write.
const (
	NotWithheld Withholding = iota
	// WhileDeploying holds writes back until the deploy command has ended.
	WhileDeploying
	// InReplay drops them. The recorded run's promotions are among the changes, and the judge takes them for its own.
	InReplay
)

func (w Writes) clears(pause string) bool {
	return w.Promote || (pause != "" && w.PromotePause == pause)
}

// SiblingIdentity is what the other workloads of a run say about one of which nothing is expected.
type SiblingIdentity int

// What the siblings can say.
const (
	// NoSiblingExpected means that nothing is expected of any other workload either.
	NoSiblingExpected SiblingIdentity = iota
	// SiblingAwaited means that another's expected update has yet to come.
	SiblingAwaited
	// SiblingIdentified means that it has come, so the release is the one that was meant.
	SiblingIdentified
	// SiblingNeverCame means that it never came, which already decides the run.
	SiblingNeverCame
)

// meansAnotherUpdate reports whether what a judge learnt under the earlier instruction may be about the wrong update.
func (i Instruction) meansAnotherUpdate(earlier Instruction) bool {
	gainedImage := len(i.Expect.Images) > len(earlier.Expect.Images)
	rewritten := i.Delivered.Rewrites != earlier.Delivered.Rewrites
	foundLeftAlone := i.Delivered.LeftAlone != earlier.Delivered.LeftAlone
	return gainedImage || rewritten || foundLeftAlone
}
