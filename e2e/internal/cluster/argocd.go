package cluster

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// ArgoCDAccount is the local account that tokens are made for. It has no right until Allow gives it one.
const ArgoCDAccount = "rollout-gate"

// ArgoCD is a running Argo CD with stock settings, in the namespace argocd.
type ArgoCD struct {
	// Server is HOST:PORT, and Certificate the path of its self-signed certificate.
	Server, Certificate string
	// AdminToken may do anything.
	AdminToken string
	// Transport trusts the certificate.
	Transport http.RoundTripper

	namespace  *Namespace
	controller *process
	// tokens is held while one is made, since each rewrites the same Secret.
	tokens sync.Mutex
}

// StartArgoCD adds Argo CD to a cluster with a real node. Only there, since its
// controller listens on every address, which must be the sandbox's.
func (c *Cluster) StartArgoCD(ctx context.Context) (a *ArgoCD, err error) {
	if !c.real {
		return nil, errors.New("only the sandbox of a real node may run Argo CD")
	}
	a = &ArgoCD{}
	if a.namespace, err = c.Namespace("argocd"); err != nil {
		return nil, err
	}
	if err := a.install(ctx); err != nil {
		return nil, err
	}
	return a, a.startServers(ctx)
}

// install takes the CRDs and the stock settings from the source of the version that will run.
func (a *ArgoCD) install(ctx context.Context) error {
	source, err := tools.ArgoCD32.Source(ctx, tools.ArgoCDModule)
	if err != nil {
		return err
	}
	kubectl, err := tools.Kubectl.Path(ctx)
	if err != nil {
		return err
	}
	for _, args := range [][]string{
		{"create", "-f", "crds/application-crd.yaml", "-f", "crds/appproject-crd.yaml", "-f", "crds/applicationset-crd.yaml"},
		{"create", "-k", "base/config"},
		{"wait", "--for=condition=Established", "crd", "--all"},
	} {
		cmd := exec.CommandContext(ctx, kubectl, append(args, "--namespace=argocd", "--kubeconfig="+a.namespace.cluster.Kubeconfig)...)
		cmd.Dir, cmd.Env = filepath.Join(source, "manifests"), []string{"HOME=" + a.namespace.cluster.Dir}
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", cmd, err, out)
		}
	}
	return a.namespace.Patch("ConfigMap", "argocd-cm", fmt.Sprintf("{data: {accounts.%s: apiKey}}", ArgoCDAccount))
}

func (a *ArgoCD) startServers(ctx context.Context) error {
	c := a.namespace.cluster
	ports, err := freePorts(4)
	if err != nil {
		return err
	}
	helm, err := tools.Helm3.Path(ctx)
	if err != nil {
		return err
	}
	empty := filepath.Join(c.Dir, "argocd-empty")
	if err := os.Mkdir(empty, 0o700); err != nil {
		return err
	}
	component := func(name string, args ...[]string) *process {
		return c.add(&process{name: name, program: tools.ArgoCD, args: slices.Concat(args...), env: []string{
			"ARGOCD_BINARY_NAME=" + name, "KUBECONFIG=" + c.Kubeconfig, "ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false",
			"ARGOCD_ASK_PASS_SOCK=" + filepath.Join(c.Dir, name+".sock"), "PATH=" + filepath.Dir(helm) + ":" + os.Getenv("PATH"),
			"ARGOCD_SSH_DATA_PATH=" + empty, "ARGOCD_TLS_DATA_PATH=" + empty, "ARGOCD_PLUGINSOCKFILEPATH=" + empty,
		}})
	}
	redis, repos, unused := loopback+":"+ports[0], loopback+":"+ports[1], loopback+":"+ports[3]
	a.Server = "localhost:" + ports[2]
	common := []string{"--redis=" + redis, "--metrics-port=0"}
	listen := []string{"--address=" + loopback, "--metrics-address=" + loopback}
	client := []string{"--namespace=argocd", "--repo-server=" + repos}

	cache := c.add(&process{name: "redis", program: tools.Redis, args: []string{"--bind", loopback, "--port", ports[0], "--save", ""}})
	if err := cache.start(ctx, cache.logs("Ready to accept connections")); err != nil {
		return err
	}
	repoServer := component("argocd-repo-server", common, listen, []string{"--port=" + ports[1]})
	if err := repoServer.start(ctx, repoServer.logs("is listening on")); err != nil {
		return err
	}
	server := component("argocd-server", common, listen, client, []string{"--port=" + ports[2], "--dex-server=" + unused, "--repo-server-redis=" + redis})
	if err := server.start(ctx, a.logIn); err != nil {
		return err
	}
	sets := component("argocd-applicationset-controller", []string{"--namespace=argocd", "--argocd-repo-server=" + repos,
		"--metrics-addr=0", "--probe-addr=0", "--webhook-addr=" + loopback + ":0"})
	if err := sets.start(ctx, sets.logs("Starting manager")); err != nil {
		return err
	}
	a.controller = component("argocd-application-controller", common, client, []string{"--commit-server=" + unused})
	return a.startController(ctx)
}

