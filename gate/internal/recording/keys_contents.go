package recording

type objectRef struct {
	APIVersion verbatim `json:"apiVersion"`
	Kind       verbatim `json:"kind"`
	Namespace  verbatim `json:"namespace,omitempty"`
	Name       verbatim `json:"name"`
}

type releaseObject struct {
	objectRef
	Effect      verbatim   `json:"effect,omitempty"`
	DataChanged bool       `json:"dataChanged,omitempty"`
	Readers     []ref      `json:"readers,omitempty"`
	OnlyLabels  bool       `json:"onlyLabels,omitempty"`
	NewImages   []verbatim `json:"newImages,omitempty"`
	LeftOut     bool       `json:"leftOut,omitempty"`
}

type settlement struct {
	StillOwned  string      `json:"stillOwned,omitempty"`
	HelmRelease verbatim    `json:"helmRelease,omitempty"`
	Needs       configNeeds `json:"needs,omitzero"`
}

type configNeeds struct {
	Gone   []verbatim `json:"gone,omitempty"`
	Unseen []verbatim `json:"unseen,omitempty"`
}

type applied struct {
	FieldManager verbatim `json:"fieldManager"`
	Prunes       bool     `json:"prunes,omitempty"`
	Pruned       []string `json:"pruned,omitempty"`
}

type reverted struct {
	objectRef
	Outcome      verbatim    `json:"outcome"`
	Detail       string      `json:"detail,omitempty"`
	ChangedSince []string    `json:"changedSince,omitempty"`
	Kept         []string    `json:"kept,omitempty"`
	Needs        configNeeds `json:"needs,omitzero"`
}
