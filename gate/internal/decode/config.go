package decode

import (
	"encoding/json"
	"slices"
)

// ConfigRef is a ConfigMap or Secret that a pod reads.
type ConfigRef struct {
	Kind, Name string
	// Optional is set if the pod starts without it.
	Optional bool
}

// configSource is an entry of env[].valueFrom, envFrom, volumes or a projected volume's sources.
type configSource struct {
	ConfigMap, ConfigMapRef, ConfigMapKeyRef, Secret, SecretRef, SecretKeyRef struct {
		Name, SecretName string
		Optional         bool
	}
	Projected struct{ Sources []configSource }
}

func (s configSource) refs() []ConfigRef {
	refs := []ConfigRef{
		{"ConfigMap", s.ConfigMap.Name, s.ConfigMap.Optional},
		{"ConfigMap", s.ConfigMapRef.Name, s.ConfigMapRef.Optional},
		{"ConfigMap", s.ConfigMapKeyRef.Name, s.ConfigMapKeyRef.Optional},
		{"Secret", s.Secret.Name, s.Secret.Optional},
		{"Secret", s.Secret.SecretName, s.Secret.Optional},
		{"Secret", s.SecretRef.Name, s.SecretRef.Optional},
		{"Secret", s.SecretKeyRef.Name, s.SecretKeyRef.Optional},
	}
	for _, source := range s.Projected.Sources {
		refs = append(refs, source.refs()...)
	}
	return refs
}

// ConfigOf lists the ConfigMaps and Secrets that the pods of a template read, through variables or volumes.
func ConfigOf(template map[string]any) []ConfigRef {
	type container struct {
		Env     []struct{ ValueFrom configSource }
		EnvFrom []configSource
	}
	var t struct {
		Spec struct {
			Containers, InitContainers []container
			Volumes                    []configSource
		}
	}
	raw, _ := json.Marshal(template) // it was decoded from JSON
	_ = json.Unmarshal(raw, &t)      // a field of the wrong type is passed over, and the API server refuses it
	sources := t.Spec.Volumes
	for _, c := range slices.Concat(t.Spec.InitContainers, t.Spec.Containers) {
		sources = append(sources, c.EnvFrom...)
		for _, variable := range c.Env {
			sources = append(sources, variable.ValueFrom)
		}
	}
	var refs []ConfigRef
	for _, source := range sources {
		for _, ref := range source.refs() {
			if ref.Name != "" && !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
	}
	return refs
}

// LastApplied is the annotation in which a client-side kubectl apply keeps the manifest that it applied.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// TemplatePath returns where an object of that kind keeps its pod template.
func TemplatePath(kind string) []string {
	if kind == "PodTemplate" {
		return []string{"template"}
	}
	return []string{"spec", "template"}
}