func (a *ArgoCD) startController(ctx context.Context) error {
	return a.controller.start(ctx, a.controller.logs("Application Controller is starting"))
}

// StopController stops the application controller, and returns the way to start it again.
func (a *ArgoCD) StopController() (restart func(context.Context) error) {
	a.controller.stop()
	return a.startController
}

// logIn uses the certificate and the password that the server makes at its first start.
func (a *ArgoCD) logIn(ctx context.Context) error {
	secrets := a.namespace.cluster.Client.CoreV1().Secrets("argocd")
	settings, err := secrets.Get(ctx, "argocd-secret", metav1.GetOptions{})
	if err != nil {
		return err
	}
	admin, err := secrets.Get(ctx, "argocd-initial-admin-secret", metav1.GetOptions{})
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(settings.Data["tls.crt"])
	a.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}
	a.Certificate = filepath.Join(a.namespace.cluster.Dir, "argocd.crt")
	if err := os.WriteFile(a.Certificate, settings.Data["tls.crt"], 0o600); err != nil {
		return err
	}
	a.AdminToken, err = a.Post(ctx, "session", fmt.Sprintf(`{"username": "admin", "password": %q}`, admin.Data["password"]))
	return err
}

// Post sends JSON to a path under /api/v1 as the administrator, and returns the token in the answer, if there is one.
func (a *ArgoCD) Post(ctx context.Context, path, body string) (token string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+a.Server+"/api/v1/"+path, bytes.NewBufferString(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if a.AdminToken != "" {
		request.Header.Set("Authorization", "Bearer "+a.AdminToken)
	}
	response, err := a.Transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return "", errors.Join(err, fmt.Errorf("POST %s: %s: %s", path, response.Status, answer))
	}
	var made struct{ Token string }
	err = json.Unmarshal(answer, &made)
	return made.Token, err
}

// Token makes a token for ArgoCDAccount that lasts that many seconds, or for ever if that is 0.
func (a *ArgoCD) Token(ctx context.Context, seconds int) (string, error) {
	a.tokens.Lock()
	defer a.tokens.Unlock()
	return a.Post(ctx, "account/"+ArgoCDAccount+"/token", fmt.Sprintf(`{"expiresIn": %d}`, seconds))
}

// Allow adds lines to the RBAC policy, under a name that a later call may reuse to replace them.
func (a *ArgoCD) Allow(name, lines string) error {
	return a.namespace.Patch("ConfigMap", "argocd-rbac-cm", fmt.Sprintf(`{"data": {"policy.%s.csv": %q}}`, name, lines))
}

func (a *ArgoCD) resource(plural string) dynamic.ResourceInterface {
	return a.namespace.cluster.dynamic.Resource(schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: plural}).Namespace("argocd")
}

// Apply applies Applications, ApplicationSets and AppProjects.
func (a *ArgoCD) Apply(ctx context.Context, manifests string) error {
	objects, err := decode(manifests)
	for _, o := range objects {
		plural := strings.ToLower(o.GetKind()) + "s"
		if _, err := a.resource(plural).Apply(ctx, o.GetName(), o, metav1.ApplyOptions{FieldManager: "e2e", Force: true}); err != nil {
			return err
		}
	}
	return err
}

// App reads an Application.
func (a *ArgoCD) App(ctx context.Context, name string) (*Object, error) {
	return a.resource("applications").Get(ctx, name, metav1.GetOptions{})
}

// Annotate sets one of Argo CD's annotations on an Application.
func (a *ArgoCD) Annotate(ctx context.Context, name, key, value string) error {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"argocd.argoproj.io/%s": %q}}}`, key, value)
	_, err := a.resource("applications").Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// RefreshSet does to an ApplicationSet what its controller's webhook does when a git host reports a push.
func (a *ArgoCD) RefreshSet(ctx context.Context, name string) error {
	patch := []byte(`{"metadata": {"annotations": {"argocd.argoproj.io/application-set-refresh": "true"}}}`)
	_, err := a.resource("applicationsets").Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// DeleteSet deletes an ApplicationSet.
func (a *ArgoCD) DeleteSet(ctx context.Context, name string) error {
	return a.resource("applicationsets").Delete(ctx, name, metav1.DeleteOptions{})
}

// Delete deletes an Application, and leaves what it has deployed.
func (a *ArgoCD) Delete(ctx context.Context, name string) error {
	return a.resource("applications").Delete(ctx, name, metav1.DeleteOptions{})
}
