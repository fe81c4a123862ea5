package rule

import (
	"fmt"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Verdict is a reason to end the run, with its cause. Its methods return a
// copy, so a Verdict can be shared freely.
type Verdict struct {
	Reason  result.Reason
	Message string
	// Next replaces the advice that the reason has, if it is set.
	Next     string
	Evidence []Evidence
	// Warnings are shown only if the run does end this way.
	Warnings []Warning
	// Run names the analysis run that decided it, which the report lists first.
	Run string
	// ByPerson is set when somebody's promote caused it. --on-failure does not overrule a person.
	ByPerson bool
	// Reached is how far the update had come, for a gate that started too late to see that.
	Reached Position
}

// Evidence is one finding, and the log that would explain it.
type Evidence struct {
	result.Evidence
	LogRef *model.LogRef
}

// End returns a Verdict with a formatted message.
func End(reason result.Reason, format string, args ...any) *Verdict {
	return &Verdict{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Finding returns evidence about one object.
func Finding(kind, name, message string) Evidence {
	return Evidence{Evidence: result.Evidence{Kind: kind, Name: name, Count: 1, Message: message}}
}

// With returns the verdict with one more finding.
func (v Verdict) With(kind, name, message string) *Verdict {
	return v.WithAll(Finding(kind, name, message))
}

// WithAll returns the verdict with more evidence.
func (v Verdict) WithAll(more ...Evidence) *Verdict {
	v.Evidence = slices.Concat(v.Evidence, more)
	return &v
}

// Saying returns the verdict with another message.
func (v Verdict) Saying(format string, args ...any) *Verdict {
	v.Message = fmt.Sprintf(format, args...)
	return &v
}

// Advising returns the verdict with advice of its own.
func (v Verdict) Advising(next string) *Verdict {
	v.Next = next
	return &v
}

// Warning returns the verdict as the warning that comes before it.
func (v Verdict) Warning() Warning { return Warning{Reason: v.Reason, Message: v.Message} }

// AttachLogs takes one log for each piece of evidence that refers to one.
func AttachLogs(evidence []Evidence, logs []model.Log) {
	for i := range evidence {
		e := &evidence[i]
		if e.LogRef != nil && len(logs) > 0 {
			if e.Log = logs[0].Lines; logs[0].Missing != "" {
				e.Remark = " (no log: " + logs[0].Missing + ")"
				e.Message += e.Remark
			}
			logs = logs[1:]
		}
		e.LogRef = nil
	}
}
