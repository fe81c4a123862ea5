package report

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Time int `xml:"time,attr"`
	// Host is the cluster.
	Host  string      `xml:"hostname,attr,omitempty"`
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	Time    int        `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
	Output  string     `xml:"system-out,omitempty"`
}

// junitNote repeats its message in its body, which is all that GitLab shows.
type junitNote struct {
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr"`
	Body    string `xml:",chardata"`
}

// JUnit renders a test case for each workload and each metric. Test reports hide the
// output of a case that passed, so a pass's unknown proofs and the run's warnings
// get skipped cases of their own.
func JUnit(run result.Run) []byte {
	all := junitSuites{Name: "rollout-gate"}
	runSuite := &junitSuite{Name: "rollout-gate"}
	lead := outlineOf(run).causes[0]
	if lead.isOfRun() && !wentWell(run.Verdict) {
		runSuite.Cases = append(runSuite.Cases, workloadCase("rollout-gate", "run", lead.Rollout))
	}
	for i, w := range run.Warnings {
		runSuite.Cases = append(runSuite.Cases, skippedCase("rollout-gate", fmt.Sprintf("warning %d: %s", i+1, w.Reason), string(w.Reason), w.Message))
	}
	if len(runSuite.Cases) > 0 {
		all.add(runSuite)
	}
	for _, r := range run.Rollouts {
		name := fmt.Sprintf("%s %s/%s", strings.ToLower(string(r.Kind)), r.Namespace, r.Name)
		suite := &junitSuite{Name: r.ID(), Time: r.Seconds.Total, Host: r.Cluster, Cases: []junitCase{workloadCase(r.ID(), name, r)}}
		for _, p := range assumed(r) {
			suite.Cases = append(suite.Cases, skippedCase(r.ID(), "proof "+string(p.Name), string(p.State), p.Message))
		}
		for _, a := range r.Analysis {
			for _, m := range a.Metrics {
				suite.Cases = append(suite.Cases, metricCase(r, a, m))
			}
		}
		all.add(suite)
	}
	body, _ := xml.MarshalIndent(all, "", "  ") // these types always marshal
	return fmt.Appendf(nil, "%s%s\n", xml.Header, body)
}

func (all *junitSuites) add(suite *junitSuite) {
	for _, c := range suite.Cases {
		for _, counts := range []*junitCounts{&all.junitCounts, &suite.junitCounts} {
			counts.Tests++
			switch {
			case c.Failure != nil:
				counts.Failures++
			case c.Error != nil:
				counts.Errors++
			case c.Skipped != nil:
				counts.Skipped++
			}
		}
	}
	all.Suites = append(all.Suites, suite)
}

func skippedCase(class, name, noteType, message string) junitCase {
	return junitCase{Class: class, Name: name, Skipped: &junitNote{Type: noteType, Message: message, Body: message}}
}

func workloadCase(class, name string, r result.Rollout) junitCase {
	var body bytes.Buffer
	details(&body, cause{Rollout: r}, Style{}, false)
	field(&body, "cluster", r.Cluster)
	field(&body, "serving", r.Serving)
	if undo, tried := r.LastUndo(); tried {
		field(&body, "undo", describeAction(undo))
	}
	c := junitCase{Class: class, Name: name, Time: r.Seconds.Total}
	note := &junitNote{Type: string(r.Reason), Message: withLog(r.Message, r.Evidence), Body: body.String()}
	switch {
	case r.Reason.Succeeds():
		c.Output = note.Body
	case r.Verdict == result.Paused || r.CalledOff: // the cause has a case of its own
		c.Skipped = note
	case r.Verdict == result.Error || r.Verdict == result.Cancelled:
		c.Error = note
	default:
		c.Failure = note
	}
	return c
}

// metricCase marks a metric as failed only if its workload did not pass. A failing
// case turns a Jenkins build yellow, and a workload can pass with a failed dry run.
func metricCase(r result.Rollout, a result.Analysis, m result.Metric) junitCase {
	// GitLab drops repeated names, and one metric may be measured at several steps.
	c := junitCase{Class: r.ID(), Name: fmt.Sprintf("metric %s of %s", m.Name, a.Name)}
	note := &junitNote{Type: string(m.Outcome), Message: describeMetric(m), Body: describeMetric(m)}
	counts := !m.DryRun && r.Verdict != result.Passed && r.Verdict != result.Paused
	switch {
	case m.Outcome == result.OutcomePassed || m.Outcome == result.OutcomeStopped:
		c.Output = note.Body
	case !counts || m.Outcome == result.OutcomeRunning || m.Outcome == result.OutcomeCutShort && r.Verdict != result.Unverified:
		c.Skipped = note
	case m.Outcome == result.OutcomeError:
		c.Error = note
	default:
		c.Failure = note
	}
	return c
}
