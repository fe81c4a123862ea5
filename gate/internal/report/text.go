package report

import (
	"bytes"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Text renders the result for a person: verdict, cause, evidence, next step.
func Text(run result.Run, style Style) []byte {
	var b bytes.Buffer
	verdict := func(v result.Verdict) string { return style.paint(verdictColour(v), strings.ToUpper(string(v))) }
	many := len(run.Rollouts) > 1
	for _, r := range run.Rollouts {
		if many && r.Verdict == result.Passed && len(assumed(r)) == 0 && len(r.Warnings) == 0 {
			continue
		}
		fmt.Fprintf(&b, "%s  %s: %s%s\n", verdict(r.Verdict), headline(r), r.Reason, caveat(r))
		details(&b, r, style, many)
		if many {
			b.WriteByte('\n')
		}
	}
	if many {
		table(&b, run.Rollouts)
		b.WriteByte('\n')
	}
	if many || !decidedByWorkload(run) {
		fmt.Fprintf(&b, "%s  %s: %s%s\n", verdict(run.Verdict), run.Reason, run.Message, runCaveat(run))
	}
	for _, w := range run.Warnings {
		field(&b, "warning", w.Message)
	}
	if !decidedByWorkload(run) {
		field(&b, "next", run.Next)
	}
	field(&b, "cluster", clusterOf(run))
	return b.Bytes()
}

func field(b *bytes.Buffer, label, text string) {
	if text != "" {
		fmt.Fprintf(b, "  %-8s %s\n", label, text)
	}
}

// details is the body of a report. A single workload's logs are never collapsed:
// they are what the reader came for.
func details(b *bytes.Buffer, r result.Rollout, style Style, collapse bool) {
	label := "cause"
	if r.Verdict == result.Passed || r.Verdict == result.Done {
		label = "result"
	}
	field(b, label, r.Message)
	textChecklist(b, checklist(r))
	for _, a := range r.Analysis {
		if len(a.Metrics) == 0 {
			field(b, "check", fmt.Sprintf("%s: %s", a.Name, a.Outcome))
		}
		for _, m := range a.Metrics {
			field(b, "metric", fmt.Sprintf("%s (%s) %s", m.Name, metricRole(a, m), describeMetric(m)))
		}
	}
	for _, e := range r.Evidence {
		// Say a cause only once, even if it is its own evidence.
		if e.Name != "" && strings.HasSuffix(r.Message, strings.TrimSuffix(e.Message, e.Remark)) {
			e.Message = "as above" + e.Remark
		}
		field(b, "evidence", describeEvidence(e))
		open, end := "", func() string { return "" }
		if style.Fold != nil && len(e.Log) > 0 {
			open, end = style.Fold("log of "+e.Name, collapse)
		}
		b.WriteString(open)
		for _, line := range e.Log {
			field(b, "", "| "+line)
		}
		b.WriteString(end())
	}
	for _, w := range warningsBesideProofs(r) {
		field(b, "warning", w.Message)
	}
	for _, a := range r.Actions {
		if a.Message != r.Message { // the verdict of abort and rollback is their action
			field(b, "action", describeAction(a))
		}
	}
	field(b, "next", r.Next)
}

func table(b *bytes.Buffer, rollouts []result.Rollout) {
	w := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, strings.ToUpper(strings.Join(tableHeader(rollouts), "\t"))) // a buffer cannot fail
	for _, r := range rollouts {
		_, _ = fmt.Fprintln(w, strings.Join(tableRow(r), "\t"))
	}
	_ = w.Flush()
}
