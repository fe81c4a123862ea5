package tool

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReleaseOfACommand(t *testing.T) {
	for line, want := range map[string]string{
		"helm upgrade --install shop ./chart":                       "shop",
		"/usr/bin/helm -n prod upgrade -i --set a=b shop ./chart":   "shop",
		"helm upgrade --values upgrade --wait shop ./chart":         "shop",
		"helm upgrade --server-side auto --wait=legacy shop chart":  "shop",
		"helm install --server-side shop chart --dry-run=none":      "shop",
		"helm.exe install -nprod -f a.yaml -fb.yaml shop oci://a/b": "shop",
		"helm secrets upgrade shop ./chart":                         "",
		"helm rollback shop 1":                                      "",
		"helmfile upgrade shop ./chart":                             "",
	} {
		command, err := parseCommandLine(strings.Fields(line))
		got := ""
		if command != nil {
			got = command.release
		}
		if got != want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", line, got, err, want)
		}
	}
}

func TestCommandsThatCannotBeGated(t *testing.T) {
	for line, want := range map[string]string{
		"helm upgrade shop chart --dry-run":        "deploys nothing",
		"helm upgrade shop chart --dry-run=server": "deploys nothing",
		"helm upgrade --help":                      "deploys nothing",
		"helm install chart --generate-name":       "must know the release's name",
		"helm upgrade shop":                        "a release's name and a chart",
		"helm upgrade --new-flag value shop chart": "cannot be sure",
	} {
		if _, err := parseCommandLine(strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestFlagsWinOverVariables(t *testing.T) {
	command, err := parseCommandLine(strings.Fields("helm upgrade shop chart -n flag --kube-as-group a --kube-as-group b"))
	if err != nil {
		t.Fatal(err)
	}
	got := connectionOf(command, []string{"HELM_NAMESPACE=variable", "HELM_KUBECONTEXT=prod", "HELM_KUBEASGROUPS=c"}).Overrides
	want := []any{"flag", "prod", []string{"a", "b"}}
	if diff := cmp.Diff(want, []any{got.Context.Namespace, got.CurrentContext, got.AuthInfo.ImpersonateGroups}); diff != "" {
		t.Error(diff)
	}
}

func TestRollbackRepeatsOnlyWhatItUnderstands(t *testing.T) {
	command, err := parseCommandLine(strings.Fields(
		"helm upgrade shop chart --kube-token hidden --server-side=false --no-hooks --timeout 9m --wait --set a=b --history-max 2"))
	if err != nil {
		t.Fatal(err)
	}
	flags, err := connectionFlags("", connectionOf(command, []string{"HELM_KUBECONTEXT=prod"}).Overrides)
	c := client{program: "helm", flags: flags, rollbackFlags: command.repeat(passedToRollback...)}
	const want = "helm rollback shop 4 --history-max=0 --kube-context=prod --server-side=false --no-hooks=true --timeout=9m"
	if got := strings.Join(c.rollbackArgs("shop", 4), " "); got != want || err != nil {
		t.Errorf("got %s and %v", got, err)
	}
}
