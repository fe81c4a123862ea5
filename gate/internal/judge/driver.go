package judge

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// driver is what one command does with the update that the judge follows. The judge
// finds the update and tracks it in the same way for all of them.
type driver interface {
	// lastRevision is the newest revision that can be the update which is meant, or 0 if any can.
	lastRevision(Instruction) int
	// unmet lists what keeps the workload's present update from being that one, with warnings that may explain it.
	unmet(*Judge, facts) ([]string, []rule.Warning)
	// followsStamps reports whether a restart of the update by somebody else is still that update.
	followsStamps() bool
	// holdPin is asked when the update could be pinned. It says why it must not be yet, or returns "".
	holdPin(facts) string
	// warningsAtStart tells of flags that will not work as the user hopes.
	warningsAtStart(facts) []rule.Warning
	// act hears the rules, writes the journal, and makes the request or the decision that
	// they call for. It returns the wait until the next look.
	act(*Judge, Input, facts) time.Duration
	// retried takes in the answer to a write that clears an abort.
	retried(clock.Time, model.Wrote)
	// finish does what is left once the judge has decided, and abandon gives up on that.
	finish(*Judge, Input) (wake time.Duration, done bool)
	abandon(j *Judge, why string)
}

func newDriver(command Command) driver {
	switch command {
	case Abort, Rollback:
		return &undoer{command: command}
	case Retry:
		return &retrier{}
	}
	return waiter{}
}
