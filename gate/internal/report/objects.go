package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// mostObjects bounds the objects that a report for people names. The JSON result has all of them.
const mostObjects = 20

// countObjects words the counts, as in "2 ready, 1 not ready, 14 not judged".
func countObjects(objects []result.Object) string {
	counts := map[result.ObjectState]int{}
	for _, o := range objects {
		counts[o.State]++
	}
	return fmt.Sprintf("%d ready, %d not ready, %d not judged", counts[result.Ready], counts[result.NotReady], counts[result.NotJudged])
}

// notableObjects words the objects that need attention: first those that are not ready.
func notableObjects(run result.Run) []string {
	var notReady, notJudged []string
	for _, o := range run.Objects {
		text := o.Kind + " " + o.Name + " " + o.Message
		switch {
		case !o.Notable, strings.Contains(run.Message, text): // the cause is said only once
		case o.State == result.NotReady:
			notReady = append(notReady, "not ready: "+text)
		default:
			notJudged = append(notJudged, "not judged: "+text)
		}
	}
	lines := slices.Concat(notReady, notJudged)
	if len(lines) > mostObjects {
		return append(lines[:mostObjects], fmt.Sprintf("and %d more, which the JSON result lists", len(lines)-mostObjects))
	}
	return lines
}

func textObjects(b *bytes.Buffer, run result.Run) {
	if len(run.Objects) == 0 {
		return
	}
	field(b, "objects", countObjects(run.Objects))
	for _, line := range notableObjects(run) {
		field(b, "", line)
	}
}

func (p *page) objects(run result.Run) {
	if len(run.Objects) == 0 {
		return
	}
	var list strings.Builder
	for _, line := range notableObjects(run) {
		list.WriteString("- " + md(line) + "\n")
	}
	p.block("**Objects:** %s\n\n", countObjects(run.Objects))
	if list.Len() > 0 {
		p.block("%s\n", list.String())
	}
}
