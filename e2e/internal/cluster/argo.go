package cluster

import (
	"fmt"
	"os/exec"
	"strings"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// Argo runs the real kubectl-argo-rollouts in the namespace and returns its output.
func (n *Namespace) Argo(args ...string) (string, error) {
	n.resumeNudges()
	path, err := tools.KubectlPlugin.Path(n.cluster.life)
	if err != nil {
		return "", err
	}
	ctx, cancel := n.context()
	defer cancel()
	cmd := exec.CommandContext(ctx, path, append([]string{"--namespace=" + n.Name}, args...)...)
	cmd.Env = []string{"KUBECONFIG=" + n.cluster.Kubeconfig, "HOME=" + n.cluster.Dir}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl argo rollouts %s: %w: %s", strings.Join(args, " "), err, out)
	}
	return string(out), err
}

// Promote ends a pause, or skips the step that is running.
func (n *Namespace) Promote(rollout string) error { return n.act("promote", rollout) }

// PromoteFull skips all remaining steps and analysis.
func (n *Namespace) PromoteFull(rollout string) error { return n.act("promote", "--full", rollout) }

// Abort aborts the update in progress.
func (n *Namespace) Abort(rollout string) error { return n.act("abort", rollout) }

// Retry starts an aborted update again.
func (n *Namespace) Retry(rollout string) error { return n.act("retry", "rollout", rollout) }

// Restart replaces the pods without a new revision.
func (n *Namespace) Restart(rollout string) error { return n.act("restart", rollout) }

func (n *Namespace) act(args ...string) error {
	_, err := n.Argo(args...)
	return err
}
