package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// ganttTags pick Mermaid's colours: grey for waiting, pale for analysis, red for a stall.
var ganttTags = map[result.State]string{
	result.StateMoving: "", result.StateWaiting: "done, ", result.StatePaused: "done, ",
	result.StateAnalysis: "active, ", result.StateStalled: "crit, ",
}

// gantt draws the steps over time. Only our own words and numbers go into it:
// Mermaid has no escaping to rely on.
func gantt(r result.Rollout) string {
	if len(r.Timeline) < 2 {
		return ""
	}
	start := r.Timeline[0].At
	total := r.Timeline[len(r.Timeline)-1].At.Sub(start)
	if total < time.Second {
		return ""
	}
	axis := "%M:%S"
	switch {
	case total >= 24*time.Hour:
		axis = "day %-j %Hh"
	case total >= time.Hour:
		axis = "%Hh%M"
	}
	// Times count from a midnight, so that the axis shows the time since the start.
	stamp := func(at time.Time) string {
		return time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).Add(at.Sub(start)).Format("2006-01-02 15:04:05.000")
	}
	var b strings.Builder
	fmt.Fprintf(&b, "```mermaid\ngantt\n  dateFormat YYYY-MM-DD HH:mm:ss.SSS\n  axisFormat %s\n  todayMarker off\n", axis)
	if total < 15*time.Second {
		b.WriteString("  tickInterval 1second\n")
	}
	section := ""
	for i, m := range r.Timeline[:len(r.Timeline)-1] {
		until := r.Timeline[i+1].At
		tag, known := ganttTags[m.State]
		// A bar too thin to see is only clutter, unless it is all that a step has.
		alone := m.Step > 0 && (i == 0 || r.Timeline[i-1].Step != m.Step) && r.Timeline[i+1].Step != m.Step
		if !known || until.Sub(m.At) < total/100 && !alone {
			continue
		}
		name := "update"
		if m.Step > 0 {
			name = fmt.Sprint("step ", m.Step)
		}
		if name != section {
			section = name
			fmt.Fprintf(&b, "  section %s\n", section)
		}
		fmt.Fprintf(&b, "  %s %s :%s%s, %s\n", m.State, result.Duration(until.Sub(m.At)), tag, stamp(m.At), stamp(until))
	}
	if section == "" {
		return ""
	}
	// Mark the end of a failure, or its chart would look like that of a pass. A stall is red already.
	if r.Verdict == result.Failed || r.Verdict == result.Unverified {
		fmt.Fprintf(&b, "  section %s\n  at %s :milestone, crit, %s, 0s\n", r.Verdict, result.Duration(total), stamp(start.Add(total)))
	}
	return b.String() + "```\n\n"
}
