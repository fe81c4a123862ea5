package judge

import (
	"fmt"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
)

// Options is what the user asked of one Rollout.
type Options struct {
	Expect expect.Update
	// AwaitRollout makes a missing Rollout something to wait for.
	AwaitRollout bool
	SyncTimeout  time.Duration
	// Timeout bounds the run; 0 for no bound.
	Timeout time.Duration
	// ProgressDeadline replaces the spec's unless it is 0.
	ProgressDeadline time.Duration
	Grace            time.Duration
	OnPause          OnPause
	Until            Until
	OnFailure        OnFailure
	WarnUnverified   bool
	// Logs asks for the logs of failed containers and Jobs.
	Logs bool
	// ReadOnly keeps every rule and drops every write.
	ReadOnly bool
	// Start is the wall-clock time at which the run began.
	Start time.Time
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

func (p OnPause) ends() bool { return p == PauseExit || p == PausePass }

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

func (u Until) set() bool { return u != Until{} }

func (u Until) String() string {
	if u.Step > 0 {
		return fmt.Sprintf("step=%d", u.Step)
	}
	return fmt.Sprintf("weight=%d", u.Weight)
}
