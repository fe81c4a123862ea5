package report

import (
	"bytes"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Text renders the result for a person: the verdict, its cause and log, what to do, and where that leaves the cluster.
func Text(run result.Run, style Style) []byte {
	var b bytes.Buffer
	o := outlineOf(run)
	if hasTable(run) {
		table(&b, touched(run.Rollouts))
		b.WriteByte('\n')
	}
	for i, c := range o.causes {
		verdict := style.paint(verdictColour(c.Verdict), strings.ToUpper(string(c.Verdict)))
		if c.isOfRun() {
			fmt.Fprintf(&b, "%s  %s: %s%s\n", verdict, c.Reason, withoutLog(c.Message, c.Evidence), runCaveat(run))
			c.Message = ""
		} else {
			fmt.Fprintf(&b, "%s  %s: %s%s\n", verdict, headline(c.Rollout), c.Reason, caveat(c.Rollout))
		}
		// The first cause's log is never collapsed: it is what the reader came for.
		details(&b, c, style, i > 0)
		if len(o.causes) > 1 {
			b.WriteByte('\n')
		}
	}
	field(&b, "others", o.others)
	textObjects(&b, run)
	for _, warning := range o.warnings {
		field(&b, "warning", warning)
	}
	field(&b, "cluster", clusterOf(run))
	fields(&b, "serving", o.serving)
	fields(&b, "undo", o.undo)
	return b.Bytes()
}

func field(b *bytes.Buffer, label, text string) {
	if text != "" {
		fmt.Fprintf(b, "  %-8s %s\n", label, text)
	}
}

// fields writes several lines under one label.
func fields(b *bytes.Buffer, label string, lines []string) {
	for _, line := range lines {
		field(b, label, line)
		label = ""
	}
}

// details is the body of one cause.
func details(b *bytes.Buffer, c cause, style Style, collapse bool) {
	label := "cause"
	if wentWell(c.Verdict) {
		label = "result"
	}
	field(b, label, withoutLog(c.Message, c.Evidence))
	textChecklist(b, checklist(c.Rollout))
	for _, a := range c.Analysis {
		if len(a.Metrics) == 0 {
			field(b, "check", fmt.Sprintf("%s: %s", a.Name, a.Outcome))
		}
		for _, m := range a.Metrics {
			field(b, "metric", fmt.Sprintf("%s (%s) %s", m.Name, metricRole(a, m), describeMetric(m)))
		}
	}
	for _, e := range evidenceToShow(c.Rollout) {
		field(b, "evidence", describeEvidence(e))
		textLog(b, e, style, collapse)
	}
	field(b, "also", c.also)
	field(b, "also", describeAlike(c))
	for _, w := range warningsBesideProofs(c.Rollout) {
		field(b, "warning", w.Message)
	}
	for _, a := range actionsToShow(c.Rollout) {
		field(b, "action", describeAction(a))
	}
	field(b, "next", c.Next)
}

func textLog(b *bytes.Buffer, e result.Evidence, style Style, collapse bool) {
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

func table(b *bytes.Buffer, rollouts []result.Rollout) {
	w := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, strings.ToUpper(strings.Join(tableHeader(rollouts), "\t"))) // a buffer cannot fail
	for _, r := range rollouts {
		_, _ = fmt.Fprintln(w, strings.Join(tableRow(r), "\t"))
	}
	_ = w.Flush()
}
