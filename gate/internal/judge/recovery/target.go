package recovery

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Revision is a pod template that the cluster still keeps.
type Revision struct {
	Number   int
	Hash     string
	Template model.Template
	// PromotedAs is the last number under which an event says that it was promoted, or 0.
	// Going back to a template gives it a new number, and not always a new event.
	PromotedAs int
}

// Target returns the revision that a rollback of the pinned update restores. If the
// user named the update, it may have been stable before the gate came, and then
// the cluster's history must tell. With no answer there, it returns a step that refuses.
func (r *Recovery) Target(p *pin.Pin, history []Revision) (pin.Stable, *Step) {
	o := r.order
	mayLookBack := o.Named || o.To > 0
	if o.Action != Rollback || !mayLookBack || r.progress.Restored != "" {
		return p.Previous, nil
	}
	earlier := slices.DeleteFunc(slices.Clone(history), func(each Revision) bool { return each.Hash == p.Hash })
	slices.SortFunc(earlier, func(a, b Revision) int { return cmp.Compare(b.Number, a.Number) })
	lastPromoted := 0
	for _, each := range earlier {
		lastPromoted = max(lastPromoted, each.PromotedAs)
	}
	known := func(each Revision) bool {
		return lastPromoted > 0 && each.PromotedAs == lastPromoted || each.Number == 1 && p.Revision == 2
	}
	refusal := fmt.Sprintf("no revision before %d is known to have been stable", p.Revision)
	switch {
	case o.To > 0:
		known = func(each Revision) bool { return each.Number == o.To }
		refusal = fmt.Sprintf("--to-revision %d is not among the earlier revisions that the cluster keeps", o.To)
	case p.Previous.Hash != "" && p.Previous.Hash != p.Hash:
		return p.Previous, nil
	}
	if at := slices.IndexFunc(earlier, known); at >= 0 {
		return pin.Stable{Hash: earlier[at].Hash, Revision: earlier[at].Number}, nil
	}
	if len(earlier) == 0 {
		return pin.Stable{}, new(GiveUp("nothing was changed: the cluster keeps no other revision than %d", p.Revision))
	}
	var candidates []string
	for _, each := range earlier {
		candidates = append(candidates, fmt.Sprintf("%d (%s)", each.Number, strings.Join(each.Template.Images(), ", ")))
	}
	step := GiveUp("nothing was changed: %s; give --to-revision one of %s", refusal, strings.Join(candidates, ", "))
	step.NeedsTarget = true
	return pin.Stable{}, &step
}
