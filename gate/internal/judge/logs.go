package judge

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// logsCollected asks for the logs that the evidence refers to, and reports
// whether they have come. They are read before an abort removes the pods.
func (j *Judge) logsCollected() bool {
	var refs []model.LogRef
	for _, e := range j.verdict.evidence {
		if e.log != nil && j.opts.Logs {
			refs = append(refs, *e.log)
		}
	}
	switch {
	case len(refs) == 0:
		return true
	case j.in.Change.Op == model.OpLogs:
		j.attachLogs(j.in.Change.Logs)
		return true
	case !j.story.logsAsked:
		j.story.logsAsked, j.out.Logs = true, refs
	}
	return false
}

func (j *Judge) attachLogs(logs []model.Log) {
	for i := range j.verdict.evidence {
		e := &j.verdict.evidence[i]
		if e.log == nil || len(logs) == 0 {
			continue
		}
		e.log, e.Log = nil, logs[0].Lines
		if logs[0].Missing != "" {
			e.Message += result.NoLog + logs[0].Missing + ")"
		}
		logs = logs[1:]
	}
}

func (j *Judge) abandonLogs(why string) {
	if j.story.logsAsked {
		j.attachLogs(slices.Repeat([]model.Log{{Missing: why}}, len(j.verdict.evidence)))
	}
}
