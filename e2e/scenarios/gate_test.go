package scenarios

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
)

// gate is one run of the binary.
type gate struct {
	*scenario
	// label names its recording: the scenario, and then the situation given to named.
	label string
	// command is wait unless it is set.
	command string
	args    []string
	env     []string
	stdin   string
	// access is what its kubeconfig will hold; change it before start.
	access cluster.Access
	proxy  *faultproxy.Proxy
	dir    string

	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
	exitedAt       time.Time
	plugin         *pluginRun
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// gate starts "rollout-gate wait" with these arguments.
func (s *scenario) gate(args ...string) *gate {
	s.Helper()
	return s.prepare(args...).start()
}

// prepare sets a gate up under the least Role for its arguments.
func (s *scenario) prepare(args ...string) *gate {
	s.Helper()
	return s.prepareAs(s.leastRole(args...), args...)
}

func (s *scenario) leastRole(args ...string) []rbacv1.PolicyRule {
	s.Helper()
	printed, err := exec.Command(gateBinary, append([]string{"rbac"}, args...)...).CombinedOutput()
	if err != nil {
		s.Fatalf("rbac: %v\n%s", err, printed)
	}
	var role rbacv1.Role
	s.must(yaml.UnmarshalStrict(printed, &role))
	return role.Rules
}

// without returns the rules less those on the named resources.
func without(rules []rbacv1.PolicyRule, resources ...string) []rbacv1.PolicyRule {
	return slices.DeleteFunc(rules, func(r rbacv1.PolicyRule) bool { return slices.Contains(resources, r.Resources[0]) })
}

func (s *scenario) prepareAs(rules []rbacv1.PolicyRule, args ...string) *gate {
	s.Helper()
	s.gates++
	g := &gate{scenario: s, label: s.name, args: args, dir: s.TempDir(), exited: make(chan struct{})}
	var err error
	g.access, err = s.Identity(fmt.Sprint("gate-", s.gates), rules...)
	s.must(err)
	g.proxy, err = faultproxy.Interpose(&g.access)
	s.must(err)
	s.Cleanup(g.proxy.Close)
	g.proxy.OnPatch(s.HoldNudges)
	return g
}

// named says which situation this gate is in, such as "late" for one that starts
// after the update has ended. Only one gate of a scenario may go without.
func (g *gate) named(situation string) *gate {
	g.label = g.name + "." + situation
	return g
}

func (g *gate) file(name string) string { return filepath.Join(g.dir, name) }

func (g *gate) read(name string) string {
	g.Helper()
	content, err := os.ReadFile(g.file(name))
	g.must(err)
	return string(content)
}

func (g *gate) start() *gate {
	g.Helper()
	kubeconfig, err := g.cluster.WriteKubeconfig(g.access)
	g.must(err)
	g.cmd = exec.Command(gateBinary, append([]string{cmp.Or(g.command, "wait")}, g.args...)...)
	g.cmd.Env = append([]string{
		"KUBECONFIG=" + kubeconfig, "PATH=" + os.Getenv("PATH"),
		"ROLLOUT_GATE_RESULT_FILE=" + g.file("result.json"), "ROLLOUT_GATE_RECORD=" + g.file("recording.jsonl"),
		"ROLLOUT_GATE_JUNIT=" + g.file("junit.xml"), "ROLLOUT_GATE_MARKDOWN=" + g.file("summary.md"), "ROLLOUT_GATE_DOTENV=" + g.file("gate.env"),
	}, g.env...)
	g.cmd.Stdin, g.cmd.Stdout, g.cmd.Stderr = strings.NewReader(g.stdin), &g.stdout, &g.stderr
	g.must(g.cmd.Start())
	go func() {
		_ = g.cmd.Wait() // the exit code is read from ProcessState
		g.exitedAt = time.Now()
		close(g.exited)
	}()
	g.Cleanup(func() {
		g.kill()
		if g.Failed() {
			g.Logf("rollout-gate %s\n%s%s", strings.Join(g.cmd.Args[1:], " "), &g.stderr, &g.stdout)
			g.keepRecording()
		}
	})
	return g
}

// keepRecording saves the recording of a failed scenario, to be replayed.
func (g *gate) keepRecording() {
	kept := filepath.Join(os.TempDir(), "rollout-gate-failed-"+g.label+".jsonl")
	if content, err := os.ReadFile(g.file("recording.jsonl")); err == nil && os.WriteFile(kept, content, 0o600) == nil {
		g.Log("its recording is in", kept)
	}
}

func (g *gate) kill() {
	_ = g.cmd.Process.Kill() // it may have exited
	<-g.exited
}

func (g *gate) running() bool {
	select {
	case <-g.exited:
		return false
	default:
		return true
	}
}

// await returns once the gate has printed the text.
func (g *gate) await(text string) *gate {
	g.Helper()
	g.eventually(fmt.Sprintf("the gate to print %q", text), func() bool {
		running := g.running()
		printed := strings.Contains(g.stderr.String(), text)
		if !printed && !running {
			g.Fatalf("the gate exited before it printed %q", text)
		}
		return printed
	})
	return g
}

// keepsWaiting asserts that the gate does not exit for that long.
func (g *gate) keepsWaiting(d time.Duration) *gate {
	g.Helper()
	select {
	case <-g.exited:
		g.Fatalf("the gate exited, and should have kept waiting for %s", d)
	case <-time.After(d):
	}
	return g
}

var (
	promoting = []string{"--on-pause", "promote"}
	aborting  = []string{"--on-failure", "abort"}
)
