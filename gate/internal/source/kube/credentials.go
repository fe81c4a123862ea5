package kube

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// learnCredentials tells secrets of the credentials in the configuration, and of each one that is sent later.
func learnCredentials(config *rest.Config, secrets *sanitize.Secrets) {
	secrets.Add(config.BearerToken)
	secrets.Add(config.Password)
	if plugin := config.ExecProvider; plugin != nil {
		for _, variable := range plugin.Env {
			secrets.AddNamed(variable.Name, variable.Value)
		}
		secrets.AddWithin(strings.Join(plugin.Args, " "))
	}
	if provider := config.AuthProvider; provider != nil {
		for name, value := range provider.Config {
			secrets.AddField(name, value)
		}
	}
	// client-go puts its own wrappers around this one, so the request has its credential by now.
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return credentialLearner{next, secrets} })
}

// rereadRefusedToken has a tokenFile read again after a 401. Left alone, client-go goes on sending a rotated token for up to a minute.
func rereadRefusedToken(config *rest.Config) {
	if config.BearerTokenFile == "" || config.ExecProvider != nil || config.AuthProvider != nil {
		return
	}
	file := transport.NewCachedFileTokenSource(config.BearerTokenFile)
	if _, err := file.Token(); err != nil {
		return // a kubeconfig may give a token as well, for that case
	}
	config.BearerToken, config.BearerTokenFile = "", ""
	config.Wrap(transport.ResettableTokenSourceWrapTransport(file))
}

// credentialLearner sees the tokens that a plugin, an auth provider or a token file gives during the run.
type credentialLearner struct {
	next    http.RoundTripper
	secrets *sanitize.Secrets
}

func (l credentialLearner) RoundTrip(r *http.Request) (*http.Response, error) {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	l.secrets.Add(credential)
	return l.next.RoundTrip(r)
}

// WrappedRoundTripper lets client-go reach the transport, to close its connections.
func (l credentialLearner) WrappedRoundTripper() http.RoundTripper { return l.next }

// checkPaths refuses a key or a certificate that is given in place of its path.
// client-go's error would quote it.
func (c Config) checkPaths() error {
	user := c.Overrides.AuthInfo
	for _, setting := range []struct{ flag, path string }{
		{"--client-key", user.ClientKey}, {"--client-certificate", user.ClientCertificate},
		{"--certificate-authority", c.Overrides.ClusterInfo.CertificateAuthority},
	} {
		const pem, pemInBase64 = "-----BEGIN", "LS0tLS1CRUdJTi"
		if path := setting.path; strings.Contains(path, pem) || strings.Contains(path, pemInBase64) || strings.Contains(path, "\n") || len(path) > 1024 {
			return result.Problemf(result.BadKubeconfig, "%s seems to hold a file's content; write that to a file, and give the path", setting.flag)
		}
	}
	return nil
}

// isKubeconfigInBase64 recognises the form in which CI systems often keep a kubeconfig. An error must not quote it as a path.
func isKubeconfigInBase64(path string) bool {
	// What decodes before an error is enough: the shell may have turned line breaks into spaces.
	decoded, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(path), ""))
	return bytes.Contains(decoded, []byte("cluster"))
}
