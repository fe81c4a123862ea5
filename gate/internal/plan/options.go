// Package plan turns options into what a run follows, expects and is allowed to do.
// Every command has the same planner, whether it reads a cluster, Argo CD or a recording, or only prints a Role.
package plan

import (
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/release"
	"github.com/OWNER/rollout-gate/gate/internal/shell"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

// Options is what the user asked for.
type Options struct {
	Judge   release.Options
	Cluster kube.Config
	ArgoCD  ArgoCDOptions
	// Arguments are the targets as they were typed: NAME or KIND/NAME.
	Arguments []string
	Selector  string
	Filenames []string
	Kinds     []model.Kind
	// HelmReleases are those that are named as helm/NAME, or that the deploy command upgrades.
	HelmReleases []string
	// Revisions are the entries of --revision, and ToRevisions those of --to-revision.
	Revisions, ToRevisions []Revision
	// Deploy is the deploy command. It is zero unless Judge.Deploy is set.
	Deploy shell.Command
	// Checks are the command lines of the user's own tests.
	Checks    []string
	MaxOutage time.Duration
	LogLines  int
}

// Writes reports whether the gate may change the cluster.
func (o *Options) Writes() bool {
	return o.Judge.OnPause == judge.PausePromote || o.Judge.OnFailure != judge.FailureNone || o.Judge.Command != judge.Wait
}

// RollsBack reports whether the gate may restore an earlier version.
func (o *Options) RollsBack() bool {
	return o.Judge.OnFailure == judge.FailureRollback || o.Judge.Command == judge.Rollback
}

// AccessPlan says what to read for a kind. A run that may roll back an update which was
// already stable when it began must also read which revisions were stable before that one.
func (o *Options) AccessPlan(k model.Kind) (access.Plan, error) {
	reads, err := kind.PlanOf(k)
	if err != nil {
		return reads, err
	}
	soaksNamedRevision := o.Judge.Soak > 0 && len(o.Revisions) > 0
	undoesAfterSoak := o.RollsBack() && soaksNamedRevision
	if o.Judge.Command == judge.Rollback || undoesAfterSoak {
		return reads.WithPromotions(), nil
	}
	return reads, nil
}

// GatedKinds returns the kinds that manifests and a selector choose.
func (o *Options) GatedKinds() []model.Kind {
	switch {
	case len(o.Kinds) > 0:
		return o.Kinds
	case o.Judge.Strict, o.Judge.Run, len(o.HelmReleases) > 0:
		return kind.Names()
	}
	return []model.Kind{kind.Default()}
}

// describeKinds lists the gated kinds, to follow "no".
func (o *Options) describeKinds() string {
	var names []string
	for _, k := range o.GatedKinds() {
		names = append(names, string(k))
	}
	return strings.Join(names, " or ")
}

// ChoosesAgain reports whether the workloads are chosen again after the deploy command, which may create or relabel some.
func (o *Options) ChoosesAgain() bool { return o.Judge.Deploy && o.Selector != "" }

// HasTargets reports whether the user has said which workloads to follow.
func (o *Options) HasTargets() bool {
	return len(o.Arguments) > 0 || o.Selector != "" || len(o.Filenames) > 0
}
