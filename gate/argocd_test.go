package gate

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	argoToken = "eyJhbGciOi.a-token-for-the-tests.c2lnbmF0dXJl"
	myCommit  = "1111111111111111111111111111111111111111"
)

// syncedApp answers as Argo CD does for an app of one ConfigMap. How it behaves
// with workloads is tested on the real one, and by the recordings made there.
func syncedApp(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, path, _ := strings.Cut(r.URL.Path, "/api/v1/applications/shop")
	switch {
	case r.Header.Get("Authorization") != "Bearer "+argoToken:
		refuse(http.StatusUnauthorized, 16, "invalid session: token is expired")(w, r)
	case path == "":
		_, _ = fmt.Fprintf(w, `{"metadata": {"name": "shop"}, "spec": {"source": {"repoURL": "https://git.example.com/shop"}},
			"status": {"sync": {"status": "Synced", "revision": %q}, "resources": [{"kind": "ConfigMap", "name": "settings", "status": "Synced"}]}}`, myCommit)
	case path == "/manifests":
		_ = json.NewEncoder(w).Encode(map[string][]string{"manifests": {`{"kind": "ConfigMap", "metadata": {"name": "settings"}}`}})
	default:
		_, _ = fmt.Fprint(w, "{}")
	}
}

func refuse(status, code int, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, `{"error": %q, "code": %d, "message": %[1]q}`, message, code)
	}
}

// at answers the first requests for a path that ends so with another handler; all of them if times is 0.
func at(suffix string, times int64, handler http.HandlerFunc) http.HandlerFunc {
	var count atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, suffix) && (times == 0 || count.Add(1) <= times) {
			handler(w, r)
		} else {
			syncedApp(w, r)
		}
	}
}

// argoServer returns the environment for a server that only allows GET.
func argoServer(t *testing.T, handler http.HandlerFunc, opts string) []string {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("the gate sent %s %s", r.Method, r.URL)
		}
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	certificate := spill(t, filepath.Join(t.TempDir(), "argo cd.crt"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	return []string{
		"ARGOCD_SERVER=" + strings.TrimPrefix(server.URL, "https://"), "ARGOCD_AUTH_TOKEN=" + argoToken + "\n",
		fmt.Sprintf("ARGOCD_OPTS=--grpc-web --server-crt '%s' %s", certificate, opts), "KUBECONFIG=" + spill(t, filepath.Join(t.TempDir(), "kubeconfig"), "{not one"),
	}
}

func waitForApp(env []string, flags ...string) outcome {
	return runGate(env, "", append([]string{"wait", "--strict", "--argocd-app", "shop", "--git-revision", myCommit, "--timeout", "1m"}, flags...)...)
}

func TestArgoCDAnswers(t *testing.T) {
	loginPage := func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<html>Sign in</html>") }
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		flags   []string
		code    int
		texts   []string
	}{
		"synced":           {syncedApp, nil, 0, []string{"commit 1111111 is synced"}},
		"bad token":        {syncedApp, []string{"--argocd-token", "another-token"}, 2, []string{"BadArgoCDToken", "token is expired"}},
		"no such app":      {refuse(403, 7, "permission denied"), nil, 2, []string{"AppNotFound", `"shop"`}},
		"login page":       {loginPage, nil, 2, []string{"BadArgoCDServer", "login page"}},
		"other JSON":       {func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "{}") }, nil, 2, []string{"BadArgoCDServer", "not an Application"}},
		"wrong root path":  {http.NotFound, nil, 2, []string{"BadArgoCDServer", "root path"}},
		"no such commit":   {at("/metadata", 0, refuse(500, 2, "not our ref")), nil, 2, []string{"CommitNotFound", "not our ref"}},
		"does not render":  {at("/manifests", 0, refuse(400, 9, "Manifest generation error (cached): rpc error: code = Unknown desc = bad app.yaml")), nil, 1, []string{"ManifestError", "render: bad app.yaml"}},
		"repo server away": {at("/manifests", 3, refuse(503, 14, "connection refused")), nil, 0, nil},
		"cluster away":     {at("/manifests", 3, refuse(500, 2, "error getting server version")), nil, 0, nil},
		"short outage":     {at("/resource-tree", 2, refuse(403, 7, "permission denied")), nil, 0, []string{"retrying", "is back"}},
		"long outage":      {at("/resource-tree", 0, refuse(500, 2, "redis is down")), []string{"--max-outage", "1s"}, 2, []string{"ClusterUnreachable", "redis is down"}},
		"token runs out":   {at("/resource-tree", 0, refuse(401, 16, "token is expired")), nil, 2, []string{"BadArgoCDToken"}},
		"token is echoed":  {at("/manifests", 0, refuse(400, 9, "got "+argoToken)), nil, 1, nil},
		"no such workload": {syncedApp, []string{"deployment/web"}, 2, []string{`no Deployment "web"`}},
		"unusable image":   {syncedApp, []string{"--image", "web:v2"}, 2, []string{"NoRollouts"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			recording := filepath.Join(t.TempDir(), "recording.jsonl")
			o := waitForApp(argoServer(t, c.handler, ""), append(c.flags, "--record", recording)...)
			o.expect(t, c.code, c.texts...)
			if strings.Contains(o.stdout+o.stderr+slurp(t, recording), argoToken) {
				t.Error("the token reached the log or the recording")
			}
			runGate(nil, "", "replay", recording).expect(t, c.code)
		})
	}
}

func TestArgoCDRedirectIsNotFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the gate followed the redirect") }))
	defer elsewhere.Close()
	o := waitForApp(argoServer(t, http.RedirectHandler(elsewhere.URL+"/login?state=private", http.StatusFound).ServeHTTP, ""))
	if o.expect(t, 2, "BadArgoCDServer", "redirects to "+elsewhere.URL+"/login"); strings.Contains(o.stderr, "private") {
		t.Error("the redirect's query was shown")
	}
}

func TestArgoCDConnectionOptions(t *testing.T) {
	env := argoServer(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/cd/api/") || r.Header.Get("X-Team") != "the shop" || r.URL.Query().Get("appNamespace") != "team" {
			t.Errorf("got %s with X-Team %q", r.URL, r.Header.Get("X-Team"))
		}
		syncedApp(w, r)
	}, `--grpc-web-root-path /cd/ --loglevel debug -H "X-Team: the shop"`)
	runGate(env, "", "wait", "--argocd-app", "team/shop").expect(t, 0, "app team/shop")

	env = argoServer(t, syncedApp, "")
	waitForApp(append(env, "ARGOCD_OPTS=--insecure")).expect(t, 0)
	for setting, text := range map[string]string{
		"ARGOCD_OPTS=": "certificate", "ARGOCD_OPTS=--core": "need a kubeconfig", "ARGOCD_OPTS=--header 'open": "ARGOCD_OPTS",
		"ARGOCD_OPTS=--server-crt missing.crt": "missing.crt", "ARGOCD_SERVER=": "set ARGOCD_SERVER", "ARGOCD_AUTH_TOKEN=": "ARGOCD_AUTH_TOKEN is empty",
	} {
		waitForApp(append(env, setting)).expect(t, 2, text)
	}
}

func TestArgoCDRefusesFlagsBeforeAnyRequest(t *testing.T) {
	env := argoServer(t, func(http.ResponseWriter, *http.Request) { t.Error("the gate made a request") }, "")
	for args, text := range map[string]string{
		"wait --argocd-app shop --on-pause promote":     "only reads",
		"wait --argocd-app shop --on-failure abort":     "revert the commit",
		"rbac --argocd-app shop --on-failure rollback":  "only reads",
		"abort checkout --argocd-app shop --revision 2": "only reads",
		"wait --argocd-app shop --deploy true":          "push first",
		"wait --argocd-app shop -l app=web":             "do not apply",
		"wait --argocd-app shop --strict":               "give --git-revision",
		"wait --argocd-app shop --git-revision main":    "not a commit's SHA",
		"wait --argocd-app ../shop":                     "not an app's NAME",
		"wait checkout --git-revision " + myCommit:      "needs --argocd-app",
	} {
		runGate(env, "", strings.Fields(args)...).expect(t, 2, text)
	}
}

func TestArgoCDPolicyIsAsDocumented(t *testing.T) {
	policy := runGate(nil, "", "rbac", "--argocd-app", "shop").stdout
	if page := strings.ReplaceAll(slurp(t, "../docs/argocd.md"), "\n   ", "\n"); policy == "" || !strings.Contains(page, policy) {
		t.Errorf("docs/argocd.md should show:\n%s", policy)
	}
	if policy := runGate(nil, "", "rbac", "--argocd-app", "team/shop", "--log-lines", "0").stdout; strings.Contains(policy, "logs") || !strings.Contains(policy, "*/team/shop,") {
		t.Errorf("got:\n%s", policy)
	}
}
