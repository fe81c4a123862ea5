package gate

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/reconcile"
	"github.com/OWNER/rollout-gate/gate/internal/recording"
	"github.com/OWNER/rollout-gate/gate/internal/report"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// session owns the output of one run or replay: the progress log, the report
// files and the recording.
type session struct {
	*invocation
	options  *options
	progress *report.Progress
	reports  []reportFile
	// warnings are about the whole run.
	warnings []result.Warning
	// cluster names the cluster in reports.
	cluster string
	// setsOutputs is true on GitHub, unless GITHUB_OUTPUT could not be opened.
	setsOutputs bool
	// recorder is nil unless a recording can be written. targets are the workloads in it.
	recorder      *recording.Recorder
	recordingFile *outputFile
	targets       []model.Target
	// closeFold ends the collapsible section that holds the progress lines in a CI log.
	closeFold func() string
	// flushPluginOutput logs what credential plugins have printed and is still held back.
	flushPluginOutput func()
}

type reportFile struct {
	*outputFile
	render func(result.Run) []byte
}

// open checks that each report can be written, and warns of doubtful settings. Even
// with an error it returns a usable session, so that the error reaches the other reports.
func (in *invocation) open(o *options) (*session, error) {
	s := &session{invocation: in, options: o}
	s.progress = &report.Progress{Out: in.Stderr, Style: in.style(in.Stderr), Secrets: &in.secrets}
	if timeout := o.judge.Timeout; timeout > 0 && !o.judge.ReadOnly { // a replay's --timeout is on the recording's clock
		time.AfterFunc(timeout-time.Since(in.start), in.losePatience)
	}
	s.flushPluginOutput = s.relayPluginOutput()
	var errs []error
	for _, token := range []string{o.cluster.Overrides.AuthInfo.Token, o.argo.token} {
		if token != "" && in.onGitHub() {
			errs = append(errs, in.github.Mask(token))
		}
	}
	taken := o.inputs
	reserve := func(path string) *outputFile {
		if path == "" {
			return nil
		}
		f, err := reserveFile(path, taken, in.patience)
		if taken, errs = append(taken, path), append(errs, err); err != nil {
			return nil
		}
		return f
	}
	s.reports = slices.DeleteFunc([]reportFile{
		{reserve(o.resultFile), report.JSON}, {reserve(o.junit), report.JUnit}, {reserve(o.dotenv), report.Dotenv}, {reserve(o.markdown), report.Markdown},
	}, func(r reportFile) bool { return r.outputFile == nil })
	if s.recordingFile = reserve(o.record); s.recordingFile != nil {
		s.recorder = recording.NewRecorder(s.recordingFile.folder())
	}
	doubts := o.doubts
	if in.asAction || in.onGitHub() {
		err := in.patience.wait(in.github.CheckOutputs)
		if s.setsOutputs = err == nil; err != nil {
			doubts = append(doubts, lostOutputs(err))
		}
	}
	refusal := s.warn(doubts...)
	if err := errors.Join(errs...); err != nil {
		return s, result.Problemf(result.ReportUnwritable, "%v", err)
	}
	return s, refusal
}

func (s *session) note(kind result.LineKind, text string) {
	s.progress.Say(time.Since(s.start), model.Ref{}, result.Line{Kind: kind, Text: text})
}

func (s *session) follow(ctx context.Context, source reconcile.Source, targets []model.Target, run func(model.Command)) result.Run {
	config := reconcile.Config{Targets: targets, Options: s.options.judge, MaxOutage: s.options.maxOutage, Say: s.progress.Say, Run: run}
	if s.targets = append([]model.Target{}, targets...); s.recorder != nil {
		config.Record = s.recorder.Add
	}
	if len(targets) > 1 || s.options.judge.Deploy && s.options.selector != "" {
		s.progress.NameEachLine()
	}
	if fold := s.progress.Style.Fold; fold != nil {
		// The progress of one workload is short enough to show; that of many starts collapsed.
		open, closeFold := fold("rollout-gate progress", len(workloadsOf(targets)) > 1)
		s.closeFold = closeFold
		s.print(s.Stderr, []byte(open))
	}
	return reconcile.Run(ctx, source, config)
}

