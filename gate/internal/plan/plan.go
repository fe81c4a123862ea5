package plan

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
	"github.com/OWNER/rollout-gate/gate/internal/shell"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

// Log takes what the user should know of a plan.
type Log interface {
	// Note adds a line to the log.
	Note(kind result.LineKind, text string)
	// Warn adds warnings to the log and to every report. It returns an error if --strict refuses one.
	Warn(...result.Warning) error
}

// Planner plans one run, in two steps. Names, manifests, a selector or Argo CD's apps give
// a Choice of workloads. The choice is then checked against the flags, and becomes a Plan.
type Planner struct {
	// Secrets, if set, is told of the secret values in manifests.
	Secrets *sanitize.Secrets

	// inApps holds the workloads that are now chosen from Argo CD's apps. choosing guards it once the run has begun.
	inApps   []model.Target
	choosing sync.Mutex

	options *Options
	names   []model.Ref
	stdin   io.Reader
	env     shell.Env
	log     Log
}

// Plan is what a run follows, and what it expects.
type Plan struct {
	// Targets holds the workloads, and then any Argo CD apps or Helm releases.
	Targets []model.Target
	// Manifests holds what is expected of the targets that have a manifest.
	Manifests []manifest.Workload
}

// New refuses options that contradict each other. It reads nothing.
func New(o *Options, stdin io.Reader, env shell.Env, log Log) (*Planner, error) {
	if o.ArgoCD.Used() {
		if err := o.checkArgoCD(); err != nil {
			return nil, err
		}
	}
	names, err := parseNames(o.Arguments)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(o.checkOneWayToChoose(), o.checkNames(names)); err != nil {
		return nil, err
	}
	return &Planner{options: o, names: names, stdin: stdin, env: env, log: log}, nil
}

// BeforeDeploy completes a choice with what only the cluster knows. If the workloads will be chosen
// again after the deploy command, there may be none yet, and the user is told of the choice only then.
func (p *Planner) BeforeDeploy(ctx context.Context, client *kube.Client, c *Choice) (*Plan, error) {
	return p.forCluster(ctx, client, c, p.options.ChoosesAgain())
}

// AfterDeploy chooses the workloads again.
func (p *Planner) AfterDeploy(ctx context.Context, client *kube.Client) (*Plan, error) {
	return p.forCluster(ctx, client, nil, false)
}

func (p *Planner) forCluster(ctx context.Context, client *kube.Client, c *Choice, provisional bool) (*Plan, error) {
	o := p.options
	if o.Selector != "" {
		var err error
		c, err = p.chooseBySelector(ctx, client)
		if err != nil {
			return nil, err
		}
		if len(c.workloads) == 0 && !provisional {
			return nil, c.emptyError("no %s in namespace %q matches %q", o.describeKinds(), client.Namespace, o.Selector)
		}
	}
	return p.complete(ctx, client, c, provisional)
}

// complete checks a choice against the cluster and the flags.
func (p *Planner) complete(ctx context.Context, client *kube.Client, c *Choice, provisional bool) (*Plan, error) {
	o := p.options
	if o.Judge.Command.Undoes() {
		c.workloads = slices.DeleteFunc(c.workloads, func(w manifest.Workload) bool { return kind.Must(w.Kind).RunsOnce })
	}
	if err := c.followReferrers(ctx, client); err != nil {
		return nil, err
	}
	if !provisional {
		if err := p.announce(c); err != nil {
			return nil, err
		}
	}
	planned := planOf(c.workloads)
	for _, name := range o.HelmReleases {
		planned.Targets = append(planned.Targets, model.Target{Ref: model.Ref{Kind: model.KindHelm, Namespace: client.Namespace, Name: name}})
	}
	if err := o.Expect(planned.Targets); err != nil {
		return nil, err
	}
	if o.Writes() {
		return planned, client.CheckWrites(ctx, planned.Refs(), o.RollsBack())
	}
	return planned, nil
}

// announce tells the user what a choice has passed over.
func (p *Planner) announce(c *Choice) error {
	for _, note := range c.notes {
		p.log.Note(result.WarningLine, note)
	}
	return p.log.Warn(c.allWarnings()...)
}

// Of returns the plan of workloads that need no check against the flags.
func Of(set manifest.Set) *Plan { return planOf(set.Workloads) }

func planOf(workloads []manifest.Workload) *Plan {
	planned := &Plan{}
	for _, w := range inOrderOfKinds(workloads) {
		target := model.Target{Ref: w.Ref, Manifest: w.Template != nil, Hook: w.Hook, Expires: w.Expires}
		if kind.Must(w.Kind).RunsOnce {
			target.InstallOnly, target.Selected = w.InstallOnly, w.Selected
			target.Images = w.Template.Decode().Images()
		}
		planned.Targets, planned.Manifests = append(planned.Targets, target), append(planned.Manifests, w)
	}
	return planned
}

// inOrderOfKinds follows the table of kinds, so that the outputs about one workload stay its own when --kinds adds others.
func inOrderOfKinds(workloads []manifest.Workload) []manifest.Workload {
	order := kind.Names()
	return slices.SortedStableFunc(slices.Values(workloads), func(a, b manifest.Workload) int {
		return slices.Index(order, a.Kind) - slices.Index(order, b.Kind)
	})
}

// Refs names the targets that a source reads. A Helm release is read with the user's helm.
func (p *Plan) Refs() []model.Ref {
	var refs []model.Ref
	for _, t := range p.Targets {
		if t.Kind != model.KindHelm {
			refs = append(refs, t.Ref)
		}
	}
	return refs
}

// Expect gives each target the revision that the flags expect of it. It refuses
// a strict run, or a command that writes, that does not say which update it means.
func (o *Options) Expect(targets []model.Target) error {
	if err := AssignRevisions(targets, o.Revisions); err != nil {
		return err
	}
	if err := cmp.Or(o.assignToRevisions(targets), o.checkCommand(targets)); err != nil {
		return err
	}
	if o.Judge.Strict && !o.namesUpdate(targets) {
		return errors.New("--strict needs to know which update you mean: " +
			"give --deploy, --image, --annotation, --revision, or -f with the pod template")
	}
	return nil
}

// namesUpdate reports whether anything says which update the run is about.
func (o *Options) namesUpdate(targets []model.Target) bool {
	hasExpectation := func(t model.Target) bool { return t.Manifest || t.Revision > 0 || t.Commit != "" }
	// A wait may begin before the upgrade, and Helm's latest revision is then the last release's.
	meansLatestRevision := HasHelmRelease(targets) && o.Judge.Command != judge.Wait
	return o.Judge.Deploy || o.Judge.Expect.Any() || meansLatestRevision || slices.ContainsFunc(targets, hasExpectation)
}

// Workloads returns the targets that are workloads, which come before all others. It does not copy them.
func Workloads(targets []model.Target) []model.Target {
	for i, t := range targets {
		if _, err := kind.Of(t.Kind); err != nil {
			return targets[:i]
		}
	}
	return targets
}

// CheckKind refuses a target of a recording that this gate cannot judge.
func CheckKind(t model.Target) error {
	if t.Kind == model.KindApplication || t.Kind == model.KindHelm {
		return nil
	}
	_, err := kind.Of(t.Kind)
	return err
}
