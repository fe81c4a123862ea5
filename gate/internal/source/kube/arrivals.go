package kube

import (
	"context"
	"encoding/json"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
)

// WatchAnnotated names each object with that annotation that is created or changed from now on, until ctx ends or a request fails.
// It is a way to hear of an object early, and no verdict may rest on it.
func (c *Client) WatchAnnotated(ctx context.Context, resource access.Resource, annotation string, found func(name string)) error {
	const watchLength = 5 * time.Minute
	all := query{resource: resource, namespace: c.Namespace}
	first := all.request()
	first.query.Set("limit", "1") // only the list's version is wanted
	l, err := c.list(ctx, first, func(decode.Head, []byte) error { return nil })
	handler := watchHandler{connected: func(bool) {}, changed: func(deleted bool, head decode.Head, raw []byte) error {
		var object struct {
			Metadata struct{ Annotations map[string]string }
		}
		err := json.Unmarshal(raw, &object)
		if !deleted && object.Metadata.Annotations[annotation] != "" {
			found(head.Name)
		}
		return err
	}}
	for version := l.version; err == nil; {
		began := time.Now()
		version, err = c.watch(ctx, all.request(), version, watchLength, handler)
		if err == nil && time.Since(began) < steadyWatch {
			err = errWatchDropped
		}
	}
	return err
}
