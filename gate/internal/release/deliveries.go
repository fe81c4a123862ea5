package release

import (
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/delivery/argocd"
	"github.com/OWNER/rollout-gate/gate/internal/delivery/command"
	"github.com/OWNER/rollout-gate/gate/internal/delivery/helm"
	"github.com/OWNER/rollout-gate/gate/internal/delivery/kubectl"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// chooseDelivery returns the delivery of the run, and those of the targets that are workloads and not its own.
func chooseDelivery(release delivery.Release, targets []model.Target, options Options) (delivery.Delivery, []model.Target) {
	apps, workloads := split(targets, model.KindApplication)
	helmReleases, workloads := split(workloads, model.KindHelm)
	switch {
	case options.Delivery != nil:
		return options.Delivery(release), workloads
	case len(helmReleases) > 0:
		var deploy *command.Command
		if options.Deploy {
			deploy = command.New(release, options.Timeout)
		}
		ofHelm := helm.Options{Options: options.Options, AwaitRelease: options.AwaitRollout || options.Expect.Any()}
		return helm.New(release, helmReleases, deploy, ofHelm), workloads
	case len(apps) > 0:
		ofApps := argocd.Options{Options: options.Options, EndsAtPause: options.OnPause.Ends(), Soaks: options.Soak > 0}
		ofApps.NamesImage = len(options.Expect.Images) > 0
		return argocd.NewApps(release, apps, ofApps), workloads
	case options.Kubectl:
		return kubectl.New(release, options.Timeout), workloads
	case options.Deploy:
		return command.New(release, options.Timeout), workloads
	}
	return delivery.None{}, workloads
}

func split(targets []model.Target, kind model.Kind) (ofKind, others []model.Target) {
	for _, target := range targets {
		if target.Kind == kind {
			ofKind = append(ofKind, target)
		} else {
			others = append(others, target)
		}
	}
	return ofKind, others
}

// port is the release as its delivery sees it.
type port struct{ r *Release }

func (p port) Moment() delivery.Moment    { return p.r.at }
func (p port) ExpectedBy() time.Duration  { return p.r.expectedBy() }
func (p port) AwaitsImage() bool          { return p.r.images.awaited() }
func (p port) Members() []delivery.Member { return p.r.views }
func (p port) Ask(request delivery.Request) {
	p.r.unsent = append(p.r.unsent, request)
}

func (p port) SetMembers(targets []model.Target, whyDropped string) {
	p.r.setMembers(targets, whyDropped)
	if _, byArgoCD := p.r.delivery.(*argocd.Apps); byArgoCD {
		p.r.shareImagesAnew()
	}
}

func (p port) End(v *rule.Verdict) { p.r.end(v) }

func (p port) Progressed(ref model.Ref) {
	if m := p.r.byRef[ref]; m != nil {
		p.r.lookAgain(m)
	}
}

func (p port) Abandon(ref model.Ref, problem result.Problem) { p.r.stop(p.r.byRef[ref], problem) }

func (p port) AbandonQuietly(ref model.Ref, problem result.Problem) {
	before := len(p.r.unsent)
	p.Abandon(ref, problem)
	p.r.unsent = slices.Delete(p.r.unsent, before, len(p.r.unsent))
}
