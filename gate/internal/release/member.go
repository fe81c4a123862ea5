package release

import (
	"cmp"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// member is one workload of the release. Its exported methods are those of delivery.Member.
type member struct {
	target   model.Target
	kind     kind.Kind
	judge    *judge.Judge
	snapshot model.Snapshot
	wake     time.Duration
	// expect is the update that is meant. It gains those of the run's images that concern this workload.
	expect expect.Update
	// matched is the containers that the run's images were last matched against.
	matched []model.Container
	// othersUnderWay and undo are what its last instruction said.
	othersUnderWay bool
	undo           judge.ToolUndo
	// doneAt is when its judge was last done, or it was dropped.
	doneAt time.Duration
	// needsPods is set if the deploy command must wait for its pods to be listed, to know whether it was broken before.
	needsPods bool
	// jobCompletedAt is zero unless it is a Job that has completed.
	jobCompletedAt time.Time
}

// setMembers makes the targets the members. A member that is not among them is dropped, with a note that says why.
func (r *Release) setMembers(targets []model.Target, whyDropped string) {
	former, known := r.members, r.byRef
	r.members, r.views, r.byRef, r.open = nil, nil, map[model.Ref]*member{}, 0
	for _, target := range targets {
		// Every workload matches its manifest, whether or not the release changed it, so that cannot say which of several to roll back.
		if r.options.Command == judge.Rollback && len(targets) > 1 {
			target.Manifest = false
		}
		m := known[target.Ref]
		if m == nil {
			m = r.newMember(target)
		}
		m.retarget(target, r.options)
		r.members, r.views, r.byRef[target.Ref] = append(r.members, m), append(r.views, m), m
		if !m.Done() {
			r.open++
		}
	}
	for _, m := range former {
		if r.byRef[m.target.Ref] != nil {
			continue
		}
		m.doneAt = r.at.Now
		r.dropped = append(r.dropped, m)
		if whyDropped != "" {
			r.say(m.target.Ref, result.Line{Text: whyDropped})
		}
	}
	r.images.noun = r.noun()
	r.updateSiblings()
}

func (r *Release) newMember(target model.Target) *member {
	m := &member{target: target, kind: kind.Must(target.Kind), wake: judge.Never, expect: r.options.Expect}
	m.retarget(target, r.options)
	m.needsPods = r.options.Run && !m.kind.RunsOnce
	if r.images.shared() {
		m.expect.Images = nil
	}
	options := r.options.Options
	options.ToRevision = cmp.Or(target.ToRevision, options.ToRevision)
	options.NoKubeconfig = target.App != "" // it is read through Argo CD's API
	m.judge = judge.New(target.Ref, func() judge.KindRules { return m.kind.Follow(m.target) }, options, r.instructionFor(m))
	return m
}

// retarget takes in what is known of the workload now. A tool may give its manifest only after the run has begun.
func (m *member) retarget(target model.Target, o Options) {
	m.target = target
	m.expect.Manifest, m.expect.Revision = target.Manifest, cmp.Or(target.Revision, o.Expect.Revision)
}

// noun is what messages call the members.
func (r *Release) noun() string {
	return result.NounFor(!slices.ContainsFunc(r.members, func(m *member) bool { return m.target.Kind != model.KindRollout }))
}

var _ delivery.Member = (*member)(nil)

func (m *member) Target() model.Target      { return m.target }
func (m *member) Snapshot() *model.Snapshot { return &m.snapshot }
func (m *member) HasExpectation() bool      { return m.expect.Any() }
func (m *member) RunsOnce() bool            { return m.judge.RunsOnce() }
func (m *member) Pinned() bool              { return m.judge.Pinned() }
func (m *member) Reason() result.Reason     { return m.judge.Reason() }
func (m *member) Decided() bool             { return m.judge.Decided() }
func (m *member) Done() bool                { return m.judge.Done() }
func (m *member) Result() result.Rollout    { return m.judge.Result() }

func (m *member) Loaded() bool {
	lacksPods := m.needsPods && m.kind.Exists(&m.snapshot.Objects) && !m.snapshot.Answered(model.Pods)
	return m.kind.Loaded(&m.snapshot) && !lacksPods
}

func (m *member) Unmet(applied expect.Applied) []string {
	expected := m.expect
	expected.Applied = applied
	return expected.Unmet(&m.snapshot)
}

// Subject says what the workload holds now, whatever its judge has seen or been told of it.
func (m *member) Subject() *judge.Subject {
	return m.kind.Follow(model.Target{Ref: m.target.Ref}).Describe(&m.snapshot)
}

// imagesOnly reports whether nothing but images says which update is meant.
func (m *member) imagesOnly() bool {
	return !m.expect.Manifest && len(m.expect.Annotations) == 0 && m.expect.Revision == 0
}
