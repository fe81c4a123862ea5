package kube

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// Match is a workload that a selector matches.
type Match struct {
	model.Ref
	// Owned is set if another object controls it.
	Owned       bool
	WorkloadRef *model.WorkloadRef
}

// Select returns the workloads of one kind that a label selector matches, in
// name order. An empty selector matches all. Any error is a *result.Problem.
func (c *Client) Select(ctx context.Context, kind model.Kind, namespace, selector string) ([]Match, error) {
	plan, err := c.plans(kind)
	if err != nil {
		return nil, err
	}
	var matches []Match
	err = c.retryAtStart(ctx, func(ctx context.Context) (err error) {
		matches, err = c.matches(ctx, plan, namespace, selector)
		return err
	})
	if denied(err) {
		return nil, c.explainDenial(plan, err)
	}
	return matches, err
}

// AllIn returns the workloads of one kind in the namespaces. It leaves out those that may not be listed, and a missing CRD is no error.
func (c *Client) AllIn(ctx context.Context, kind model.Kind, namespaces []string) ([]Match, error) {
	found, err := inParallel(c, namespaces, func(namespace string) ([]Match, error) {
		matches, err := c.Select(ctx, kind, namespace, "")
		if result.HasReason(err, result.CRDMissing, result.Forbidden) {
			return nil, nil
		}
		return matches, err
	})
	return slices.Concat(found...), err
}

// Glance is Select for a kind that no verdict depends on. It tries once, and returns nothing if that fails.
func (c *Client) Glance(ctx context.Context, kind model.Kind, namespace, selector string) []Match {
	ctx, cancel := context.WithTimeout(ctx, evidenceTime)
	defer cancel()
	plan, err := c.plans(kind)
	if err != nil {
		return nil
	}
	matches, _ := c.matches(ctx, plan, namespace, selector)
	return matches
}

// CronJobs returns the names of those that a selector matches. Like Glance, it tries once, and returns nothing if that fails.
func (c *Client) CronJobs(ctx context.Context, namespace, selector string) []string {
	ctx, cancel := context.WithTimeout(ctx, evidenceTime)
	defer cancel()
	matches, _ := c.matches(ctx, access.Plan{Resource: access.CronJobs}, namespace, selector)
	var names []string
	for _, m := range matches {
		names = append(names, m.Name)
	}
	return names
}

// similarNames returns the names that a missing workload's may be a mistyping of, if they may be listed.
func (s *Source) similarNames(workload model.Ref) []string {
	var names []string
	for _, m := range s.client.Glance(s.ctx, workload.Kind, workload.Namespace, "") {
		names = append(names, m.Name)
	}
	return sanitize.Nearest(workload.Name, names)
}

func (c *Client) matches(ctx context.Context, plan access.Plan, namespace, selector string) ([]Match, error) {
	r := query{resource: plan.Resource, namespace: namespace, selector: access.Selector{Labels: selector}}.request()
	if len(plan.TemplateHolders) == 0 {
		r.accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,"
	}
	var matches []Match
	_, err := c.list(ctx, r, func(head decode.Head, raw []byte) error {
		var object struct {
			Spec struct{ WorkloadRef *model.WorkloadRef }
		}
		err := json.Unmarshal(raw, &object)
		ref := model.Ref{Kind: model.Kind(plan.Resource.Kind), Namespace: namespace, Name: head.Name}
		matches = append(matches, Match{Ref: ref, Owned: head.OwnerKind != "", WorkloadRef: object.Spec.WorkloadRef})
		return err
	})
	slices.SortFunc(matches, func(a, b Match) int { return strings.Compare(a.Name, b.Name) })
	return matches, err
}