// finish writes every report, files first: after a signal, time is short.
func (s *session) finish(run result.Run) {
	run.Warnings = s.warnings
	for i := range run.Rollouts {
		run.Rollouts[i].Cluster = cmp.Or(run.Rollouts[i].Cluster, s.cluster)
	}
	run = report.Clean(&s.secrets, run)
	err := errors.Join(s.closeRecording(run), s.writeReports(run))
	s.flushPluginOutput()
	if s.closeFold != nil {
		s.print(s.Stderr, []byte(s.closeFold()))
	}
	run = s.unlessLost(run, err)
	if s.setsOutputs {
		run = s.setOutputs(run)
	}
	if s.options.json {
		if _, err := s.Stdout.Write(report.JSON(run)); err != nil {
			if run = s.unlessLost(run, cannotWrite("the result to standard output", err)); s.setsOutputs {
				run = s.setOutputs(run) // the runner takes the last value of each
			}
		}
	}
	if s.asAction || s.onGitHub() {
		if err := s.patience.wait(func() error { return s.github.Publish(run) }); err != nil {
			s.note(result.WarningLine, err.Error())
		}
	}
	switch {
	case s.options.json:
	case len(run.Rollouts) == 0:
		s.print(s.Stderr, report.Text(run, s.progress.Style))
	default:
		s.print(s.Stderr, []byte("\n"))
		s.print(s.Stdout, report.Text(run, s.style(s.Stdout)))
	}
	s.exitCode = run.ExitCode
}

// unlessLost turns a pass into an error if a result that was asked for could not be
// written: a pipeline must not go on without it.
func (s *session) unlessLost(run result.Run, err error) result.Run {
	if err == nil {
		return run
	}
	s.note(result.WarningLine, err.Error())
	run = report.Clean(&s.secrets, run.Unless(result.ReportUnwritable, err.Error()))
	_ = s.writeReports(run) // those that can be written must agree with the exit code
	return run
}

// setOutputs sets the step's outputs. If that fails, it returns a run that says so,
// and writes the report files again to agree with it.
func (s *session) setOutputs(run result.Run) result.Run {
	err := s.patience.wait(func() error { return s.github.SetOutputs(run) })
	if err == nil {
		return run
	}
	lost := lostOutputs(err)
	s.note(result.WarningLine, lost.Message)
	run.Warnings = append(run.Warnings, lost)
	if s.options.judge.Strict {
		run = run.Unless(lost.Reason, lost.Message)
	}
	run = report.Clean(&s.secrets, run)
	_ = s.writeReports(run) // a failure was reported the first time
	return run
}

// print ignores errors: a closed log must not change the verdict.
func (*session) print(w io.Writer, text []byte) { _, _ = w.Write(text) }

// writeReports may be called again to correct the files. A pipe gets its report only once.
func (s *session) writeReports(run result.Run) error {
	var errs []error
	for _, r := range s.reports {
		errs = append(errs, r.write(func(w io.Writer) error {
			_, err := w.Write(r.render(run))
			return err
		}))
	}
	s.reports = slices.DeleteFunc(s.reports, reportFile.inPlace)
	return errors.Join(errs...)
}

func (s *session) closeRecording(run result.Run) error {
	if s.recorder == nil {
		return nil
	}
	defer s.recorder.Close()
	if s.targets == nil {
		s.options.recorded = nil // a bad flag may be what ended the run, and would stop the replay too
		s.recorder.Add(0, model.Change{Op: model.OpFault, Reason: string(run.Reason), Message: run.Message})
	}
	header := recording.Header{Gate: s.version(), Start: s.start.UTC(), Flags: s.options.recorded, Cluster: s.cluster, Targets: s.targets, Warnings: s.warnings}
	header.Command, header.Deploy = string(s.options.judge.Command), s.options.judge.Deploy
	return s.recordingFile.write(func(w io.Writer) error { return s.recorder.Save(w, header, time.Since(s.start), s.secrets.Mask) })
}
