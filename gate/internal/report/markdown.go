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

// maxItem keeps the lists that end the page to a part of it.
const maxItem = 1000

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
	// reserved is the room that is kept for the end of the page.
	reserved int
}

func (p *page) block(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if p.Len()+len(text)+p.reserved <= maxPage {
		p.WriteString(text)
	} else {
		p.dropped = true
	}
}

// Markdown renders the page that people look at. It has the order of the text.
func Markdown(run result.Run) []byte {
	var p, ending page
	o := outlineOf(run)
	ending.list("Serving now", o.serving, md)
	ending.list("Undo", o.undo, undoMarkdown)
	p.reserved = ending.Len()
	for i, c := range o.causes {
		level, caveat := "###", caveat(c.Rollout)
		if i == 0 {
			level = "##"
		}
		if c.isOfRun() {
			p.block("%s %s%s\n\n", level, title(c.Verdict), runCaveat(run))
		} else {
			p.block("%s %s: %s%s\n\n", level, title(c.Verdict), md(headline(c.Rollout)), caveat)
		}
		p.cause(c)
	}
	if hasTable(run) {
		p.overview(touched(run.Rollouts))
	}
	p.field("Others", md(o.others))
	p.objects(run)
	for _, warning := range o.warnings {
		p.warning(warning)
	}
	p.field("Cluster", md(clusterOf(run))) // it tells the pages of a matrix job apart
	p.Write(ending.Bytes())
	if p.dropped || ending.dropped {
		p.WriteString("\n_Some of this report was left out to fit the page. The JSON result has all of it._\n")
	}
	return p.Bytes()
}

// undoMarkdown keeps the gate's own command as code. Any other line may quote the cluster.
func undoMarkdown(line string) string {
	if strings.HasPrefix(line, "to take") {
		return adviceMarkdown(line)
	}
	return md(line)
}

// field takes text that is escaped already.
func (p *page) field(label, text string) {
	if text != "" {
		p.block("**%s:** %s\n\n", label, text)
	}
}

func (p *page) list(label string, lines []string, escape func(string) string) {
	if len(lines) == 1 {
		p.field(label, escape(lines[0]))
	} else if len(lines) > 1 {
		var items strings.Builder
		for _, line := range lines {
			items.WriteString("- " + escape(sanitize.ClipMiddle(line, maxItem)) + "\n")
		}
		p.block("**%s:**\n\n%s\n", label, items.String())
	}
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

func (p *page) cause(c cause) {
	p.field(string(c.Reason), md(withoutLog(c.Message, c.Evidence)))
	p.block("%s", metricTable(c.Rollout))
	for _, e := range evidenceToShow(c.Rollout) {
		p.evidence(e)
	}
	p.field("Also", md(c.also))
	p.field("Also", md(describeAlike(c)))
	p.field("Next", adviceMarkdown(c.Next))
	for _, a := range actionsToShow(c.Rollout) {
		p.field("Action", md(describeAction(a)))
	}
	p.block("%s", markdownChecklist(checklist(c.Rollout)))
	p.block("%s", figures(c.Rollout))
	p.block("%s", gantt(c.Rollout))
	for _, w := range warningsBesideProofs(c.Rollout) {
		p.warning(w.Message)
	}
}

// figures is the table of the update's images and times, or "".
func figures(r result.Rollout) string {
	images, total, paused := md(strings.Join(r.Images, ", ")), seconds(r.Seconds.Total), seconds(r.Seconds.Paused)
	switch {
	case r.Kind == model.KindRollout && r.Revision > 0:
		return header("Images", "Furthest weight", "Time", "Paused", "In analysis") +
			row(images, fmt.Sprint(r.Weight), total, paused, seconds(r.Seconds.Analysis)) + "\n"
	case r.Kind != model.KindRollout && len(r.Images) > 0:
		return header("Images", "Time", "Paused") + row(images, total, paused) + "\n"
	}
	return ""
}

func (p *page) warning(message string) { p.block("> **Warning:** %s\n\n", md(message)) }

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

func (p *page) evidence(e result.Evidence) {
	p.field("Evidence", md(describeEvidence(e)))
	if len(e.Log) > 0 {
		p.block("```text\n%s```\n\n", logTail(e.Log))
	}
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
