package decode

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A stamp is a change to a pod template that is made only to restart its pods, as by
// kubectl rollout restart or a config reloader. It is no release.

const (
	// Reloader stamps a template with an env variable or an annotation. It writes a Rollout
	// back whole, and so may own more than its stamp: only the names tell.
	reloaderVariable   = "STAKATER_"
	reloaderAnnotation = "reloader.stakater.com/"
	// restartAnnotation is that of kubectl rollout restart. Whoever restores a template comes to own the copy in it.
	restartAnnotation = "kubectl.kubernetes.io/restartedAt"
)

// removeStamps takes the stamps out of a template, and returns a mark of each.
func (d *Decoder) removeStamps(template map[string]any, holder metadata) (marks []string) {
	found, _, _ := unstructured.NestedFieldNoCopy(template, "metadata", "annotations")
	annotations, _ := found.(map[string]any)
	if len(annotations) > 0 {
		stamped := holder.stampedAnnotations()
		for _, key := range slices.Sorted(maps.Keys(annotations)) {
			if stamped[key] || key == restartAnnotation || strings.HasPrefix(key, reloaderAnnotation) {
				marks = append(marks, d.mark(key, fmt.Sprint(annotations[key])))
				delete(annotations, key)
			}
		}
	}
	found, _, _ = unstructured.NestedFieldNoCopy(template, "spec", "containers")
	containers, _ := found.([]any)
	for _, each := range containers {
		container, _ := each.(map[string]any)
		env, _ := container["env"].([]any)
		var kept []any
		for _, entry := range env {
			variable, _ := entry.(map[string]any)
			if name := fmt.Sprint(variable["name"]); strings.HasPrefix(name, reloaderVariable) {
				marks = append(marks, d.mark(name, fmt.Sprint(variable["value"])))
			} else {
				kept = append(kept, entry)
			}
		}
		if len(kept) < len(env) {
			container["env"] = kept
		}
	}
	return marks
}

// stampedAnnotations returns the pod annotations that belong only to managers which deliver no
// releases: they own nothing else in the template, and have not applied a manifest.
func (m metadata) stampedAnnotations() map[string]bool {
	annotationsOf, delivers := map[string][]string{}, map[string]bool{}
	for _, field := range m.ManagedFields {
		var owned struct {
			Metadata struct {
				Annotations map[string]struct{} `json:"f:annotations"`
				Labels      *struct{}           `json:"f:labels"`
			} `json:"f:metadata"`
			Spec *struct{} `json:"f:spec"`
		}
		_ = json.Unmarshal(field.templateFields(), &owned) // most managers own nothing of the template
		if owned.Spec != nil || owned.Metadata.Labels != nil || field.FieldsV1.Metadata.Annotations.LastApplied != nil {
			delivers[field.Manager] = true
		}
		for key := range owned.Metadata.Annotations {
			annotationsOf[field.Manager] = append(annotationsOf[field.Manager], strings.TrimPrefix(key, "f:"))
		}
	}
	stamped := map[string]bool{}
	for manager, keys := range annotationsOf {
		for _, key := range keys {
			onlyStampers, seen := stamped[key]
			stamped[key] = !delivers[manager] && (onlyStampers || !seen)
		}
	}
	return stamped
}
