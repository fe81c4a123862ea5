package plan

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Revision is one entry of --revision. The parts of the Ref that it leaves out are zero.
type Revision struct {
	model.Ref
	Number int
	// spelt is the entry as it was given.
	spelt string
}

// ParseRevision reads [[[NAMESPACE/]KIND/]NAME=]N.
func ParseRevision(entry string) (Revision, error) {
	path, digits, named := strings.Cut(entry, "=")
	if !named {
		digits = entry
	}
	number, err := strconv.Atoi(digits)
	if err != nil || number < 1 || number > math.MaxInt32 {
		return Revision{}, fmt.Errorf("%q is not a whole number from 1 to %d", digits, math.MaxInt32)
	}
	r := Revision{Number: number, spelt: entry}
	if !named {
		return r, nil
	}
	parts := strings.Split(path, "/")
	if len(parts) > 3 || slices.Contains(parts, "") {
		return r, fmt.Errorf("%q is not [[[NAMESPACE/]KIND/]NAME=]N", entry)
	}
	r.Name = parts[len(parts)-1]
	if len(parts) == 3 {
		r.Namespace = parts[0]
	}
	if len(parts) > 1 {
		r.Kind, err = kind.Parse(parts[len(parts)-2])
	}
	return r, err
}

func (r Revision) fits(w model.Ref) bool {
	nameFits := r.Name == "" || r.Name == w.Name
	kindFits := r.Kind == "" || r.Kind == w.Kind
	namespaceFits := r.Namespace == "" || r.Namespace == w.Namespace
	return nameFits && kindFits && namespaceFits
}

// AssignRevisions gives each expected revision to its workload. An entry that fits
// none is an error: ignoring it would let the wrong update pass.
func AssignRevisions(workloads []model.Target, revisions []Revision) error {
	for _, r := range revisions {
		target, err := r.find("--revision", workloads)
		if err != nil {
			return err
		}
		if target.Revision != 0 && target.Revision != r.Number {
			return fmt.Errorf("--revision gives %s both %d and %d", target.Ref, target.Revision, r.Number)
		}
		target.Revision = r.Number
	}
	return nil
}

// find returns the one workload that an entry of the flag is about.
func (r Revision) find(flag string, workloads []model.Target) (*model.Target, error) {
	var fitting []*model.Target
	var unnumbered model.Kind
	for i, w := range workloads {
		switch {
		case !r.fits(w.Ref):
		case kind.Must(w.Kind).RunsOnce:
			unnumbered = w.Kind
		default:
			fitting = append(fitting, &workloads[i])
		}
	}
	switch {
	case len(fitting) == 0 && unnumbered != "":
		return nil, fmt.Errorf("%s %s: a %s has no revisions", flag, r.spelt, unnumbered)
	case len(fitting) == 0:
		return nil, fmt.Errorf("%s %s names none of the chosen workloads", flag, r.spelt)
	case len(fitting) > 1:
		return nil, fmt.Errorf("%s %s is about one workload, and fits %d; say which, as in %s/%s=%d",
			flag, r.spelt, len(fitting), fitting[0].Namespace, fitting[0].KindAndName(), r.Number)
	}
	return fitting[0], nil
}
