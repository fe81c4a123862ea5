package kube

import (
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

func TestGetAll(t *testing.T) {
	answers := map[string]string{
		"/api/v1": `{"resources":[{"name":"configmaps","kind":"ConfigMap","namespaced":true},
			{"name":"secrets","kind":"Secret","namespaced":true},{"name":"namespaces","kind":"Namespace"}]}`,
		"/api/v1/namespaces/shop/configmaps/settings": `{"id":9007199254740993}`,
		"/api/v1/namespaces/shop":                     `{"kind":"Namespace"}`,
	}
	s := &server{}
	s.answerInstead(func(c *call) (*http.Response, error) {
		if c.resource == "keys" {
			return reply(http.StatusForbidden, "application/json", `{"kind":"Status","status":"Failure","reason":"Forbidden","code":403}`), nil
		}
		if answer, found := answers[c.URL.Path]; found {
			return reply(http.StatusOK, "application/json", answer), nil
		}
		return reply(http.StatusNotFound, "application/json", `{"kind":"Status","status":"Failure","reason":"NotFound","code":404}`), nil
	})
	fetched, err := s.client().GetAll(t.Context(), []model.ObjectRef{
		{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: "settings"},
		{APIVersion: "v1", Kind: "Namespace", Namespace: "default", Name: "shop"},
		{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: "absent"},
		{APIVersion: "example.com/v1", Kind: "Widget", Namespace: "shop", Name: "first"},
		{APIVersion: "v1", Kind: "Secret", Namespace: "shop", Name: "keys"},
	})
	if err != nil {
		t.Fatal(err)
	}
	want := []Fetched{{Body: map[string]any{"id": int64(9007199254740993)}}, {Body: map[string]any{"kind": "Namespace"}}, {}, {}}
	if diff := cmp.Diff(want, fetched[:4]); diff != "" {
		t.Error(diff)
	}
	if !denied(fetched[4].Err) {
		t.Errorf("the Secret gave %+v, want a refusal", fetched[4])
	}
}
