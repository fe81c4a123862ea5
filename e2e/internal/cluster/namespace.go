package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// Namespace does what an administrator would do with kubectl -n. As there, the
// namespace is ignored for cluster-scoped kinds.
type Namespace struct {
	Name    string
	Timeout time.Duration // bounds each call, waits included

	cluster *Cluster
}

// Namespace returns the named namespace, creating it if needed.
func (c *Cluster) Namespace(name string) (*Namespace, error) {
	n := &Namespace{Name: name, Timeout: time.Minute, cluster: c}
	ctx, cancel := n.context()
	defer cancel()
	_, err := c.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, fmt.Errorf("create namespace %s: %w", name, err)
	}
	return n, nil
}

// Apply applies each YAML document in order, as kubectl apply --server-side
// --force-conflicts does.
func (n *Namespace) Apply(manifests string) error {
	n.resumeNudges()
	objects, err := decode(manifests)
	if err != nil {
		return fmt.Errorf("read the manifests: %w", err)
	}
	ctx, cancel := n.context()
	defer cancel()
	for _, obj := range objects {
		gvk := obj.GroupVersionKind()
		mapping, err := n.cluster.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
		if err == nil {
			_, err = n.client(mapping).Apply(ctx, obj.GetName(), obj, metav1.ApplyOptions{FieldManager: "e2e", Force: true})
		}
		if err != nil {
			return fmt.Errorf("apply %s %s: %w", gvk.Kind, obj.GetName(), err)
		}
	}
	return nil
}

// Get reads one object.
func (n *Namespace) Get(kind Kind, name string) (obj *Object, err error) {
	err = n.with(kind, func(ctx context.Context, client dynamic.ResourceInterface) error {
		obj, err = client.Get(ctx, name, metav1.GetOptions{})
		return err
	})
	return obj, err
}

// List reads the objects that match a label selector, which may be empty.
func (n *Namespace) List(kind Kind, selector string) (objects []*Object, err error) {
	err = n.with(kind, func(ctx context.Context, client dynamic.ResourceInterface) error {
		list, err := client.List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return err
		}
		for i := range list.Items {
			objects = append(objects, &list.Items[i])
		}
		return nil
	})
	return objects, err
}

// Patch sends a merge patch, written as JSON or YAML.
func (n *Namespace) Patch(kind Kind, name, patch string) error {
	return n.patch(kind, name, types.MergePatchType, patch)
}

// PatchJSON sends a list of JSON Patch operations.
func (n *Namespace) PatchJSON(kind Kind, name, patch string) error {
	return n.patch(kind, name, types.JSONPatchType, patch)
}

// PatchStatus sends a merge patch to the status subresource.
func (n *Namespace) PatchStatus(kind Kind, name, patch string) error {
	return n.patch(kind, name, types.MergePatchType, patch, "status")
}

// Delete deletes an object and its dependents, without waiting for either.
func (n *Namespace) Delete(kind Kind, name string) error {
	n.resumeNudges()
	return n.with(kind, func(ctx context.Context, client dynamic.ResourceInterface) error {
		return client.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	})
}

func (n *Namespace) patch(kind Kind, name string, patchType types.PatchType, patch string, subresource ...string) error {
	n.resumeNudges()
	data := []byte(patch)
	if !json.Valid(data) {
		var err error
		if data, err = yaml.YAMLToJSON(data); err != nil {
			return fmt.Errorf("read the patch: %w", err)
		}
	}
	return n.with(kind, func(ctx context.Context, client dynamic.ResourceInterface) error {
		// Strict, or a misspelt field would be dropped and the test would prove nothing.
		options := metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict}
		_, err := client.Patch(ctx, name, patchType, data, options, subresource...)
		return err
	})
}

func (n *Namespace) with(kind Kind, do func(context.Context, dynamic.ResourceInterface) error) error {
	mapping, err := n.cluster.mapping(kind)
	if err != nil {
		return err
	}
	ctx, cancel := n.context()
	defer cancel()
	return do(ctx, n.client(mapping))
}

func (n *Namespace) client(mapping *meta.RESTMapping) dynamic.ResourceInterface {
	client := n.cluster.dynamic.Resource(mapping.Resource)
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return client
	}
	return client.Namespace(n.Name)
}

func (n *Namespace) context() (context.Context, context.CancelFunc) {
	return context.WithTimeout(n.cluster.life, n.Timeout)
}
