package expect

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Comparison is how a live pod template or strategy differs from a manifest's. Its fields are those of model.Template.
type Comparison struct {
	Unmet, Pruned []string
	Altered       []model.Alteration
}

// compare finds the places at which live lacks what want sets. The fields that
// the API server drops on the way in can never arrive, and are listed apart.
func compare(path string, want, live any, fetch SchemaFunc, owners Owners) Comparison {
	root := &location{path: path}
	mismatches := diff(root, want, live)
	if len(mismatches) == 0 || fetch == nil {
		return comparisonOf(mismatches, owners)
	}
	schema, err := fetch()
	if err != nil {
		c := comparisonOf(mismatches, owners)
		c.Unmet[len(c.Unmet)-1] += " (the API server's schema cannot be read, so the gate also waits for fields that the server may drop)"
		return c
	}
	want, pruned := schema.prune(path, want)
	c := comparisonOf(diff(root, want, live), owners)
	c.Pruned = shorten(pruned)
	return c
}

func comparisonOf(mismatches []mismatch, owners Owners) Comparison {
	var c Comparison
	for _, m := range mismatches {
		c.Unmet = append(c.Unmet, m.String())
	}
	c.Unmet = shorten(c.Unmet)
	if slices.ContainsFunc(mismatches, mismatch.otherRelease) {
		return c
	}
	for _, m := range mismatches {
		c.Altered = append(c.Altered, model.Alteration{Field: m.String(), Owners: owners.of(m)})
	}
	return c
}
