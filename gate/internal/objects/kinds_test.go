package objects

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

func kindOf(apiVersion, kind string) model.ObjectRef {
	return model.ObjectRef{APIVersion: apiVersion, Kind: kind, Namespace: "shop", Name: "web"}
}

var (
	aWidget      = kindOf("example.com/v1", "Widget")
	aService     = kindOf("v1", "Service")
	aClaim       = kindOf("v1", "PersistentVolumeClaim")
	aPod         = kindOf("v1", "Pod")
	anIngress    = kindOf("networking.k8s.io/v1", "Ingress")
	aDefinition  = kindOf("apiextensions.k8s.io/v1", "CustomResourceDefinition")
	aGateway     = kindOf("gateway.networking.k8s.io/v1", "Gateway")
	aRoute       = kindOf("gateway.networking.k8s.io/v1", "HTTPRoute")
	aCertificate = kindOf("cert-manager.io/v1", "Certificate")
	anExternal   = kindOf("external-secrets.io/v1", "ExternalSecret")
	aScaled      = kindOf("keda.sh/v1alpha1", "ScaledObject")
	aKnative     = kindOf("serving.knative.dev/v1", "Service")
)

// decoded reads an object at generation 2, whose other fields are given as flow-style YAML.
func decoded(t *testing.T, ref model.ObjectRef, fields string) model.ObjectStatus {
	t.Helper()
	raw, err := yaml.ToJSON([]byte("--- \n{metadata: {name: web, uid: u1, generation: 2}, " + fields + "}"))
	if err != nil {
		t.Fatal(err)
	}
	b := model.Batch{Collection: model.Statuses}
	if err := decode.New(&sanitize.Secrets{}, nil, nil).Append(&b, model.Ref{Kind: qualifiedKind(ref), Namespace: "shop"}, raw); err != nil {
		t.Fatal(err)
	}
	return b.Statuses[0]
}

// conditions turns "Ready=True@2 Stalled=False" into the field of that name. The number is the observedGeneration.
func conditions(short string) string {
	var all []string
	for word := range strings.FieldsSeq(short) {
		word, generation, _ := strings.Cut(word, "@")
		kind, status, _ := strings.Cut(word, "=")
		all = append(all, "{type: "+kind+", status: '"+status+"', reason: Why, message: because, observedGeneration: "+generation+" }")
	}
	return "conditions: [" + strings.Join(all, ", ") + "]"
}

func status(fields ...string) string { return "status: {" + strings.Join(fields, ", ") + "}" }

func parent(ref, short string) string { return "{parentRef: {" + ref + "}, " + conditions(short) + "}" }

func routed(refs string, parents ...string) string {
	return "spec: {parentRefs: [" + refs + "]}, " + status("parents: ["+strings.Join(parents, ", ")+"]")
}

