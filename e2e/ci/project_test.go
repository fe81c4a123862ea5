//go:build examples || gitlab

package ci

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// project is a user's repository that deploys to a shop.
type project struct {
	*shop
	dir string
}

func newProject(t *testing.T, sample string) project {
	t.Helper()
	p := project{openShop(t, sample), t.TempDir()}
	p.add("k8s/rollout.yaml", p.sample)
	p.add("smoke-test.sh", "#!/bin/sh\necho the smoke test passed\n")
	return p
}

func (p project) add(name, content string) {
	p.t.Helper()
	write(p.t, filepath.Join(p.dir, name), content)
}

func (p project) failSmokeTest() {
	p.t.Helper()
	p.add("smoke-test.sh", "#!/bin/sh\nexit 1\n")
}

// example returns a file of examples/ with this shop's namespace and a short soak.
func (p project) example(path string) string {
	p.t.Helper()
	return strings.NewReplacer(
		"-n shop", "-n "+p.Name, "namespace: shop", "namespace: "+p.Name,
		"soak 2m", "soak 2s", "soak: 2m", "soak: 2s", "SOAK: 2m", "SOAK: 2s",
	).Replace(read(p.t, root, "examples", path))
}

// commit commits every file, and returns the hash that the examples use as the image's tag.
func (p project) commit() string {
	p.t.Helper()
	for _, args := range []string{"init -b main", "add .", "-c user.name=test -c user.email=test@example.com commit --allow-empty -m test"} {
		mustRun(p.t, command(p.t, p.dir, nil, "git", strings.Fields(args)...))
	}
	return strings.TrimSpace(mustRun(p.t, command(p.t, p.dir, nil, "git", "rev-parse", "HEAD")))
}

// runnerEnv is the environment of a runner that has kubectl, Helm and the given programs.
func runnerEnv(t *testing.T, programs ...string) []string {
	t.Helper()
	for _, client := range []tools.Program{tools.Kubectl, tools.Helm} {
		program, err := client.Path(t.Context())
		check(t, err)
		programs = append(programs, program)
	}
	bin := t.TempDir()
	for _, program := range programs {
		check(t, os.Symlink(program, filepath.Join(bin, filepath.Base(program))))
	}
	return []string{"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH"), "ROLLOUT_GATE_TIMEOUT=3m", "NO_COLOR=1"}
}

// shellEnv is that of a runner that has the gate, and the shop's kubeconfig.
func (p project) shellEnv() []string {
	p.t.Helper()
	return append(runnerEnv(p.t, gate), "KUBECONFIG="+p.kubeconfig)
}

// takeOver returns a command that starts revision 3 with the image of revision 2,
// and ends when that waits at 20% too. Only the revision tells the two apart.
func (p project) takeOver() string {
	return "export KUBECONFIG=" + p.kubeconfig + ` && kubectl patch rollout checkout --type=merge -p '{"spec":{"template":{"metadata":{"annotations":{"by":"another pipeline"}}}}}' && ` +
		gate + ` wait checkout --annotation 'by=another pipeline' --until weight=20`
}
