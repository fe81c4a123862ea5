package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// decidedBy is a verdict that a run decided, explained by its deciding metric.
func decidedBy(run *model.Run, reason result.Reason, format string, args ...any) *rule.Verdict {
	v := rule.End(reason, format, args...).With(kindOf(run), run.Name, cmp.Or(run.Message, string(run.Phase)))
	v.Run = run.Name
	at := slices.IndexFunc(run.Metrics, func(m model.Metric) bool { return !m.DryRun && m.Phase == run.Phase })
	if at < 0 {
		if run.Message != "" {
			v.Message += ": " + run.Message
		}
		return v
	}
	m := run.Metrics[at]
	v.Message += fmt.Sprintf(": metric %q%s", m.Name, readings(m))
	for _, taken := range slices.Backward(m.Last) {
		if taken.Job != "" && taken.Phase != model.Successful {
			job := rule.Finding("Job", taken.Job, cmp.Or(taken.Message, "the Job failed"))
			job.LogRef = &model.LogRef{Namespace: taken.JobNamespace, Job: taken.Job}
			return v.WithAll(job)
		}
	}
	return v
}

func kindOf(run *model.Run) string {
	if run.Role == model.RoleExperiment {
		return "Experiment"
	}
	return "AnalysisRun"
}

// readings describes a metric's last measurements, to follow its name.
func readings(m model.Metric) string {
	switch last := m.Latest(); {
	case last.Phase == model.Errored:
		return fmt.Sprintf(" had %s from its provider: %s", result.Count(m.Errors, "error"), last.Message)
	case last.Job != "":
		return fmt.Sprintf(" ran Job %s, which ended %s", last.Job, last.Phase)
	case m.Condition != "":
		return fmt.Sprintf(" measured %s against %s", strings.Join(values(m), ", "), m.Condition)
	}
	return " measured " + strings.Join(values(m), ", ")
}

func values(m model.Metric) []string {
	var list []string
	for _, taken := range m.Last {
		switch {
		case taken.Interrupted:
			list = append(list, "interrupted")
		case taken.Phase.Finished():
			list = append(list, cmp.Or(taken.Value, strings.ToLower(string(taken.Phase))))
		}
	}
	return list
}

// measured says how far an unfinished metric had come.
func measured(m model.Metric) string {
	taken := m.Taken
	if m.Latest().Interrupted {
		taken = max(taken-1, 0)
	}
	if m.Wanted > 0 {
		return fmt.Sprintf("finished %d of %s", taken, result.Count(m.Wanted, "measurement"))
	}
	return "finished " + result.Count(taken, "measurement")
}

// describeRunning is the progress line of a run, with each metric's latest value.
func describeRunning(role model.Role, metrics []model.Metric) string {
	text := string(role) + " analysis running"
	if role == model.RoleExperiment {
		text = string(role) + " running"
	}
	var latest []string
	for _, m := range metrics {
		if list := values(m); len(list) > 0 && m.Wanted > 0 {
			latest = append(latest, fmt.Sprintf("%s %s (%d/%d)", m.Name, list[len(list)-1], m.Taken, m.Wanted))
		} else if len(list) > 0 {
			latest = append(latest, m.Name+" "+list[len(list)-1])
		}
	}
	if len(latest) > 0 {
		text += ": " + strings.Join(latest, ", ")
	}
	return text
}
