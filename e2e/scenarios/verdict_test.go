package scenarios

import (
	"encoding/json"
	"encoding/xml"
	"html"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
)

// Exit codes.
const (
	passed = iota
	failed
	errored
	atPause
	stalled
	unverified
	superseded
	timedOut
)

// verdict is the public JSON result, read as a pipeline would.
type verdict struct {
	*gate    `json:"-"`
	Verdict  string
	ExitCode int
	Reason   string
	Message  string
	Next     string
	Rollouts []rolloutResult
	Objects  []struct{ Kind, Namespace, Name, State, Message string }
}

type rolloutResult struct {
	Name, Verdict, Reason, Message, Next string
	Kind, Cluster                        string
	PreviousRevision                     int
	Revision, Step, Steps, Weight        int
	Images                               []string
	Seconds                              struct{ Total, Paused, Analysis int }
	Analysis                             []struct {
		Name, Role, Outcome string
		Metrics             []struct {
			Name, Outcome, Condition string
			Values                   []string
		}
	}
	Evidence []struct {
		Kind, Message string
		Count         int
		Log           []string
	}
	Actions []struct {
		Action, Message string
		Confirmed       bool
	}
	Warnings []struct{ Reason, Message string }
	Proofs   []struct{ Name, State string }
}

// ends waits for the gate, and asserts its exit code, its reason, and that the
// report holds each cause.
func (g *gate) ends(code int, reason string, causes ...string) verdict {
	g.Helper()
	g.reserveLabel()
	g.eventually("the gate to exit", func() bool { return !g.running() })
	v := verdict{gate: g}
	g.must(json.Unmarshal([]byte(g.read("result.json")), &v))
	exit := g.cmd.ProcessState.ExitCode()
	g.tally(code, exit)
	if exit != code || v.ExitCode != code || v.Reason != reason {
		g.Fatalf("got exit %d (%d in JSON) and reason %s, want %d and %s", exit, v.ExitCode, v.Reason, code, reason)
	}
	v.explains(causes)
	v.replays()
	if g.command == "" && !slices.ContainsFunc(g.args, func(arg string) bool { return arg == "promote" || arg == "--on-failure" }) {
		g.check(!g.sent(func(r faultproxy.Request) bool { return r.Method != "GET" }), "the gate wrote without being asked")
	}
	for _, name := range []string{"result.json", "recording.jsonl", "junit.xml", "summary.md", "gate.env"} {
		g.check(g.access.Token == "" || !strings.Contains(g.read(name)+g.stderr.String(), g.access.Token), "the token reached %s or the log", name)
	}
	if *capture && !g.Failed() {
		v.capture()
	}
	return v
}

var markdownEscape = regexp.MustCompile(`\\(.)|&#8288;|\*\*`)

// explains asserts that every report tells of the causes alike.
func (v verdict) explains(causes []string) {
	v.Helper()
	var junit struct {
		Notes []string `xml:"testsuite>testcase>failure"`
		Errs  []string `xml:"testsuite>testcase>error"`
		Skips []string `xml:"testsuite>testcase>skipped"`
		Outs  []string `xml:"testsuite>testcase>system-out"`
	}
	v.must(xml.Unmarshal([]byte(v.read("junit.xml")), &junit))
	text := v.stdout.String()
	if len(v.Rollouts) == 0 {
		text = v.stderr.String()
	}
	reports := map[string]string{
		"text":     text,
		"JSON":     strings.ReplaceAll(v.read("result.json"), `\"`, `"`),
		"JUnit":    strings.Join(slices.Concat(junit.Notes, junit.Errs, junit.Skips, junit.Outs), "\n"),
		"Markdown": html.UnescapeString(markdownEscape.ReplaceAllString(v.read("summary.md"), "$1")),
	}
	for format, report := range reports {
		for _, cause := range causes {
			v.check(strings.Contains(report, cause), "the %s report lacks %q", format, cause)
		}
	}
	for _, r := range v.Rollouts {
		v.check(r.Verdict == "passed" || r.Verdict == "done" || r.Next != "", "%s has no next step", r.Name)
		v.check(len(r.Evidence) > 0 || r.Reason == "PauseReached" || slices.Contains([]string{"passed", "done", "error", "cancelled"}, r.Verdict), "%s has no evidence", r.Name)
	}
	v.check(strings.Contains(v.read("gate.env"), "GATE_REASON="+v.Reason+"\n"), "the dotenv report lacks the reason")
}

