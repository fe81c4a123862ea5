package gate

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// expectedRevision is one entry of --revision. The parts of the Ref that it leaves out are zero.
type expectedRevision struct {
	model.Ref
	number int
	// spelt is the entry as it was given.
	spelt string
}

func addRevisions(o *options, list string) error {
	entries := strings.FieldsFunc(list, isListSeparator)
	if len(entries) == 0 {
		return fmt.Errorf("%q names no revision", list)
	}
	for _, entry := range entries {
		r, err := parseRevision(entry)
		if err != nil {
			return err
		}
		if r.Name == "" { // as with any flag that takes one value, the last wins
			o.revisions = slices.DeleteFunc(o.revisions, func(earlier expectedRevision) bool { return earlier.Name == "" })
		}
		o.revisions = append(o.revisions, r)
	}
	return nil
}

// parseRevision reads [[[NAMESPACE/]KIND/]NAME=]N.
func parseRevision(entry string) (r expectedRevision, err error) {
	r.spelt = entry
	path, number, named := strings.Cut(entry, "=")
	if !named {
		number = entry
	}
	if r.number, err = strconv.Atoi(number); err != nil || r.number < 1 || r.number > math.MaxInt32 {
		return r, fmt.Errorf("%q is not a whole number from 1 to %d", number, math.MaxInt32)
	}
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

func (r expectedRevision) fits(w model.Ref) bool {
	return (r.Name == "" || r.Name == w.Name) && (r.Kind == "" || r.Kind == w.Kind) && (r.Namespace == "" || r.Namespace == w.Namespace)
}

// assignRevisions gives each expected revision to its target. An entry that fits
// none is an error: ignoring it would let the wrong update pass.
func assignRevisions(targets []model.Target, revisions []expectedRevision) error {
	for _, r := range revisions {
		var fitting []*model.Target
		fitsJob := false
		for i := range targets {
			if t := &targets[i]; r.fits(t.Ref) && t.Kind == model.KindJob {
				fitsJob = true
			} else if r.fits(t.Ref) {
				fitting = append(fitting, t)
			}
		}
		switch {
		case len(fitting) == 0 && fitsJob:
			return fmt.Errorf("--revision %s: a Job has no revisions", r.spelt)
		case len(fitting) == 0:
			return fmt.Errorf("--revision %s names none of the chosen workloads", r.spelt)
		case len(fitting) > 1:
			return fmt.Errorf("--revision %s is about one workload, and fits %d; say which, as in %s/%s=%d",
				r.spelt, len(fitting), fitting[0].Namespace, fitting[0].KindAndName(), r.number)
		case fitting[0].Revision != 0 && fitting[0].Revision != r.number:
			return fmt.Errorf("--revision gives %s both %d and %d", fitting[0].Ref, fitting[0].Revision, r.number)
		}
		fitting[0].Revision = r.number
	}
	return nil
}
