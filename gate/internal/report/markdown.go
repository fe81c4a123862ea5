package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// maxPage fits a pull request comment (65,536 characters), and so a job
// summary (1 MiB) too. Either is thrown away whole when it is too long.
const maxPage = 60_000

var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;",
	// No escape stops a mention or an issue link; an invisible joiner does.
	"@", "@&#8288;", "#", `\#&#8288;`, "://", `\://`, "www.", `www\.`,
)

// md escapes text so that Markdown shows it as it is. Never put the result at the
// start of a line, where more characters have a meaning.
func md(text string) string { return markdownEscaper.Replace(text) }

// adviceMarkdown escapes the gate's own advice, but keeps its backquoted commands as code.
func adviceMarkdown(text string) string {
	parts := strings.Split(text, "`")
	if len(parts)%2 == 0 {
		return md(text)
	}
	for i := 0; i < len(parts); i += 2 {
		parts[i] = md(parts[i])
	}
	return strings.Join(parts, "`")
}

func icon(v result.Verdict) string {
	switch v {
	case result.Passed, result.Done:
		return "✅"
	case result.Paused:
		return "⏸️"
	case result.Failed, result.Stalled:
		return "❌"
	default:
		return "⚠️"
	}
}

func title(v result.Verdict) string {
	return icon(v) + " " + strings.ToUpper(string(v[:1])) + string(v[1:])
}

// page collects blocks of Markdown, and drops any block that would take it past maxPage.
type page struct {
	bytes.Buffer
	dropped bool
}

func (p *page) block(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); p.Len()+len(text) <= maxPage {
		p.WriteString(text)
	} else {
		p.dropped = true
	}
}

// Markdown renders the page that people look at: verdict and cause first.
func Markdown(run result.Run) []byte {
	var p page
	rollouts := slices.Clone(run.Rollouts)
	slices.SortStableFunc(rollouts, result.ByPrecedence)
	level := "##"
	if len(rollouts) != 1 || !decidedByWorkload(run) {
		level = "###"
		p.block("## %s%s\n\n**%s:** %s\n\n", title(run.Verdict), runCaveat(run), run.Reason, md(run.Message))
		if !decidedByWorkload(run) {
			p.block("**Next:** %s\n\n", adviceMarkdown(run.Next))
		}
		p.cluster(clusterOf(run))
		p.warnings(run.Warnings)
	} else {
		rollouts[0].Warnings = slices.Concat(run.Warnings, rollouts[0].Warnings)
	}
	if len(rollouts) > 1 {
		p.overview(rollouts)
	}
	for _, r := range rollouts {
		if level == "##" || r.Verdict != result.Passed || len(r.Warnings) > 0 || len(assumed(r)) > 0 {
			p.rollout(level, r)
		}
	}
	if p.dropped {
		p.WriteString("\n_Some of this report was left out to fit the page. The job log and the JSON result have all of it._\n")
	}
	return p.Bytes()
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func header(cells ...string) string {
	return row(cells...) + row(slices.Repeat([]string{"---"}, len(cells))...)
}

func (p *page) overview(rollouts []result.Rollout) {
	table := header(tableHeader(rollouts)...)
	for _, r := range rollouts {
		cells := tableRow(r)
		cells[0], cells[1] = icon(r.Verdict)+" "+cells[0], md(cells[1])
		// Half of the page is kept for the causes.
		if len(table) > maxPage/2 {
			p.dropped = true
			break
		}
		table += row(cells...)
	}
	p.block("%s\n", table)
}

// cluster tells the pages of a matrix job apart.
func (p *page) cluster(name string) {
	if name != "" {
		p.block("**Cluster:** %s\n\n", md(name))
	}
}

func (p *page) rollout(level string, r result.Rollout) {
	p.block("%s %s: %s%s\n\n**%s:** %s\n\n", level, title(r.Verdict), md(headline(r)), caveat(r), r.Reason, md(r.Message))
	if r.Next != "" {
		p.block("**Next:** %s\n\n", adviceMarkdown(r.Next))
	}
	if level == "##" {
		p.cluster(r.Cluster)
	}
	for _, a := range r.Actions {
		p.block("**Action:** %s\n\n", md(describeAction(a)))
	}
	p.block("%s", markdownChecklist(checklist(r)))
	if r.Kind != model.KindRollout && len(r.Images) > 0 {
		p.block("%s%s\n", header("Images", "Time", "Paused"), row(md(strings.Join(r.Images, ", ")), seconds(r.Seconds.Total), seconds(r.Seconds.Paused)))
	} else if r.Revision > 0 {
		p.block("%s%s\n", header("Images", "Furthest weight", "Time", "Paused", "In analysis"),
			row(md(strings.Join(r.Images, ", ")), fmt.Sprint(r.Weight), seconds(r.Seconds.Total), seconds(r.Seconds.Paused), seconds(r.Seconds.Analysis)))
	}
	p.block("%s", gantt(r))
	p.block("%s", metricTable(r))
	p.warnings(warningsBesideProofs(r))
	p.block("%s", foldedEvidence(r))
}

func (p *page) warnings(warnings []result.Warning) {
	for _, w := range warnings {
		p.block("> **Warning:** %s\n\n", md(w.Message))
	}
}

func metricTable(r result.Rollout) string {
	var rows string
	for _, a := range r.Analysis {
		if len(a.Metrics) == 0 {
			rows += row(md(a.Name), a.Role, outcomeCell(a.Outcome), "", "")
		}
		for _, m := range a.Metrics {
			measured := strings.Join(m.Values, ", ")
			if m.Message != "" {
				measured += " (" + m.Message + ")"
			}
			rows += row(md(m.Name), metricRole(a, m), outcomeCell(m.Outcome), md(measured), md(m.Condition))
		}
	}
	if rows == "" {
		return ""
	}
	return header("Metric", "Role", "Outcome", "Measured", "Wanted") + rows + "\n"
}

// outcomeCell adds an icon, so that one bad row stands out among many.
func outcomeCell(o result.Outcome) string {
	switch o {
	case result.OutcomePassed:
		return icon(result.Passed) + " " + string(o)
	case result.OutcomeFailed, result.OutcomeError:
		return icon(result.Failed) + " " + string(o)
	case result.OutcomeInconclusive, result.OutcomeCutShort, result.OutcomeSkipped:
		return icon(result.Unverified) + " " + string(o)
	}
	return string(o)
}

func foldedEvidence(r result.Rollout) string {
	if len(r.Evidence) == 0 {
		return ""
	}
	text := "<details><summary>Evidence</summary>\n\n"
	for _, e := range r.Evidence {
		e.Kind = strings.TrimSpace(e.Kind) // bold text cannot begin or end with a space
		text += "**" + md(e.Kind) + "**" + md(strings.TrimPrefix(describeEvidence(e), e.Kind)) + "\n\n"
		if len(e.Log) == 0 {
			continue
		}
		text += "```text\n" + logTail(e.Log) + "```\n\n"
	}
	return text + "</details>\n\n"
}

// logTail drops lines from the start, because the cause of a crash is at the end.
func logTail(lines []string) string {
	const limit = maxPage / 6
	tail := ""
	for _, line := range slices.Backward(lines[max(len(lines)-100, 0):]) {
		// The prefix keeps any line from closing the fence.
		line = "| " + sanitize.Clip(line, limit/2) + "\n"
		if len(line)+len(tail) > limit {
			break
		}
		tail = line + tail
	}
	return tail
}
