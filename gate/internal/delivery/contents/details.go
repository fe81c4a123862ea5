package contents

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// NoteChange adds what the judging of other objects must know of a change. before is nil if there was no such object.
func NoteChange(described *model.ReleaseObject, before, after map[string]any) {
	old, now := Object{Body: before}, Object{Body: after}
	if described.Effect == model.Changed {
		described.OnlyLabels = reflect.DeepEqual(old.payload(), now.payload()) && maps.Equal(old.annotations(), now.annotations())
	}
	if described.Kind == "CronJob" && described.Group() == "batch" {
		earlier := cronJobImages(before)
		described.NewImages = slices.DeleteFunc(cronJobImages(after), func(image string) bool { return slices.Contains(earlier, image) })
	}
}

func cronJobImages(body map[string]any) []string {
	var images []string
	for _, list := range []string{"containers", "initContainers"} {
		field, _, _ := unstructured.NestedFieldNoCopy(body, "spec", "jobTemplate", "spec", "template", "spec", list)
		containers, _ := field.([]any)
		for _, container := range containers {
			fields, _ := container.(map[string]any)
			image, _ := fields["image"].(string)
			if image != "" && !slices.Contains(images, image) {
				images = append(images, image)
			}
		}
	}
	return images
}
