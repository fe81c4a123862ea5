package kube

import (
	"context"
	"net/http"
	"sync"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/expect"
)

// Schemas returns the API server's schemas, each of which is fetched when it is
// first needed. They come from /openapi/v3, which the system:discovery role opens to
// every authenticated user, so no Role has to grant it.
func (c *Client) Schemas(ctx context.Context) decode.Schemas {
	return decode.Schemas{
		Rollout:     c.schema(ctx, "argoproj.io/v1alpha1", "io.argoproj.v1alpha1.Rollout"),
		PodTemplate: c.schema(ctx, "apps/v1", "io.k8s.api.core.v1.PodTemplateSpec"),
	}
}

func (c *Client) schema(ctx context.Context, groupVersion, name string) expect.SchemaFunc {
	return sync.OnceValues(func() (*expect.Schema, error) {
		var document struct {
			Components struct{ Schemas map[string]*expect.Schema }
		}
		err := c.retryAtStart(ctx, func(ctx context.Context) error {
			return c.call(ctx, request{method: http.MethodGet, path: "/openapi/v3/apis/" + groupVersion}, &document)
		})
		if err != nil {
			return nil, err
		}
		named := document.Components.Schemas
		for _, schema := range named {
			schema.Link(named)
		}
		return named[name], nil
	})
}
