// Package logtail keeps the last lines of a container's log, for either source.
package logtail

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

const (
	// MaxLine is the length at which a line is cut.
	MaxLine = 400
	// The kubelet answers 200 with this line when the container that the pod's status names is gone.
	removedAnswer = "unable to retrieve container logs for "
	// The status catches up with a removal in about a second.
	removedRetries, removedDelay = 3, time.Second
)

var errRemoved = errors.New("the kubelet has removed that container")

// Append adds a line that is safe to show, and keeps only the last count.
func Append(lines []string, text string, count int) []string {
	line := sanitize.Line(sanitize.Clip(text, 16*MaxLine))
	return append(lines[max(len(lines)+1-count, 0):], sanitize.Clip(line, MaxLine))
}

// Read gets a log with get. The container may have restarted or stopped since it was seen, so if that
// run of it is removed, or refused says that the error is a refusal, Read takes its other run.
func Read(ctx context.Context, ref model.LogRef, get func(model.LogRef) ([]string, error), refused func(error) bool) ([]string, error) {
	ofRun := func(previous bool) ([]string, error) {
		run := ref
		run.Previous = previous
		lines, err := get(run)
		if len(lines) == 1 && strings.HasPrefix(lines[0], removedAnswer) {
			return nil, errRemoved
		}
		return sanitize.WithoutPrivateKeys(lines), err
	}
	return backoff.RetryWithData(func() ([]string, error) {
		lines, err := ofRun(ref.Previous)
		removed := errors.Is(err, errRemoved)
		if ref.Job == "" && (removed || err != nil && refused(err)) {
			if other, otherErr := ofRun(!ref.Previous); otherErr == nil {
				return other, nil
			}
		}
		if removed {
			return nil, err
		}
		return lines, backoff.Permanent(err)
	}, backoff.WithContext(backoff.WithMaxRetries(backoff.NewConstantBackOff(removedDelay), removedRetries), ctx))
}
