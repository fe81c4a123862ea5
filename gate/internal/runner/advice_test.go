package runner

import "testing"

func TestAdvisedCommandsReachTheSameCluster(t *testing.T) {
	a := address{kubeconfig: "/ci/kube config", context: "arn:aws:eks:eu-west-1:1:cluster/prod"}
	const flags = " --kubeconfig '/ci/kube config' --context arn:aws:eks:eu-west-1:1:cluster/prod"
	for advice, want := range map[string]string{
		"run `rollout-gate retry web -n shop`, or wait": "run `rollout-gate retry web -n shop" + flags + "`, or wait",
		"`kubectl delete pod db-0 -n shop`":             "`kubectl delete pod db-0 -n shop" + flags + "`",
		"`helm history shop -n shop`": "`helm history shop -n shop --kubeconfig '/ci/kube config' " +
			"--kube-context arn:aws:eks:eu-west-1:1:cluster/prod`",
		"`helm history shop -n shop --kubeconfig a --kube-context b`": "`helm history shop -n shop --kubeconfig a --kube-context b`",
		"`kubectl get pods --namespace=shop`":                         "`kubectl get pods --namespace=shop" + flags + "`",
		"see `rollout-gate --help`, and give -n to `kubectl`":         "see `rollout-gate --help`, and give -n to `kubectl`",
	} {
		if got := a.complete(advice); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
