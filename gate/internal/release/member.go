package release

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// member is one workload of the release.
type member struct {
	ref      model.Ref
	target   model.Target
	kind     kind.Kind
	options  judge.Options
	judge    *judge.Judge
	snapshot model.Snapshot
	wake     time.Duration
	done     bool
	// held is set while its last look found other members under way.
	held bool
	// matched is the containers that the shared images were last matched against.
	matched []model.Container
}

// restart gives the member a judge that has seen nothing.
func (m *member) restart() {
	m.judge, m.done = judge.New(m.ref, m.kind.Follow(m.target), m.options), false
}

func (m *member) loaded() bool { return m.kind.Loaded(&m.snapshot) }

// imagesOnly reports whether nothing but images says which update is meant.
func (m *member) imagesOnly() bool {
	return !m.options.Expect.Manifest && len(m.options.Expect.Annotations) == 0 && m.options.Expect.Revision == 0
}
