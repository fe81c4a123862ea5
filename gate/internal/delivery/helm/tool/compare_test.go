package tool

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/OWNER/rollout-gate/gate/internal/delivery/contents"
	"github.com/OWNER/rollout-gate/gate/internal/expect"
)

func manifestOf(t *testing.T, object string) *contents.Contents {
	t.Helper()
	c, err := contents.Parse("the manifest", []byte("---\n"+object), "shop")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestWhatARollbackWouldHarm(t *testing.T) {
	const (
		claim   = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a%s}}"
		keep    = ", annotations: {helm.sh/resource-policy: keep}"
		job     = "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {%s}}"
		pets    = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}, spec: {replicas: %d, persistentVolumeClaimRetentionPolicy: {%s}}}"
		custom  = "{apiVersion: %s/v1, kind: %s, metadata: {name: a}}"
		nothing = "destroys [] reruns [] keeps []"
	)
	f := fmt.Sprintf
	for name, c := range map[string]struct{ from, to, want string }{
		"new claim":        {f(claim, ""), "", "destroys [PersistentVolumeClaim a] reruns [] keeps []"},
		"kept claim":       {f(claim, keep), "", "destroys [] reruns [] keeps [PersistentVolumeClaim a]"},
		"old claim":        {f(claim, ""), f(claim, ""), nothing},
		"new namespace":    {"{apiVersion: v1, kind: Namespace, metadata: {name: a}}", "", "destroys [Namespace a] reruns [] keeps []"},
		"new ConfigMap":    {"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", "", nothing},
		"deleted Job":      {"", f(job, ""), "destroys [] reruns [Job a] keeps []"},
		"Job with a TTL":   {f(job, "ttlSecondsAfterFinished: 5"), f(job, "ttlSecondsAfterFinished: 5"), "destroys [] reruns [Job a] keeps []"},
		"Job that stays":   {f(job, ""), f(job, ""), nothing},
		"claims go too":    {f(pets, 1, "whenDeleted: Delete"), "", "destroys [StatefulSet a] reruns [] keeps []"},
		"claims stay":      {f(pets, 1, ""), "", nothing},
		"scaled, deleting": {f(pets, 3, "whenScaled: Delete"), f(pets, 2, "whenScaled: Delete"), "destroys [StatefulSet a] reruns [] keeps []"},
		"autoscaled": {strings.Replace(f(pets, 0, "whenScaled: Delete"), "replicas: 0, ", "", 1), f(pets, 2, "whenScaled: Delete"),
			"destroys [StatefulSet a] reruns [] keeps []"},
		"new database":    {f(custom, "postgresql.cnpg.io", "Cluster"), "", "destroys [Cluster a] reruns [] keeps []"},
		"new Argo CD app": {f(custom, "argoproj.io", "Application"), "", "destroys [Application a] reruns [] keeps []"},
		"new Rollout":     {f(custom, "argoproj.io", "Rollout"), "", nothing},
		"new route":       {f(custom, "gateway.networking.k8s.io", "HTTPRoute"), "", nothing},
		"scaled, keeping": {f(pets, 3, ""), f(pets, 2, ""), nothing},
	} {
		plan := compareForRollback(manifestOf(t, c.from), manifestOf(t, c.to))
		if got := f("destroys %v reruns %v keeps %v", plan.Destroys, plan.Reruns, plan.Keeps); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
		if plan.Same != (c.from == c.to) {
			t.Errorf("%s: Same is %t", name, plan.Same)
		}
	}
}

func TestMakersOfALiveTemplate(t *testing.T) {
	template := func(fields string) expect.TemplateJSON {
		return expect.TemplateJSON(`{"spec":{"containers":[{"name":"app",` + fields + `}]}}`)
	}
	live := template(`"image":"a:1","args":["-v"],"imagePullPolicy":"IfNotPresent"`).Decode()
	got := makersOf(live, map[int]expect.TemplateJSON{
		1: template(`"image":"a:1","args":["-v"]`),
		2: template(`"image":"a:2","args":["-v"]`),
		3: template(`"image":"a:1"`),
		4: template(`"image":"a:1","args":["-v"]`),
	})
	if diff := cmp.Diff([]int{1, 4}, got); diff != "" {
		t.Error(diff)
	}
}
