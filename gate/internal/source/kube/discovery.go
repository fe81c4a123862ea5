package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/OWNER/rollout-gate/gate/internal/access"
)

// ErrNoSuchKind says that the cluster does not serve a kind.
var ErrNoSuchKind = errors.New("the cluster has no such kind")

// Discovered is how the cluster serves one kind.
type Discovered struct {
	access.Resource
	// HasStatus is set if it has a status subresource.
	Namespaced, HasStatus bool
}

// discovery keeps the resources of each group version that has been asked for.
type discovery struct {
	mu     sync.Mutex
	served map[string][]metav1.APIResource
}

// Resource finds the resource of a kind. Every authenticated user may ask, so no Role has to grant it.
// A kind that is not found is looked for again at the next call, since a release may install its CRD.
func (c *Client) Resource(ctx context.Context, apiVersion, kind string) (Discovered, error) {
	groupVersion, err := schema.ParseGroupVersion(apiVersion)
	if err != nil {
		return Discovered{}, err
	}
	d := &c.discovery
	d.mu.Lock()
	defer d.mu.Unlock()
	if known, found := discovered(d.served[apiVersion], groupVersion, kind); found {
		return known, nil
	}
	path := "/apis/" + apiVersion
	if groupVersion.Group == "" {
		path = "/api/" + apiVersion
	}
	var list metav1.APIResourceList
	err = c.retryAtStart(ctx, func(ctx context.Context) error {
		return c.call(ctx, request{method: http.MethodGet, path: path}, &list)
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return Discovered{}, err
	}
	if d.served == nil {
		d.served = map[string][]metav1.APIResource{}
	}
	d.served[apiVersion] = list.APIResources
	if known, found := discovered(list.APIResources, groupVersion, kind); found {
		return known, nil
	}
	return Discovered{}, fmt.Errorf("%w: %s in %s", ErrNoSuchKind, kind, apiVersion)
}

func discovered(served []metav1.APIResource, groupVersion schema.GroupVersion, kind string) (Discovered, bool) {
	for _, r := range served {
		if r.Kind != kind || strings.Contains(r.Name, "/") {
			continue
		}
		return Discovered{
			Resource:   access.Resource{Group: groupVersion.Group, Version: groupVersion.Version, Name: r.Name, Kind: kind},
			Namespaced: r.Namespaced,
			HasStatus:  slices.ContainsFunc(served, func(sub metav1.APIResource) bool { return sub.Name == r.Name+"/status" }),
		}, true
	}
	return Discovered{}, false
}
