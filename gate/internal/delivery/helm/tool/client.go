package tool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const (
	// readTime is how long one question to Helm may take. Helm itself would wait for a dead connection for ever.
	readTime = time.Minute
	// mostRevisions is what helm history is asked for. Its default is 256, and --history-max 0 keeps more.
	mostRevisions = "10000"
)

var errNoRelease = errors.New("release: not found")

// helmError is a question that Helm failed to answer.
type helmError struct{ cause string }

func (e *helmError) Error() string { return e.cause }

// client runs the user's own helm.
type client struct {
	program string
	env     []string
	// flags choose the cluster and the namespace. rollbackFlags are for helm rollback alone.
	flags, rollbackFlags []string
}

// history returns nothing for a release that does not exist.
func (c *client) history(ctx context.Context, release string) (model.HelmHistory, error) {
	text, err := c.output(ctx, "history", release, "--output=json", "--max="+mostRevisions)
	if errors.Is(err, errNoRelease) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return parseHistory(text, time.Now())
}

// revision reads the latest revision if number is 0.
func (c *client) revision(ctx context.Context, release model.Ref, number int) (*revision, error) {
	text, err := c.output(ctx, "get", "all", release.Name, "--revision="+strconv.Itoa(number), "--template="+recordTemplate)
	if err != nil {
		return nil, err
	}
	return parseRevision(text, release.Namespace)
}

func (c *client) isVersion4(ctx context.Context) bool {
	version, _ := c.output(ctx, "version", "--short") // a Helm that cannot say gets no advice
	return bytes.HasPrefix(version, []byte("v4."))
}

func (c *client) output(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.program, slices.Concat(args, c.flags)...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = c.env, &stderr, time.Second
	text, err := cmd.Output()
	if err == nil {
		return text, nil
	}
	if ctx.Err() != nil {
		return nil, &helmError{fmt.Sprintf("no answer came within %s", readTime)}
	}
	// Warnings may come before the error.
	_, cause, explained := strings.Cut(stderr.String(), "Error: ")
	cause = withSingleSpaces(cause)
	switch {
	case cause == errNoRelease.Error():
		return nil, errNoRelease
	case explained:
		return nil, &helmError{cause}
	}
	return nil, fmt.Errorf("%w: %s", err, withSingleSpaces(stderr.String()))
}

// appliedOnServer reports whether Helm 4 applied that revision server-side.
// It is false under Helm 3, whose metadata has no apply method, and whose older versions lack "get metadata".
func (c *client) appliedOnServer(ctx context.Context, release string, revision int) bool {
	var metadata struct{ ApplyMethod string }
	text, err := c.output(ctx, "get", "metadata", release, "--output=json", "--revision="+strconv.Itoa(revision))
	return err == nil && json.Unmarshal(text, &metadata) == nil && metadata.ApplyMethod == "ssa"
}

// rollbackArgs prunes no history: the revision to go back to may be the oldest that is kept, and may be needed again.
func (c *client) rollbackArgs(release string, to int, more ...string) []string {
	return slices.Concat([]string{c.program, "rollback", release, strconv.Itoa(to), "--history-max=0"}, c.flags, c.rollbackFlags, more)
}

// rollbackLine is the same command for a person to run.
func (c *client) rollbackLine(release string, to int, more ...string) string {
	return shellquote.Join(slices.Concat([]string{"helm", "rollback", release, strconv.Itoa(to)}, c.flags, c.rollbackFlags, more)...)
}
