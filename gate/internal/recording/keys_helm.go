package recording

import "time"

type helmReading struct {
	Asked    bool              `json:"asked,omitempty"`
	Error    string            `json:"error,omitempty"`
	History  []helmRevision    `json:"history,omitempty"`
	Contents []helmContents    `json:"contents,omitempty"`
	Output   *helmOutput       `json:"output,omitempty"`
	Watched  []target          `json:"watched,omitempty"`
	Expected int               `json:"expected,omitempty"`
	Targets  []target          `json:"targets,omitempty"`
	Serving  []servingTemplate `json:"serving,omitempty"`
	Rollback *helmRollback     `json:"rollback,omitempty"`
}

type helmRevision struct {
	Number      int           `json:"number"`
	Status      verbatim      `json:"status"`
	Description string        `json:"description,omitempty"`
	Age         time.Duration `json:"age,omitempty"`
	RollbackTo  int           `json:"rollbackTo,omitempty"`
	FailedAt    verbatim      `json:"failedAt,omitempty"`
}

type helmContents struct {
	Revision      int        `json:"revision"`
	Hooks         []helmHook `json:"hooks,omitempty"`
	RollbackHooks bool       `json:"rollbackHooks,omitempty"`
	Unmet         []string   `json:"unmet,omitempty"`
}

type helmHook struct {
	objectName
	Events []verbatim `json:"events,omitempty"`
	Phase  verbatim   `json:"phase,omitempty"`
}

type helmOutput struct {
	Printed      int    `json:"printed,omitempty"`
	Quoted       []int  `json:"quoted,omitempty"`
	Locked       bool   `json:"locked,omitempty"`
	ConflictWith string `json:"conflictWith,omitempty"`
}

type helmQuery struct {
	Expect  int               `json:"expect,omitempty"`
	Since   int               `json:"since,omitempty"`
	Serving []servingTemplate `json:"serving,omitempty"`
	Undo    int               `json:"undo,omitempty"`
}

type servingTemplate struct {
	Workload  ref      `json:"workload"`
	Holder    verbatim `json:"holder,omitempty"`
	Revisions []int    `json:"revisions,omitempty"`
}

type helmRollback struct {
	Same     bool         `json:"same,omitempty"`
	Changes  []ref        `json:"changes,omitempty"`
	Destroys []objectName `json:"destroys,omitempty"`
	Reruns   []objectName `json:"reruns,omitempty"`
	Keeps    []objectName `json:"keeps,omitempty"`
	Line     string       `json:"line,omitempty"`
}
