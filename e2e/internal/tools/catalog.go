package tools

// The tool modules. Each controller version needs its own, because it pins its
// own Kubernetes libraries. 1.9 takes its dependencies from 1.10, and 1.8 from
// 1.7 where it can, so that most packages are compiled once for both.
const (
	Argo110   Module = "argo-1.10"
	Argo19    Module = "argo-1.9"
	Argo18    Module = "argo-1.8"
	Argo17    Module = "argo-1.7"
	Argo16    Module = "argo-1.6"
	ArgoCD32  Module = "argocd"
	CRDs      Module = "crds"
	Lint      Module = "lint"
	Workflows Module = "workflows"
)

// ArgoRollouts is the module path of Argo Rollouts.
const ArgoRollouts = "github.com/argoproj/argo-rollouts"

// ArgoCDModule is the module path of Argo CD. Its tool module takes its dependencies from argo-1.10 too.
const ArgoCDModule = "github.com/argoproj/argo-cd/v3"

// The pinned programs.
var (
	Etcd              = Tool{Argo110, "etcd", "go.etcd.io/etcd/server/v3"}
	APIServer         = Tool{Argo110, "kube-apiserver", "k8s.io/kubernetes/cmd/kube-apiserver"}
	ControllerManager = Tool{Argo110, "kube-controller-manager", "k8s.io/kubernetes/cmd/kube-controller-manager"}
	Controller110     = Tool{Argo110, "rollouts-controller", ArgoRollouts + "/cmd/rollouts-controller"}
	Controller19      = Tool{Argo19, "rollouts-controller", ArgoRollouts + "/cmd/rollouts-controller"}
	Controller18      = Tool{Argo18, "rollouts-controller", ArgoRollouts + "/cmd/rollouts-controller"}
	Controller17      = Tool{Argo17, "rollouts-controller", ArgoRollouts + "/cmd/rollouts-controller"}
	Controller16      = Tool{Argo16, "rollouts-controller", ArgoRollouts + "/cmd/rollouts-controller"}
	KubectlPlugin     = Tool{Argo110, "kubectl-argo-rollouts", ArgoRollouts + "/cmd/kubectl-argo-rollouts"}
	StepPlugin        = Tool{Argo110, "step-plugin", ArgoRollouts + "/test/cmd/step-plugin-e2e"}
	RouterPlugin      = Tool{Argo110, "router-plugin", ArgoRollouts + "/test/cmd/trafficrouter-plugin-sample"}
	ArgoCD            = Tool{ArgoCD32, "argocd", ArgoCDModule + "/cmd"} // the command, and each server
	Act               = Tool{Workflows, "act", "github.com/nektos/act"}
	Actionlint        = Tool{Workflows, "actionlint", "github.com/rhysd/actionlint/cmd/actionlint"}
	GolangciLint      = Tool{Lint, "golangci-lint", "github.com/golangci/golangci-lint/v2/cmd/golangci-lint"}
)

// OtherControllers lists the versions that only "make test-controllers" runs.
func OtherControllers() []Tool { return []Tool{Controller19, Controller18, Controller16} }

// All lists the programs that "make test" runs.
func All() []Tool {
	return []Tool{Etcd, APIServer, ControllerManager, Controller110, KubectlPlugin, StepPlugin, RouterPlugin, Controller17, Act, Actionlint}
}

var (
	kubernetesPackages = condaForge("kubernetes", "kubernetes-node=1.34.3", "kubernetes-server=1.34.3")
	clientPackages     = condaForge("clients", "kubernetes-client=1.34.3", "kubernetes-helm=4.2.0")
	// Redis needs the libraries, and Argo CD 3.2 a Helm older than 4.
	argoCDPackages = condaForge("argocd-needs", "redis-server=8.8.0", "libjemalloc", "openssl=3", "libgcc", "libstdcxx", "kubernetes-helm=3")
	// Only the upstream versions are pinned: Debian's archive drops a revision when it patches it.
	runtimePackages = debian("runtime", "containerd=1.6.20*", "runc=1.1.5*", "containernetworking-plugins=1.1.1*",
		"docker-registry=2.8.2*", "busybox-static=1:1.35.0*")
)

// The programs of the real node, and the clients that are tested and measured beside the gate.
var (
	Kubelet    = Packaged{kubernetesPackages, "bin/kubelet"}
	Scheduler  = Packaged{kubernetesPackages, "bin/kube-scheduler"}
	Kubectl    = Packaged{clientPackages, "bin/kubectl"}
	Helm       = Packaged{clientPackages, "bin/helm"}
	Redis      = Packaged{argoCDPackages, "bin/redis-server"}
	Helm3      = Packaged{argoCDPackages, "bin/helm"}
	Containerd = Packaged{runtimePackages, "usr/bin/containerd"}
	Runc       = Packaged{runtimePackages, "usr/sbin/runc"}
	CNIPlugin  = Packaged{runtimePackages, "usr/lib/cni/ptp"}
	Registry   = Packaged{runtimePackages, "usr/bin/docker-registry"}
	BusyBox    = Packaged{runtimePackages, "bin/busybox"}
)
