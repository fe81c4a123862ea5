package judge

import (
	"fmt"
	"time"
)

// Options is what the user asked of every workload alike. It never changes during a run: what does is in Instruction.
type Options struct {
	Command     Command
	SyncTimeout time.Duration
	// Timeout bounds the run; 0 for no bound.
	Timeout time.Duration
	// ProgressDeadline replaces the spec's unless it is 0.
	ProgressDeadline time.Duration
	Grace            time.Duration
	// OldRecording is set for the replay of format 1. Such a run did not wait for the kubelet's
	// retry of a fault, for an event about background analysis, or long for its last read, so the replay cannot either.
	OldRecording bool
	// ToRevision is the revision that a rollback restores, or 0 if the gate must know.
	ToRevision int
	// NoKubeconfig is set if the run has no way to the cluster of its own, so advice must not rely on one.
	NoKubeconfig bool
	// WarnUnverified lets a check that did not finish go with a warning.
	WarnUnverified bool
	// Strict refuses a pass that rests on an unknown proof.
	Strict bool
	// Logs asks for the logs of failed containers and Jobs.
	Logs bool
	// Start is the wall-clock time at which the run began.
	Start time.Time
}

// Command is what the user told the gate to do to an update that is already there.
type Command string

// The commands. The zero value is wait.
const (
	Wait     Command = ""
	Abort    Command = "abort"
	Retry    Command = "retry"
	Rollback Command = "rollback"
)

// Undoes reports whether the command takes an update back, and so gives no verdict on it.
func (c Command) Undoes() bool { return c == Abort || c == Rollback }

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
