package logtail

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

func TestReadFindsTheRunThatIsLeft(t *testing.T) {
	const removed, crash = "unable to retrieve container logs for containerd://88e90d4f", "panic: no database"
	errRefused, errOutage := errors.New("refused"), errors.New("outage")
	type answer struct {
		line string
		err  error
	}
	for name, c := range map[string]struct {
		// After two seconds, the previous run answers with later, if that is set.
		previous, current, later, want answer
	}{
		"the run that was asked for":       {previous: answer{line: crash}, current: answer{line: "starting"}, want: answer{line: crash}},
		"it has no previous run any more":  {previous: answer{err: errRefused}, current: answer{line: crash}, want: answer{line: crash}},
		"it has crashed again":             {previous: answer{line: removed}, current: answer{line: crash}, want: answer{line: crash}},
		"the status lags behind a removal": {previous: answer{line: removed}, current: answer{line: removed}, later: answer{line: crash}, want: answer{line: crash}},
		"every run is removed":             {previous: answer{line: removed}, current: answer{line: removed}, want: answer{err: errRemoved}},
		"an outage is not waited out":      {previous: answer{err: errOutage}, current: answer{line: "starting"}, later: answer{line: crash}, want: answer{err: errOutage}},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			lines, err := Read(t.Context(), model.LogRef{Previous: true}, func(ref model.LogRef) ([]string, error) {
				a := c.previous
				if !ref.Previous {
					a = c.current
				} else if c.later.line != "" && time.Since(began) >= 2*time.Second {
					a = c.later
				}
				if a.err != nil {
					return nil, a.err
				}
				return []string{a.line}, nil
			}, func(err error) bool { return errors.Is(err, errRefused) })
			if !errors.Is(err, c.want.err) || err == nil && !slices.Equal(lines, []string{c.want.line}) {
				t.Errorf("%s: got %q and %v, want %+v", name, lines, err, c.want)
			}
		})
	}
}
