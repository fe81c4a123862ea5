package kind

import (
	"strings"
	"testing"
)

func TestUnknownKindIsAnError(t *testing.T) {
	if _, err := Of("CronJob"); err == nil {
		t.Error("got a row for a kind that is not in the table")
	}
}

func FuzzSpeltKind(f *testing.F) {
	for _, seed := range []string{"deploy", "StatefulSets.v1.apps", "rollout.argoproj.io", "job.apps", "", "."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spelt string) {
		name, err := Parse(spelt)
		if err != nil {
			return
		}
		k, lower := Must(name), strings.ToLower(spelt)
		if !strings.HasPrefix(lower, strings.ToLower(string(name))) && (k.Short == "" || !strings.HasPrefix(lower, k.Short)) {
			t.Errorf("%q is read as %s", spelt, name)
		}
		if strings.Contains(lower, ".") && !strings.HasSuffix(lower, "."+k.Resource.Group) {
			t.Errorf("%q, of another API group, is read as %s", spelt, name)
		}
	})
}
