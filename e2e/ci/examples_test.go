package ci

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

func TestSampleRolloutsCanBeReleased(t *testing.T) {
	t.Parallel()
	firstExit := map[string]int{"canary.yaml": 0, "staged.yaml": 3, "blue-green.yaml": 3}
	samples, err := os.ReadDir(filepath.Join(root, "examples/rollouts"))
	check(t, err)
	for _, sample := range samples {
		t.Run(sample.Name(), func(t *testing.T) {
			t.Parallel()
			s, dir := openShop(t, sample.Name()), t.TempDir()
			write(t, filepath.Join(dir, "rollout.yaml"), s.manifest("v2"))
			s.deploy("v2")
			wait := func(onPause string, code int) {
				wantExit(t, code, command(t, dir, nil, gate, "wait", "--strict", "-f", "rollout.yaml", "--kubeconfig", s.kubeconfig, "--timeout", "90s", "--on-pause", onPause))
				s.wantPromoted(code == 0)
			}
			wait("exit", firstExit[sample.Name()])
			wait("promote", 0)
		})
	}
}

// installJob applies the in-cluster example, and returns the container that a
// kubelet would start and the access that it would have.
func installJob(t *testing.T, s *shop) (corev1.Container, cluster.Access) {
	t.Helper()
	check(t, s.Patch("Namespace", s.Name, `{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`))
	check(t, s.Apply(read(t, root, "examples/in-cluster/role.yaml")))
	check(t, s.Apply(read(t, root, "examples/in-cluster/job.yaml")))
	created, err := s.WaitFor(cluster.Pod, "", func(pod *cluster.Object) bool { return pod.GetLabels()["job-name"] != "" })
	check(t, err)
	// The sample Rollouts are kept too short to meet that standard.
	check(t, s.Patch("Namespace", s.Name, `{"metadata": {"labels": null}}`))

	core := s.cluster.Client.CoreV1()
	pod, err := core.Pods(s.Name).Get(t.Context(), created.GetName(), metav1.GetOptions{})
	check(t, err)
	request, err := core.ServiceAccounts(s.Name).CreateToken(t.Context(), pod.Spec.ServiceAccountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	check(t, err)
	access := s.Admin()
	access.Token = request.Status.Token
	return pod.Spec.Containers[0], access
}

func TestInClusterJobHasTheRoleThatItNeeds(t *testing.T) {
	t.Parallel()
	s, dir := openShop(t, "canary.yaml"), t.TempDir()
	container, access := installJob(t, s)

	_, role, _ := strings.Cut(read(t, root, "examples/in-cluster/role.yaml"), "\n")
	if want := mustRun(t, command(t, dir, nil, gate, append([]string{"rbac"}, container.Args[1:]...)...)); role != want {
		t.Errorf("below its first line, examples/in-cluster/role.yaml should be:\n%s", want)
	}

	kubeconfig, err := s.cluster.WriteKubeconfig(access)
	check(t, err)
	s.deploy("v2")
	// The last --dotenv wins, which keeps the report out of this machine's /dev.
	log := mustRun(t, command(t, dir, nil, gate, append(container.Args, "--kubeconfig", kubeconfig, "--timeout=90s", "--dotenv=report")...))
	wantText(t, read(t, dir, "report"), "GATE_VERDICT=passed\n", "GATE_REVISION=2\n")
	if strings.Contains(log, "warning") {
		t.Errorf("the Job's Role is not enough:\n%s", log)
	}
	s.wantPromoted(true)
}
