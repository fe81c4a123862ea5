//go:build real

package scenarios

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/registry"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

const realNode = true

// onRealNode runs a story on the real kubelet, in parallel with all others.
// The test's name must start with TestReal. The scenario is called real-NAME.
func onRealNode(t *testing.T, name string, story func(s *scenario)) {
	t.Helper()
	on(t, "real-"+name, func(s *scenario) {
		s.Timeout = 3 * time.Minute // a real back-off is long
		// Containers that go on running would take CPU from the other scenarios.
		s.Cleanup(func() {
			for _, kind := range []cluster.Kind{cluster.Rollout, cluster.Deployment, "StatefulSet", "DaemonSet", "Job"} {
				objects, _ := s.List(kind, "")
				for _, o := range objects {
					_ = s.Delete(kind, o.GetName())
				}
			}
		})
		defer func() {
			if s.Failed() {
				pods, _ := s.client(tools.Kubectl, "get", "pods,events")
				logs, _ := s.client(tools.Kubectl, "logs", "--selector=app", "--all-containers", "--prefix")
				s.Log("\n" + pods + logs)
			}
		}()
		story(s)
	}, v110)
}

// repository starts the name of each of the scenario's images.
func (s *scenario) repository() string { return registry.Host + "/" + s.name + "/" }

// push makes an image available. Until then, a pull of it fails.
func (s *scenario) push(image string) {
	s.Helper()
	s.must(s.cluster.Registry.Push(s.Context(), image))
}

// pushed returns the app with real images. The tags v1, v2 and v3 exist.
func (s *scenario) pushed(a app) app {
	s.Helper()
	a.repository = s.repository()
	for _, tag := range []string{"v1", "v2", "v3"} {
		s.push(a.at(tag).image())
	}
	return a
}

// shell is the container field that runs a command in BusyBox. Without it, a
// container runs registry.Serve, which passes the probe of probed.
func shell(command string) string {
	return fmt.Sprintf("command: [sh, -c, %q]", registry.Script(command))
}

// client runs tools.Kubectl or tools.Helm as an administrator of the namespace, and returns its output.
func (s *scenario) client(program tools.Program, args ...string) (string, error) {
	s.Helper()
	path, err := program.Path(s.Context())
	s.must(err)
	kubeconfig, err := s.cluster.WriteKubeconfig(s.Admin())
	s.must(err)
	cmd := exec.CommandContext(s.Context(), path, args...)
	cmd.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + s.TempDir(), "PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", cmd, err, out)
	}
	return string(out), err
}

func TestRealNode(t *testing.T) {
	t.Parallel()
	onRealNode(t, "canary-passes", func(s *scenario) {
		a := s.deploy(s.pushed(app{replicas: "1", container: probed, strategy: canary(half, pause(2))})).at("v2")
		a.container += ", " + shell("echo listening; "+registry.Serve)
		s.release(a).ends(passed, "Completed").warns()
		log, err := s.client(tools.Kubectl, "logs", s.currentPods()[0].GetName())
		s.must(err)
		s.check(log == "listening\n", "got the log %q", log)
		version, err := s.client(tools.Helm, "version", "--short")
		s.must(err)
		s.check(strings.HasPrefix(version, "v4."), "got Helm %s", version)
	})
}
