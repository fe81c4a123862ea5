package kubectl

import (
	"strings"
	"testing"
)

func TestExplain(t *testing.T) {
	for name, c := range map[string]struct{ output, cause, advice string }{
		"a conflict": {
			output: "configmap/a serverside-applied\n" +
				`error: Apply failed with 2 conflicts: conflicts with "hpa" using apps/v1:` + "\n- .spec.replicas\n" +
				"Please review the fields above--they currently have other managers.\nSee the documentation",
			cause:  `error: Apply failed with 2 conflicts: conflicts with "hpa" using apps/v1: | - .spec.replicas`,
			advice: "--force-conflicts",
		},
		"a refused patch": {
			output: "Error from server (Forbidden): error when applying patch:\n{}\nto:\nResource: x\nName: y\nfor: \"a.yaml\": frozen",
			cause:  `for: "a.yaml": frozen`,
		},
		"an invalid object": {
			output: "service/a unchanged\nThe Secret \"keys\" is invalid: \n* data: Forbidden",
			cause:  `The Secret "keys" is invalid:  | * data: Forbidden`,
		},
		"no error of kubectl's": {output: "Killed"},
	} {
		got := explain(strings.Split(c.output, "\n"))
		if strings.Join(got.Lines, " | ") != c.cause || !strings.Contains(got.Advice, c.advice) || (got.Advice == "") != (c.advice == "") {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
