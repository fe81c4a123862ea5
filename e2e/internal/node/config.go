package node

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// source is a pod's reference to a Secret or ConfigMap, or to one of its keys.
type source struct {
	kind      sourceKind
	name, key string
	optional  *bool
}

type sourceKind string

const (
	secret    sourceKind = "Secret"
	configMap sourceKind = "ConfigMap"
)

// configure reports whether the container's environment can be resolved.
func (c *container) configure(b behaviour) bool {
	err := c.pod.node.check(c.pod.obj.Namespace, envSources(c.spec))
	if b.badConfig {
		err = errors.New(`secret "app-config" not found`)
	}
	if c.mustNotBeRoot() {
		obj := c.pod.obj
		err = fmt.Errorf(`container has runAsNonRoot and image will run as root (pod: "%s_%s(%s)", container: %s)`, obj.Name, obj.Namespace, obj.UID, c.spec.Name)
	}
	if err != nil {
		c.wait(configError, err.Error())
		c.pod.keepWarning(c, "Failed", "Error: "+err.Error())
	}
	return err == nil
}

// mustNotBeRoot reports whether the spec forbids root and names no other user. Every image here runs as root.
func (c *container) mustNotBeRoot() bool {
	pod, own := cmp.Or(c.pod.obj.Spec.SecurityContext, &corev1.PodSecurityContext{}), cmp.Or(c.spec.SecurityContext, &corev1.SecurityContext{})
	return *cmp.Or(own.RunAsNonRoot, pod.RunAsNonRoot, new(false)) && cmp.Or(own.RunAsUser, pod.RunAsUser) == nil
}

func (n *Node) checkVolumes(obj *corev1.Pod) error {
	for _, volume := range obj.Spec.Volumes {
		if err := n.check(obj.Namespace, volumeSources(volume)); err != nil {
			return fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", volume.Name, err)
		}
	}
	return nil
}

// check returns the kubelet's complaint about the first source that is missing.
func (n *Node) check(namespace string, sources []source) error {
	for _, s := range sources {
		if s.optional != nil && *s.optional {
			continue
		}
		var exists, hasKey bool
		id := namespace + "/" + s.name
		if obj := lookup[corev1.Secret](n.secrets, id); obj != nil && s.kind == secret {
			_, hasKey = obj.Data[s.key]
			exists = true
		}
		if obj := lookup[corev1.ConfigMap](n.configMaps, id); obj != nil && s.kind == configMap {
			_, hasKey = obj.Data[s.key]
			exists = true
		}
		if !exists {
			return fmt.Errorf("%s %q not found", strings.ToLower(string(s.kind)), s.name)
		}
		if s.key != "" && !hasKey {
			return fmt.Errorf("couldn't find key %s in %s %s", s.key, s.kind, id)
		}
	}
	return nil
}

func envSources(spec corev1.Container) []source {
	var sources []source
	for _, from := range spec.EnvFrom {
		if ref := from.SecretRef; ref != nil {
			sources = append(sources, source{secret, ref.Name, "", ref.Optional})
		}
		if ref := from.ConfigMapRef; ref != nil {
			sources = append(sources, source{configMap, ref.Name, "", ref.Optional})
		}
	}
	for _, env := range spec.Env {
		if env.ValueFrom == nil {
			continue
		}
		if ref := env.ValueFrom.SecretKeyRef; ref != nil {
			sources = append(sources, source{secret, ref.Name, ref.Key, ref.Optional})
		}
		if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
			sources = append(sources, source{configMap, ref.Name, ref.Key, ref.Optional})
		}
	}
	return sources
}

func volumeSources(volume corev1.Volume) []source {
	if ref := volume.Secret; ref != nil {
		return []source{{secret, ref.SecretName, "", ref.Optional}}
	}
	if ref := volume.ConfigMap; ref != nil {
		return []source{{configMap, ref.Name, "", ref.Optional}}
	}
	return nil
}
