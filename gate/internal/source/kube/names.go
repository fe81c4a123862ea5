package kube

import (
	"context"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// Select returns the names of the workloads of one kind that a label selector matches.
func (c *Client) Select(ctx context.Context, kind model.Kind, namespace, selector string) ([]string, error) {
	plan, err := c.plans(kind)
	if err != nil {
		return nil, err
	}
	var names []string
	err = c.retryAtStart(ctx, func(ctx context.Context) (err error) {
		names, err = c.names(ctx, plan.Resource, namespace, selector)
		return err
	})
	if denied(err) {
		return nil, c.explainDenial(plan, err)
	}
	return names, err
}

// similarNames returns the names that a missing workload's may be a mistyping of, if they may be listed.
func (s *Source) similarNames(plan access.Plan, workload model.Ref) []string {
	ctx, cancel := context.WithTimeout(s.ctx, evidenceTime)
	defer cancel()
	names, _ := s.client.names(ctx, plan.Resource, workload.Namespace, "") // a suggestion is not worth an error
	return sanitize.Nearest(workload.Name, names)
}

func (c *Client) names(ctx context.Context, resource access.Resource, namespace, selector string) ([]string, error) {
	r := query{resource: resource, namespace: namespace, selector: access.Selector{Labels: selector}}.request()
	r.accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,"
	var names []string
	_, err := c.list(ctx, r, func(head decode.Head, _ []byte) error {
		names = append(names, head.Name)
		return nil
	})
	slices.Sort(names)
	return names, err
}
