package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// mostNamed bounds the names in one warning.
const mostNamed = 20

// Choice is the workloads that a command line chooses, and what the user should know of that.
type Choice struct {
	workloads []manifest.Workload
	// leftOut are the workloads of a release whose kinds --kinds does not have.
	leftOut []model.Ref
	// notes are for the log, and warnings for every report.
	notes    []string
	warnings []result.Warning
}

// Choose returns what names or manifests choose. It asks no cluster, so a selector chooses nothing yet.
func (p *Planner) Choose(namespace string) (*Choice, error) {
	o := p.options
	if len(o.Filenames) == 0 {
		c := &Choice{}
		for _, ref := range p.names {
			ref.Namespace = namespace
			c.workloads = append(c.workloads, manifest.Workload{Ref: ref})
		}
		return c, nil
	}
	set, err := manifest.Read(o.Filenames, p.stdin, namespace, o.GatedKinds(), p.learnSecrets)
	if err != nil {
		return nil, suspectKustomize(o.Filenames, result.Problemf(result.BadManifest, "%v", err))
	}
	c, err := p.chooseFrom(set)
	if err == nil && len(c.workloads) == 0 {
		err = c.emptyError("there is no %s in %s", o.describeKinds(), strings.Join(o.Filenames, ", "))
	}
	return c, suspectKustomize(o.Filenames, err)
}

// learnSecrets masks the secret values of a manifest, which kubectl quotes in its errors before the cluster has them.
func (p *Planner) learnSecrets(document []byte) {
	if p.Secrets != nil {
		p.Secrets.AddObject(document)
	}
}

// suspectKustomize corrects the advice for manifests that are only Kustomize's input. There is nothing wrong with those.
func suspectKustomize(paths []string, err error) error {
	problem, isProblem := errors.AsType[*result.Problem](err)
	folder := manifest.KustomizeFolder(paths)
	if isProblem && folder != "" {
		problem.Next = fmt.Sprintf("-f does not run Kustomize: use `rollout-gate run -- kubectl apply -k %[1]s`, "+
			"or pipe `kubectl kustomize %[1]s` into -f -", folder)
	}
	return err
}

func (p *Planner) chooseFrom(set manifest.Set) (*Choice, error) {
	c := &Choice{
		workloads: slices.DeleteFunc(slices.Clone(set.Workloads), func(w manifest.Workload) bool { return p.runsIn(w.Ref) }),
		leftOut:   slices.DeleteFunc(slices.Clone(set.LeftOut), p.runsIn),
	}
	if len(set.Others) > 0 {
		c.note("not gated: %s", strings.Join(set.Others, ", "))
	}
	for _, ref := range set.Unnamed {
		c.warn(result.NotGated,
			"%s is not gated: it has a generateName, so only whoever creates it knows its name; choose it with --selector", ref)
	}
	asked := p.options.Cluster.Overrides.Context.Namespace
	for _, w := range c.workloads {
		if !isValid(w.Ref) {
			return nil, result.Problemf(result.BadManifest, "%q is not a valid namespace and name for a %s", w.Ref, w.Kind)
		}
		if asked != "" && w.Namespace != asked {
			c.note("%s is followed in the namespace that its manifest gives, not in %s", w.Ref, asked)
		}
		if w.Template == nil && w.WorkloadRef != nil {
			c.note("no pod template is expected of %s: its %s %q is not in the manifests", w.Ref, w.WorkloadRef.Kind, w.WorkloadRef.Name)
		}
		c.warnOfFlagger(w)
	}
	return c, nil
}

func isValid(ref model.Ref) bool {
	validNamespace := ref.Namespace == "" || len(validation.IsDNS1123Label(ref.Namespace)) == 0
	return validNamespace && len(validation.IsDNS1123Subdomain(ref.Name)) == 0
}

// runsIn reports whether the gate itself runs in a pod of that workload, whose end it would wait for in vain.
func (p *Planner) runsIn(ref model.Ref) bool {
	k, inCluster := kind.Must(ref.Kind), p.env.Get("KUBERNETES_SERVICE_HOST") != ""
	return k.RunsOnce && inCluster && k.MayOwnPod(ref.Name, p.env.Get("HOSTNAME"))
}

func (c *Choice) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

func (c *Choice) warn(reason result.Reason, format string, args ...any) {
	c.warnings = append(c.warnings, result.Warning{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (c *Choice) warnOfFlagger(w manifest.Workload) {
	if w.Flagger {
		c.warn(result.FlaggerTarget, "%s is the target of a Flagger Canary, whose analysis and promotion the gate does not follow", w.Ref)
	}
}

// allWarnings adds the warning about the workloads that were left out.
func (c *Choice) allWarnings() []result.Warning {
	if len(c.leftOut) == 0 {
		return c.warnings
	}
	var names []string
	for _, ref := range c.leftOut[:min(len(c.leftOut), mostNamed)] {
		names = append(names, ref.KindAndName())
	}
	if more := len(c.leftOut) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	message := "not gated: " + strings.Join(names, ", ") + "; --kinds all gates the whole release"
	return append(slices.Clone(c.warnings), result.Warning{Reason: result.NotGated, Message: message})
}

// emptyError is the error of a choice with no workload. It has that message, and names all that was passed over.
func (c *Choice) emptyError(format string, args ...any) error {
	parts := append([]string{fmt.Sprintf(format, args...)}, c.notes...)
	for _, w := range c.allWarnings() {
		parts = append(parts, w.Message)
	}
	return result.Problemf(result.NoRollouts, "%s", strings.Join(parts, "; "))
}
