package plan

import (
	"context"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

// Release is the workloads that a deploy tool says it delivers.
type Release struct {
	manifest.Set
	// Whole is set if the tool will report no others.
	Whole bool
	// First is set for what the tool reports before the run begins.
	First bool
}

// ForRelease plans the workloads of a release. The user's targets, which Choose returned, narrow them.
// A release may have no workload at all, but a target that matches none of them is a mistake.
func (p *Planner) ForRelease(ctx context.Context, client *kube.Client, targets *Choice, release Release) (*Plan, error) {
	release.Others = nil // the result lists them
	c, err := p.chooseFrom(release.Set)
	if err != nil {
		return nil, err
	}
	if p.options.Selector != "" {
		targets, err = p.chooseBySelector(ctx, client)
		if err != nil {
			return nil, err
		}
	}
	// Beside helm/NAME, the name of a workload is one more target.
	besideHelm := len(NamedHelmReleases(p.options.Arguments)) > 0
	if besideHelm && release.First {
		c.workloads = append(c.workloads, slices.DeleteFunc(slices.Clone(targets.workloads), func(w manifest.Workload) bool { return c.has(w.Ref) })...)
	}
	narrows := !besideHelm && (p.options.Selector != "" || len(targets.workloads) > 0)
	if narrows {
		isLeftOut := func(w manifest.Workload) bool { return !targets.has(w.Ref) && !p.isNamed(w.Ref) }
		c.workloads = slices.DeleteFunc(c.workloads, isLeftOut)
		c.leftOut = nil
	}
	if narrows && release.Whole {
		if err := p.checkNarrowed(c); err != nil {
			return nil, err
		}
	}
	return p.complete(ctx, client, c, !release.Whole)
}

func (c *Choice) has(ref model.Ref) bool {
	return slices.ContainsFunc(c.workloads, func(w manifest.Workload) bool { return w.Ref == ref })
}

func (p *Planner) checkNarrowed(c *Choice) error {
	for _, name := range p.names {
		if !slices.ContainsFunc(c.workloads, func(w manifest.Workload) bool { return w.Kind == name.Kind && w.Name == name.Name }) {
			return result.Problemf(result.NoRollouts, "the release has no %s %q", name.Kind, name.Name)
		}
	}
	if len(c.workloads) == 0 {
		return result.Problemf(result.NoRollouts, "the release has no %s that --selector or --filename chooses", p.options.describeKinds())
	}
	return nil
}
