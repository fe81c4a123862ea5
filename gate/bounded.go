package gate

import (
	"cmp"
	"context"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// bounded runs a job that may block on a pipe, and returns early on a signal or after timeout.
func bounded[T any](ctx context.Context, timeout time.Duration, job func(context.Context) (T, error)) (T, error) {
	limited, cancel := context.WithTimeout(ctx, cmp.Or(timeout, longest))
	defer cancel()
	var none, value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = job(limited)
		done <- err
	}()
	select {
	case err := <-done:
		return value, cmp.Or(context.Cause(ctx), err)
	case <-limited.Done():
	}
	// A job that honours the context knows better what it was waiting for.
	select {
	case err := <-done:
		return value, cmp.Or(context.Cause(ctx), err)
	case <-time.After(100 * time.Millisecond):
		return none, cmp.Or(context.Cause(ctx), result.Problemf(result.BadUsage, "--timeout %s ran out while reading the input", result.Duration(timeout)))
	}
}
