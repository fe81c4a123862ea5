package kube

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/OWNER/rollout-gate/gate/internal/fields"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const applyPatch = "application/apply-patch+yaml"

// ErrChanged says that nothing was written, because the object is no longer as it was read.
var ErrChanged = errors.New("the object keeps changing")

// IsFinal reports whether a write surely did not land, and would not if it were made again.
func IsFinal(err error) bool { return refusedForGood(err) }

// Replace gives an object the content of want, and returns the object. It writes only if the content is still that of seen.
func (c *Client) Replace(ctx context.Context, ref model.ObjectRef, manager string, seen, want map[string]any) (map[string]any, error) {
	path, err := c.objectPath(ctx, ref)
	if err != nil {
		return nil, err
	}
	from, to := fields.Content(seen), fields.Content(want)
	fromMetadata, _ := from["metadata"].(map[string]any)
	toMetadata, _ := to["metadata"].(map[string]any)
	delete(from, "metadata")
	delete(to, "metadata")
	operations := guardOf(seen)
	for name, value := range fromMetadata {
		operations = append(operations, patchOperation{"test", "/metadata/" + name, value}) // a generation does not count these
	}
	operations = slices.Concat(operations, edits("/", from, to), edits("/metadata/", fromMetadata, toMetadata))
	return c.patchObject(ctx, path, manager, operations)
}

func edits(prefix string, from, to map[string]any) []patchOperation {
	var operations []patchOperation
	for _, name := range slices.Sorted(maps.Keys(from)) {
		if _, stays := to[name]; !stays {
			operations = append(operations, patchOperation{Op: "remove", Path: prefix + name})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(to)) {
		if !reflect.DeepEqual(from[name], to[name]) {
			operations = append(operations, patchOperation{"add", prefix + name, to[name]})
		}
	}
	return operations
}

// Apply makes a server-side apply that overrides other managers, and returns the object as that leaves it.
func (c *Client) Apply(
	ctx context.Context, ref model.ObjectRef, manager string, manifest map[string]any, dryRun bool,
) (map[string]any, error) {
	path, err := c.objectPath(ctx, ref)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(manifest)
	if err != nil {
		return nil, err
	}
	query := url.Values{"fieldManager": {manager}, "force": {"true"}}
	if dryRun {
		query.Set("dryRun", "All")
	}
	return c.patch(ctx, request{path: path, query: query, contentType: applyPatch, body: body})
}

// SetOwners replaces the managedFields of an object that is still as it was seen. That takes
// a write of its own: a write that changes a field always becomes the owner of that field.
func (c *Client) SetOwners(ctx context.Context, ref model.ObjectRef, seen map[string]any, owners fields.Owners) error {
	path, err := c.objectPath(ctx, ref)
	if err != nil {
		return err
	}
	return c.setOwners(ctx, path, seen, owners)
}

func (c *Client) setOwners(ctx context.Context, path string, seen map[string]any, owners fields.Owners) error {
	if owners.Equal(fields.OwnersOf(seen)) {
		return nil
	}
	_, err := c.patchObject(ctx, path, fieldManager+"-owners", append(guardOf(seen), patchOperation{"add", "/metadata/managedFields", owners}))
	return err
}

// guardOf prefers the generation to the resourceVersion, which a busy status changes faster than a distant gate can write.
func guardOf(seen map[string]any) []patchOperation {
	object := unstructured.Unstructured{Object: seen}
	if generation := object.GetGeneration(); generation > 0 {
		return guardOperations(model.Write{Guard: &model.Guard{UID: string(object.GetUID()), Generation: generation}})
	}
	return []patchOperation{{"replace", "/metadata/resourceVersion", object.GetResourceVersion()}}
}

func (c *Client) patchObject(ctx context.Context, path, manager string, operations []patchOperation) (map[string]any, error) {
	body, err := json.Marshal(operations)
	if err != nil {
		return nil, err
	}
	return c.patch(ctx, request{path: path, query: url.Values{"fieldManager": {manager}}, contentType: jsonPatch, body: body})
}

func (c *Client) patch(ctx context.Context, r request) (map[string]any, error) {
	r.method = http.MethodPatch
	written, err := c.callForObject(ctx, r)
	if guardFailed(err) {
		return nil, ErrChanged
	}
	return written, err
}
