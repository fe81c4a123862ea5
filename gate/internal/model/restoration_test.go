package model

import (
	"strings"
	"testing"
)

func FuzzRestorationMark(f *testing.F) {
	f.Add("rollout-gate-restore/12/64bf89d46", 12)
	f.Add("12/64bf89d46", 1)
	f.Add("rollout-gate/AnalysisFailed", 2)
	f.Fuzz(func(t *testing.T, text string, revision int) {
		if mark := RestorationBy(text); mark != (Restoration{}) && !strings.HasPrefix(text, restoreManager) {
			t.Errorf("the field manager %q is taken for the gate's: %+v", text, mark)
		}
		if mark := (Restoration{Of: revision, Hash: text}); RestorationBy(mark.Manager()) != mark {
			t.Errorf("%+v is read back as %+v", mark, RestorationBy(mark.Manager()))
		}
	})
}
