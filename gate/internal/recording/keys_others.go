package recording

// The keys of a release's other objects. keys.go has the rules for changing them.

type served struct {
	ClusterScoped bool   `json:"clusterScoped,omitempty"`
	HasStatus     bool   `json:"hasStatus,omitempty"`
	Unreadable    string `json:"unreadable,omitempty"`
}

type objectStatus struct {
	meta
	Generation   int64             `json:"generation,omitempty"`
	Observed     int64             `json:"observed,omitempty"`
	HasStatus    bool              `json:"hasStatus,omitempty"`
	Suspended    bool              `json:"suspended,omitempty"`
	Phase        verbatim          `json:"phase,omitempty"`
	LoadBalancer bool              `json:"loadBalancer,omitempty"`
	HasAddress   bool              `json:"hasAddress,omitempty"`
	Conditions   []objectCondition `json:"conditions,omitempty"`
	Parts        []objectPart      `json:"parts,omitempty"`
}

type objectPart struct {
	Name       string            `json:"name"`
	Conditions []objectCondition `json:"conditions,omitempty"`
}

type objectCondition struct {
	Type     verbatim `json:"type"`
	Status   verbatim `json:"status"`
	Reason   string   `json:"reason,omitempty"`
	Message  string   `json:"message,omitempty"`
	Observed int64    `json:"observed,omitempty"`
}
