package plan

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

// chooseBySelector returns what --selector matches now, in the order of the table of kinds.
func (p *Planner) chooseBySelector(ctx context.Context, client *kube.Client) (*Choice, error) {
	o, kinds := p.options, kind.Names()
	gated := o.GatedKinds()
	matches, errs := make([][]kube.Match, len(kinds)), make([]error, len(kinds))
	var all sync.WaitGroup
	for i, k := range kinds {
		all.Go(func() {
			if !slices.Contains(gated, k) {
				matches[i] = client.Glance(ctx, k, client.Namespace, o.Selector)
				return
			}
			matches[i], errs[i] = client.Select(ctx, k, client.Namespace, o.Selector)
			if len(gated) > 1 && result.HasReason(errs[i], result.CRDMissing) {
				errs[i] = nil // a cluster without Argo Rollouts has no Rollouts to gate
			}
		})
	}
	var cronJobs []string
	if o.namesCronJobs() {
		all.Go(func() { cronJobs = client.CronJobs(ctx, client.Namespace, o.Selector) })
	}
	all.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	c, found := &Choice{}, slices.Concat(matches...)
	c.warnOfCronJobs(cronJobs)
	for _, m := range found {
		switch {
		case kind.Must(m.Kind).RunsOnce && m.Owned: // a CronJob's or an analysis's Job is no part of a release
		case p.runsIn(m.Ref):
		case referrer(found, m.Ref) != nil:
		case slices.Contains(gated, m.Kind):
			c.workloads = append(c.workloads, manifest.Workload{Ref: m.Ref, Selected: kind.Must(m.Kind).RunsOnce})
		default:
			c.leftOut = append(c.leftOut, m.Ref)
		}
	}
	return c, nil
}

// referrer returns the Rollout that takes its pod template from the workload, or nil.
func referrer(candidates []kube.Match, workload model.Ref) *kube.Match {
	want := model.WorkloadRef{Kind: string(workload.Kind), Name: workload.Name}
	at := slices.IndexFunc(candidates, func(m kube.Match) bool {
		return m.Namespace == workload.Namespace && m.WorkloadRef != nil && *m.WorkloadRef == want
	})
	if at < 0 {
		return nil
	}
	return &candidates[at]
}

// followReferrers replaces each Deployment that is a Rollout's workloadRef with that
// Rollout. The Rollout runs its pods, and the Deployment, scaled to zero, would always pass.
func (c *Choice) followReferrers(ctx context.Context, client *kube.Client) error {
	var namespaces []string
	for _, w := range c.workloads {
		if kind.Must(w.Kind).MayLendTemplate() && !slices.Contains(namespaces, w.Namespace) {
			namespaces = append(namespaces, w.Namespace)
		}
	}
	rollouts, err := client.AllIn(ctx, model.KindRollout, namespaces)
	if err != nil {
		return err
	}
	var kept []manifest.Workload
	for _, w := range c.workloads {
		r := referrer(rollouts, w.Ref)
		if r == nil || !kind.Must(w.Kind).MayLendTemplate() {
			kept = append(kept, w)
			continue
		}
		c.note("%s holds the pod template of the %s %s, and is judged through that", w.Ref, r.Kind, r.Name)
		if !slices.ContainsFunc(c.workloads, func(other manifest.Workload) bool { return other.Ref == r.Ref }) {
			kept = append(kept, manifest.Workload{Ref: r.Ref, Template: w.Template, WorkloadRef: r.WorkloadRef})
		}
	}
	c.workloads = kept
	return nil
}
