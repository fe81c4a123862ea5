package reconcile_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// promptly is how long after it is due the gate may write, or end.
const promptly = 3 * second

// outcome is a finished run. Its methods are assertions.
type outcome struct {
	c *cluster
	result.Run
}

func (o outcome) failf(format string, args ...any) {
	o.c.t.Helper()
	var log strings.Builder
	for _, l := range o.c.lines {
		if !strings.HasPrefix(l.Text, "still") {
			fmt.Fprintf(&log, "\n  %s %s %s", l.at, l.about.Name, l.Text)
		}
	}
	o.c.t.Errorf("%s\nthe run ended at %s with %s: %s%s", fmt.Sprintf(format, args...), o.c.now, o.Reason, o.Message, &log)
}

func (o outcome) ends(want result.Reason) outcome {
	o.c.t.Helper()
	if o.Reason != want {
		o.failf("want the reason %s", want)
	}
	return o
}

func (o outcome) endsAs(want result.Verdict) outcome {
	o.c.t.Helper()
	if o.Verdict != want {
		o.failf("want the verdict %s", want)
	}
	return o
}

// keepsWaiting wants a run that only the test's horizon ended.
func (o outcome) keepsWaiting() outcome {
	o.c.t.Helper()
	return o.ends(result.Interrupted).at(horizon)
}

// at wants the run to have ended at that time, or promptly after.
func (o outcome) at(due time.Duration) outcome {
	o.c.t.Helper()
	if o.c.now < due || o.c.now > due+promptly {
		o.failf("want the end at %s", due)
	}
	return o
}

// due is a write that is wanted at a time, or promptly after.
type due struct {
	verb model.Verb
	at   time.Duration
}

// wrote wants these writes and no others. Each must follow a fresh read of its
// own, and carry as its precondition the resourceVersion that this read gave.
func (o outcome) wrote(want ...due) outcome {
	o.c.t.Helper()
	var got []due
	for _, w := range o.c.writes {
		got = append(got, due{w.Verb, w.at})
		if w.read == 0 || w.Version != w.read {
			o.failf("the %s at %s requires version %d, and the fresh read before it gave %d (0 if there was none)", w.Verb, w.at, w.Version, w.read)
		}
	}
	if !slices.EqualFunc(got, want, func(g, w due) bool { return g.verb == w.verb && g.at >= w.at && g.at <= w.at+promptly }) {
		o.failf("got the writes %v, want %v", got, want)
	}
	return o
}

func (d due) String() string { return fmt.Sprintf("%s@%s", d.verb, d.at) }

func (o outcome) wroteNothing() outcome {
	o.c.t.Helper()
	return o.wrote()
}

// reports wants the first Rollout's report to hold these actions. Each wanted message is a part of the real one.
func (o outcome) reports(want ...result.Action) outcome {
	o.c.t.Helper()
	if got := o.Rollouts[0].Actions; !slices.EqualFunc(got, want, func(g, w result.Action) bool {
		return g.Action == w.Action && g.Confirmed == w.Confirmed && strings.Contains(g.Message, w.Message)
	}) {
		o.failf("got the actions %+v, want %+v", got, want)
	}
	return o
}

func confirmed(action, message string) result.Action {
	return result.Action{Action: action, Confirmed: true, Message: message}
}

func unconfirmed(action, message string) result.Action {
	return result.Action{Action: action, Message: message}
}

func (o outcome) warns(want result.Reason) outcome {
	o.c.t.Helper()
	if !slices.ContainsFunc(o.Rollouts[0].Warnings, func(w result.Warning) bool { return w.Reason == want }) {
		o.failf("want the warning %s", want)
	}
	return o
}

// said wants a line of progress that contains the text.
func (o outcome) said(text string) outcome {
	o.c.t.Helper()
	if !slices.ContainsFunc(o.c.lines, func(l line) bool { return strings.Contains(l.Text, text) }) {
		o.failf("no line says %q", text)
	}
	return o
}
