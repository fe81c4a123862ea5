package runner

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// bounded runs a job, and returns early on a signal or after timeout. The job may
// be reading a pipe, which no context interrupts, so it is then left behind.
func bounded[T any](ctx context.Context, timeout time.Duration, job func(context.Context) (T, error)) (T, error) {
	limited, cancel := context.WithTimeout(ctx, cmp.Or(timeout, math.MaxInt64))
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
	// Give the job a moment to return its own error, which says what it was waiting for.
	select {
	case err := <-done:
		return value, cmp.Or(context.Cause(ctx), err)
	case <-time.After(100 * time.Millisecond):
		overdue := result.Problemf(result.BadUsage, "--timeout %s ran out while reading the input", result.Duration(timeout))
		return none, cmp.Or(context.Cause(ctx), overdue)
	}
}
