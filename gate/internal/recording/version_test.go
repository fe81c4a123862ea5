package recording

import (
	"reflect"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

func TestRunIsWrittenInTheOldestFormatThatHoldsIt(t *testing.T) {
	target := func(kind model.Kind) []model.Target { return []model.Target{{Ref: model.Ref{Kind: kind, Name: "web"}}} }
	for name, c := range map[string]struct {
		header Header
		want   int
	}{
		"released words": {Header{Command: "abort", Flags: map[string][]string{"soak": {"1s"}}, Targets: target(model.KindJob)}, 2},
		"a new command":  {Header{Command: "new"}, 3},
		"a new flag":     {Header{Flags: map[string][]string{"new": {"1"}}}, 3},
		"a new kind":     {Header{Targets: target("New")}, 3},
	} {
		if got := read(t, write(t, &Recording{Header: c.header})).Version; got != c.want {
			t.Errorf("%s: got format %d, want %d", name, got, c.want)
		}
	}
	recorder := NewRecorder("")
	recorder.Add(0, model.Change{Op: "new"})
	recorder.Add(0, model.Change{Op: model.OpList})
	if recorder.format != 3 {
		t.Errorf("a new op: got format %d", recorder.format)
	}
}

func TestOnlyKeysThatAreSetRaiseTheFormat(t *testing.T) {
	type inner struct {
		Old string   `since:"2"`
		New []string `since:"3"`
	}
	type outer struct{ List []*inner }
	for want, value := range map[int]inner{0: {}, 2: {Old: "x", New: []string{}}, 3: {New: []string{"x"}}} {
		if got := newestKey(reflect.ValueOf(outer{[]*inner{nil, &value}})); got != want {
			t.Errorf("%+v: got %d, want %d", value, got, want)
		}
	}
}
