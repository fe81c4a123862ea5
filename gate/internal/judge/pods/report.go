package pods

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const maxEvidence = 5

// Report is how the pods stood at one look.
type Report struct {
	// Wake is the wait until the report changes by itself.
	Wake time.Duration

	// sound is how many of the count are ready and have no fault.
	count, sound int
	noun         string
	// allBroken is set if every scheduled pod has a fault that would be fatal if it lasted, and allFailed once all have lasted.
	allBroken, allFailed bool
	// provenCrashLoop is set if the crashes of any one pod have proved fatal.
	provenCrashLoop bool
	unreadable      string
	findings        []finding
	excuse          excuse
	evictions       recentEvictions
	unhealed        *unhealed
}

// fault is what pods must have in common to be reported together.
type fault struct {
	reason    result.Reason
	container string
}

func (f fault) isCrash() bool { return f.reason == result.CrashLoop || f.reason == result.OutOfMemory }

// canBeFatal is true of the faults that fail an update if they last. The others only explain a stall.
func (f fault) canBeFatal() bool { return f.reason.Verdict() == result.Failed }

// finding is one fault, and the pods that share it.
type finding struct {
	fault
	message string
	// advice replaces that of the reason, unless it is "".
	advice string
	// evicted is set for the finding about evicted pods, which are not among the pods that a report counts.
	evicted bool
	// pod is one of count pods that have the fault.
	pod   string
	count int
	log   *model.LogRef
	// worthWarning is not set for what every pod goes through on its way up.
	worthWarning bool
	// explained is set if an unready pod's message says why, and started if its container has run.
	explained, started bool
	// expiresIn is the wait until the event that explains it is too old to; 0 if it never is.
	expiresIn time.Duration
}

// sort puts fatal faults first, then a rejection, whose replacements are all unready, and then the most common.
func (r *Report) sort() {
	rank := func(f finding) int {
		return slices.Index([]bool{f.canBeFatal(), f.reason == result.PodsRefused, true}, true)
	}
	slices.SortStableFunc(r.findings, func(a, b finding) int { return cmp.Or(rank(a)-rank(b), b.count-a.count) })
}

func (r Report) summary(f finding) string {
	if f.reason == result.PodsRefused {
		return fmt.Sprintf("the node rejects the %ss: %s", r.noun, f.message)
	}
	if f.evicted {
		return fmt.Sprintf("%s %s", result.Count(f.count, r.noun), f.message)
	}
	return fmt.Sprintf("%d of %s: %s", f.count, result.Count(r.count, r.noun), f.message)
}

// Failure returns the verdict if every scheduled pod has a fault that has proved fatal, or nil.
func (r Report) Failure() *rule.Verdict {
	switch {
	case r.allFailed:
		return r.verdict(r.findings[0])
	case r.evictions.looping:
		return r.verdict(r.evictions.finding())
	}
	return nil
}

func (r Report) verdict(f finding) *rule.Verdict {
	return rule.End(f.reason, "%s", r.summary(f)).Advising(f.advice)
}

// HasCrashLoop reports whether the crashes of some pod have proved fatal, however the other pods are doing.
func (r Report) HasCrashLoop() bool { return r.provenCrashLoop }

// HasFatalFault reports whether some pod has a fault that fails an update if it lasts.
func (r Report) HasFatalFault() bool { return len(r.findings) > 0 && r.findings[0].canBeFatal() }

// StallCause returns the pods' main fault as the cause of a stall, or nil if they show none.
func (r Report) StallCause() *rule.Verdict {
	if len(r.findings) == 0 {
		return nil
	}
	// A deadline that is shorter than the grace does not change what is wrong. One bad pod among others is only a stall.
	main := r.findings[0]
	if main.canBeFatal() && !r.allBroken {
		main.reason = result.PodsNotReady
	}
	return r.verdict(main)
}

// CannotStart returns the main fault that keeps a container from starting at all, or nil.
func (r Report) CannotStart() *rule.Verdict {
	for _, f := range r.findings {
		hasCause := f.worthWarning || f.explained
		if hasCause && !f.started {
			return r.verdict(f)
		}
	}
	return nil
}

// Warnings tells of each fault that is more than a pod on its way up.
func (r Report) Warnings() []rule.Warning {
	var warnings []rule.Warning
	for _, f := range r.findings {
		if f.worthWarning {
			warnings = append(warnings, rule.Warning{Reason: f.reason, Subject: f.container, Message: r.summary(f)})
		}
	}
	return warnings
}

// Evidence lists the main faults, or says why the pods could not be examined.
func (r Report) Evidence() []rule.Evidence {
	if r.unreadable != "" {
		return []rule.Evidence{{Evidence: result.Evidence{Kind: "Pod", Message: "pods could not be examined: " + r.unreadable}}}
	}
	var list []rule.Evidence
	for _, f := range r.findings[:min(len(r.findings), maxEvidence)] {
		evidence := rule.Finding("Pod", f.pod, f.message)
		evidence.Count, evidence.LogRef = f.count, f.log
		list = append(list, evidence)
	}
	return list
}
