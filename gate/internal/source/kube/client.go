package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"k8s.io/client-go/util/connrotation"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
	"github.com/OWNER/rollout-gate/gate/internal/source/feed"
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
	link   link
	plans  func(model.Kind) (access.Plan, error)
	// silenceLimit is how long an answer may stay silent.
	silenceLimit time.Duration
	discovery    discovery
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
	// watchSilenceLimit is set for a watch, and takes over once its answer has begun.
	watchSilenceLimit time.Duration
}

// do sends a request and hands a successful answer to read. When the answer stays
// silent it drops every connection: the others are as dead, and HTTP/2 would go on using them.
func (c *Client) do(ctx context.Context, r request, read func(*answer) error) error {
	limit := cmp.Or(r.silenceLimit, c.silenceLimit)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stop := c.link.endIfSilent(limit, cancel)
	response, err := c.send(ctx, r)
	stop()
	if err == nil {
		var a *answer
		if a, err = accept(response, watchedReader{response.Body, &c.link, cmp.Or(r.watchSilenceLimit, limit), cancel}); err == nil {
			if r.watchSilenceLimit == 0 {
				c.link.arriving.Add(1)
				defer c.link.arriving.Add(-1)
			}
			err = read(a)
		}
		_ = response.Body.Close()
	}
	if err != nil && feed.Silence(context.Cause(ctx)) > 0 {
		c.dialer.CloseAll()
		return context.Cause(ctx)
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
	type outcome struct {
		response *http.Response
		err      error
	}
	answered := make(chan outcome, 1)
	go func() {
		response, err := c.http.Do(req) //nolint:bodyclose // the caller closes it, or the end of ctx does
		answered <- outcome{response, err}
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

// call sends a request and decodes its JSON answer.
func (c *Client) call(ctx context.Context, r request, into any) error {
	return c.do(ctx, r, func(a *answer) error { return a.orUnexpected(json.NewDecoder(a).Decode(into)) })
}

// describe returns an error as text of a bounded length.
func (*Client) describe(err error) string { return sanitize.Clip(err.Error(), 1024) }
