package report

import (
	"bytes"
	"fmt"
	"strconv"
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
		if many && r.Verdict == result.Passed {
			continue
		}
		fmt.Fprintf(&b, "%s  %s: %s\n", verdict(r.Verdict), headline(r), r.Reason)
		details(&b, r, style, many)
		if many {
			b.WriteByte('\n')
		}
	}
	if many {
		table(&b, run.Rollouts)
		b.WriteByte('\n')
	}
	if many || !ledByRollout(run) {
		fmt.Fprintf(&b, "%s  %s: %s\n", verdict(run.Verdict), run.Reason, run.Message)
	}
	if !ledByRollout(run) {
		field(&b, "next", run.Next)
	}
	return b.Bytes()
}

// ledByRollout reports whether the run's verdict is that of one of its Rollouts.
func ledByRollout(run result.Run) bool {
	return len(run.Rollouts) > 0 && result.Lead(run.Rollouts).Reason == run.Reason
}

func headline(r result.Rollout) string {
	line := r.ID()
	if r.Revision > 0 {
		line += fmt.Sprint(" revision ", r.Revision)
	}
	if r.Step > 0 && r.Reason != result.Completed && r.Reason != result.AlreadyStable {
		line += fmt.Sprintf(" at step %d/%d", r.Step, r.Steps)
	}
	return line
}

func field(b *bytes.Buffer, label, text string) {
	if text != "" {
		fmt.Fprintf(b, "  %-8s %s\n", label, text)
	}
}

// details is the body of a report. A single Rollout's logs are never collapsed:
// they are what the reader came for.
func details(b *bytes.Buffer, r result.Rollout, style Style, collapse bool) {
	label := "cause"
	if r.Verdict == result.Passed {
		label = "result"
	}
	field(b, label, r.Message)
	for _, a := range r.Analysis {
		if len(a.Metrics) == 0 {
			field(b, "check", fmt.Sprintf("%s: %s", a.Name, a.Outcome))
		}
		for _, m := range a.Metrics {
			field(b, "metric", fmt.Sprintf("%s (%s) %s", m.Name, metricRole(a, m), describeMetric(m)))
		}
	}
	for _, e := range r.Evidence {
		// What the cause has just said is not said again.
		if finding, _, _ := strings.Cut(e.Message, result.NoLog); e.Name != "" && strings.HasSuffix(r.Message, finding) {
			e.Message = "as above" + e.Message[len(finding):]
		}
		field(b, "evidence", describeEvidence(e))
		open, shut := "", func() string { return "" }
		if style.Fold != nil && len(e.Log) > 0 {
			open, shut = style.Fold("log of "+e.Name, collapse)
		}
		b.WriteString(open)
		for _, line := range e.Log {
			field(b, "", "| "+line)
		}
		b.WriteString(shut())
	}
	for _, w := range r.Warnings {
		// A warning of the cause has been overtaken by the verdict.
		if w.Reason != r.Reason || r.Verdict == result.Passed {
			field(b, "warning", w.Message)
		}
	}
	for _, a := range r.Actions {
		field(b, "action", describeAction(a))
	}
	field(b, "next", r.Next)
}

func metricRole(a result.Analysis, m result.Metric) string {
	if m.DryRun {
		return a.Role + ", dry run"
	}
	return a.Role
}

func describeMetric(m result.Metric) string {
	text := string(m.Outcome)
	if len(m.Values) > 0 {
		text += ": " + strings.Join(m.Values, ", ")
	}
	if m.Condition != "" {
		text += "; wanted: " + m.Condition
	}
	if m.Message != "" {
		text += "; " + m.Message
	}
	return text
}

func describeEvidence(e result.Evidence) string {
	subject := strings.TrimSpace(e.Kind + " " + e.Name)
	if e.Count > 1 {
		subject += fmt.Sprintf(" and %d more", e.Count-1)
	}
	return subject + ": " + e.Message
}

func describeAction(a result.Action) string {
	if a.Confirmed {
		return fmt.Sprintf("%s, confirmed: %s", a.Action, a.Message)
	}
	return fmt.Sprintf("%s, not confirmed: %s", a.Action, a.Message)
}

var tableHeader = []string{"Verdict", "Rollout", "Revision", "Step", "Weight", "Time", "Reason"}

func tableRow(r result.Rollout) []string {
	revision, step := "-", "-"
	if r.Revision > 0 {
		revision = strconv.Itoa(r.Revision)
	}
	if r.Step > 0 {
		step = fmt.Sprintf("%d/%d", r.Step, r.Steps)
	}
	return []string{string(r.Verdict), r.ID(), revision, step, strconv.Itoa(r.Weight), seconds(r.Seconds.Total), string(r.Reason)}
}

func table(b *bytes.Buffer, rollouts []result.Rollout) {
	w := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, strings.ToUpper(strings.Join(tableHeader, "\t"))) // a buffer cannot fail
	for _, r := range rollouts {
		_, _ = fmt.Fprintln(w, strings.Join(tableRow(r), "\t"))
	}
	_ = w.Flush()
}
