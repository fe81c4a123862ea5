package judge

import (
	"fmt"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// ending is a verdict with its cause.
type ending struct {
	reason   result.Reason
	message  string
	evidence []evidence
	// deciding names the run to report first.
	deciding string
	// byPerson is set when somebody's promote caused it.
	byPerson bool
}

type evidence struct {
	result.Evidence
	log *model.LogRef
}

// undecided is a rule's way to say that no later rule may end the run yet.
var undecided = &ending{}

func end(reason result.Reason, format string, args ...any) *ending {
	return &ending{reason: reason, message: fmt.Sprintf(format, args...)}
}

func (e *ending) with(kind, name, message string) *ending {
	e.evidence = append(e.evidence, evidence{Evidence: result.Evidence{Kind: kind, Name: name, Count: 1, Message: message}})
	return e
}
