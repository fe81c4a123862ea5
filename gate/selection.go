package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

// chosenBySelector returns what --selector matches now, in the order of the table of kinds.
func (s *session) chosenBySelector(ctx context.Context, client *kube.Client) (*choice, error) {
	o, kinds := s.options, kind.Names()
	gated := o.gatedKinds()
	matches, errs := make([][]kube.Match, len(kinds)), make([]error, len(kinds))
	var all sync.WaitGroup
	for i, k := range kinds {
		all.Go(func() {
			if !slices.Contains(gated, k) {
				matches[i] = client.Glance(ctx, k, client.Namespace, o.selector)
				return
			}
			matches[i], errs[i] = client.Select(ctx, k, client.Namespace, o.selector)
			if len(gated) > 1 && result.HasReason(errs[i], result.CRDMissing) {
				errs[i] = nil // a cluster without Argo Rollouts has no Rollouts to gate
			}
		})
	}
	all.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	c, found := &choice{}, slices.Concat(matches...)
	for _, m := range found {
		switch {
		case m.Kind == model.KindJob && m.Owned, s.runsIn(m.Ref): // a CronJob's or an analysis's Job is no part of a release
		case referrer(found, m.Ref) != nil:
		case slices.Contains(gated, m.Kind):
			c.workloads = append(c.workloads, manifest.Workload{Ref: m.Ref})
		default:
			c.leftOut = append(c.leftOut, m.Ref)
		}
	}
	return c, nil
}

// referrer returns the Rollout that takes its pod template from the workload, or nil.
func referrer(candidates []kube.Match, workload model.Ref) *kube.Match {
	at := slices.IndexFunc(candidates, func(m kube.Match) bool {
		return m.Namespace == workload.Namespace && m.WorkloadRef != nil && *m.WorkloadRef == model.WorkloadRef{Kind: string(workload.Kind), Name: workload.Name}
	})
	if at < 0 {
		return nil
	}
	return &candidates[at]
}

// followReferrers replaces each Deployment that is a Rollout's workloadRef with that
// Rollout. The Rollout runs its pods, and the Deployment, scaled to zero, would always pass.
func (s *session) followReferrers(ctx context.Context, client *kube.Client, c *choice) error {
	var namespaces []string
	for _, w := range c.workloads {
		if w.Kind == model.KindDeployment && !slices.Contains(namespaces, w.Namespace) {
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
		if r == nil || w.Kind != model.KindDeployment {
			kept = append(kept, w)
			continue
		}
		c.notes = append(c.notes, fmt.Sprintf("%s holds the pod template of the Rollout %s, and is judged through that", w.Ref, r.Name))
		if !slices.ContainsFunc(c.workloads, func(other manifest.Workload) bool { return other.Ref == r.Ref }) {
			kept = append(kept, manifest.Workload{Ref: r.Ref, Template: w.Template, WorkloadRef: r.WorkloadRef})
		}
	}
	c.workloads = kept
	return nil
}
