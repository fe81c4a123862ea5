package kube

import (
	"context"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// namespaceIsMissing reports whether the namespace is known not to exist. Listing in
// such a namespace succeeds with no items, so only a get of the namespace tells.
// The gate's Role does not grant that, and a refusal leaves it unknown.
func (s *Source) namespaceIsMissing(name string) bool {
	ctx, cancel := context.WithTimeout(s.ctx, evidenceTime)
	defer cancel()
	return apierrors.IsNotFound(s.client.call(ctx, request{method: http.MethodGet, path: "/api/v1/namespaces/" + name}, &struct{}{}))
}