func TestRules(t *testing.T) {
	const (
		address    = "loadBalancer: {ingress: [{ip: 192.0.2.1}]}"
		edge       = "{name: edge}"
		accepted   = "Accepted=True@2 ResolvedRefs=True@2"
		unresolved = "Accepted=True@2 ResolvedRefs=False@2"
	)
	listening := func(short string) string {
		listeners := "listeners: [{name: tls, " + conditions(short) + "}, {name: removed, " + conditions("Programmed=False@1") + "}]"
		return "spec: {listeners: [{name: tls}]}, " + status(conditions("Accepted=True@2 Programmed=True@2"), listeners)
	}
	good, refusedBefore := parent("name: edge", accepted), parent("name: edge", "Accepted=False@1")
	otherListener := parent("name: edge, sectionName: b", accepted)
	syncedBefore := status("syncedResourceVersion: 1-abc", conditions("Ready=True"))
	for name, c := range map[string]struct {
		ref    model.ObjectRef
		fields string
		want   state
		says   string
	}{
		"fresh by its condition":      {aWidget, status(conditions("Ready=True@2")), ready, ""},
		"fresh by its status":         {aWidget, status("observedGeneration: 2", conditions("Ready=True")), ready, ""},
		"generation as a string":      {aWidget, status("observedGeneration: '2'", conditions("Available=True")), ready, ""},
		"generation as a hash":        {aWidget, status("observedGeneration: '7745986'", conditions("Ready=True")), undated, ""},
		"old by its condition":        {aWidget, status("observedGeneration: 2", conditions("Ready=True@1")), notReady, "status is about 1"},
		"old by its status":           {aWidget, status("observedGeneration: 1", conditions("Ready=True")), notReady, "status is about 1"},
		"Ready before Available":      {aWidget, status(conditions("Available=True@2 Ready=False@2")), notReady, "Ready=False (Why): because"},
		"unknown":                     {aWidget, status(conditions("Ready=Unknown@2")), notReady, ""},
		"still reconciling":           {aWidget, status(conditions("Ready=True@2 Reconciling=True@2")), notReady, "Reconciling"},
		"stalled":                     {aWidget, status(conditions("Ready=False@2 Stalled=True@2")), failed, "Stalled=True"},
		"stalled on the earlier spec": {aWidget, status(conditions("Ready=False@1 Stalled=True@1")), notReady, ""},
		"no longer stalled":           {aWidget, status(conditions("Ready=True@2 Stalled=False@2")), ready, ""},
		"no status":                   {aWidget, "spec: {}", silent, ""},
		"only a default status":       {aWidget, status("observedGeneration: -1"), silent, ""},
		"old and not understood":      {aWidget, status("observedGeneration: 1, state: fine"), silent, ""},
		"not understood":              {aWidget, status("state: fine", conditions("Synced=False@2")), foreign, ""},
		"fields of other types":       {aWidget, "spec: {paused: [], type: 3}, " + status("phase: {}, conditions: {a: b}"), foreign, ""},
		"status that is a word":       {aWidget, "status: fine", silent, ""},
		"odd field before Ready":      {aWidget, "spec: {suspend: 1}, " + status(conditions("Ready=False@2")), notReady, ""},
		"status as a boolean":         {aWidget, status("conditions: [{type: Ready, status: true, observedGeneration: 2}]"), ready, ""},
		"suspended":                   {aWidget, "spec: {suspend: true}, " + status(conditions("Ready=True@1")), doubtful, "ignore changes"},

		"plain Service":             {aService, "spec: {type: ClusterIP}, status: {loadBalancer: {}}", unjudgeable, ""},
		"load balancer, no address": {aService, "spec: {type: LoadBalancer}, status: {loadBalancer: {}}", notReady, "no address"},
		"load balancer":             {aService, "spec: {type: LoadBalancer}, " + status(address), ready, ""},
		"Ingress, no address":       {anIngress, status("loadBalancer: {}"), doubtful, ""},
		"Ingress":                   {anIngress, status(address), ready, ""},
		"claim pending":             {aClaim, status("phase: Pending"), doubtful, ""},
		"claim bound":               {aClaim, status("phase: Bound"), ready, ""},
		"claim lost":                {aClaim, status("phase: Lost"), failed, ""},
		"pod failed":                {aPod, status("phase: Failed"), failed, ""},
		"pod succeeded":             {aPod, status("phase: Succeeded", conditions("Ready=False")), ready, ""},
		"pod starting":              {aPod, status("phase: Running", conditions("Ready=False")), notReady, ""},
		"pod ready":                 {aPod, status("phase: Running", conditions("Ready=True")), ready, ""},
		"CRD established":           {aDefinition, status(conditions("NamesAccepted=True Established=True")), ready, ""},
		"CRD installing":            {aDefinition, status(conditions("NamesAccepted=True Established=False")), notReady, ""},
		"CRD whose name is taken":   {aDefinition, status(conditions("NamesAccepted=False Established=False")), failed, ""},

		"Gateway":                      {aGateway, listening("Programmed=True@2 ResolvedRefs=True@2"), ready, ""},
		"Gateway with a bad listener":  {aGateway, listening("Programmed=True@2 ResolvedRefs=False@2"), notReady, "for listener tls"},
		"Gateway not programmed":       {aGateway, status(conditions("Accepted=True@2")), notReady, "Programmed"},
		"route":                        {aRoute, routed(edge, parent("name: edge, namespace: shop, kind: Gateway", accepted)), ready, ""},
		"route to no Service":          {aRoute, routed(edge, parent("name: edge", unresolved)), notReady, "ResolvedRefs"},
		"route with an old status":     {aRoute, routed(edge, parent("name: edge", "Accepted=True@1 ResolvedRefs=True@1")), notReady, ""},
		"route with a silent parent":   {aRoute, routed(edge+", {name: inner}", parent("name: edge", accepted)), notReady, "Gateway inner"},
		"route with a namesake":        {aRoute, routed(edge, parent("name: edge, namespace: other", accepted)), notReady, ""},
		"route with another listener":  {aRoute, routed("{name: edge, sectionName: a}", otherListener), notReady, ""},
		"route with a former parent":   {aRoute, routed(edge, parent("name: old", "Accepted=False@1"), good), ready, ""},
		"route with a former operator": {aRoute, routed(edge, good, refusedBefore), ready, ""},
		"route with no parent":         {aRoute, "spec: {}", doubtful, ""},

		"Certificate":                    {aCertificate, status(conditions("Ready=True@2")), ready, ""},
		"Certificate with no status":     {aCertificate, "spec: {}", notReady, ""},
		"Certificate being issued":       {aCertificate, status(conditions("Ready=False@2 Issuing=True@2")), notReady, ""},
		"Certificate not issued":         {aCertificate, status(conditions("Ready=False@2 Issuing=False@2")), failed, "Issuing=False"},
		"Certificate that failed before": {aCertificate, status(conditions("Ready=False@2 Issuing=False@1")), notReady, ""},
		"Certificate not yet renewed":    {aCertificate, status(conditions("Ready=True@2 Issuing=False@2")), ready, ""},
		"ExternalSecret":                 {anExternal, status("syncedResourceVersion: 2-abc", conditions("Ready=True")), ready, ""},
		"ExternalSecret, old sync":       {anExternal, syncedBefore, notReady, ""},
		"ExternalSecret, bad key":        {anExternal, status("syncedResourceVersion: 1-abc", conditions("Ready=False")), notReady, "because"},
		"ExternalSecret that syncs once": {anExternal, "spec: {refreshInterval: 0s}, " + syncedBefore, doubtful, ""},
		"ExternalSecret never synced":    {anExternal, "spec: {refreshPolicy: CreatedOnce}, " + status(conditions("Ready=False")), notReady, ""},
		"ScaledObject, idle":             {aScaled, status(conditions("Ready=True Active=False Paused=False")), undated, ""},
		"ScaledObject, broken":           {aScaled, status(conditions("Ready=False")), notReady, ""},
		"ScaledObject, on its fallback":  {aScaled, status(conditions("Ready=True Fallback=True")), doubtful, "Fallback"},
		"ScaledObject, broken trigger":   {aScaled, status(conditions("Ready=False Fallback=True")), notReady, "Ready=False"},
		"ScaledObject, paused":           {aScaled, status(conditions("Ready=True Paused=True")), doubtful, "Paused"},
		"Knative Service":                {aKnative, status("observedGeneration: 2", conditions("Ready=True")), ready, ""},
		"Knative Service at work":        {aKnative, status("observedGeneration: 2", conditions("Ready=Unknown")), notReady, ""},
		"Knative Service failed":         {aKnative, status("observedGeneration: 2", conditions("Ready=False")), failed, ""},
		"Knative Service failed before":  {aKnative, status("observedGeneration: 1", conditions("Ready=False")), notReady, ""},
	} {
		t.Run(name, func(t *testing.T) {
			o := decoded(t, c.ref, c.fields)
			got := assess(c.ref, &o)
			if got.state != c.want || !strings.Contains(got.message, c.says) {
				t.Errorf("got state %d, %q; want state %d, with %q", got.state, got.message, c.want, c.says)
			}
		})
	}
}

func TestOnlyAKindWithARuleMustGoOnExisting(t *testing.T) {
	if got := assess(aService, nil); got.state != notReady {
		t.Errorf("a missing Service: got %+v", got)
	}
	if got := assess(aWidget, nil); got.state != doubtful {
		t.Errorf("a missing Widget: got %+v", got)
	}
}
