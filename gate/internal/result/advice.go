package result

import "strings"

const retryAdvice = "ship a new template, or run `kubectl argo rollouts retry rollout NAME`; applying the same template again does not clear an abort"

// extraAdvice is what may follow the advice of a reason.
type extraAdvice int

const (
	noExtra   extraAdvice = iota
	thenRetry             // the reason is one for which the controller aborts
	orAbort               // an abort would put the traffic back
)

// Situation is what the advice depends on, beside the reason.
type Situation struct {
	Name, Namespace string
	// CanAbort is set if the update could be aborted, and the gate has not tried that.
	CanAbort bool
	Aborted  bool
}

// Next says what to do about a reason that is not about one workload.
func (r Reason) Next() string { return meanings[r].next }

// Advise says what to do about a workload that ended for this reason.
func (r Reason) Advise(s Situation) string {
	m := meanings[r]
	next := m.next
	if m.extra == orAbort && s.CanAbort {
		next += ", or run again with --on-failure abort"
	}
	switch {
	case m.extra == thenRetry:
		next += ", then " + retryAdvice
	case s.Aborted:
		next += "; then " + retryAdvice
	}
	return strings.ReplaceAll(next, "NAME", s.Name+" -n "+s.Namespace)
}
