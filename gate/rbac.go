package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/report"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

func (in *invocation) rbac(args []string) {
	roles, err := in.roles(args)
	if err != nil {
		run := report.Clean(&in.secrets, ended(err))
		_, _ = in.Stderr.Write(report.Text(run, in.style(in.Stderr)))
		in.exitCode = run.ExitCode
		return
	}
	_, _ = fmt.Fprint(in.Stdout, strings.Join(roles, "---\n"))
}

// roles returns a Role for each namespace. With none given, kubectl apply picks one.
func (in *invocation) roles(args []string) ([]string, error) {
	o, err := in.options(every, nil)
	if err != nil {
		return nil, err
	}
	names, err := in.names(args, o)
	if err != nil {
		return nil, err
	}
	namespace := o.cluster.Overrides.Context.Namespace
	rollouts, _, err := in.chosen(names, o, namespace)
	if err != nil || len(rollouts) == 0 {
		return []string{role(namespace, nil, o)}, err
	}
	byNamespace := map[string][]manifest.Rollout{}
	for _, r := range rollouts {
		byNamespace[r.Namespace] = append(byNamespace[r.Namespace], r)
	}
	var roles []string
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		roles = append(roles, role(namespace, byNamespace[namespace], o))
	}
	return roles, nil
}

func role(namespace string, rollouts []manifest.Rollout, o *options) string {
	var b strings.Builder
	rule := func(why string, r kube.Resource, subresource, verbs string, names ...string) {
		fmt.Fprintf(&b, "  # %s\n  - apiGroups: [%q]\n    resources: [%q]\n", why, r.Group, r.Name+subresource)
		if len(names) > 0 {
			fmt.Fprintf(&b, "    resourceNames: %s\n", strings.ReplaceAll(fmt.Sprintf("%q", names), `" "`, `", "`))
		}
		fmt.Fprintf(&b, "    verbs: [%s]\n", verbs)
	}
	b.WriteString("apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata:\n  name: rollout-gate\n")
	if namespace != "" {
		fmt.Fprintf(&b, "  namespace: %q\n", namespace)
	}
	b.WriteString("rules:\n")

	var names, inline []string
	workloads := map[string][]string{}
	for _, r := range rollouts {
		names = append(names, r.Name)
		if r.WorkloadRef == nil {
			inline = append(inline, r.Name)
		} else if _, known := kube.Workloads[r.WorkloadRef.Kind]; known {
			workloads[r.WorkloadRef.Kind] = append(workloads[r.WorkloadRef.Kind], r.WorkloadRef.Name)
		}
	}
	const read = "list, watch"
	rule("Follow the update.", kube.Rollouts, "", "get, "+read, names...)
	rule("Cross-check the status.", kube.ReplicaSets, "", read)
	rule("See that the stable Service of a canary with no router is switched.", kube.Services, "", read)
	rule("Audit analysis.", kube.AnalysisRuns, "", read)
	rule("Audit experiments.", kube.Experiments, "", read)
	rule("See routing errors, skipped analysis and failing probes.", kube.Events, "", read)
	rule("Fail early on pods that cannot start.", kube.Pods, "", read)
	if o.logLines > 0 {
		rule("Show the log of a failed container; --log-lines 0 does without.", kube.Pods, "/log", "get")
	}
	fromManifests := len(o.filenames) > 0
	if !fromManifests {
		rule("Read a workloadRef's template. With -f, this rule fits the manifests.", kube.Workloads["Deployment"], "", read)
	}
	for _, kind := range slices.Sorted(maps.Keys(workloads)) {
		if len(rollouts) == 1 {
			rule("Read the workloadRef's template.", kube.Workloads[kind], "", read, workloads[kind]...)
		} else {
			rule("Read the workloadRefs' templates, in one watch.", kube.Workloads[kind], "", read)
		}
	}
	if o.writes() {
		rule("Promote and abort.", kube.Rollouts, "/status", "patch", names...)
	}
	if o.judge.OnFailure != judge.FailureRollback {
		return b.String()
	}
	if !fromManifests || len(inline) > 0 {
		rule("Roll back, which allows any change to the Rollout. For a workloadRef, give -f.", kube.Rollouts, "", "patch", inline...)
	}
	for _, kind := range slices.Sorted(maps.Keys(workloads)) {
		rule("Roll back, which allows any change to the workload.", kube.Workloads[kind], "", "patch", workloads[kind]...)
	}
	return b.String()
}
