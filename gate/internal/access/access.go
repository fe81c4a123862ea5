// Package access is how a kind of workload tells a source what to read and
// write for it. It holds plain descriptions, and makes no request: a source that
// watches uses their selectors, and one that polls needs only the resources.
package access

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Plan is all that a source has to know about one kind of workload.
type Plan struct {
	// Resource is the workload's own resource, and Collection where a snapshot keeps it.
	Resource   Resource
	Collection model.Collection
	// InstalledBy names the project whose CRDs define the resource; empty for a built-in one.
	InstalledBy string
	// Exists reports whether the objects hold the workload itself.
	Exists func(*model.Objects) bool
	// Needs lists what else must be read to judge the workload with this name. It
	// looks only at the workload itself, which the objects may lack. It depends on
	// no flag, so that a recording can be replayed under other flags.
	Needs func(name string, objects *model.Objects) []Need

	// StatusPatches holds, for each write that is a merge patch of the status, that patch.
	StatusPatches map[model.Verb]string
	// History is the resource that keeps earlier pod templates; zero if there is no rollback.
	History Resource
	// Promotions, if it is set, says where to read which revisions were stable. That is costly, and is not among the Needs.
	Promotions func(*model.Objects) Need
	// TemplateHolders holds, by kind, the resources that spec.workloadRef may name.
	TemplateHolders map[string]Resource

	// Rules returns the RBAC rules that allow all of the above.
	Rules func(Use) []Rule
}

// Need is one collection that a workload is judged by, and how to find its objects.
type Need struct {
	Collection model.Collection
	Resource   Resource
	// Narrow selects as little beyond this workload's objects as the API allows.
	// Shared selects those of every workload of the kind in the namespace, so that
	// one watch serves many. Either may select too much: Name or Owns decides.
	Narrow, Shared Selector
	// Name is set when the workload refers to one object by name.
	Name string
	// Owns is set otherwise. It reports whether an object with that owner may belong
	// to the named workload. Names are enough here: the judge goes on to match UIDs.
	Owns func(workload string, owner Owner) bool
	// Optional objects may be slow to list. A pass may need them, but no other verdict waits for them.
	Optional bool
	// OnDemand objects are not watched. Only a fresh read lists them, and they must be Optional.
	OnDemand bool
	// InStatus is set if the workload's status counts or names such objects. A source that is shown none is not shown everything.
	InStatus bool
}

// Selector is a label selector and a field selector, as the API takes them.
type Selector struct{ Labels, Fields string }

// ByName selects one object.
func ByName(name string) Selector { return Selector{Fields: "metadata.name=" + name} }

// Owner is the controller of an object, or the subject of an event.
type Owner struct{ Kind, Name string }

// Loaded reports whether every collection that a verdict rests on has been
// listed, or refused.
func (p Plan) Loaded(s *model.Snapshot) bool {
	return s.Answered(p.Collection) && !slices.ContainsFunc(p.Needs("", &s.Objects), func(n Need) bool {
		return !n.Optional && !s.Answered(n.Collection)
	})
}

// WithPromotions returns a plan that also reads which revisions were stable, for a rollback that did not see that itself.
func (p Plan) WithPromotions() Plan {
	usual := p.Needs
	p.Needs = func(name string, objects *model.Objects) []Need {
		needs := usual(name, objects)
		if p.Promotions == nil || !p.Exists(objects) {
			return needs
		}
		promotions := p.Promotions(objects)
		if slices.ContainsFunc(needs, func(n Need) bool { return n.Collection == promotions.Collection }) {
			return needs
		}
		return append(needs, promotions)
	}
	return p
}
