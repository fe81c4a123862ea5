package deployer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

const twoClusters = `{apiVersion: v1, kind: Config, current-context: staging,
clusters: [{name: staging, cluster: {server: "https://127.0.0.1:1"}}, {name: prod, cluster: {server: "https://127.0.0.1:2"}}],
contexts: [{name: staging, context: {cluster: staging, namespace: shop}}, {name: prod, context: {cluster: prod}}]}`

func TestGateMustWatchWhereTheCommandDeploys(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, name := range []string{"config", "other"} {
		if err := os.WriteFile(name, []byte(twoClusters), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ gate, command, want string }{
		{"", "context=prod namespace=a", ""},
		{"context=prod namespace=a", "context=prod namespace=a", ""},
		{"context=staging namespace=shop kubeconfig=config cluster=staging", "", ""},
		{"token=readonly-token", "", ""},
		{"kubeconfig=./other", "kubeconfig=other", ""},
		{"context=prod", "", `--context gives "prod", but the command uses "staging"`},
		{"context=staging", "context=prod", `--context gives "staging", but the command uses "prod"`},
		{"namespace=cart", "", `--namespace gives "cart", but the command uses "shop"`},
		{"namespace=shop", "context=prod", `--namespace gives "shop", but the command uses "default"`},
		{"kubeconfig=other", "", "--kubeconfig names another file"},
		{"cluster=prod", "", "--cluster gives"},
		{"server=https://127.0.0.1:3", "", "--server"},
		{"token=first-token", "token=second-token", "--token is not the command's"},
		{"", "context=absent", `"absent"`},
	} {
		gate, command := configOf(c.gate), configOf(c.command)
		gate.KubeconfigEnv, gate.Secrets = filepath.Join(dir, "config"), &sanitize.Secrets{}
		err := Connection{Kubeconfig: command.Kubeconfig, Overrides: command.Overrides}.CheckAgainst(gate)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("gate %q, command %q: got %v, want %q", c.gate, c.command, err, c.want)
		}
	}
}

func configOf(pairs string) kube.Config {
	var config kube.Config
	for pair := range strings.FieldsSeq(pairs) {
		flag, value, _ := strings.Cut(pair, "=")
		for _, s := range (Connection{}).settings(&config) {
			if s.flag == flag {
				*s.gate = value
			}
		}
	}
	return config
}
