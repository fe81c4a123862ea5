package gate

import (
	"strings"
	"testing"
)

func TestRBACGrantsNoMoreThanAsked(t *testing.T) {
	const indirect = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web, namespace: shop}, spec: {workloadRef: {kind: Deployment, name: pods}}}"
	for name, c := range map[string]struct{ args, has, lacks string }{
		"read only":    {"web", `resourceNames: ["web"]`, "patch"},
		"no logs":      {"web --log-lines 0", `["pods"]`, "pods/log"},
		"promote":      {"web --on-pause promote", "[\"rollouts/status\"]\n    resourceNames: [\"web\"]\n    verbs: [patch]", "Roll back"},
		"by selector":  {"-l a=b --on-failure abort", "[\"rollouts/status\"]\n    verbs: [patch]", "resourceNames"},
		"workloadRef":  {"-f - --on-failure rollback", "[\"deployments\"]\n    resourceNames: [\"pods\"]\n    verbs: [patch]", "any change to the Rollout"},
		"in namespace": {"-f -", `namespace: "shop"`, "patch"},
	} {
		t.Run(name, func(t *testing.T) {
			o := runGate(nil, indirect, append([]string{"rbac"}, strings.Fields(c.args)...)...)
			if o.expect(t, 0, c.has); strings.Contains(o.stdout, c.lacks) {
				t.Errorf("the Role has %q:\n%s", c.lacks, o.stdout)
			}
		})
	}
}
