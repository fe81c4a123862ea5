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

// manifestOf is what a manifest gives for one workload. Either part may be nil.
type manifestOf struct {
	template expect.TemplateJSON
	strategy expect.Strategy
}

// Expect sets what a workload is compared with from now on. It may be called while a source
// is decoding. Objects that were decoded before keep their comparison, so read the workload again.
func (d *Decoder) Expect(target model.Ref, template expect.TemplateJSON, strategy expect.Strategy) {
	d.expected.Store(target, manifestOf{template, strategy})
}

func (d *Decoder) manifestOf(target model.Ref) manifestOf {
	if given, ok := d.expected.Load(target); ok {
		return given.(manifestOf)
	}
	return manifestOf{d.manifests[target], d.Strategies[target]}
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
func (d *Decoder) compareStrategy(s strategy, holder metadata, target model.Ref) expect.Comparison {
	want := d.manifestOf(target).strategy
	if want == nil {
		return expect.Comparison{}
	}
	var live map[string]any
	_ = json.Unmarshal(s.raw, &live) // decoded once already; no strategy counts as an empty one
	return want.Compare(live, d.Schemas.rolloutField("strategy"), holder.fieldOwners(managedField.strategyFields))
}
