package argocd

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"golang.org/x/sync/semaphore"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/feed"
)

const (
	// firstContact is how long a request is tried again before the run has begun.
	firstContact = 20 * time.Second
	maxAnswer    = 256 << 20
	// maxRefusal is how much of an answer is read to explain why it is of no use.
	maxRefusal = 1 << 20
)

// Client makes GET requests to one Argo CD.
type Client struct {
	base   *url.URL
	http   *http.Client
	header http.Header
	plans  map[model.Kind]access.Plan
	choose Chooser
	// silenceLimit is how long an answer may stay silent.
	silenceLimit time.Duration
	// liveReads limits the requests that Argo CD passes on to the cluster.
	liveReads *semaphore.Weighted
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
	// endpoint is set in place of path for what is not below the app's own address.
	endpoint string
	// slow is set if Argo CD may have to ask git.
	slow bool
}

// get decodes the answer into a value.
func (c *Client) get(ctx context.Context, r request, into any) error {
	return c.stream(ctx, r, func(in *json.Decoder) error { return in.Decode(into) })
}

// getLive is get for a request that Argo CD passes on to the cluster.
func (c *Client) getLive(ctx context.Context, r request, into any) error {
	if err := c.liveReads.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.liveReads.Release(1)
	return c.get(ctx, r, into)
}

// stream hands the answer to read. Only silence ends it early.
func (c *Client) stream(ctx context.Context, r request, read func(*json.Decoder) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	response, err := c.send(ctx, r, end)
	if err == nil {
		err = c.receive(response, watchedReader{response.Body, c.silenceLimit, end}, read)
		_ = response.Body.Close()
	}
	if cause := context.Cause(ctx); err != nil && feed.Silence(cause) > 0 {
		c.http.CloseIdleConnections() // they are likely to be as dead
		return cause
	}
	return err
}

// send returns when the answer begins.
func (c *Client) send(ctx context.Context, r request, end context.CancelCauseFunc) (*http.Response, error) {
	limit := c.silenceLimit
	if r.slow {
		limit = max(limit, gitTime)
		waiting, stop := context.WithCancel(ctx)
		defer stop()
		go c.probe(waiting, r.app, end)
	}
	defer endAfter(limit, end).Stop()
	query := url.Values{}
	maps.Copy(query, r.query)
	if r.app.Namespace != "" {
		query.Set("appNamespace", r.app.Namespace)
	}
	address := c.base.JoinPath("api/v1/applications", r.app.Name, r.path)
	if r.endpoint != "" {
		address, query = c.base.JoinPath(r.endpoint), r.query
	}
	address.RawQuery = query.Encode()
	response, err := c.http.Do((&http.Request{Method: http.MethodGet, URL: address, Header: c.header.Clone()}).WithContext(ctx))
	return response, errors.Unwrap(err) // without the URL
}

func (c *Client) receive(response *http.Response, body io.Reader, read func(*json.Decoder) error) error {
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		c.clockOffset.Store(int64(time.Until(date)))
	}
	if media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); response.StatusCode == http.StatusOK && media != "text/html" {
		in := json.NewDecoder(io.LimitReader(body, maxAnswer))
		err := read(in)
		if _, notJSON := errors.AsType[*json.SyntaxError](err); !notJSON && !errors.Is(err, io.EOF) {
			return err
		}
		body = io.MultiReader(in.Buffered(), body)
	}
	start, _ := io.ReadAll(io.LimitReader(body, maxRefusal)) // the status is enough if the body breaks off
	return refusal(response, start)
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

// lasting returns a *result.Problem if the error comes from the user's settings, so that no retry can help. Otherwise it returns nil.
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
