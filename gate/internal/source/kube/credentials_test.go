package kube

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

func TestRotatedTokenFileIsReadAgainAfterA401(t *testing.T) {
	var valid atomic.Value
	api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer ", valid.Load()) {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, `{"metadata":{"resourceVersion":"1"},"items":[]}`)
	}))
	defer api.Close()
	write := func(path, content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	tokenFile, kubeconfig := filepath.Join(t.TempDir(), "token"), filepath.Join(t.TempDir(), "config")
	rotate := func(token string) { valid.Store(token); write(tokenFile, token+"\n") }
	rotate("plum-Tart7")
	write(kubeconfig, fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
  clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}],
  users: [{name: u, user: {tokenFile: %q}}]}`, api.URL, tokenFile))
	secrets := &sanitize.Secrets{}
	client, err := Connect(Config{Kubeconfig: kubeconfig, Secrets: secrets, Plugins: &Plugins{}, RequestTimeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	list := func() error {
		pods := request{method: http.MethodGet, path: "/api/v1/pods"}
		_, err := client.list(t.Context(), pods, func(decode.Head, []byte) error { return nil })
		return err
	}
	if err := list(); err != nil {
		t.Fatal(err)
	}
	rotate("fig-Roll88")
	if refused, err := list(), list(); refused == nil || err != nil {
		t.Errorf("the old token got %v, and the next try %v", refused, err)
	}
	if got := secrets.Mask("plum-Tart7 fig-Roll88"); got != "*** ***" {
		t.Errorf("the tokens are shown as %q", got)
	}
}
