package scenarios

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
)

// usePlugin gives the gate a credential plugin that is this shell script.
func (g *gate) usePlugin(script string) {
	g.must(os.WriteFile(g.file("plugin.sh"), []byte(script), 0o600))
	g.access.Exec = &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: "sh", Args: []string{g.file("plugin.sh")}, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
	}
}

func TestCredentials(t *testing.T) {
	t.Parallel()
	on(t, "token-expires", func(s *scenario) {
		a := s.deploy(app{strategy: canary(manualPause)}).at("v2")
		g := s.prepare(checkout, "--image", a.image())
		renewed := s.prepare(checkout).access.Token
		issue := func(token string) {
			s.must(os.WriteFile(g.file("credential"), fmt.Appendf(nil, `{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q}}`, token), 0o600))
		}
		issue(g.access.Token)
		g.usePlugin("echo '::error::logging in' >&2; cat " + g.file("credential"))
		s.apply(a.yaml())
		g.start().await("paused until promoted")
		issue(renewed)
		s.must(s.Delete("ServiceAccount", "gate-1")) // which ends its token
		g.repeatedly(time.Second, g.proxy.EndWatches)
		s.eventually("a 401", func() bool {
			return g.sent(func(r faultproxy.Request) bool { return r.Status == http.StatusUnauthorized })
		})
		s.must(s.Promote(checkout))
		g.ends(passed, "Completed")
		s.check(!strings.Contains("\n"+g.stderr.String(), "\n::error"), "the plugin's output went around the sanitiser")
	}, v110)
	on(t, "plugin-hangs", func(s *scenario) {
		for situation, flags := range map[string][]string{"read-only": nil, "may-abort": aborting} {
			g := s.prepare(append([]string{checkout, "--timeout", "2s"}, flags...)...).named(situation)
			g.usePlugin("while kill -0 $PPID 2>/dev/null; do sleep 1; done")
			began := time.Now()
			g.start().ends(errored, "ClusterUnreachable", "credential plugin")
			s.check(g.exitedAt.Sub(began) < 5*time.Second, "took %s under --timeout 2s", g.exitedAt.Sub(began))
		}
	}, v110)
}
