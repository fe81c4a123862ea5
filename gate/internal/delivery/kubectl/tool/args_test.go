package tool

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/shell"
)

func parse(t *testing.T, line string, env ...string) (*Tool, error) {
	t.Helper()
	tool, _, err := Parse(strings.Fields(line), append(shell.Env{"HOME=" + t.TempDir()}, env...))
	return tool, err
}

func TestListingRepeatsWhatChoosesTheObjects(t *testing.T) {
	for line, want := range map[string]string{
		"kubectl apply -f a.yaml -f b.yaml --server-side -o yaml":             "--filename=a.yaml --filename=b.yaml",
		"/bin/kubectl -n apply --user=ci apply -Rf dir -l a=b -v 9":           "--namespace=apply --user=ci --recursive=true --filename=dir --selector=a=b",
		"kubectl.exe apply -k overlay --dry-run=none --validate -s https://x": "--kustomize=overlay --server=https://x",
	} {
		tool, err := parse(t, line)
		if tool == nil || err != nil {
			t.Fatalf("%s: got %v and %v", line, tool, err)
		}
		got := strings.Join(tool.command.listing()[5:], " ")
		if got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestConnectionComesFromTheCommand(t *testing.T) {
	_, got, err := Parse(strings.Fields("kubectl --kubeconfig k apply -nshop -f x --as bot --request-timeout 5s"), shell.Env{"KUBERC=off"})
	o := got.Overrides
	if err != nil || got.Kubeconfig != "k" || o.Context.Namespace != "shop" || o.AuthInfo.Impersonate != "bot" || o.Timeout != "" {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestOtherCommandsAreNotTaken(t *testing.T) {
	for _, line := range []string{
		"", "make apply", "kubectl", "kubectl set image deployment/web app=apply", "kubectl -n apply create -f x",
		"kubectl apply set-last-applied -f x --create-annotation", "kubectl argo rollouts restart apply --in 1s",
	} {
		if tool, err := parse(t, line); tool != nil || err != nil {
			t.Errorf("%s: got %v and %v", line, tool, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for flags, want := range map[string]string{
		"-f x --dry-run":              "deploys nothing",
		"-f x --dry-run=server":       "deploys nothing",
		"-f x --dry_run client":       "deploys nothing",
		"-h":                          "deploys nothing",
		"":                            "needs -f or -k",
		"-f a.yaml b.yaml":            `"b.yaml"`,
		"-f x --new-flag":             "cannot be sure",
		"-f":                          "cannot be sure",
		"-f x --subresource status":   "cannot be sure",
		"-f a.yaml,/dev/stdin":        "is a pipe",
		"-f /dev/fd/63 --server-side": "is a pipe",
	} {
		if _, err := parse(t, "kubectl apply "+flags); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
	}
}

func TestPreferences(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kuberc")
	for _, c := range []struct {
		option, flags string
		refused       bool
	}{{"server-side", "", false}, {"namespace", "", true}, {"namespace", "-n shop", false}, {"dry-run", "", true}} {
		text := "kind: Preference\ndefaults:\n- command: apply\n  options: [{name: " + c.option + ", default: x}]\n"
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := parse(t, "kubectl apply -f x "+c.flags, "KUBERC="+path); (err != nil) != c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
