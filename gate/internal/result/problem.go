package result

import (
	"errors"
	"fmt"
	"slices"
)

// Problem is an error that ends a run with a reason of its own.
type Problem struct {
	Reason  Reason
	Message string
	// Next replaces the advice that the reason has, if it is set.
	Next string
}

func (p *Problem) Error() string { return p.Message }

// Problemf returns a Problem with a formatted message.
func Problemf(reason Reason, format string, args ...any) error {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// HasReason reports whether err is a Problem with one of the reasons.
func HasReason(err error, reasons ...Reason) bool {
	problem, ok := errors.AsType[*Problem](err)
	return ok && slices.Contains(reasons, problem.Reason)
}
