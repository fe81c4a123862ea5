package runner

import (
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

func TestArgumentsWithSecretNames(t *testing.T) {
	const value = "plum-Tart7"
	for line, secret := range map[string]bool{
		"--password VALUE":                      true,
		"--kube-token=VALUE":                    true,
		"--set db.password=VALUE":               true,
		"--set tag=v42,auth.apiKey=VALUE,a=b":   true,
		"--set-string=db.password=VALUE":        true,
		"--from-literal=API_TOKEN=VALUE":        true,
		"--repo https://ci:VALUE@charts.test/x": true,
		"--set tag=VALUE":                       false,
		"--set password=hunter22,tag=VALUE":     false,
		"--set auth.existingSecret=VALUE":       false,
		"--password-file VALUE":                 false,
		"--pass-credentials VALUE":              false,
		"--token=x VALUE":                       false,
	} {
		var secrets sanitize.Secrets
		learnArguments(&secrets, strings.Fields(strings.ReplaceAll(line, "VALUE", value)))
		if masked := secrets.Mask("it is "+value) != "it is "+value; masked != secret {
			t.Errorf("%s: masked is %t", line, masked)
		}
	}
}

func TestVariablesWithSecretNames(t *testing.T) {
	folder := t.TempDir()
	var secrets sanitize.Secrets
	learnVariables(&secrets, []string{
		"REGISTRY_PASSWORD=plum-Tart7", "DATABASE_URL=postgres://shop:fig-Roll88@db/shop", "SIGNING_KEY=/base64/looks/like/a/path",
		"PWD=" + folder, "SSH_AUTH_SOCK=" + folder, "TOKEN_TTL=3600000", "GIT_AUTHOR_NAME=Somebody",
	})
	const harmless = " 3600000 Somebody "
	if got := secrets.Mask("plum-Tart7 fig-Roll88 /base64/looks/like/a/path" + harmless + folder); got != "*** *** ***"+harmless+folder {
		t.Errorf("got %q", got)
	}
}
