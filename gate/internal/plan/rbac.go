package plan

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
)

// Access returns the least rights that the run needs: a Role for each namespace, or lines of
// Argo CD's policy. It asks no cluster. If no namespace is given, kubectl apply picks one.
func (p *Planner) Access() (string, error) {
	o := p.options
	if o.ArgoCD.Used() {
		return o.argoCDPolicy(), nil
	}
	namespace := o.Cluster.Overrides.Context.Namespace
	c, err := p.Choose(namespace)
	if err != nil {
		return "", err
	}
	if len(c.workloads) == 0 || len(o.HelmReleases) > 0 { // only Helm knows the names of a release's workloads
		return role(namespace, nil, o), nil
	}
	byNamespace := map[string][]manifest.Workload{}
	for _, w := range c.workloads {
		byNamespace[w.Namespace] = append(byNamespace[w.Namespace], w)
	}
	var roles []string
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		roles = append(roles, role(namespace, byNamespace[namespace], o))
	}
	return strings.Join(roles, "---\n"), nil
}

// role prints the rules that each kind in use asks for.
func role(namespace string, workloads []manifest.Workload, o *Options) string {
	var b strings.Builder
	b.WriteString("apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata:\n  name: rollout-gate\n")
	if namespace != "" {
		fmt.Fprintf(&b, "  namespace: %q\n", namespace)
	}
	b.WriteString("rules:\n")
	var printed []access.Rule
	for _, k := range kind.All() {
		use := access.Use{FromManifests: len(o.Filenames) > 0, Logs: o.LogLines > 0, Writes: o.Writes(), Rollback: o.RollsBack()}
		for _, w := range workloads {
			if w.Kind == k.Name {
				use.Workloads = append(use.Workloads, access.NamedWorkload{Name: w.Name, WorkloadRef: w.WorkloadRef})
			}
		}
		mayBeChosen := len(workloads) == 0 && slices.Contains(o.GatedKinds(), k.Name)
		if len(use.Workloads) == 0 && !mayBeChosen {
			continue
		}
		earlier := printed
		for _, rule := range k.Rules(use) {
			if !slices.ContainsFunc(earlier, rule.SameAs) {
				printed = append(printed, rule)
				writeRule(&b, rule)
			}
		}
	}
	for _, rule := range o.objectRules() {
		writeRule(&b, rule)
	}
	if o.RollsBack() {
		// Secrets are left out, since the right to see that one exists is the right to read it.
		writeRule(&b, access.Rule{Why: "See that restored pods still have their ConfigMaps.", Resource: access.ConfigMaps, Verbs: []string{"get"}})
	}
	if len(o.HelmReleases) > 0 {
		writeHelmRules(&b, o)
	}
	return b.String()
}

// writeHelmRules adds what the user's helm needs to read a release. What it needs to write one depends on the chart.
func writeHelmRules(b *strings.Builder, o *Options) {
	writeRule(b, access.Rule{
		Why:      "For helm, which keeps its releases in Secrets. RBAC cannot narrow this: it shows every Secret of the namespace.",
		Resource: access.Resource{Version: "v1", Name: "secrets", Kind: "Secret"}, Verbs: []string{"get", "list"},
	})
	if o.RollsBack() {
		b.WriteString("  # helm rollback also needs every right that helm upgrade of this chart does.\n")
	}
}

func writeRule(b *strings.Builder, rule access.Rule) {
	fmt.Fprintf(b, "  # %s\n  - apiGroups: [%q]\n", rule.Why, rule.Resource.Group)
	fmt.Fprintf(b, "    resources: [%q]\n", path.Join(rule.Resource.Name, rule.Subresource))
	if len(rule.Names) > 0 {
		fmt.Fprintf(b, "    resourceNames: %s\n", strings.ReplaceAll(fmt.Sprintf("%q", rule.Names), `" "`, `", "`))
	}
	fmt.Fprintf(b, "    verbs: [%s]\n", strings.Join(rule.Verbs, ", "))
}
