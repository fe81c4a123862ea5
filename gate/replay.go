package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/recording"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func (in *invocation) replay(ctx context.Context, args []string) {
	rec, readErr := bounded(ctx, 0, func(context.Context) (*recording.Recording, error) { return in.readRecording(args) })
	var recorded values
	if readErr == nil {
		recorded = rec.Flags
	}
	o, usageErr := in.options(scopes["replay"], recorded)
	o.inputs, o.judge.ReadOnly = append(o.inputs, args...), true
	s, openErr := in.open(o)
	if err := cmp.Or(usageErr, openErr, readErr); err != nil {
		s.finish(ended(err))
		return
	}
	for key := range o.judge.Expect.Annotations {
		if !slices.ContainsFunc(recorded["annotation"], func(pair string) bool { return strings.HasPrefix(pair, key+"=") }) {
			s.finish(ended(fmt.Errorf("the recording does not hold the annotation %s: only expected ones are recorded", key)))
			return
		}
	}
	// If the run ended before it chose its workloads, the recording holds only that error.
	if len(rec.Targets) == 0 && len(rec.Entries) > 0 && rec.Entries[0].Op == model.OpFault {
		s.finish(result.Ended(result.Reason(rec.Entries[0].Reason), rec.Entries[0].Message))
		return
	}
	s.cluster, o.judge.Command, o.judge.Deploy = rec.Cluster, judge.Command(rec.Command), rec.Deploy
	if err := cmp.Or(s.warn(rec.Warnings...), assignRevisions(workloadsOf(rec.Targets), o.revisions), o.requireExpectation(rec.Targets)); err != nil {
		s.finish(ended(err))
		return
	}
	o.judge.Start, o.judge.OldRecording = rec.Start, rec.Version == 1
	s.finish(s.follow(ctx, rec.Play(), rec.Targets, nil))
}

func (in *invocation) readRecording(args []string) (*recording.Recording, error) {
	if len(args) != 1 {
		return nil, errors.New("replay takes one recording")
	}
	source := in.Stdin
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
		if e.Deployed != nil {
			targets = append(targets, e.Deployed.Targets...)
		}
	}
	for _, t := range targets {
		if _, err := kind.Of(t.Kind); err != nil && t.Kind != model.KindApplication {
			return err
		}
	}
	return nil
}
