package gate

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/report"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func (in *invocation) rbac(args []string) {
	roles, err := in.roles(args)
	if err == nil {
		if _, err = fmt.Fprint(in.Stdout, strings.Join(roles, "---\n")); err != nil {
			err = result.Problemf(result.ReportUnwritable, "%v", cannotWrite("the Role to standard output", err))
		}
	}
	if err != nil {
		run := report.Clean(&in.secrets, ended(err))
		_, _ = in.Stderr.Write(report.Text(run, in.style(in.Stderr)))
		in.exitCode = run.ExitCode
	}
}

// roles returns a Role for each namespace. With none given, kubectl apply picks one.
func (in *invocation) roles(args []string) ([]string, error) {
	o, err := in.options(every, nil)
	if err != nil {
		return nil, err
	}
	if o.argo.used() {
		return []string{argoPolicy(o)}, o.checkArgoCD()
	}
	names, err := in.names(args, o)
	if err != nil {
		return nil, err
	}
	namespace := o.cluster.Overrides.Context.Namespace
	c, err := in.chosen(names, o, namespace)
	if err != nil {
		return nil, err
	}
	if len(c.workloads) == 0 {
		return []string{role(namespace, nil, o)}, nil
	}
	byNamespace := map[string][]manifest.Workload{}
	for _, w := range c.workloads {
		byNamespace[w.Namespace] = append(byNamespace[w.Namespace], w)
	}
	var roles []string
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		roles = append(roles, role(namespace, byNamespace[namespace], o))
	}
	return roles, nil
}

// role prints the rules that each kind in use asks for.
func role(namespace string, workloads []manifest.Workload, o *options) string {
	var b strings.Builder
	b.WriteString("apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata:\n  name: rollout-gate\n")
	if namespace != "" {
		fmt.Fprintf(&b, "  namespace: %q\n", namespace)
	}
	b.WriteString("rules:\n")
	var printed []access.Rule
	for _, k := range kind.All() {
		use := access.Use{FromManifests: len(o.filenames) > 0, Logs: o.logLines > 0, Writes: o.writes(), Rollback: o.rollsBack()}
		for _, w := range workloads {
			if w.Kind == k.Name {
				use.Workloads = append(use.Workloads, access.NamedWorkload{Name: w.Name, WorkloadRef: w.WorkloadRef})
			}
		}
		if inUse := len(use.Workloads) > 0 || len(workloads) == 0 && slices.Contains(o.gatedKinds(), k.Name); !inUse {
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
	return b.String()
}

func writeRule(b *strings.Builder, rule access.Rule) {
	fmt.Fprintf(b, "  # %s\n  - apiGroups: [%q]\n    resources: [%q]\n", rule.Why, rule.Resource.Group, path.Join(rule.Resource.Name, rule.Subresource))
	if len(rule.Names) > 0 {
		fmt.Fprintf(b, "    resourceNames: %s\n", strings.ReplaceAll(fmt.Sprintf("%q", rule.Names), `" "`, `", "`))
	}
	fmt.Fprintf(b, "    verbs: [%s]\n", strings.Join(rule.Verbs, ", "))
}
