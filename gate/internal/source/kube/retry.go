package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/feed"
)

const (
	maxRetryAfter   = time.Minute
	maxSilenceLimit = time.Minute
	// A 401 makes client-go run the credential plugin again, so it is worth a
	// few tries; more of them mid-run, when the API server may be restarting.
	loginTriesAtStart, loginTriesLater = 3, 10
)

// retrier is the backoff.BackOff of one request. It adds the server's Retry-After
// to an exponential delay, and remembers how the earlier tries failed.
type retrier struct {
	delays        *backoff.ExponentialBackOff
	lastError     error
	loginFailures int
	refusal       refusal
	// silenceLimit grows while a list times out, since the server may only be slow.
	silenceLimit time.Duration
}

func newRetrier() *retrier {
	return &retrier{delays: backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(100*time.Millisecond),
		backoff.WithMaxInterval(2*time.Second),
		// The default gives up after 15 minutes, and counts the time that a healthy watch lived.
		backoff.WithMaxElapsedTime(0),
	)}
}

// do calls try until it returns nil or a backoff.Permanent error, or ctx ends.
func (r *retrier) do(ctx context.Context, try func() error) error {
	return backoff.RetryNotify(func() error {
		r.lastError = try()
		return r.lastError
	}, backoff.WithContext(r, ctx), r.allowLongerSilence)
}

// Reset implements backoff.BackOff.
func (r *retrier) Reset() {
	r.delays.Reset()
	r.loginFailures, r.silenceLimit = 0, 0
}

// NextBackOff implements backoff.BackOff.
func (r *retrier) NextBackOff() time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(r.lastError)
	return max(r.delays.NextBackOff(), min(time.Duration(seconds)*time.Second, maxRetryAfter))
}

func (r *retrier) allowLongerSilence(err error, _ time.Duration) {
	if silence := feed.Silence(err); silence > 0 {
		r.silenceLimit = max(min(2*silence, maxSilenceLimit), silence)
	}
}

// countFailure notes a failed try. It returns the reason why trying again will not help, or "".
func (r *retrier) countFailure(err error, contacted bool) result.Reason {
	// client-go flattens a plugin's error into text.
	pluginFailed := strings.Contains(err.Error(), "getting credentials")
	if apierrors.IsUnauthorized(err) || pluginFailed && !contacted {
		r.loginFailures++
	} else {
		r.loginFailures = 0
	}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case r.loginFailures >= loginTriesLater, r.loginFailures >= loginTriesAtStart && !contacted:
		return result.Unauthorized
	case !contacted && (badCertificate || errors.Is(err, errNotTheAPI) || errors.Is(err, http.ErrSchemeMismatch)):
		return result.BadKubeconfig
	}
	return ""
}

// denied reports whether the caller lacks the right, or the cluster lacks the resource.
func denied(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }

// explainDenial words a denied request for the workloads themselves.
func (c *Client) explainDenial(plan access.Plan, err error) *result.Problem {
	if !apierrors.IsNotFound(err) {
		return &result.Problem{Reason: result.Forbidden, Message: c.describe(err)}
	}
	message := "the cluster at " + c.Server() + " has no " + plan.Resource.Kind + " resource"
	if plan.InstalledBy != "" {
		message += ": the " + plan.InstalledBy + " CRDs are not installed; name a workload of another kind as in deployment/NAME"
	}
	return &result.Problem{Reason: result.CRDMissing, Message: message}
}

func (c *Client) cannotReach(err error) string {
	return "cannot use the cluster at " + c.Server() + ": " + c.describe(err)
}

// retryAtStart retries a request that is made before the watches start, for up to
// firstContact. A denial is returned as it is, and any other error as a *result.Problem.
func (c *Client) retryAtStart(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := c.link.untilFirstContact(ctx)
	defer cancel()
	last := silentFor(firstContact)
	retry := newRetrier()
	err := retry.do(ctx, func() error {
		err := try(ctx)
		if err == nil || denied(err) {
			return backoff.Permanent(err)
		}
		if ctx.Err() == nil {
			last = err // the context's own error would hide the real one
		}
		if reason := retry.countFailure(err, false); reason != "" {
			return backoff.Permanent(&result.Problem{Reason: reason, Message: c.cannotReach(err)})
		}
		return err
	})
	if err != nil && errors.Is(err, ctx.Err()) {
		return &result.Problem{Reason: result.ClusterUnreachable, Message: c.cannotReach(last)}
	}
	return err
}
