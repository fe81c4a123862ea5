// Package contents holds the objects of a release, for the reading half of a delivery.
// Their bodies may be secret, so they stay in memory: only what Compare returns is judged and recorded.
package contents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// Object is one object, as a manifest or the cluster has it.
type Object struct {
	model.ObjectRef
	Body map[string]any
}

// Contents is the objects of one manifest, or of one look at the cluster. The zero value is empty.
type Contents struct {
	// Objects are in the order in which they were added.
	Objects []Object
	// namespace is that of objects which name none.
	namespace string
	index     map[model.ObjectRef]int
}

// New returns no objects yet. Those that are added get this namespace if they name none.
func New(namespace string) *Contents { return &Contents{namespace: namespace} }

// Parse reads what a tool has printed: YAML documents, a stream of JSON, or a List.
// An object that names no namespace gets the given one, even if its kind has none.
func Parse(source string, text []byte, namespace string) (*Contents, error) {
	c := &Contents{namespace: namespace}
	decoder := kubeyaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096)
	for document := 1; ; document++ {
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return c, nil
		}
		var body map[string]any
		if err == nil && len(raw) > 0 {
			err = kubejson.Unmarshal(raw, &body)
		}
		if err != nil {
			// The decoder's own error may quote a secret value.
			return nil, fmt.Errorf("%s: document %d is not a Kubernetes object", source, document)
		}
		c.Add(body)
	}
}

// Add adds an object, or the items of a List. As in an apply, the later of two objects with one name wins.
func (c *Contents) Add(body map[string]any) {
	u := unstructured.Unstructured{Object: body}
	if items, isList := body["items"].([]any); isList && strings.HasSuffix(u.GetKind(), "List") {
		for _, item := range items {
			fields, _ := item.(map[string]any)
			c.Add(fields)
		}
		return
	}
	if u.GetKind() == "" {
		return
	}
	namespace := cmp.Or(u.GetNamespace(), c.namespace)
	ref := model.ObjectRef{APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Namespace: namespace, Name: u.GetName()}
	if earlier := c.Find(ref); earlier != nil && ref.Name != "" {
		*earlier = Object{ref, body}
		return
	}
	if c.index == nil {
		c.index = map[model.ObjectRef]int{}
	}
	c.index[withoutVersion(ref)] = len(c.Objects)
	c.Objects = append(c.Objects, Object{ref, body})
}

// Find returns the object with that name, in any version of its API, or nil.
func (c *Contents) Find(ref model.ObjectRef) *Object {
	at, found := c.index[withoutVersion(ref)]
	if !found {
		return nil
	}
	return &c.Objects[at]
}

func withoutVersion(ref model.ObjectRef) model.ObjectRef {
	ref.APIVersion = ref.Group()
	return ref
}

// Workloads returns the workloads of those kinds, each with the pod template that is expected of it.
func (c *Contents) Workloads(kinds []model.Kind) (manifest.Set, error) {
	var stream bytes.Buffer
	for _, o := range c.Objects {
		stream.Write(append(o.JSON(), '\n'))
	}
	return manifest.ReadStream("the release", &stream, c.namespace, kinds)
}

// Mask has every secret value of the objects masked from now on.
func (c *Contents) Mask(secrets *sanitize.Secrets) {
	for _, o := range c.Objects {
		secrets.AddObject(o.JSON())
	}
}

// JSON returns the body on one line.
func (o Object) JSON() []byte {
	raw, _ := json.Marshal(o.Body) // it was decoded from JSON
	return raw
}

// IsConfig reports whether the object is a ConfigMap or a Secret.
func IsConfig(ref model.ObjectRef) bool {
	return ref.Group() == "" && (ref.Kind == "ConfigMap" || ref.Kind == "Secret")
}
