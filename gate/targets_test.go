package gate

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/plan"
)

func workloadYAML(version, kind, metadata string) string {
	return "---\n{apiVersion: " + version + ", kind: " + kind + ", metadata: {" + metadata + "}, spec: {template: {spec: {containers: [{name: app, image: a}]}}}}\n"
}

// The Role shows which workloads a command line chooses, with no cluster.
func TestWhatIsChosen(t *testing.T) {
	chart := workloadYAML("argoproj.io/v1alpha1", "Rollout", "name: web") + workloadYAML("apps/v1", "Deployment", "name: worker") +
		workloadYAML("batch/v1", "Job", "name: migrate") + workloadYAML("batch/v1", "Job", "name: smoke, annotations: {helm.sh/hook: test}") +
		workloadYAML("batch/v1", "Job", "generateName: seed-") + workloadYAML("apps.kruise.io/v1beta1", "StatefulSet", "name: db")
	inJob := []string{"KUBERNETES_SERVICE_HOST=127.0.0.1", "HOSTNAME=migrate-x7k2p"}
	for name, c := range map[string]struct {
		args       string
		env        []string
		has, lacks string
	}{
		"manifests":               {args: "-f -", has: `"web"`, lacks: `"worker" "migrate" jobs`},
		"manifests, all kinds":    {args: "-f - --kinds all", has: `"web" "worker" "migrate"`, lacks: "smoke seed statefulsets daemonsets controllerrevisions"},
		"manifests, strict":       {args: "-f - --strict", has: `"web" "worker" "migrate"`},
		"kinds overrule strict":   {args: "-f - --strict --kinds deploy,Job", has: `"worker" "migrate"`, lacks: "argoproj"},
		"the gate's own Job":      {args: "-f - --kinds all", env: inJob, has: `"worker"`, lacks: "migrate"},
		"as kubectl spells them":  {args: "sts/a daemonsets.apps/b Deployment.v1.apps/c", has: "statefulsets daemonsets deployments controllerrevisions", lacks: "argoproj jobs"},
		"selector":                {args: "-l a=b --kinds job", has: "jobs pods events", lacks: "argoproj apps"},
		"abort needs no right":    {args: "deployment/a --on-failure abort --on-pause promote", has: "deployments", lacks: "patch"},
		"rollback":                {args: "ds/a --on-failure rollback", has: "patch", lacks: "/status"},
		"a Job is never restored": {args: "job/a --on-failure rollback", has: "jobs", lacks: "patch"},
	} {
		t.Run(name, func(t *testing.T) {
			o := runGate(c.env, chart, append([]string{"rbac"}, strings.Fields(c.args)...)...)
			o.expect(t, 0, strings.Fields(c.has)...)
			for _, text := range strings.Fields(c.lacks) {
				if strings.Contains(o.stdout, text) {
					t.Errorf("the Role has %s:\n%s", text, o.stdout)
				}
			}
		})
	}
}

func TestBadChoices(t *testing.T) {
	for args, cause := range map[string]string{
		"cronjob/a":                        "not one of the kinds rollout, deployment, statefulset, daemonset, job",
		"-l a=b --kinds pods":              `"pods" is not one of the kinds`,
		"-l a=b --kinds ,":                 "names no kind",
		"-f -":                             "not gated: deployment/worker; --kinds all",
		"a b --revision c=1":               "names none of the chosen workloads",
		"a sts/a --revision a=1":           "fits 2",
		"job/a --revision 1":               "a Job has no revisions",
		"a --revision a=1,rollout/a=2":     "both 1 and 2",
		"a --revision x/rollout/a=1":       "names none",
		"a --revision default/rollout//=1": "is not [[[NAMESPACE/]KIND/]NAME=]N",
		"a --revision a=":                  "not a whole number",
	} {
		o := runGate([]string{"KUBECONFIG=" + kubeconfig(t)}, workloadYAML("apps/v1", "Deployment", "name: worker"), append([]string{"wait"}, strings.Fields(args)...)...)
		o.expect(t, 2, cause)
	}
}

func TestRevisionsGoToTheirWorkloads(t *testing.T) {
	var targets []model.Target
	for _, ref := range []model.Ref{
		{Kind: model.KindRollout, Namespace: "shop", Name: "web"}, {Kind: model.KindDeployment, Namespace: "shop", Name: "web"},
		{Kind: model.KindRollout, Namespace: "blog", Name: "web"}, {Kind: model.KindDaemonSet, Namespace: "shop", Name: "agent"},
	} {
		targets = append(targets, model.Target{Ref: ref})
	}
	o := &options{}
	if err := addRevisions(o, "shop/rollout/web=1,deploy/web=2, blog/ro/web=3 agent=4"); err != nil {
		t.Fatal(err)
	}
	if err := plan.AssignRevisions(targets, o.Revisions); err != nil {
		t.Fatal(err)
	}
	for i, target := range targets {
		if target.Revision != i+1 {
			t.Errorf("%s got revision %d, want %d", target.Ref, target.Revision, i+1)
		}
	}
}

func TestKustomizeFolderIsNotToldToFixItsManifests(t *testing.T) {
	folder, env := t.TempDir(), []string{"KUBECONFIG=" + kubeconfig(t)}
	spill(t, filepath.Join(folder, "replicas.yaml"), "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 5}}")
	runGate(env, "", "wait", "-f", folder, "--kinds", "all").expect(t, 2, "BadManifest", "fix the manifest")
	spill(t, filepath.Join(folder, "kustomization.yaml"), "{resources: [../base], patches: [{path: replicas.yaml}]}")
	runGate(env, "", "wait", "-f", folder, "--kinds", "all").expect(t, 2, "BadManifest", "kubectl apply -k "+folder)
}
