package tool

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

func TestWhatTheOutputSaysOfARelease(t *testing.T) {
	history := model.HelmHistory{{Number: 4, Description: `Upgrade "shop" failed: context  deadline exceeded`}}
	for output, want := range map[string]model.HelmOutput{
		"NAME: shop\nNAMESPACE: a\nSTATUS: deployed\nREVISION: 12\n":       {Printed: 12},
		"NAME: cart\nNAMESPACE: a\nSTATUS: deployed\nREVISION: 12\n":       {},
		"name: shop\nnamespace: a\nversion: 12\n":                          {Printed: 12},
		`{"name":"shop","info":{},"version":12,"namespace":"a"}`:           {Printed: 12},
		"Error: UPGRADE FAILED: context\ndeadline exceeded\n":              {Quoted: []int{4}},
		"Error: UPGRADE FAILED: chart not found\n":                         {},
		`Apply failed with 2 conflicts: conflicts with "kubectl" using v1`: {ConflictWith: "kubectl"},
	} {
		if diff := cmp.Diff(&want, describeOutput(output, "shop", history)); diff != "" {
			t.Errorf("%s\n%s", output, diff)
		}
	}
}

func TestHeldOutputKeepsLaterLinesBack(t *testing.T) {
	var shown []string
	output := &heldOutput{say: func(line string) { shown = append(shown, line) }}
	output.add("before the reading")
	safe := output.held()
	output.add("during the reading")
	output.release(safe)
	if diff := cmp.Diff([]string{"before the reading"}, shown); diff != "" {
		t.Error(diff)
	}
}
