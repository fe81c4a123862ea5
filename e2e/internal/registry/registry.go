// Package registry gives the real node its images. Every tag holds the same
// BusyBox image: what a container does is set by its command.
package registry

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	// Host starts the name of every image. The sandbox has a network of its own, so the port is free.
	Host = "localhost:5000"
	// Backend is where the registry program must listen.
	Backend = "127.0.0.1:5001"
	// Pause is the image of the container that holds a pod's namespaces. It only sleeps.
	Pause = Host + "/pause:v1"
)

// Registry stands in front of the registry program, to be able to make a pull slow.
type Registry struct {
	layer  []byte
	server *http.Server
	held   sync.Map // the path of a manifest, to a channel that is closed on release
}

// Start listens on Host.
func Start(ctx context.Context) (*Registry, error) {
	layer, err := buildLayer(ctx)
	if err != nil {
		return nil, fmt.Errorf("build the image: %w", err)
	}
	listener, err := net.Listen("tcp", Host)
	if err != nil {
		return nil, err
	}
	r := &Registry{layer: layer}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: Backend})
	r.server = &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if released, held := r.held.Load(request.URL.Path); held {
			select {
			case <-released.(chan struct{}):
			case <-request.Context().Done():
				return
			}
		}
		proxy.ServeHTTP(w, request)
	})}
	go func() { _ = r.server.Serve(listener) }() // it returns at Stop
	return r, nil
}

// Stop closes the listener, and ends the pulls that are held.
func (r *Registry) Stop() { _ = r.server.Close() }

// Hold keeps every pull of an image waiting until release is called.
func (r *Registry) Hold(name string) (release func()) {
	released := make(chan struct{})
	repository, tag := split(name)
	r.held.Store(repository+"/manifests/"+tag, released)
	return sync.OnceFunc(func() { close(released) })
}

// Push makes an image, named Host/REPOSITORY:TAG, available.
func (r *Registry) Push(ctx context.Context, name string) error {
	repository, tag := split(name)
	image := newImage(r.layer, Serve)
	if name == Pause {
		image = newImage(r.layer, "sleep inf")
	}
	base := "http://" + Backend + repository
	for _, blob := range [][]byte{image.layer, image.config} {
		upload, err := send(ctx, http.MethodPost, base+"/blobs/uploads/", "", nil)
		if err == nil {
			_, err = send(ctx, http.MethodPut, upload+"&digest="+digest(blob), "application/octet-stream", blob)
		}
		if err != nil {
			return fmt.Errorf("push %s: %w", name, err)
		}
	}
	if _, err := send(ctx, http.MethodPut, base+"/manifests/"+tag, manifestType, image.manifest); err != nil {
		return fmt.Errorf("push %s: %w", name, err)
	}
	return nil
}

// split returns the URL path of an image's repository, and its tag.
func split(name string) (repository, tag string) {
	repository, tag, _ = strings.Cut(strings.TrimPrefix(name, Host), ":")
	return "/v2" + repository, tag
}

// send returns the Location of the answer.
func send(ctx context.Context, method, address, contentType string, body []byte) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusMultipleChoices {
		answer, _ := io.ReadAll(response.Body) // only decorates the error
		return "", fmt.Errorf("%s: %s", response.Status, answer)
	}
	return response.Header.Get("Location"), nil
}
