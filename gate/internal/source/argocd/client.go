package argocd

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

const (
	// firstContact is how long a request is tried again before the run has begun.
	firstContact = 20 * time.Second
	// gitTime bounds a request for which Argo CD may have to fetch and render.
	gitTime    = 2 * time.Minute
	maxAnswer  = 256 << 20
	maxMessage = 1024
)

// Client makes GET requests to one Argo CD.
type Client struct {
	base    *url.URL
	http    *http.Client
	header  http.Header
	timeout time.Duration
	plans   map[model.Kind]access.Plan
	// clockOffset is how far the server's clock is ahead.
	clockOffset atomic.Int64
}

// Server returns the address of Argo CD.
func (c *Client) Server() string { return strings.TrimSuffix(c.base.String(), "/") }

// request is about one app.
type request struct {
	app   model.Ref
	path  string
	query url.Values
	// slow is set if Argo CD may have to ask git.
	slow bool
}

// apiError is a refusal in Argo CD's own words.
type apiError struct {
	status int
	// Code is the gRPC status behind it.
	Code    int
	Message string
}

func (e *apiError) Error() string { return e.Message }

func hasStatus(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*apiError](err)
	return ok && slices.Contains(statuses, refusal.status)
}

// foreignAnswer is an answer that is not the API's: a proxy's, or the web UI's.
type foreignAnswer struct {
	status int
	text   string
}

func (e *foreignAnswer) Error() string { return e.text }

// get decodes the answer into a value.
func (c *Client) get(ctx context.Context, r request, into any) error {
	return c.stream(ctx, r, func(in *json.Decoder) error { return in.Decode(into) })
}

func (c *Client) stream(ctx context.Context, r request, read func(*json.Decoder) error) error {
	limit := c.timeout
	if r.slow {
		limit = max(limit, gitTime)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %s", result.Duration(limit)))
	defer cancel()
	query := url.Values{}
	for key, values := range r.query {
		query[key] = values
	}
	if r.app.Namespace != "" {
		query.Set("appNamespace", r.app.Namespace)
	}
	address := c.base.JoinPath("api/v1/applications", r.app.Name, r.path)
	address.RawQuery = query.Encode()
	response, err := c.http.Do((&http.Request{Method: http.MethodGet, URL: address, Header: c.header.Clone()}).WithContext(ctx))
	if err != nil {
		c.http.CloseIdleConnections() // the next try must not use a connection that has died silently
		return errors.Unwrap(err)     // without the URL
	}
	defer func() { _ = response.Body.Close() }()
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		c.clockOffset.Store(int64(time.Until(date)))
	}
	body := json.NewDecoder(io.LimitReader(response.Body, maxAnswer))
	media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if response.StatusCode != http.StatusOK || media == "text/html" {
		return refusal(response, body)
	}
	err = read(body)
	if _, notJSON := errors.AsType[*json.SyntaxError](err); notJSON {
		return &foreignAnswer{http.StatusOK, "its answer is not JSON"}
	}
	return err
}

func refusal(response *http.Response, body *json.Decoder) error {
	status := response.StatusCode
	var answer struct {
		apiError
		// Error is an object in the answer to a request for logs.
		Error json.RawMessage
	}
	if status != http.StatusOK && body.Decode(&answer) == nil {
		_ = json.Unmarshal(answer.Error, &answer.apiError)
		if answer.Message != "" {
			return &apiError{status, answer.Code, tidy(answer.Message)}
		}
	}
	text := "it answers " + response.Status + ", and not as the Argo CD API does"
	switch to, err := response.Location(); {
	case err == nil:
		text = fmt.Sprintf("it redirects to %s://%s%s, and the gate follows no redirect", to.Scheme, to.Host, to.Path)
	case status == http.StatusOK:
		text = "it answers with a web page in place of JSON: a login page in front of it, or a wrong root path"
	case status == http.StatusNotFound:
		text += "; is the root path right?"
	}
	return &foreignAnswer{status, text}
}

// tidy drops the gRPC wrapping that Argo CD leaves in its messages.
func tidy(message string) string {
	return sanitize.Clip(rpcWrapping.ReplaceAllString(message, ""), maxMessage)
}

func (c *Client) serverTime() time.Time {
	return time.Now().Add(time.Duration(c.clockOffset.Load())).UTC().Truncate(time.Second)
}

func (c *Client) cannotUse(err error) string {
	return fmt.Sprintf("cannot use Argo CD at %s: %v", c.Server(), err)
}

func delays() backoff.BackOff {
	return backoff.NewExponentialBackOff(backoff.WithInitialInterval(250*time.Millisecond), backoff.WithMaxInterval(4*time.Second), backoff.WithMaxElapsedTime(0))
}

// getAtStart tries a request again for firstContact, unless that cannot help. If
// settled accepts an error, it is returned as it is, and any other as a *result.Problem.
func (c *Client) getAtStart(ctx context.Context, r request, into any, settled func(error) bool) error {
	began, last := time.Now(), errors.New("no answer in time")
	err := backoff.Retry(func() error {
		err := c.get(ctx, r, into)
		if err == nil || ctx.Err() != nil || settled != nil && settled(err) {
			return backoff.Permanent(err)
		}
		if last = err; c.lasting(r.app, err) != nil || time.Since(began) > firstContact {
			return backoff.Permanent(cmp.Or(c.lasting(r.app, err), result.Problemf(result.ClusterUnreachable, "%s", c.cannotUse(err))))
		}
		return err
	}, backoff.WithContext(delays(), ctx))
	if err != nil && ctx.Err() != nil {
		return result.Problemf(result.ClusterUnreachable, "%s", c.cannotUse(last))
	}
	return err
}

// lasting returns a *result.Problem if the error is one of the user's settings, and otherwise nil.
func (c *Client) lasting(app model.Ref, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	foreign, isForeign := errors.AsType[*foreignAnswer](err)
	switch {
	case hasStatus(err, http.StatusUnauthorized):
		return result.Problemf(result.BadArgoCDToken, "Argo CD at %s refuses the token: %v", c.Server(), err)
	case hasStatus(err, http.StatusForbidden, http.StatusNotFound):
		return result.Problemf(result.AppNotFound, "Argo CD at %s has no app %q, or the token may not read it: %v", c.Server(), app.AppName(), err)
	case untrusted, errors.Is(err, http.ErrSchemeMismatch), isForeign && foreign.status < 500 && foreign.status != http.StatusTooManyRequests:
		return result.Problemf(result.BadArgoCDServer, "%s", c.cannotUse(err))
	}
	return nil
}
