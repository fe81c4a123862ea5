package recording

type objectRef struct {
	APIVersion verbatim `json:"apiVersion"`
	Kind       verbatim `json:"kind"`
	Namespace  verbatim `json:"namespace,omitempty"`
	Name       verbatim `json:"name"`
}

type releaseObject struct {
	objectRef
	Effect      verbatim `json:"effect,omitempty"`
	DataChanged bool     `json:"dataChanged,omitempty"`
	Readers     []ref    `json:"readers,omitempty"`
}
