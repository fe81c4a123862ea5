package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/plan"
	"github.com/OWNER/rollout-gate/gate/internal/recording"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Replay judges the recording that the arguments name, and returns the exit code.
// parse returns the options, given the flags that were recorded.
func (r *Runner) Replay(ctx context.Context, args []string, parse func(recorded map[string][]string) (*Options, error)) int {
	rec, readErr := bounded(ctx, 0, func(context.Context) (*recording.Recording, error) { return r.readRecording(args) })
	var recorded map[string][]string
	if readErr == nil {
		recorded = rec.Flags
	}
	o, usageErr := parse(recorded)
	o.Inputs, o.Judge.ReadOnly = append(o.Inputs, args...), true
	s, openErr := r.Open(o)
	if err := cmp.Or(usageErr, openErr, readErr); err != nil {
		return s.Finish(ended(err))
	}
	return s.Finish(s.replay(ctx, rec))
}

func (s *Session) replay(ctx context.Context, rec *recording.Recording) result.Run {
	o := s.options
	for key := range o.Judge.Expect.Annotations {
		if !slices.ContainsFunc(rec.Flags["annotation"], func(pair string) bool { return strings.HasPrefix(pair, key+"=") }) {
			return ended(fmt.Errorf("the recording does not hold the annotation %s: only expected ones are recorded", key))
		}
	}
	// If the run ended before it chose its workloads, the recording holds only that error.
	if len(rec.Targets) == 0 && len(rec.Entries) > 0 && rec.Entries[0].Op == model.OpFault {
		return result.Ended(result.Reason(rec.Entries[0].Reason), rec.Entries[0].Message)
	}
	s.cluster, s.address = rec.Cluster, addressOfRecording(rec.Cluster)
	o.TakeFrom(rec)
	if err := cmp.Or(s.Warn(rec.Warnings...), o.Expect(rec.Targets)); err != nil {
		return ended(err)
	}
	return s.Follow(ctx, rec.Play(), rec.Targets, nil)
}

// TakeFrom makes these the options of a replay. It adds what a recording says of its run beyond the flags.
func (o *Options) TakeFrom(rec *recording.Recording) {
	o.Judge.ReadOnly, o.Judge.OldRecording = true, rec.Version == 1
	o.Judge.Command, o.Judge.Deploy, o.Judge.Start = judge.Command(rec.Command), rec.Deploy, rec.Start
	o.Judge.Run, o.Judge.Checks = rec.Run, rec.Checks
	o.Judge.Kubectl = rec.Kubectl
}

func (r *Runner) readRecording(args []string) (*recording.Recording, error) {
	if len(args) != 1 {
		return nil, errors.New("replay takes one recording")
	}
	source := r.Stdin
	if args[0] != "-" {
		f, err := os.Open(args[0])
		if err != nil {
			return nil, result.Problemf(result.BadRecording, "%v", err)
		}
		defer func() { _ = f.Close() }()
		source = f
	}
	rec, err := recording.Read(source)
	if err == nil {
		err = checkKinds(rec)
	}
	if err != nil {
		return nil, result.Problemf(result.BadRecording, "%s: %v", args[0], err)
	}
	return rec, nil
}

// checkKinds refuses a recording with a workload that this gate cannot judge.
func checkKinds(rec *recording.Recording) error {
	targets := slices.Clone(rec.Targets)
	for _, e := range rec.Entries {
		if e.Rendering != nil {
			targets = append(targets, e.Rendering.Workloads...)
		}
		if e.Deployed != nil {
			targets = append(targets, e.Deployed.Targets...)
		}
	}
	for _, t := range targets {
		if err := plan.CheckKind(t); err != nil {
			return err
		}
	}
	return nil
}
