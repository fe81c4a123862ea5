// Package recording writes the changes of a run as JSON Lines, and plays them
// back on a virtual clock. docs/reference/recordings.md describes the format.
package recording

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const format = "rollout-gate-recording"

// Header describes the recorded run.
type Header struct {
	// Version is the format that the file was written in, and so says what evidence
	// it cannot hold. A Recorder ignores it, and writes the oldest that can hold the run.
	Version int
	// Gate is the version of the program that wrote it.
	Gate  string
	Start time.Time
	// Flags holds the flags that bear on the verdict, as they were typed.
	Flags map[string][]string
	// Cluster is the name that reports give the cluster.
	Cluster string
	// Command is abort, retry or rollback, or "" for wait.
	Command string
	// Deploy is set if the run had --deploy. The command's text is never recorded.
	Deploy bool
	// Run is set if the command was run, and Checks is how often --check was given.
	Run    bool
	Checks int
	// Kubectl is set if the deploy command was kubectl apply.
	Kubectl bool
	Targets []model.Target
	// Warnings are those about the whole run, which a replay gives again.
	Warnings []result.Warning
}

// Entry is one change, with its time.
type Entry struct {
	// Millis is the time since the run began.
	Millis int64
	model.Change
}

const opEnd = "end"

func (e Entry) at() time.Duration { return time.Duration(e.Millis) * time.Millisecond }
