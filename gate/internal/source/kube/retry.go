package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	// firstContact is how long a cluster may take to answer at all.
	firstContact  = 20 * time.Second
	maxRetryAfter = time.Minute
	maxPatience   = time.Minute
	// A 401 makes client-go run the credential plugin again, so it is worth a
	// few tries; more of them mid-run, when the API server may be restarting.
	loginTriesAtStart, loginTriesLater = 3, 10
)

// retrier paces the tries of one request.
type retrier struct {
	backoff       *backoff.ExponentialBackOff
	loginFailures int
	// patience grows while a list times out, since the server may only be slow.
	patience time.Duration
}

func newRetrier() *retrier {
	return &retrier{backoff: backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(100*time.Millisecond),
		backoff.WithMaxInterval(2*time.Second),
		// The default gives up after 15 minutes, and counts the time that a healthy watch lived.
		backoff.WithMaxElapsedTime(0),
	)}
}

func (r *retrier) succeeded() {
	r.backoff.Reset()
	r.loginFailures, r.patience = 0, 0
}

// wait sleeps until the next try, and reports whether ctx still runs.
func (r *retrier) wait(ctx context.Context, err error) bool {
	delay := r.backoff.NextBackOff()
	if refused, ok := errors.AsType[*apiError](err); ok {
		delay = max(delay, min(refused.retryAfter, maxRetryAfter))
	}
	if silence, ok := errors.AsType[*silenceError](err); ok {
		r.patience = max(min(2*silence.lasted, maxPatience), silence.lasted)
	}
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}

// hopeless returns the reason why trying again will not help, or "".
func (r *retrier) hopeless(err error, contacted bool) result.Reason {
	// client-go flattens a plugin's error into text.
	pluginFailed := strings.Contains(err.Error(), "getting credentials")
	if statusCode(err) == http.StatusUnauthorized || pluginFailed && !contacted {
		r.loginFailures++
	} else {
		r.loginFailures = 0
	}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case r.loginFailures >= loginTriesLater, r.loginFailures >= loginTriesAtStart && !contacted:
		return result.Unauthorized
	case !contacted && (badCertificate || errors.Is(err, errNotAList) || errors.Is(err, http.ErrSchemeMismatch)):
		return result.BadKubeconfig
	}
	return ""
}

// denied reports an answer that says "not for you" or "no such type".
func denied(err error) bool {
	code := statusCode(err)
	return code == http.StatusForbidden || code == http.StatusNotFound
}

// rolloutsDenied explains a denied request for Rollouts.
func (c *Client) rolloutsDenied(err error) *result.Problem {
	if statusCode(err) == http.StatusNotFound {
		return &result.Problem{Reason: result.CRDMissing, Message: "the cluster at " + c.Server() + " has no Rollout resource: the Argo Rollouts CRDs are not installed"}
	}
	return &result.Problem{Reason: result.Forbidden, Message: c.describe(err)}
}

func (c *Client) cannotReach(err error) string {
	return "cannot use the cluster at " + c.Server() + ": " + c.describe(err)
}

// persist retries a request made before the watches start. A denial is returned as it is.
func (c *Client) persist(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, firstContact)
	defer cancel()
	var last error = &silenceError{firstContact}
	for retry := newRetrier(); ; {
		err := try(ctx)
		if err == nil || denied(err) {
			return err
		}
		if ctx.Err() == nil {
			last = err // the context's own error would hide the real one
		}
		if reason := retry.hopeless(err, false); reason != "" {
			return &result.Problem{Reason: reason, Message: c.cannotReach(err)}
		}
		if !retry.wait(ctx, err) {
			return &result.Problem{Reason: result.ClusterUnreachable, Message: c.cannotReach(last)}
		}
	}
}
