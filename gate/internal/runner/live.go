package runner

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/plan"
	"github.com/OWNER/rollout-gate/gate/internal/reconcile"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// liveSource is a cluster or Argo CD.
type liveSource interface {
	reconcile.Source
	// Tell hands the loop a change that does not come from the source, unless ctx ends first.
	Tell(context.Context, model.Change)
	Close()
}

// connection is a way to read the cluster, with the plan of what to read.
type connection interface {
	// open starts to read the planned targets, and returns them.
	open(context.Context) (liveSource, []model.Target)
	// watch starts whatever else reports facts to the loop.
	watch(*commands)
	// deploy runs the deploy command, and returns the change that tells the loop how it ended.
	deploy(context.Context, *commands) model.Change
}

// followLive plans the run, opens its source, and follows it to a verdict.
func (s *Session) followLive(ctx context.Context) result.Run {
	c, err := bounded(ctx, s.options.Judge.Timeout, s.connect)
	if err != nil {
		return ended(err)
	}
	source, targets := c.open(ctx)
	defer source.Close()
	commands := s.newCommands(ctx, source, c)
	defer commands.stop()
	c.watch(commands)
	return s.Follow(ctx, source, targets, commands.start)
}

func (s *Session) connect(ctx context.Context) (connection, error) {
	found, err := s.options.findTool()
	if err != nil {
		return nil, err
	}
	planner, err := plan.New(&s.options.Options, s.shareInput(), s.Env, s)
	if err != nil {
		return nil, err
	}
	planner.Secrets = &s.Secrets
	if err := s.options.findCommands(ctx); err != nil {
		return nil, err
	}
	if s.options.ArgoCD.Used() {
		return s.connectToArgoCD(ctx, planner)
	}
	return s.connectToCluster(ctx, planner, found)
}

// shareInput returns the standard input for the planner. Under run, the command gets all of it too, whatever -f - has read.
func (s *Session) shareInput() io.Reader {
	switch {
	case !s.options.Judge.Run || s.Stdin == nil:
		return s.Stdin
	case slices.Contains(s.options.Filenames, "-"):
		read := &bytes.Buffer{}
		s.commandInput = read
		return io.TeeReader(s.Stdin, read)
	}
	s.commandInput = s.Stdin
	return s.Stdin
}

func (s *Session) newDecoder(planned *plan.Plan) *decode.Decoder {
	decoder := decode.New(&s.Secrets, slices.Collect(maps.Keys(s.options.Judge.Expect.Annotations)), nil)
	expectManifests(decoder, planned)
	return decoder
}

func expectManifests(decoder *decode.Decoder, planned *plan.Plan) {
	for _, w := range planned.Manifests {
		decoder.Expect(w.Ref, w.Template, w.Strategy)
	}
}

func (s *Session) userAgent() string { return "rollout-gate/" + s.Version }

// requestTimeout never returns 0. That means no limit to kubectl, but a dead connection must not hang the gate.
func (o *Options) requestTimeout() time.Duration {
	return cmp.Or(o.Cluster.RequestTimeout, time.Minute)
}