// replays asserts that the recording gives the same verdicts, with no cluster.
func (v verdict) replays() {
	v.Helper()
	replay := exec.Command(gateBinary, "replay", v.file("recording.jsonl"), "-o", "json")
	replay.Env = []string{}
	printed, _ := replay.Output() // the exit code is checked below
	var again verdict
	v.must(json.Unmarshal(printed, &again))
	same := slices.EqualFunc(v.Rollouts, again.Rollouts, func(a, b rolloutResult) bool { return a.Reason == b.Reason && a.Revision == b.Revision })
	v.check(same && again.Reason == v.Reason && replay.ProcessState.ExitCode() == v.ExitCode, "the replay differs: %s: %s", again.Reason, again.Message)
}

func (v verdict) only() rolloutResult {
	v.Helper()
	if len(v.Rollouts) != 1 {
		v.Fatalf("got %d Rollouts, want 1", len(v.Rollouts))
	}
	return v.Rollouts[0]
}

// warns asserts the reasons of all warnings, in any order.
func (v verdict) warns(want ...string) verdict {
	v.Helper()
	var got []string
	for _, w := range v.only().Warnings {
		got = append(got, w.Reason)
	}
	slices.Sort(got)
	slices.Sort(want)
	v.check(slices.Equal(got, want), "got warnings %v, want %v", got, want)
	return v
}

// metrics asserts the outcome of every metric, as NAME=OUTCOME in the order reported.
func (v verdict) metrics(want ...string) verdict {
	v.Helper()
	var got []string
	for _, a := range v.only().Analysis {
		for _, m := range a.Metrics {
			got = append(got, m.Name+"="+m.Outcome)
		}
	}
	v.check(slices.Equal(got, want), "got metrics %v, want %v", got, want)
	return v
}

// acted asserts the number of accepted writes, and the actions.
func (v verdict) acted(writes int, want ...string) verdict {
	v.Helper()
	v.check(len(v.patches()) == writes, "got %d writes, want %d", len(v.patches()), writes)
	return v.did(want...)
}

// did asserts the actions, as NAME, or NAME? if it was not confirmed.
func (v verdict) did(want ...string) verdict {
	v.Helper()
	var got []string
	for _, a := range v.only().Actions {
		if !a.Confirmed {
			a.Action += "?"
		}
		got = append(got, a.Action)
	}
	v.check(slices.Equal(got, want), "got actions %v, want %v", got, want)
	return v
}

func (v verdict) reached(step, weight int) verdict {
	v.Helper()
	r := v.only()
	v.check(r.Step == step && r.Weight == weight, "got step %d and weight %d, want %d and %d", r.Step, r.Weight, step, weight)
	return v
}

func (v verdict) pinned(revision int) verdict {
	v.Helper()
	v.check(v.only().Revision == revision, "got revision %d, want %d", v.only().Revision, revision)
	return v
}

// recorded asserts that the gate met a state, so that a scenario about it proves something.
func (v verdict) recorded(text string) verdict {
	v.Helper()
	v.check(strings.Contains(v.read("recording.jsonl"), text), "the controller never showed %s", text)
	return v
}

func (v verdict) reasons(want map[string]string) verdict {
	v.Helper()
	v.check(len(v.Rollouts) == len(want), "got %d Rollouts, want %d", len(v.Rollouts), len(want))
	for _, r := range v.Rollouts {
		v.check(r.Reason == want[r.Name], "%s: got %s (%s), want %s", r.Name, r.Reason, r.Message, want[r.Name])
	}
	return v
}
