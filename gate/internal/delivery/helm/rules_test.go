package helm

import (
	"strconv"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// historyOf numbers revisions from 1. Each word is a status, "toN" for a rollback, or "pruned".
func historyOf(words string) model.HelmHistory {
	var history model.HelmHistory
	for i, word := range strings.Fields(words) {
		r := model.HelmRevision{Number: i + 1, Status: model.HelmStatus(word)}
		if target, isRollback := strings.CutPrefix(word, "to"); isRollback {
			r.Status = model.HelmSuperseded
			r.RollbackTo, _ = strconv.Atoi(target)
		}
		if word != "pruned" {
			history = append(history, r)
		}
	}
	return history
}

func TestWhichRevisionIsTheCommands(t *testing.T) {
	for name, c := range map[string]struct {
		after  string
		output model.HelmOutput
		// These are the revisions if the command succeeded, and if it failed.
		success, failure int
		reason           result.Reason
	}{
		"the only new one":      {after: "superseded deployed", success: 2},
		"the one printed":       {after: "superseded superseded deployed", output: model.HelmOutput{Printed: 2}, success: 2},
		"an old one printed":    {after: "superseded deployed", output: model.HelmOutput{Printed: 1}, success: 2},
		"two, and none printed": {after: "superseded superseded deployed", reason: result.NewerUpdate},
		"none new":              {after: "deployed", success: 1},
		"failed, and quoted":    {after: "deployed failed", output: model.HelmOutput{Quoted: []int{2}}, success: 2, failure: 2},
		"another job's failure": {after: "deployed failed", success: 2},
		"gone back by itself":   {after: "superseded failed to1", output: model.HelmOutput{Quoted: []int{2}}, reason: result.NewerUpdate},
	} {
		e := &entry{first: historyOf("deployed"), history: historyOf(c.after), output: c.output}
		got := e.afterSuccess()
		if got.revision != c.success || got.own != (c.success > 1) || got.verdict != nil && got.verdict.Reason != c.reason {
			t.Errorf("%s: after a success, got %+v", name, got)
		}
		if got := e.afterFailure(); got != c.failure {
			t.Errorf("%s: after a failure, got revision %d", name, got)
		}
	}
}

func TestRevisionToGoBackTo(t *testing.T) {
	servedBy := func(revisions ...int) start {
		return start{unfinished: []model.ServingTemplate{{Revisions: revisions}}, answered: true}
	}
	returnedTo := func(revisions ...int) start {
		s := start{returned: []model.ServingTemplate{{}}}
		s.takeAnswer([]model.ServingTemplate{{Revisions: revisions}}, 2)
		return s
	}
	for name, c := range map[string]struct {
		// first is the history at the start. With upgrades, the run adds one revision to it; otherwise it is about the latest.
		first    string
		upgrades bool
		start    start
		want     int
	}{
		"the deployed one":               {first: "superseded deployed", upgrades: true, want: 2},
		"past a failed one":              {first: "deployed failed", upgrades: true, want: 1},
		"past one that never came up":    {first: "superseded superseded deployed", upgrades: true, start: servedBy(1, 2), want: 2},
		"never to a failed one":          {first: "superseded failed deployed", upgrades: true, start: servedBy(1, 2), want: 1},
		"a template from outside Helm":   {first: "superseded deployed", upgrades: true, start: servedBy()},
		"undone behind Helm's back":      {first: "superseded deployed", upgrades: true, start: returnedTo(1), want: 1},
		"gone back through Helm":         {first: "superseded deployed", upgrades: true, start: returnedTo(1, 2), want: 2},
		"gone back, and altered":         {first: "superseded deployed", upgrades: true, start: returnedTo(), want: 2},
		"unclear what serves":            {first: "superseded deployed", upgrades: true, start: start{unclear: true}},
		"a first install":                {upgrades: true},
		"late, with only one before":     {first: "superseded deployed", want: 1},
		"late, with several before":      {first: "superseded superseded deployed"},
		"late, with the others pruned":   {first: "pruned superseded deployed"},
		"late, and one still serves":     {first: "superseded superseded deployed", start: servedBy(1), want: 1},
		"late, and two fit what serves":  {first: "superseded superseded deployed", start: servedBy(1, 2)},
		"late, after an earlier setback": {first: "superseded superseded to1 deployed", start: servedBy(1, 3), want: 3},
	} {
		e := &entry{first: historyOf(c.first), history: historyOf(c.first), start: c.start}
		if c.upgrades {
			e.history = historyOf(strings.ReplaceAll(c.first, "deployed", "superseded") + " deployed")
		}
		e.mine, e.start.seen = e.history.Latest().Number, true
		if got := e.previous(); got != c.want {
			t.Errorf("%s: got revision %d, want %d", name, got, c.want)
		}
	}
}

func TestRollbackTakesUpOnlyItsOwnWork(t *testing.T) {
	for history, want := range map[string]bool{
		"superseded superseded deployed":                true,
		"superseded superseded superseded to2":          true,
		"superseded superseded superseded to1":          false,
		"superseded superseded superseded to2 deployed": false,
		"superseded superseded superseded to2 to3":      false,
	} {
		e := &entry{target: model.Target{ToRevision: 2}, history: historyOf(history)}
		if got := e.onlyRollbacksFollow(3); got != want {
			t.Errorf("%s: got %t", history, got)
		}
	}
}
