package plan

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Revision is one entry of --revision or --to-revision. The parts of the Ref that it leaves out are zero.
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
		r.Kind, err = parseKind(parts[len(parts)-2])
	}
	return r, err
}

// parseKind reads the KIND of a target: that of a workload, or helm.
func parseKind(spelt string) (model.Kind, error) {
	if strings.EqualFold(spelt, string(model.KindHelm)) {
		return model.KindHelm, nil
	}
	return kind.Parse(spelt)
}

func (r Revision) fits(w model.Ref) bool {
	nameFits := r.Name == "" || r.Name == w.Name
	kindFits := r.Kind == "" || r.Kind == w.Kind
	namespaceFits := r.Namespace == "" || r.Namespace == w.Namespace
	return nameFits && kindFits && namespaceFits
}

// AssignRevisions gives each entry of --revision to its target.
func AssignRevisions(targets []model.Target, revisions []Revision) error {
	return assign("--revision", revisions, targets, func(t *model.Target) *int { return &t.Revision })
}

// assignToRevisions does the same for --to-revision, and comes after it.
func (o *Options) assignToRevisions(targets []model.Target) error {
	if !o.RollsBack() || len(o.ToRevisions) == 0 {
		return nil
	}
	entries := slices.Clone(o.ToRevisions)
	if o.Judge.Deploy { // the list may be an earlier release's, with workloads that this one has yet to make or does not have
		entries = slices.DeleteFunc(entries, func(r Revision) bool { return r.Kind != "" && !r.fitsAny(targets) })
	}
	if len(entries) == 1 && entries[0].Name == "" && !HasHelmRelease(targets) {
		return o.restoreOne(entries[0], targets)
	}
	if err := assign("--to-revision", entries, targets, func(t *model.Target) *int { return &t.ToRevision }); err != nil {
		return err
	}
	for i, t := range targets {
		// The output previous-revisions leaves out what the release created. A rollback deletes nothing, so that stays.
		if t.ToRevision == 0 && t.Revision == 1 && !HasHelmRelease(targets) {
			targets[i].ToRevision = 1
		}
	}
	return nil
}

// restoreOne takes --to-revision N, which is about the one workload whose update is named.
func (o *Options) restoreOne(entry Revision, targets []model.Target) error {
	concerned := len(Workloads(targets))
	if o.Judge.Command.Undoes() {
		concerned = o.countNamed(targets)
	}
	if concerned > 1 {
		return errors.New("--to-revision is about one workload unless it says which; give NAME=N for each, or the output previous-revisions")
	}
	o.Judge.ToRevision = entry.Number
	return nil
}

// assign refuses an entry that fits no target: ignoring it would let the wrong update pass. There are two exceptions, so that
// one list serves every stage. A run with no Helm release ignores Helm's entries. And a Helm release's number stands for all its workloads.
func assign(flag string, entries []Revision, targets []model.Target, field func(*model.Target) *int) error {
	hasHelm := HasHelmRelease(targets)
	namesHelm := hasHelm && slices.ContainsFunc(entries, func(r Revision) bool { return r.Kind == model.KindHelm })
	for _, r := range entries {
		if r.Name == "" && hasHelm {
			r.Kind = model.KindHelm
		}
		isHelm := r.Kind == model.KindHelm
		if isHelm && !hasHelm || !isHelm && namesHelm && !r.fitsAny(targets) {
			continue
		}
		target, err := r.find(flag, targets)
		if err != nil {
			return err
		}
		number := field(target)
		if *number != 0 && *number != r.Number {
			return fmt.Errorf("%s gives %s both %d and %d", flag, target.Ref, *number, r.Number)
		}
		*number = r.Number
	}
	return nil
}

// HasHelmRelease reports whether one of the targets is a Helm release.
func HasHelmRelease(targets []model.Target) bool {
	return slices.ContainsFunc(targets, func(t model.Target) bool { return t.Kind == model.KindHelm })
}

func (r Revision) fitsAny(targets []model.Target) bool {
	return slices.ContainsFunc(targets, func(t model.Target) bool { return r.fits(t.Ref) })
}

// find returns the one workload that an entry of the flag is about.
func (r Revision) find(flag string, workloads []model.Target) (*model.Target, error) {
	var fitting []*model.Target
	var unnumbered model.Kind
	for i, w := range workloads {
		switch {
		case !r.fits(w.Ref), w.Kind == model.KindApplication:
		case w.Kind != model.KindHelm && kind.Must(w.Kind).RunsOnce:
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
