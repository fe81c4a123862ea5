// Package argocd feeds the loop from the Argo CD API, for a pipeline that has
// no access to the cluster. It only reads, and it decides nothing.
//
// It polls, so states can pass unseen. It says so by giving every change to a
// workload as a list, never as a watch event.
package argocd

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"
	"unicode"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/pflag"
	"golang.org/x/sync/semaphore"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// Config says how to reach Argo CD.
type Config struct {
	// Server and Token overrule those in Opts, which is the value of ARGOCD_OPTS.
	Server, Token, Opts string
	UserAgent           string
	RequestTimeout      time.Duration
	Secrets             *sanitize.Secrets
	// Plans says what to read for each kind of workload.
	Plans map[model.Kind]access.Plan
	// Choose is asked whenever an app has been rendered again.
	Choose Chooser
}

// cliOptions are the connection options of the argocd command.
type cliOptions struct {
	server, token, rootPath         string
	serverCrt, clientCrt, clientKey string
	insecure, plaintext             bool
	headers                         []string
}

func parseOpts(text string) (o cliOptions, err error) {
	words, err := shellquote.Split(text)
	if err != nil {
		return o, err
	}
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.ParseErrorsAllowlist.UnknownFlags = true // such as --grpc-web, which means nothing without gRPC
	for name, value := range map[string]*string{
		"server": &o.server, "auth-token": &o.token, "grpc-web-root-path": &o.rootPath,
		"server-crt": &o.serverCrt, "client-crt": &o.clientCrt, "client-crt-key": &o.clientKey,
	} {
		set.StringVar(value, name, "", "")
	}
	set.BoolVar(&o.insecure, "insecure", false, "")
	set.BoolVar(&o.plaintext, "plaintext", false, "")
	set.StringArrayVarP(&o.headers, "header", "H", nil, "")
	core, forward := set.Bool("core", false, ""), set.Bool("port-forward", false, "")
	if err = set.Parse(words); err == nil && (*core || *forward) {
		err = errors.New("--core and --port-forward need a kubeconfig; with one, leave out --argocd-app")
	}
	return o, err
}

// Connect returns a client. It makes no request.
func Connect(config Config) (*Client, error) {
	o, err := parseOpts(config.Opts)
	if err != nil {
		return nil, result.Problemf(result.BadArgoCDServer, "ARGOCD_OPTS: %v", err)
	}
	if config.Server != "" {
		o.server = config.Server
	}
	if config.Token != "" {
		o.token = config.Token
	}
	o.token = strings.TrimSpace(o.token)
	config.Secrets.Add(o.token)
	c := &Client{
		plans: config.Plans, choose: config.Choose, silenceLimit: config.RequestTimeout, liveReads: semaphore.NewWeighted(maxReadsAtOnce),
	}
	if c.header, err = o.header(config); err != nil {
		return nil, result.Problemf(result.BadArgoCDServer, "ARGOCD_OPTS: %v", err)
	}
	if c.base, err = o.baseURL(); err != nil {
		return nil, result.Problemf(result.BadArgoCDServer, "%v", err)
	}
	if o.token == "" || strings.ContainsFunc(o.token, unicode.IsSpace) {
		return nil, result.Problemf(result.BadArgoCDToken, "ARGOCD_AUTH_TOKEN is empty, or holds more than a token")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// Over HTTP/2 the requests would share a connection: a large answer could hold up
	// the others until they seem silent, and a dead connection would stay in use.
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	transport.MaxIdleConnsPerHost = maxReadsAtOnce
	if transport.TLSClientConfig, err = o.tlsConfig(); err != nil {
		return nil, result.Problemf(result.BadArgoCDServer, "ARGOCD_OPTS: %v", err)
	}
	// A redirect would take the token somewhere that the user did not name.
	c.http = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return c, nil
}

func (o cliOptions) baseURL() (*url.URL, error) {
	server := strings.TrimSpace(o.server)
	switch {
	case server == "":
		return nil, errors.New("no Argo CD server is named: set ARGOCD_SERVER or --argocd-server")
	case strings.Contains(server, "://"):
	case o.plaintext:
		server = "http://" + server
	default:
		server = "https://" + server
	}
	base, err := url.Parse(server)
	if err != nil || base.Host == "" || base.User != nil || base.RawQuery != "" || base.Scheme != "https" && base.Scheme != "http" {
		return nil, errors.New("the Argo CD server must be HOST[:PORT], or an https URL with no user or query") // quoting it could show a password
	}
	base.Path = path.Join("/", base.Path, o.rootPath)
	return base, nil
}

func (o cliOptions) header(config Config) (http.Header, error) {
	header := http.Header{"User-Agent": {config.UserAgent}, "Accept": {"application/json"}}
	for _, list := range o.headers {
		for pair := range strings.SplitSeq(list, ",") {
			name, value, ok := strings.Cut(pair, ":")
			if !ok {
				return nil, errors.New("--header takes NAME: VALUE")
			}
			value = strings.TrimSpace(value)
			config.Secrets.Add(value)
			header.Add(strings.TrimSpace(name), value)
		}
	}
	header.Set("Authorization", "Bearer "+o.token)
	return header, nil
}

func (o cliOptions) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: o.insecure, MinVersion: tls.VersionTLS12}
	if o.serverCrt != "" {
		pem, err := os.ReadFile(o.serverCrt)
		if err != nil {
			return nil, fmt.Errorf("--server-crt: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--server-crt: %s holds no PEM certificate", o.serverCrt)
		}
	}
	if o.clientCrt != "" || o.clientKey != "" {
		pair, err := tls.LoadX509KeyPair(o.clientCrt, o.clientKey)
		if err != nil {
			return nil, fmt.Errorf("--client-crt and --client-crt-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
