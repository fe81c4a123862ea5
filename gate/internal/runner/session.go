package runner

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/deployer"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/recording"
	"github.com/OWNER/rollout-gate/gate/internal/report"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Session owns the output of one run or replay: the progress log, the report
// files and the recording.
type Session struct {
	*Runner
	options  *Options
	progress *report.Progress
	reports  []reportFile
	// tool is the reading half of the delivery, or nil if the gate knows no tool.
	tool deployer.Tool
	// commandInput is the standard input of the deploy command, or nil.
	commandInput io.Reader
	// warnings are about the whole run. A tool may add to them at any time, so mu guards them.
	mu       sync.Mutex
	warnings []result.Warning
	// cluster names the cluster in reports.
	cluster string
	address address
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

// Open checks that each report can be written, and warns of doubtful settings. Even
// with an error it returns a usable Session, so that the error reaches the other reports.
func (r *Runner) Open(o *Options) (*Session, error) {
	s := &Session{Runner: r, options: o}
	s.progress = &report.Progress{Out: r.Stderr, Style: r.style(r.Stderr), Secrets: &r.Secrets}
	r.learnSecrets(o)
	o.Judge.Start = r.start
	if o.Judge.Timeout > 0 && !o.Judge.ReadOnly { // a replay's --timeout is on the recording's clock
		time.AfterFunc(o.Judge.Timeout-time.Since(r.start), r.losePatience)
	}
	s.flushPluginOutput = s.relayPluginOutput()
	unwritable := errors.Join(s.maskTokensOnGitHub(), s.reserveFiles())
	doubts := o.Doubts
	if r.AsAction || r.onGitHub() {
		err := r.patience.wait(r.GitHub.CheckOutputs)
		s.setsOutputs = err == nil
		if err != nil {
			doubts = append(doubts, lostOutputs(err))
		}
	}
	refusal := s.Warn(doubts...)
	if unwritable != nil {
		return s, result.Problemf(result.ReportUnwritable, "%v", unwritable)
	}
	return s, refusal
}

func (s *Session) maskTokensOnGitHub() error {
	var errs []error
	for _, token := range s.options.tokens() {
		if token != "" && s.onGitHub() {
			errs = append(errs, s.GitHub.Mask(token))
		}
	}
	return errors.Join(errs...)
}

// reserveFiles keeps the report files and the recording that can be written, and says what is wrong with the others.
func (s *Session) reserveFiles() error {
	o := s.options
	taken := slices.Concat(o.Inputs, o.Filenames, o.Cluster.Files())
	var errs []error
	reserve := func(path string) *outputFile {
		if path == "" {
			return nil
		}
		f, err := reserveFile(path, taken, s.patience)
		taken, errs = append(taken, path), append(errs, err)
		if err != nil {
			return nil
		}
		return f
	}
	s.reports = slices.DeleteFunc([]reportFile{
		{reserve(o.ResultFile), report.JSON},
		{reserve(o.JUnit), report.JUnit},
		{reserve(o.Dotenv), report.Dotenv},
		{reserve(o.Markdown), report.Markdown},
	}, func(r reportFile) bool { return r.outputFile == nil })
	s.recordingFile = reserve(o.Record)
	if s.recordingFile != nil {
		s.recorder = recording.NewRecorder(s.recordingFile.folder())
	}
	return errors.Join(errs...)
}

// Note adds a line about the whole run to the log.
func (s *Session) Note(kind result.LineKind, text string) {
	s.progress.Say(time.Since(s.start), model.Ref{}, result.Line{Kind: kind, Text: text})
}

// Finish writes every report, and returns the exit code. Files come first: after a signal, time is short.
func (s *Session) Finish(run result.Run) int {
	run.Warnings = slices.Concat(s.warnings, run.Warnings)
	for i := range run.Rollouts {
		run.Rollouts[i].Cluster = cmp.Or(run.Rollouts[i].Cluster, s.cluster)
	}
	run = report.Clean(&s.Secrets, s.address.addTo(run))
	err := errors.Join(s.closeRecording(run), s.writeReports(run))
	s.flushPluginOutput()
	if s.closeFold != nil {
		s.print(s.Stderr, []byte(s.closeFold()))
	}
	run = s.unlessLost(run, err)
	if s.setsOutputs {
		run = s.setOutputs(run)
	}
	if s.options.JSON {
		if _, err := s.Stdout.Write(report.JSON(run)); err != nil {
			run = s.unlessLost(run, cannotWrite("the result to standard output", err))
			if s.setsOutputs {
				run = s.setOutputs(run) // the runner takes the last value of each
			}
		}
	}
	if s.AsAction || s.onGitHub() {
		if err := s.patience.wait(func() error { return s.GitHub.Publish(run) }); err != nil {
			s.Note(result.WarningLine, err.Error())
		}
	}
	switch {
	case s.options.JSON:
	case len(run.Rollouts) == 0:
		s.print(s.Stderr, report.Text(run, s.progress.Style))
	default:
		s.print(s.Stderr, []byte("\n"))
		s.print(s.Stdout, report.Text(run, s.style(s.Stdout)))
	}
	return run.ExitCode
}

// unlessLost turns a pass into an error if a result that was asked for could not be
// written: a pipeline must not go on without it.
func (s *Session) unlessLost(run result.Run, err error) result.Run {
	if err == nil {
		return run
	}
	s.Note(result.WarningLine, err.Error())
	run = report.Clean(&s.Secrets, run.Unless(result.ReportUnwritable, err.Error()))
	_ = s.writeReports(run) // those that can be written must agree with the exit code
	return run
}

// setOutputs sets the step's outputs. If that fails, it returns a run that says so,
// and writes the report files again to agree with it.
func (s *Session) setOutputs(run result.Run) result.Run {
	err := s.patience.wait(func() error { return s.GitHub.SetOutputs(run) })
	if err == nil {
		return run
	}
	lost := lostOutputs(err)
	s.Note(result.WarningLine, lost.Message)
	run.Warnings = append(run.Warnings, lost)
	if s.options.Judge.Strict {
		run = run.Unless(lost.Reason, lost.Message)
	}
	run = report.Clean(&s.Secrets, run)
	_ = s.writeReports(run) // a failure was reported the first time
	return run
}

// print ignores errors: a closed log must not change the verdict.
func (*Session) print(w io.Writer, text []byte) { _, _ = w.Write(text) }

// writeReports may be called again to correct the files. A pipe gets its report only once.
func (s *Session) writeReports(run result.Run) error {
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

func (s *Session) closeRecording(run result.Run) error {
	if s.recorder == nil {
		return nil
	}
	defer s.recorder.Close()
	if s.targets == nil {
		s.options.Recorded = nil // a bad flag may be what ended the run, and would stop the replay too
		s.recorder.Add(0, model.Change{Op: model.OpFault, Reason: string(run.Reason), Message: run.Message})
	}
	header := recording.Header{
		Gate: s.Version, Start: s.start.UTC(), Flags: s.options.Recorded, Cluster: s.cluster, Targets: s.targets, Warnings: s.warnings,
		Command: string(s.options.Judge.Command), Deploy: s.options.Judge.Deploy, Run: s.options.Judge.Run, Checks: s.options.Judge.Checks,
		Kubectl: s.options.Judge.Kubectl,
	}
	return s.recordingFile.write(func(w io.Writer) error { return s.recorder.Save(w, header, time.Since(s.start), s.Secrets.Mask) })
}
