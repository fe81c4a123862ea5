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
	// AllCrashing is set when every pod is in a crash loop, even if all are up just now.
	AllCrashing bool
	// Wake is the wait until the report changes by itself.
	Wake time.Duration

	count      int
	allFailed  bool
	unreadable string
	findings   []finding
}

// finding is one fault, and the pods that share it.
type finding struct {
	reason    result.Reason
	container string
	message   string
	// pod is one of count pods that have the fault.
	pod   string
	count int
	log   *model.LogRef
	// worthWarning is not set for what every pod goes through on its way up.
	worthWarning bool
}

// findings groups the pods by fault: fatal faults first, then the most common.
func (h *Health) findings(in Input) []finding {
	var findings []finding
	for _, pod := range in.Pods {
		f, found := h.diagnose(in, pod)
		if !found {
			continue
		}
		at := slices.IndexFunc(findings, func(other finding) bool { return other.reason == f.reason && other.container == f.container })
		if at < 0 {
			f.pod = pod.Name
			at, findings = len(findings), append(findings, f)
		}
		findings[at].count++
	}
	rank := func(f finding) int {
		return slices.Index([]result.Verdict{result.Failed, result.Stalled}, f.reason.Verdict())
	}
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Or(rank(a)-rank(b), b.count-a.count) })
	return findings
}

func (r Report) summary(f finding) string {
	return fmt.Sprintf("%d of %s: %s", f.count, result.Count(r.count, "new pod"), f.message)
}

// Failure returns the verdict if every scheduled pod has had a fatal error for the grace, or nil.
func (r Report) Failure() *rule.Verdict {
	if !r.allFailed {
		return nil
	}
	return rule.End(r.findings[0].reason, "%s", r.summary(r.findings[0]))
}

// StallCause returns the pods' main fault as the cause of a stall, or nil if they show none.
func (r Report) StallCause() *rule.Verdict {
	if len(r.findings) == 0 {
		return nil
	}
	reason := result.PodsNotReady
	if r.findings[0].reason == result.PodsUnschedulable {
		reason = result.PodsUnschedulable
	}
	return rule.End(reason, "%s", r.summary(r.findings[0]))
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
		list = append(list, rule.Evidence{Evidence: result.Evidence{Kind: "Pod", Name: f.pod, Count: f.count, Message: f.message}, LogRef: f.log})
	}
	return list
}
