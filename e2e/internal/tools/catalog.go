package tools

// The tool modules. Each controller version needs its own, because it pins its
// own Kubernetes libraries.
const (
	Argo110   Module = "argo-1.10"
	Argo17    Module = "argo-1.7"
	Lint      Module = "lint"
	Workflows Module = "workflows"
)

// ArgoRollouts is the module path of Argo Rollouts.
const ArgoRollouts = "github.com/argoproj/argo-rollouts"

// The pinned programs.
var (
	Etcd              = Tool{Argo110, "etcd", "go.etcd.io/etcd/server/v3"}
	APIServer         = Tool{Argo110, "kube-apiserver", "k8s.io/kubernetes/cmd/kube-apiserver"}
	ControllerManager = Tool{Argo110, "kube-controller-manager", "k8s.io/kubernetes/cmd/kube-controller-manager"}
	Controller110     = Tool{Argo110, "rollouts-controller", ArgoRollouts + "/cmd/rollouts-controller"}
	Controller17      = Tool{Argo17, "rollouts-controller", ArgoRollouts + "/cmd/rollouts-controller"}
	KubectlPlugin     = Tool{Argo110, "kubectl-argo-rollouts", ArgoRollouts + "/cmd/kubectl-argo-rollouts"}
	StepPlugin        = Tool{Argo110, "step-plugin", ArgoRollouts + "/test/cmd/step-plugin-e2e"}
	RouterPlugin      = Tool{Argo110, "router-plugin", ArgoRollouts + "/test/cmd/trafficrouter-plugin-sample"}
	Act               = Tool{Workflows, "act", "github.com/nektos/act"}
	Actionlint        = Tool{Workflows, "actionlint", "github.com/rhysd/actionlint/cmd/actionlint"}
	GolangciLint      = Tool{Lint, "golangci-lint", "github.com/golangci/golangci-lint/v2/cmd/golangci-lint"}
)

// All lists the programs to build ahead of the tests.
func All() []Tool {
	return []Tool{Etcd, APIServer, ControllerManager, Controller110, KubectlPlugin, StepPlugin, RouterPlugin, Controller17, Act, Actionlint}
}
