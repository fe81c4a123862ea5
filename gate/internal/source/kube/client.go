package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/connrotation"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// Client talks to one API server. It uses client-go's transport and streams
// each answer itself: the dynamic client holds whole lists in memory, and hides
// the Date header and failed watches.
type Client struct {
	// Namespace and Context are those that the configuration selects.
	Namespace, Context string

	server *url.URL
	http   *http.Client
	dialer *connrotation.Dialer
	plans  func(model.Kind) (access.Plan, error)
	// silenceLimit is how long an answer may stay silent.
	silenceLimit time.Duration
}

// Server returns the API server's address.
func (c *Client) Server() string { return c.server.Redacted() }

type request struct {
	method, path        string
	query               url.Values
	accept, contentType string
	body                []byte
	// silenceLimit is how long the answer may stay silent; 0 for the client's.
	silenceLimit time.Duration
}

// silenceError is a request that got no answer and no refusal.
type silenceError struct{ lasted time.Duration }

func (e *silenceError) Error() string {
	return fmt.Sprintf("no answer from the API server, or from the credential plugin, for %s", e.lasted)
}

// do sends a request and hands the body of a successful answer to read. When
// the answer stays silent it drops every connection: the others are as dead,
// and HTTP/2 would go on using them.
func (c *Client) do(ctx context.Context, r request, read func(body io.Reader, serverTime time.Time) error) error {
	if r.silenceLimit == 0 {
		r.silenceLimit = c.silenceLimit
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(r.silenceLimit, func() { cancel(&silenceError{r.silenceLimit}) })
	defer watchdog.Stop()

	response, err := c.send(ctx, r)
	if err == nil {
		body := &watchedReader{response.Body, watchdog, r.silenceLimit}
		if response.StatusCode/100 == 2 {
			serverTime, _ := http.ParseTime(response.Header.Get("Date")) // zero means unknown
			err = read(body, serverTime)
		} else {
			err = statusError(response, body)
		}
		_ = response.Body.Close()
	}
	if silence, ok := errors.AsType[*silenceError](context.Cause(ctx)); ok && err != nil {
		c.dialer.CloseAll()
		return silence
	}
	return err
}

// send returns when ctx ends even if the request does not: a credential plugin
// runs inside it, with no context.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	target := c.server.JoinPath(r.path)
	target.RawQuery = r.query.Encode()
	req, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", r.accept+"application/json")
	if r.contentType != "" {
		req.Header.Set("Content-Type", r.contentType)
	}
	type answer struct {
		response *http.Response
		err      error
	}
	answered := make(chan answer, 1)
	go func() {
		response, err := c.http.Do(req) //nolint:bodyclose // the caller closes it, or the end of ctx does
		answered <- answer{response, err}
	}()
	select {
	case a := <-answered:
		if failure, ok := errors.AsType[*url.Error](a.err); ok {
			return nil, failure.Err // without the URL, which says nothing to a reader
		}
		return a.response, a.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// watchedReader restarts the watchdog whenever bytes are awaited.
type watchedReader struct {
	io.Reader
	watchdog     *time.Timer
	silenceLimit time.Duration
}

// Read times only the wait for the server, not the time that the caller takes.
func (r *watchedReader) Read(p []byte) (int, error) {
	r.watchdog.Reset(r.silenceLimit)
	defer r.watchdog.Stop()
	return r.Reader.Read(p)
}

// statusError reads a refusal. A proxy's need not be a Status, nor JSON at all.
func statusError(response *http.Response, body io.Reader) error {
	raw, _ := io.ReadAll(io.LimitReader(body, 16<<10)) // the code is enough if the body breaks off
	var status metav1.Status
	if _ = json.Unmarshal(raw, &status); status.Message == "" {
		status.Message = strings.TrimSuffix(response.Status+": "+sanitize.Clip(strings.TrimSpace(string(raw)), 200), ": ")
	}
	status.Code = int32(response.StatusCode)
	if seconds, err := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32); err == nil {
		status.Details = &metav1.StatusDetails{RetryAfterSeconds: int32(seconds)}
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// call sends a request and decodes its JSON answer.
func (c *Client) call(ctx context.Context, r request, answer any) error {
	return c.do(ctx, r, func(body io.Reader, _ time.Time) error { return json.NewDecoder(body).Decode(answer) })
}

// describe returns an error as text of a bounded length.
func (*Client) describe(err error) string { return sanitize.Clip(err.Error(), 1024) }
