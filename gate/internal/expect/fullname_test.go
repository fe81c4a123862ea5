package expect

import (
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

func TestFullName(t *testing.T) {
	const live = "registry.example.com/team/shop:v42"
	template := model.Template{Containers: []model.Container{{Name: "app", Image: live}}}
	for typed, want := range map[string]string{
		"shop:v42": live, "team/shop:v42": live, "app=shop:v42": "app=" + live,
		live: "", "shop:v41": "", "hop:v42": "", "other/shop:v42": "", "proxy=shop:v42": "", "quay.io/team/shop:v42": "",
	} {
		image, err := ParseImage(typed)
		if got := image.FullName(template); err != nil || got != want {
			t.Errorf("%s: got %q and %v, want %q", typed, got, err, want)
		}
	}
}
