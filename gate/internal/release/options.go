package release

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
)

// Options is what the user asked of the release. The judges get the embedded part as it is, and the rest through their instructions.
type Options struct {
	judge.Options
	Expect expect.Update
	// AwaitRollout makes a missing workload something to wait for.
	AwaitRollout bool
	OnPause      judge.OnPause
	Until        judge.Until
	OnFailure    judge.OnFailure
	// Soak is how long a pass must hold before it is given.
	Soak time.Duration
	// Deploy is set if the run has a deploy command, and Together if its workloads stand or fall as one.
	Deploy, Together bool
	// Run is set for the command run, whose rules for a workload that the deploy left alone differ from those of wait.
	Run bool
	// Kubectl is set if the command of run is kubectl apply.
	Kubectl bool
	// Checks is how many tests of their own the user gave with --check.
	Checks int
	// Delivery, if set, makes a delivery that takes the place of the built-in ones. Tests script a tool with it.
	Delivery func(delivery.Release) delivery.Delivery
	// ReadOnly is set in a replay, which keeps every rule and drops every write.
	ReadOnly bool
}
