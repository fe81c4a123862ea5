package kube

import (
	"context"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// Select returns the names of the Rollouts that a label selector matches.
func (c *Client) Select(ctx context.Context, namespace, selector string) ([]string, error) {
	var names []string
	err := c.persist(ctx, func(ctx context.Context) (err error) {
		names, err = c.names(ctx, namespace, selector)
		return err
	})
	if denied(err) {
		return nil, c.rolloutsDenied(err)
	}
	return names, err
}

// nearby returns the names of Rollouts that look like a mistyped one, if they may be listed.
func (s *Source) nearby(key model.Ref) []string {
	ctx, cancel := context.WithTimeout(s.ctx, evidenceTime)
	defer cancel()
	names, _ := s.client.names(ctx, key.Namespace, "") // a suggestion is not worth an error
	return sanitize.Nearest(key.Name, names)
}

func (c *Client) names(ctx context.Context, namespace, selector string) ([]string, error) {
	r := query{resource: Rollouts, namespace: namespace, labels: selector}.request()
	r.accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,"
	var names []string
	_, err := c.list(ctx, r, func(head decode.Head, _ []byte) error {
		names = append(names, head.Name)
		return nil
	})
	slices.Sort(names)
	return names, err
}
