package expect

import (
	"encoding/json"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// FuzzImagesAndTemplates reads both texts as image references, as quantities, and as pod templates in JSON.
func FuzzImagesAndTemplates(f *testing.F) {
	f.Add("app=shop/web:v2", "shop/web:v2")
	f.Add("web", "web:latest")
	f.Add("web:v2@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef", "web:v2")
	f.Add("1000m", "1")
	f.Add("1e0000", "1")
	f.Add(`{"spec":{"containers":[{"name":"app","image":"web","args":["a","a"],"env":[{"name":"A"},{"name":"A","value":"1"}]}]}}`, `{"spec":{"containers":[null,1]}}`)
	f.Add(`{"canary":{"steps":[{"pause":{}},{"setWeight":20}]}}`, `{"canary":{"steps":{}}}`)
	f.Fuzz(func(t *testing.T, want, live string) {
		if sameQuantity(want, live) != sameQuantity(live, want) {
			t.Errorf("%q and %q are the same quantity in one direction only", want, live)
		}
		if image, err := ParseImage(want); err == nil {
			checkImage(t, image, want, live)
		}
		var wanted, found map[string]any
		if json.Unmarshal([]byte(want), &wanted) != nil || json.Unmarshal([]byte(live), &found) != nil {
			return
		}
		ofTemplate := Template(wanted).Compare(wanted, nil, nil).Unmet
		ofStrategy := Strategy(wanted).Compare(wanted, nil, nil).Unmet
		if extras := Template(wanted).Extras(wanted); len(ofTemplate)+len(ofStrategy) > 0 || len(extras) > 0 {
			t.Errorf("%s differs from itself in %q, %q and %q", want, ofTemplate, ofStrategy, extras)
		}
		if unmet := Template(wanted).Compare(found, nil, nil).Unmet; len(unmet) > maxDifferences+1 {
			t.Errorf("%d differences are listed", len(unmet))
		}
	})
}

func checkImage(t *testing.T, image Image, spelt, live string) {
	with := func(ref string) model.Template {
		return model.Template{Containers: []model.Container{{Name: image.Container, Image: ref}}}
	}
	switch {
	case image.String() != spelt:
		t.Errorf("%q is shown as %q", spelt, image)
	case !image.In(with(image.Ref)):
		t.Errorf("%q does not match itself", spelt)
	case image.In(with(image.Ref + "0")):
		t.Errorf("%q matches a longer reference", spelt)
	case image.In(with(live)) && (!image.Concerns(with(live)) || image.NearMiss(with(live)) != ""):
		t.Errorf("%q matches %q, and is also taken for another image", spelt, live)
	}
}
