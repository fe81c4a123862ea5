package gate

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/plan"
)

// These flags take lists, whose entries are separated by commas or white space.

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func addKinds(o *options, list string) error {
	for _, spelt := range splitList(list) {
		kinds := kind.Names()
		if !strings.EqualFold(spelt, "all") {
			k, err := kind.Parse(spelt)
			if err != nil {
				return fmt.Errorf("%w, or all", err)
			}
			kinds = []model.Kind{k}
		}
		o.Kinds = slices.DeleteFunc(kind.Names(), func(k model.Kind) bool { return !slices.Contains(kinds, k) && !slices.Contains(o.Kinds, k) })
	}
	if len(o.Kinds) == 0 {
		return fmt.Errorf("%q names no kind", list)
	}
	return nil
}

func addApps(o *options, list string) error {
	for _, spelt := range splitList(list) {
		app, err := plan.ParseApp(spelt)
		if err != nil {
			return err
		}
		if !slices.Contains(o.ArgoCD.Apps, app) {
			o.ArgoCD.Apps = append(o.ArgoCD.Apps, app)
		}
	}
	if len(o.ArgoCD.Apps) == 0 {
		return fmt.Errorf("%q names no app", list)
	}
	return nil
}

func addRevisions(o *options, list string) error {
	if len(splitList(list)) == 0 {
		return fmt.Errorf("%q names no revision", list)
	}
	return appendRevisions(&o.Revisions, list)
}

// addToRevisions takes "" for no value, since the outputs previous-revision and previous-revisions may be empty.
func addToRevisions(o *options, list string) error { return appendRevisions(&o.ToRevisions, list) }

func appendRevisions(to *[]plan.Revision, list string) error {
	for _, entry := range splitList(list) {
		r, err := plan.ParseRevision(entry)
		if err != nil {
			return err
		}
		if r.Name == "" { // as with any flag that takes one value, the last wins
			*to = slices.DeleteFunc(*to, func(earlier plan.Revision) bool { return earlier.Name == "" })
		}
		*to = append(*to, r)
	}
	return nil
}
