package release

import (
	"cmp"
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
	held  bool
	trace trace
	// cleared is the pause that it may be promoted past under --together.
	cleared string
	ending  judge.Ending
	// unapplied says that its Argo CD app has yet to apply it, or is "".
	unapplied string
	// matched is the containers that the shared images were last matched against.
	matched []model.Container
}

// newMember returns a member that has seen nothing. expectsImages is set if the run expects any, of whichever member.
func newMember(target model.Target, options judge.Options, expectsImages bool) *member {
	m := &member{ref: target.Ref, target: target, kind: kind.Must(target.Kind), options: options, wake: judge.Never}
	m.options.Expect.Manifest, m.options.Expect.Revision = target.Manifest, cmp.Or(target.Revision, options.Expect.Revision)
	m.options.AwaitRollout = options.AwaitRollout || expectsImages || m.options.Expect.Any()
	m.trace.Running = options.Deploy
	m.restart()
	return m
}

// restart gives the member a judge that has seen nothing.
func (m *member) restart() {
	options := m.options
	if m.trace.leftAlone && !options.Expect.Named() {
		options = options.ForUnchanged()
	}
	m.judge, m.done = judge.New(m.ref, m.kind.Follow(m.target), options), false
}

func (m *member) loaded() bool { return m.kind.Loaded(&m.snapshot) }

// imagesOnly reports whether nothing but images says which update is meant.
func (m *member) imagesOnly() bool {
	return !m.options.Expect.Manifest && len(m.options.Expect.Annotations) == 0 && m.options.Expect.Revision == 0
}
