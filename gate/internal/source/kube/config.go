// Package kube is the gate's side of the Kubernetes API: it lists, watches,
// patches and reads logs, and turns all of that into model.Change values.
// It knows no kind of workload: each kind describes itself in an access.Plan.
package kube

import (
	"cmp"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-logr/logr"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubeconfigs that still use auth-provider: oidc
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/connrotation"
	"k8s.io/klog/v2"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// client-go logs through klog, which would write to stderr with no secret masked.
func init() { klog.SetLogger(logr.Discard()) }

// Config is kubectl's connection flags, and where to find the kubeconfig.
type Config struct {
	// Kubeconfig is the flag, and KubeconfigEnv the KUBECONFIG variable.
	Kubeconfig, KubeconfigEnv string
	Overrides                 clientcmd.ConfigOverrides
	// RequestTimeout is how long a request may stay silent.
	RequestTimeout time.Duration
	UserAgent      string
	// Secrets is told of the credentials, so that they can be masked.
	Secrets *sanitize.Secrets
	// Plugins, if set, can end the credential plugins that are started.
	Plugins *Plugins
	// Plans says what to read and write for a kind of workload.
	Plans func(model.Kind) (access.Plan, error)
}

// Files lists the kubeconfigs, certificates and keys that the user's settings name.
func (c Config) Files() []string {
	user := c.Overrides.AuthInfo
	return append(filepath.SplitList(c.KubeconfigEnv), c.Kubeconfig, clientcmd.RecommendedHomeFile,
		c.Overrides.ClusterInfo.CertificateAuthority, user.ClientCertificate, user.ClientKey)
}

// load reads the kubeconfig. client-go skips a file that is missing or empty
// and falls back to in-cluster credentials, which on a runner in Kubernetes are
// those of the wrong cluster. So that happens only when no file was named.
func (c Config) load() (clientcmd.ClientConfig, error) {
	source, paths := "--kubeconfig", []string{c.Kubeconfig}
	if c.Kubeconfig == "" {
		source, paths = "KUBECONFIG", filepath.SplitList(c.KubeconfigEnv)
	}
	named := cmp.Or(c.Kubeconfig, c.KubeconfigEnv)
	if named == "" {
		rules := &clientcmd.ClientConfigLoadingRules{Precedence: []string{clientcmd.RecommendedHomeFile}}
		return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &c.Overrides), nil
	}
	if isKubeconfigInBase64(named) {
		return nil, result.Problemf(result.BadKubeconfig, "%s seems to hold a kubeconfig in base64; decode it into a file, and give the path", source)
	}
	if strings.ContainsAny(named, "\n{") || len(named) > 1024 {
		return nil, result.Problemf(result.BadKubeconfig, "%s seems to hold a kubeconfig itself; write that to a file, and give the path", source)
	}
	for _, path := range paths {
		if _, err := os.Stat(path); path != "" && errors.Is(err, fs.ErrNotExist) {
			return nil, result.Problemf(result.BadKubeconfig, "%s names %s, which does not exist", source, path)
		}
	}
	rules := &clientcmd.ClientConfigLoadingRules{Precedence: paths}
	merged, err := rules.Load()
	if err != nil {
		return nil, result.Problemf(result.BadKubeconfig, "%v", err)
	}
	return clientcmd.NewNonInteractiveClientConfig(*merged, "", &c.Overrides, rules), nil
}

// Connect reads the configuration. It sends no request.
func Connect(c Config) (*Client, error) {
	if err := c.checkPaths(); err != nil {
		return nil, err
	}
	loader, err := c.load()
	if err != nil {
		return nil, err
	}
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, result.Problemf(result.BadKubeconfig, "no cluster is configured: found no kubeconfig with a current context")
	}
	client := &Client{plans: c.Plans, silenceLimit: c.RequestTimeout}
	if err == nil {
		client.Namespace, _, err = loader.Namespace()
	}
	if err == nil {
		err = client.open(config, c)
	}
	if err != nil {
		return nil, result.Problemf(result.BadKubeconfig, "%v", err)
	}
	if raw, err := loader.RawConfig(); err == nil {
		client.Context = cmp.Or(c.Overrides.CurrentContext, raw.CurrentContext)
	}
	return client, nil
}

func (c *Client) open(config *rest.Config, from Config) error {
	config.Wrap(pingIdleConnections)
	learnCredentials(config, from.Secrets)
	rereadRefusedToken(config)
	from.Plugins.mark(config)
	c.dialer = connrotation.NewDialer(c.link.counting((&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext))
	config.Dial, config.UserAgent = c.dialer.DialContext, from.UserAgent
	var err error
	if c.server, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return err
	}
	c.http, err = rest.HTTPClientFor(config)
	return err
}
