package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/sethvargo/go-githubactions"

	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// maxResultOutput keeps the result usable under env:, where Linux allows 128 KiB a variable.
const maxResultOutput = 120 << 10

// GitHub talks to the GitHub Actions runner.
type GitHub struct {
	action *githubactions.Action
	getenv func(string) string
}

// NewGitHub returns an adapter that writes workflow commands to log.
func NewGitHub(log io.Writer, getenv func(string) string) *GitHub {
	return &GitHub{githubactions.New(githubactions.WithWriter(log), githubactions.WithGetenv(getenv)), getenv}
}

// Input returns an action input, or "". The underscore spelling is what the
// composite action sets, because some shells drop variables with a hyphen.
func (g *GitHub) Input(name string) string {
	if value := g.action.GetInput(name); value != "" {
		return value
	}
	return g.action.GetInput(strings.ReplaceAll(name, "-", "_"))
}

// Mask hides a value in the rest of the job's log.
func (g *GitHub) Mask(value string) error { return panicToError(func() { g.action.AddMask(value) }) }

// GitHubGroups folds by GitHub's log groups, which always end up collapsed.
func GitHubGroups(title string, collapsed bool) (open string, end func() string) {
	command := func(issue func(*githubactions.Action)) string {
		var b bytes.Buffer
		if collapsed {
			issue(githubactions.New(githubactions.WithWriter(&b)))
		}
		return b.String()
	}
	return command(func(a *githubactions.Action) { a.Group(title) }), func() string { return command((*githubactions.Action).EndGroup) }
}

// CheckOutputs returns an error if the file that takes the step's outputs cannot be opened.
func (g *GitHub) CheckOutputs() error {
	path := g.getenv("GITHUB_OUTPUT")
	if path == "" {
		return nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644) // as the library will
	if err != nil {
		return err
	}
	return f.Close()
}

// SetOutputs sets the step's outputs.
func (g *GitHub) SetOutputs(run result.Run) error {
	if g.getenv("GITHUB_OUTPUT") == "" {
		return nil
	}
	return panicToError(func() {
		for _, o := range append(Outputs(run), Output{"result", resultOutput(run)}) {
			g.action.SetOutput(o.Name, o.Value)
		}
	})
}

// Publish adds the job summary, and annotates each cause.
func (g *GitHub) Publish(run result.Run) error {
	var err error
	if g.getenv("GITHUB_STEP_SUMMARY") != "" {
		err = panicToError(func() { g.action.AddStepSummary(string(Markdown(run))) })
	}
	return errors.Join(err, panicToError(func() { g.annotate(run) }))
}

// annotate gives the first annotation all that a reader needs, since a run's page shows nothing else.
func (g *GitHub) annotate(run result.Run) {
	o := outlineOf(run)
	for i, c := range o.causes {
		lines := []string{withLog(c.Message, c.Evidence), c.also, describeAlike(c), labelled("Next", c.Next)}
		concerned := []result.Rollout{c.Rollout}
		if c.isOfRun() && run.ExitCode == 0 {
			concerned = run.Rollouts
		}
		lines = append(lines, unknownProofs(concerned)...)
		if i == 0 {
			lines = append(lines, labelled("Others", o.others), labelled("Serving now", o.serving...), labelled("Undo", o.undo...))
		}
		g.annotation(c, clusterOf(run), caveat(concerned...), slices.DeleteFunc(lines, func(line string) bool { return line == "" }))
	}
	for _, w := range run.Warnings {
		g.action.WithFieldsMap(map[string]string{"title": fmt.Sprintf("rollout-gate warning (%s)", w.Reason)}).Warningf("%s", w.Message)
	}
}

func labelled(label string, texts ...string) string {
	if text := strings.Join(texts, "; "); text != "" {
		return label + ": " + text
	}
	return ""
}

func unknownProofs(rollouts []result.Rollout) []string {
	var unknown grouping
	for _, r := range rollouts {
		for _, p := range assumed(r) {
			unknown.add(fmt.Sprintf("%s %s", p.Name, describeProof(p)), r.ID())
		}
	}
	return capped(unknown.lines(mostNames, func(proof, names string) string { return names + ": " + proof }))
}

func (g *GitHub) annotation(c cause, cluster, caveat string, lines []string) {
	subject := "rollout-gate"
	if !c.isOfRun() {
		subject, cluster = c.ID(), c.Cluster
	}
	if cluster != "" {
		subject += " in " + cluster
	}
	action := g.action.WithFieldsMap(map[string]string{"title": fmt.Sprintf("%s %s (%s)%s", subject, c.Verdict, c.Reason, caveat)})
	write := action.Errorf
	switch {
	case c.Reason.Succeeds() && caveat == "":
		write = action.Noticef
	case c.Reason.Succeeds() || c.Verdict == result.Paused || c.Verdict == result.Cancelled:
		write = action.Warningf
	}
	write("%s", strings.Join(lines, "\n"))
}

// resultOutput is the JSON on one line, thinned out if it would be too long.
func resultOutput(run result.Run) string {
	run = shareWarnings(selfContained(run))
	if len(encode(run, "")) > maxResultOutput {
		run.Objects = slices.DeleteFunc(slices.Clone(run.Objects), func(o result.Object) bool { return o.State != result.NotReady })
	}
	for _, thin := range []func(*result.Rollout){
		func(r *result.Rollout) { r.Timeline = []result.Moment{} },
		func(r *result.Rollout) {
			r.Analysis, r.Evidence, r.Warnings = []result.Analysis{}, []result.Evidence{}, []result.Warning{}
			r.Proofs = slices.Clone(r.Proofs)
			for i := range r.Proofs {
				r.Proofs[i].Message = ""
			}
		},
		func(r *result.Rollout) {
			r.Serving = ""
			r.Message, r.Next, r.Actions, r.Proofs = sanitize.Clip(r.Message, 100), "", []result.Action{}, []result.Proof{}
		},
	} {
		if len(encode(run, "")) <= maxResultOutput {
			break
		}
		for i := range run.Rollouts {
			thin(&run.Rollouts[i])
		}
	}
	return string(bytes.TrimSpace(encode(run, "")))
}

// panicToError turns the library's panic on a failed write into an error.
func panicToError(write func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("cannot write to the GitHub runner: %v", cause)
		}
	}()
	write()
	return nil
}
