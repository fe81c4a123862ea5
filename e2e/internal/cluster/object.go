package cluster

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Object is any Kubernetes object.
type Object = unstructured.Unstructured

// Kind is any kind that the cluster served when it started.
type Kind string

// The kinds that scenarios use most.
const (
	Rollout                 Kind = "Rollout"
	AnalysisRun             Kind = "AnalysisRun"
	AnalysisTemplate        Kind = "AnalysisTemplate"
	ClusterAnalysisTemplate Kind = "ClusterAnalysisTemplate"
	Experiment              Kind = "Experiment"
	VirtualService          Kind = "VirtualService"
	DestinationRule         Kind = "DestinationRule"
	Deployment              Kind = "Deployment"
	ReplicaSet              Kind = "ReplicaSet"
	Pod                     Kind = "Pod"
	Event                   Kind = "Event"
	Node                    Kind = "Node"
)

// Field returns the value at a path as text, or "" if there is none.
func Field(obj *Object, path ...string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...) // nil unless found
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// Healthy reports whether a Rollout says so about its current generation.
func Healthy(rollout *Object) bool {
	return Field(rollout, "status", "phase") == "Healthy" &&
		Field(rollout, "status", "observedGeneration") == Field(rollout, "metadata", "generation")
}

func (c *Cluster) mapping(kind Kind) (*meta.RESTMapping, error) {
	gvk, err := c.mapper.KindFor(schema.GroupVersionResource{Resource: strings.ToLower(string(kind))})
	if err != nil {
		return nil, err
	}
	return c.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
}

// decode splits YAML or JSON documents, skipping empty ones.
func decode(manifests string) ([]*Object, error) {
	var objects []*Object
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		var document document
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(document) > 0 {
			objects = append(objects, &Object{Object: document})
		}
	}
}

// document keeps integers as integers, which encoding/json would make floats.
type document map[string]any

func (d *document) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, (*map[string]any)(d))
}
