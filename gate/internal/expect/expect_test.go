package expect

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

func TestImage(t *testing.T) {
	digest, other := "@sha256:"+strings.Repeat("a", 64), "@sha256:"+strings.Repeat("b", 64)
	for _, c := range []struct {
		want, live   string
		in, nearMiss bool
	}{
		{"nginx:1", "docker.io/library/nginx:1", true, false},
		{"nginx:1", "nginx:1" + digest, true, false},
		{"nginx", "nginx:latest", true, false},
		{"app=nginx:1", "nginx:1", true, false},
		{"nginx" + digest, "nginx:1" + digest, true, false},
		{"nginx:1" + digest, "nginx:1" + other, false, false},
		{"nginx:2", "nginx:1", false, false},
		{"nginx:1", "nginx:10", false, false},
		{"nginx:1" + digest, "nginx:1", false, true},
		{"nginx", "nginx:1", false, true},
		{"nginx:v1", "nginx:1", false, true},
		{"web:0123abc", "web:0123abcdef", false, true},
		{"web:2", "registry.test/shop/web:1", false, true},
		{"sidecar=nginx:1", "nginx:1", false, true},
	} {
		image, err := ParseImage(c.want)
		if err != nil {
			t.Fatal(err)
		}
		template := model.Template{Containers: []model.Container{{Name: "app", Image: c.live}}}
		if in, miss := image.In(template), image.NearMiss(template); in != c.in || (miss != "") != c.nearMiss {
			t.Errorf("%s against %s: got match %t and near miss %q", c.want, c.live, in, miss)
		}
	}
}

func TestTemplateDiff(t *testing.T) {
	const app = "spec.containers[app]."
	for name, c := range map[string]struct {
		want, live string
		differs    []string
	}{
		"extra live fields":     {`"env":[{"name":"B","value":"2"}]`, `"tty":true,"env":[{"name":"A","value":"1"},{"name":"B","value":"2"}]`, nil},
		"an env value":          {`"env":[{"name":"B","value":"2"}]`, `"env":[{"name":"B","value":"1"}]`, []string{app + "env[B].value"}},
		"a new env":             {`"env":[{"name":"B","value":"2"}]`, `"env":[]`, []string{app + "env[B]"}},
		"an emptied env":        {`"env":[{"name":"B","value":""}]`, `"env":[{"name":"B","value":"1"}]`, []string{app + "env[B].value"}},
		"dropped zero values":   {`"tty":false,"resources":{},"env":[{"name":"B","value":""}]`, `"env":[{"name":"B"}]`, nil},
		"a false that counts":   {`"securityContext":{"allowPrivilegeEscalation":false}`, `"tty":true`, []string{app + "securityContext.allowPrivilegeEscalation (unset, not false)"}},
		"equal quantities":      {`"resources":{"limits":{"cpu":0.5,"memory":"1024Mi"}}`, `"resources":{"limits":{"cpu":"500m","memory":"1Gi"}}`, nil},
		"other quantities":      {`"resources":{"limits":{"memory":"1G"}}`, `"resources":{"limits":{"memory":"1Gi"}}`, []string{app + "resources.limits.memory (1Gi, not 1G)"}},
		"env is no quantity":    {`"env":[{"name":"B","value":"1k"}]`, `"env":[{"name":"B","value":"1000"}]`, []string{app + "env[B].value"}},
		"args in order":         {`"args":["-a","1","-b","2"]`, `"args":["-a","2","-b","1"]`, []string{app + "args"}},
		"one volume, two paths": {`"volumeMounts":[{"name":"v","mountPath":"/b"}]`, `"volumeMounts":[{"name":"v","mountPath":"/a"},{"name":"v","mountPath":"/b"}]`, nil},
		"a ConfigMap hash":      {`"envFrom":[{"configMapRef":{"name":"c-2"}}]`, `"envFrom":[{"configMapRef":{"name":"c-1"}}]`, []string{app + "envFrom[0]"}},
		"env in another order":  {`"env":[{"name":"A"},{"name":"B"}]`, `"env":[{"name":"B"},{"name":"A"}]`, []string{"the order of " + app + "env"}},
		"env put in between":    {`"env":[{"name":"A"},{"name":"B"}]`, `"env":[{"name":"A"},{"name":"X"},{"name":"B"}]`, nil},
		"an image":              {`"image":"web:2"`, `"image":"web:1"`, []string{app + "image (web:1, not web:2)"}},
	} {
		parse := func(fields string) (template map[string]any) {
			if err := json.Unmarshal([]byte(`{"spec":{"containers":[{"name":"app",`+fields+`}]}}`), &template); err != nil {
				t.Fatal(err)
			}
			return template
		}
		if got := Template(parse(c.want)).Compare(parse(c.live), nil, nil).Unmet; !slices.Equal(got, c.differs) {
			t.Errorf("%s: got %q, want %q", name, got, c.differs)
		}
	}
}

func TestOnlyLabelsAndAnnotationsOfTheMetadataAreExpected(t *testing.T) {
	want := Template{"metadata": map[string]any{"name": "web", "labels": map[string]any{"a": "1"}, "annotations": map[string]any{"b": "2"}}}
	if got := want.Compare(map[string]any{}, nil, nil).Unmet; !slices.Equal(got, []string{"metadata.annotations.b", "metadata.labels.a (unset, not 1)"}) {
		t.Errorf("got %q", got)
	}
}

func TestAWorkloadThatDoesNotExistMeetsNoManifest(t *testing.T) {
	if unmet := (Update{Manifest: true}).Unmet(&model.Snapshot{}); len(unmet) != 1 || !strings.Contains(unmet[0], "does not exist") {
		t.Errorf("got %q", unmet)
	}
}
