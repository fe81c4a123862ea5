package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// JSON renders the result for a program.
func JSON(run result.Run) []byte { return encode(shareWarnings(selfContained(run)), "  ") }

// shareWarnings lists the run's warnings under each workload too, so that a
// pipeline finds all that bear on a workload in one place.
func shareWarnings(run result.Run) result.Run {
	run.Rollouts = slices.Clone(run.Rollouts)
	for i := range run.Rollouts {
		r := &run.Rollouts[i]
		r.Warnings = append(slices.Clone(run.Warnings), r.Warnings...)
	}
	return run
}

func encode(run result.Run, indent string) []byte {
	var b bytes.Buffer
	out := json.NewEncoder(&b)
	out.SetEscapeHTML(false)
	out.SetIndent("", indent)
	_ = out.Encode(run) // it holds only strings, numbers and times of this era
	return b.Bytes()
}

// Output is a named value for later steps of a pipeline.
type Output struct{ Name, Value string }

// Outputs lists the short outputs. Those about one workload are about the one
// that decides the run, and empty if no update of it was pinned.
func Outputs(run result.Run) []Output {
	var revision, previous, step, weight string
	if len(run.Rollouts) > 0 {
		r := result.Lead(run.Rollouts)
		if r.Revision > 0 {
			revision, step, weight = strconv.Itoa(r.Revision), strconv.Itoa(r.Step), strconv.Itoa(r.Weight)
		}
		if r.PreviousRevision > 0 {
			previous = strconv.Itoa(r.PreviousRevision)
		}
	}
	revisions, previousRevisions := revisionLists(run)
	return []Output{
		{"verdict", string(run.Verdict)}, {"reason", string(run.Reason)}, {"message", selfContained(run).Message},
		{"exit-code", strconv.Itoa(run.ExitCode)}, {"revision", revision}, {"step", step}, {"weight", weight},
		{"revisions", strings.Join(revisions, ",")}, {"previous-revision", previous},
		{"previous-revisions", strings.Join(previousRevisions, ",")},
		{"warnings", warningReasons(run)},
	}
}

// revisionLists returns the entries for a later stage's --revision and --to-revision.
func revisionLists(run result.Run) (revisions, previous []string) {
	// A later abort or rollback that is given these must not hit a workload which the release left alone.
	// If a run that succeeded has only those, it lists them all the same: its next stage needs an expectation.
	changedWorkload := func(r result.Rollout) bool { return r.Revision > 0 && !r.Bystander && r.Kind != model.KindHelm }
	listAll := run.ExitCode == 0 && !slices.ContainsFunc(run.Rollouts, changedWorkload)
	for _, r := range run.Rollouts {
		if r.Revision == 0 || r.Bystander && !listAll {
			continue
		}
		entry := func(revision int) string {
			return result.RevisionEntry(r.Ref(), revision)
		}
		revisions = append(revisions, entry(r.Revision))
		switch {
		case r.Bystander: // the two lists agree, so there is nothing to undo
			previous = append(previous, entry(r.Revision))
		case r.PreviousRevision > 0:
			previous = append(previous, entry(r.PreviousRevision))
		}
	}
	return revisions, previous
}

// warningReasons lists the reasons of all warnings, each once, with commas between them.
func warningReasons(run result.Run) string {
	warnings := slices.Clone(run.Warnings)
	for _, r := range run.Rollouts {
		warnings = append(warnings, warningsToShow(r)...)
	}
	var reasons []string
	for _, w := range warnings {
		reasons = append(reasons, string(w.Reason))
	}
	slices.Sort(reasons)
	return strings.Join(slices.Compact(reasons), ",")
}

// GitLab expands $NAME in a variable's value, and %NAME% on Windows.
var dotenvEscaper = strings.NewReplacer("$", "\uff04", "`", "'", "%", "\uff05", `\`, "/")

const (
	// maxDotenv is what GitLab accepts by default. It drops a larger report whole.
	maxDotenv = 5000
	// The message gets the room that the other outputs leave, within these bounds.
	leastMessage, mostMessage = 200, 2000
	// listTooLong stands for a list of revisions that does not fit. A part of the list would
	// gate or roll back a part of the release, whereas --revision and --to-revision refuse this.
	listTooLong = "too-long-for-dotenv"
)

// Dotenv renders the outputs as a GitLab dotenv report.
func Dotenv(run result.Run) []byte {
	outputs := Outputs(run)
	values := map[string]string{}
	for _, o := range outputs {
		values[o.Name] = dotenvEscaper.Replace(o.Value)
	}
	render := func() []byte {
		var b bytes.Buffer
		for _, o := range outputs {
			fmt.Fprintf(&b, "GATE_%s=%s\n", strings.ToUpper(strings.ReplaceAll(o.Name, "-", "_")), values[o.Name])
		}
		return b.Bytes()
	}
	message := values["message"]
	values["message"] = ""
	room := func() int { return maxDotenv - len(render()) }
	for _, list := range []string{"previous-revisions", "revisions"} {
		if room() < leastMessage && values[list] != "" {
			values[list] = listTooLong
		}
	}
	values["message"] = sanitize.ClipMiddle(message, min(room(), mostMessage))
	return render()
}
