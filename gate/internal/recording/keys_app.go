package recording

import "time"

type app struct {
	Revision    commit        `json:"revision,omitzero"`
	Committed   time.Time     `json:"committed,omitzero"`
	RenderError string        `json:"renderError,omitempty"`
	Errors      []string      `json:"errors,omitempty"`
	AutoSync    bool          `json:"autoSync,omitempty"`
	Window      string        `json:"window,omitempty"`
	Requested   bool          `json:"requested,omitempty"`
	Sync        *appSync      `json:"sync,omitempty"`
	Deployed    commit        `json:"deployed,omitzero"`
	Resources   []appResource `json:"resources,omitempty"`
	Hooks       []verbatim    `json:"hooks,omitempty"`
	InHistory   bool          `json:"inHistory,omitempty" since:"3"`
	HasSecrets  bool          `json:"hasSecrets,omitempty" since:"3"`
	ByOwner     bool          `json:"byOwner,omitempty" since:"3"`
	Untouched   bool          `json:"untouched,omitempty" since:"3"`
	Ungated     []string      `json:"ungated,omitempty" since:"3"`
}

type appOwner struct {
	Kind        verbatim `json:"kind"`
	Name        verbatim `json:"name"`
	Unreadable  bool     `json:"unreadable,omitempty"`
	MayAct      bool     `json:"mayAct,omitempty"`
	Parent      *app     `json:"parent,omitempty"`
	SpecMatches bool     `json:"specMatches,omitempty"`
}

type rendering struct {
	App       target   `json:"app"`
	Workloads []target `json:"workloads,omitempty"`
	Rewritten []ref    `json:"rewritten,omitempty"`
}

type commit struct {
	ID          verbatim    `json:"id,omitempty"`
	Relation    verbatim    `json:"relation,omitempty"`
	Differences []verbatim  `json:"differences,omitempty"`
	Comparison  *comparison `json:"comparison,omitempty" since:"3"`
	OtherSpec   bool        `json:"otherSpec,omitempty" since:"3"`
}

type comparison struct {
	KeepsWorkloads bool      `json:"keepsWorkloads,omitempty"`
	Ancestor       bool      `json:"ancestor,omitempty"`
	Descendant     bool      `json:"descendant,omitempty"`
	Authored       time.Time `json:"authored,omitzero"`
}

type appSync struct {
	Revision  commit       `json:"revision,omitzero"`
	Running   bool         `json:"running,omitempty"`
	Succeeded bool         `json:"succeeded,omitempty"`
	Partial   bool         `json:"partial,omitempty"`
	Retries   int          `json:"retries,omitempty"`
	Message   string       `json:"message,omitempty"`
	Results   []syncResult `json:"results,omitempty"`
}

type objectName struct {
	Kind      verbatim `json:"kind"`
	Namespace verbatim `json:"namespace,omitempty"`
	Name      verbatim `json:"name"`
}

type syncResult struct {
	objectName
	Hook        verbatim `json:"hook,omitempty"`
	Applied     bool     `json:"applied,omitempty"`
	Failed      bool     `json:"failed,omitempty"`
	Message     string   `json:"message,omitempty"`
	CannotStart string   `json:"cannotStart,omitempty"`
}

type appResource struct {
	objectName
	Synced   bool `json:"synced,omitempty"`
	Leftover bool `json:"leftover,omitempty"`
	Replaced bool `json:"replaced,omitempty" since:"3"`
}
