package judge

import (
	"fmt"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
)

// Options is what the user asked of one workload.
type Options struct {
	Command Command
	Expect  expect.Update
	// AwaitRollout makes a missing workload something to wait for.
	AwaitRollout bool
	SyncTimeout  time.Duration
	// Timeout bounds the run; 0 for no bound.
	Timeout time.Duration
	// ProgressDeadline replaces the spec's unless it is 0.
	ProgressDeadline time.Duration
	Grace            time.Duration
	// OldRecording is set for the replay of format 1. Such a run did not wait for the kubelet's
	// retry of a fault, for an event about background analysis, or long for its last read, so the replay cannot either.
	OldRecording bool
	OnPause      OnPause
	Until        Until
	OnFailure    OnFailure
	// ToRevision is the revision that the command rollback restores, or 0 if the gate must know.
	ToRevision int
	// Soak is how long a pass must hold before it is given.
	Soak time.Duration
	// Deploy is set if the run has a deploy command, and Together if its workloads are one release.
	Deploy, Together bool
	// ThroughArgoCD is set if the cluster is read through Argo CD.
	ThroughArgoCD bool
	// Unchanged is set for a workload that is no part of the release: see ForUnchanged.
	Unchanged bool
	// WarnUnverified lets a check that did not finish go with a warning.
	WarnUnverified bool
	// Strict refuses a pass that rests on an unknown proof.
	Strict bool
	// Logs asks for the logs of failed containers and Jobs.
	Logs bool
	// ReadOnly keeps every rule and drops every write.
	ReadOnly bool
	// Start is the wall-clock time at which the run began.
	Start time.Time
}

// withoutWrites drops the writes that were asked for.
func (o Options) withoutWrites() Options {
	if o.OnFailure = FailureNone; o.OnPause == PausePromote {
		o.OnPause = PauseExit
	}
	if o.Command.Undoes() {
		o.Expect = expect.Update{}
	}
	return o
}

// ForUnchanged returns the options for a workload that the deploy command left alone.
func (o Options) ForUnchanged() Options {
	o.Unchanged, o.Until, o.Soak = true, Until{}, 0
	return o.withoutWrites()
}

// OnPause is what to do at a pause that needs a person.
type OnPause string

// The values of --on-pause.
const (
	PauseWait    OnPause = "wait"
	PauseExit    OnPause = "exit"
	PausePass    OnPause = "pass"
	PausePromote OnPause = "promote"
)

// Ends reports whether the run ends at such a pause.
func (p OnPause) Ends() bool { return p == PauseExit || p == PausePass }

// OnFailure is what to do after a bad verdict.
type OnFailure string

// The values of --on-failure.
const (
	FailureNone     OnFailure = "none"
	FailureAbort    OnFailure = "abort"
	FailureRollback OnFailure = "rollback"
)

// Until is a canary step, counted from 1, or a weight. At most one is set.
type Until struct{ Step, Weight int }

// Set reports whether a target was given.
func (u Until) Set() bool { return u != Until{} }

func (u Until) String() string {
	if u.Step > 0 {
		return fmt.Sprintf("step=%d", u.Step)
	}
	return fmt.Sprintf("weight=%d", u.Weight)
}
