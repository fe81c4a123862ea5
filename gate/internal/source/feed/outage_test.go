package feed

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

func TestOutageLastsUntilEveryRequestRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := New(time.Now())
		defer f.Close()
		f.Recovered("pods") // it never failed
		f.Failed("pods", errors.New("refused"), "refused")
		f.Failed("events", errors.New("refused"), "refused")
		f.Recovered("pods")
		f.Failed("events", fmt.Errorf("listing: %w", &SilenceError{Lasted: time.Minute}), "silent")
		f.Recovered("events")
		for _, want := range []model.Change{
			{Op: model.OpBlind, Message: "refused"},
			{Op: model.OpBlind, Message: "silent", Stale: time.Minute},
			{Op: model.OpSight},
			{Op: model.OpTick},
		} {
			got, _ := f.Next(t.Context(), time.Second)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		}
	})
}
