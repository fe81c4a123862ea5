package recording

import "time"

type command struct {
	Role     verbatim      `json:"role"`
	ID       int           `json:"id,omitempty"`
	Index    int           `json:"index,omitempty"`
	Env      []string      `json:"env,omitempty"`
	Timeout  time.Duration `json:"timeout,omitempty"`
	Release  ref           `json:"release,omitzero"`
	Revision int           `json:"revision,omitempty"`
	Helm     *helmQuery    `json:"helm,omitempty"`
	Spare    []ref         `json:"spare,omitempty"`
}

type commandResult struct {
	Role       verbatim `json:"role"`
	ID         int      `json:"id,omitempty"`
	Failure    string   `json:"failure,omitempty"`
	ExitCode   int      `json:"exitCode,omitempty"`
	NotStarted bool     `json:"notStarted,omitempty"`
	TimedOut   bool     `json:"timedOut,omitempty"`
}
