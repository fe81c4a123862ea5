package decode

import (
	"encoding/json"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Schemas tell a field that has not been applied yet from one that the API server
// drops. Where one is nil, every field of a manifest is waited for.
type Schemas struct {
	Rollout expect.SchemaFunc
	// PodTemplate is that of the built-in kinds. A Rollout's CRD has its own copy, which may be older.
	PodTemplate expect.SchemaFunc
}

// rolloutField returns the schema of a field of a Rollout's spec.
func (s Schemas) rolloutField(name string) expect.SchemaFunc {
	if s.Rollout == nil {
		return nil
	}
	return func() (*expect.Schema, error) {
		schema, err := s.Rollout()
		return schema.Field("spec").Field(name), err
	}
}

// strategy keeps its JSON, for comparing with a manifest.
type strategy struct {
	raw []byte
	strategyFields
}

type strategyFields struct {
	Canary    *canary
	BlueGreen *blueGreen
}

func (s *strategy) UnmarshalJSON(raw []byte) error {
	s.raw = append([]byte(nil), raw...)
	return json.Unmarshal(raw, &s.strategyFields)
}

// compareStrategy compares a Rollout's strategy with that in the user's manifest, if there is one.
func (d *Decoder) compareStrategy(s strategy, target model.Ref) (unmet, pruned []string) {
	want := d.Strategies[target]
	if want == nil {
		return nil, nil
	}
	var live map[string]any
	_ = json.Unmarshal(s.raw, &live) // decoded once already; no strategy counts as an empty one
	return want.Diff(live, d.Schemas.rolloutField("strategy"))
}
