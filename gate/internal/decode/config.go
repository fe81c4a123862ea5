package decode

import (
	"cmp"
	"encoding/json"
	"slices"
)

// ConfigRef is a ConfigMap or Secret that a pod reads.
type ConfigRef struct {
	Kind, Name string
	// Optional is set if the pod starts without it.
	Optional bool
	// Keys are those that the pod asks for by name.
	Keys []string
}

// MissingKeys returns the Keys that the ConfigMap or Secret does not have.
func (r ConfigRef) MissingKeys(object map[string]any) []string {
	data, _ := object["data"].(map[string]any)
	binary, _ := object["binaryData"].(map[string]any)
	return slices.DeleteFunc(slices.Clone(r.Keys), func(key string) bool { return data[key] != nil || binary[key] != nil })
}

// configName is how a pod names a ConfigMap or Secret.
type configName struct {
	Name, SecretName, Key string
	Items                 []struct{ Key string }
	Optional              bool
}

func (n configName) ref(kind string) ConfigRef {
	ref := ConfigRef{Kind: kind, Name: cmp.Or(n.Name, n.SecretName), Optional: n.Optional}
	if n.Key != "" {
		ref.Keys = []string{n.Key}
	}
	for _, item := range n.Items {
		ref.Keys = append(ref.Keys, item.Key)
	}
	return ref
}

// configSource is an entry of env[].valueFrom, envFrom, volumes or a projected volume's sources.
type configSource struct {
	ConfigMap, ConfigMapRef, ConfigMapKeyRef, Secret, SecretRef, SecretKeyRef configName
	Projected                                                                 struct{ Sources []configSource }
}

func (s configSource) refs() []ConfigRef {
	refs := []ConfigRef{
		s.ConfigMap.ref("ConfigMap"), s.ConfigMapRef.ref("ConfigMap"), s.ConfigMapKeyRef.ref("ConfigMap"),
		s.Secret.ref("Secret"), s.SecretRef.ref("Secret"), s.SecretKeyRef.ref("Secret"),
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
			refs = withConfig(refs, ref)
		}
	}
	return refs
}

func withConfig(refs []ConfigRef, ref ConfigRef) []ConfigRef {
	if ref.Name == "" {
		return refs
	}
	at := slices.IndexFunc(refs, func(r ConfigRef) bool { return r.Kind == ref.Kind && r.Name == ref.Name && r.Optional == ref.Optional })
	if at < 0 {
		return append(refs, ref)
	}
	refs[at].Keys = slices.Compact(slices.Sorted(slices.Values(append(refs[at].Keys, ref.Keys...))))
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
