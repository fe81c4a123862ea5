package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Fetched is the answer about one object.
type Fetched struct {
	// Body is nil if the cluster has no such object, or no such kind.
	Body map[string]any
	// Err is set if the gate may not read the object, so that it cannot tell.
	Err error
}

// Get reads an object of any kind, and returns nil if the cluster has no such object or kind.
// The namespace is ignored for a kind that has none. The body may be secret: keep it out of the model.
func (c *Client) Get(ctx context.Context, ref model.ObjectRef) (map[string]any, error) {
	path, err := c.objectPath(ctx, ref)
	if errors.Is(err, ErrNoSuchKind) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var body map[string]any
	err = c.retryAtStart(ctx, func(ctx context.Context) (err error) {
		body, err = c.callForObject(ctx, request{method: http.MethodGet, path: path})
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return body, err
}

// GetAll reads objects side by side, and returns the answers in the order of refs.
// A refusal concerns only its own object. Any other error ends the reading.
func (c *Client) GetAll(ctx context.Context, refs []model.ObjectRef) ([]Fetched, error) {
	return inParallel(c, refs, func(ref model.ObjectRef) (Fetched, error) {
		body, err := c.Get(ctx, ref)
		if apierrors.IsForbidden(err) {
			return Fetched{Err: err}, nil
		}
		return Fetched{Body: body}, err
	})
}

func (c *Client) objectPath(ctx context.Context, ref model.ObjectRef) (string, error) {
	served, err := c.Resource(ctx, ref.APIVersion, ref.Kind)
	if err != nil {
		return "", err
	}
	if !served.Namespaced {
		ref.Namespace = ""
	}
	return resourcePath(served.Resource, ref.Namespace, ref.Name), nil
}

// callForObject keeps whole numbers whole, where encoding/json would round a large one.
func (c *Client) callForObject(ctx context.Context, r request) (map[string]any, error) {
	var raw json.RawMessage
	if err := c.call(ctx, r, &raw); err != nil {
		return nil, err
	}
	var body map[string]any
	err := kubejson.Unmarshal(raw, &body)
	return body, err
}
