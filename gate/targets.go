package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/kind/job"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// choice is the workloads that a command line chooses, and what the user should know of that.
type choice struct {
	workloads []manifest.Workload
	// leftOut are the workloads of a release whose kinds --kinds does not have.
	leftOut []model.Ref
	// notes are for the log, and warnings for every report.
	notes    []string
	warnings []result.Warning
}

// names returns the workloads that the arguments or the action's input name, as yet with no namespace.
func (in *invocation) names(args []string, o *options) ([]model.Ref, error) {
	if in.asAction {
		args = strings.FieldsFunc(in.github.Input("rollout"), isListSeparator)
	}
	var names []model.Ref
	for _, arg := range args {
		ref := model.Ref{Kind: model.KindRollout, Name: arg}
		if spelt, name, typed := strings.Cut(arg, "/"); typed {
			k, err := kind.Parse(spelt)
			if err != nil {
				return nil, fmt.Errorf("%q is not NAME or KIND/NAME: %w; give a namespace with --namespace", arg, err)
			}
			ref = model.Ref{Kind: k, Name: name}
		}
		if len(validation.IsDNS1123Subdomain(ref.Name)) > 0 {
			return nil, fmt.Errorf("%q is not a valid %s name", ref.Name, ref.Kind)
		}
		if !slices.Contains(names, ref) {
			names = append(names, ref)
		}
	}
	ways := 0
	for _, used := range []bool{len(names) > 0, o.selector != "", len(o.filenames) > 0} {
		if used {
			ways++
		}
	}
	if ways > 1 {
		return nil, errors.New("choose workloads in one way: by name, by --selector or by --filename")
	}
	return names, o.checkNames(names)
}

// chosen returns what names or manifests choose. It asks no cluster.
func (in *invocation) chosen(names []model.Ref, o *options, namespace string) (*choice, error) {
	if len(o.filenames) > 0 {
		return in.chosenByManifests(o, namespace)
	}
	c := &choice{}
	for _, ref := range names {
		ref.Namespace = namespace
		c.workloads = append(c.workloads, manifest.Workload{Ref: ref})
	}
	return c, nil
}

func (in *invocation) chosenByManifests(o *options, namespace string) (*choice, error) {
	set, err := manifest.Read(o.filenames, in.Stdin, namespace, o.gatedKinds())
	if err != nil {
		return nil, result.Problemf(result.BadManifest, "%v", err)
	}
	c := &choice{
		workloads: slices.DeleteFunc(set.Workloads, func(w manifest.Workload) bool { return in.runsIn(w.Ref) }),
		leftOut:   slices.DeleteFunc(set.LeftOut, in.runsIn),
	}
	if len(set.Others) > 0 {
		c.notes = append(c.notes, "not gated: "+strings.Join(set.Others, ", "))
	}
	for _, ref := range set.Unnamed {
		c.warn(result.NotGated, "%s is not gated: it has a generateName, so only whoever creates it knows its name; choose it with --selector", ref)
	}
	for _, w := range c.workloads {
		switch asked := o.cluster.Overrides.Context.Namespace; {
		case len(validation.IsDNS1123Subdomain(w.Name)) > 0 || w.Namespace != "" && len(validation.IsDNS1123Label(w.Namespace)) > 0:
			return nil, result.Problemf(result.BadManifest, "%q is not a valid namespace and name for a %s", w.Ref, w.Kind)
		case asked != "" && w.Namespace != asked:
			c.notes = append(c.notes, fmt.Sprintf("%s is followed in the namespace that its manifest gives, not in %s", w.Ref, asked))
		}
		if w.Template == nil {
			c.notes = append(c.notes, fmt.Sprintf("no pod template is expected of %s: its %s %q is not in the manifests", w.Ref, w.WorkloadRef.Kind, w.WorkloadRef.Name))
		}
		c.warnOfFlagger(w)
	}
	return c, c.checkNotEmpty("there is no %s in %s", o.describeKinds(), strings.Join(o.filenames, ", "))
}

// runsIn reports whether the gate itself runs in a pod of that Job, which it would wait for in vain.
func (in *invocation) runsIn(ref model.Ref) bool {
	return ref.Kind == model.KindJob && in.getenv("KUBERNETES_SERVICE_HOST") != "" && job.MayOwnPod(ref.Name, in.getenv("HOSTNAME"))
}

func (c *choice) warn(reason result.Reason, format string, args ...any) {
	c.warnings = append(c.warnings, result.Warning{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (c *choice) warnOfFlagger(w manifest.Workload) {
	if w.Flagger {
		c.warn(result.FlaggerTarget, "%s is the target of a Flagger Canary, whose analysis and promotion the gate does not follow", w.Ref)
	}
}

// allWarnings adds the warning about the workloads that were left out.
func (c *choice) allWarnings() []result.Warning {
	const mostNamed = 20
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

// checkNotEmpty returns an error with that message, and all that was passed over, if nothing is chosen.
func (c *choice) checkNotEmpty(format string, args ...any) error {
	if len(c.workloads) > 0 {
		return nil
	}
	parts := append([]string{fmt.Sprintf(format, args...)}, c.notes...)
	for _, w := range c.allWarnings() {
		parts = append(parts, w.Message)
	}
	return result.Problemf(result.NoRollouts, "%s", strings.Join(parts, "; "))
}

// byKind puts Rollouts first, so that the outputs about one workload stay theirs when --kinds adds others.
func byKind(a, b manifest.Workload) int {
	return slices.Index(kind.Names(), a.Kind) - slices.Index(kind.Names(), b.Kind)
}

// gatedKinds returns the kinds that -f and -l choose.
func (o *options) gatedKinds() []model.Kind {
	switch {
	case len(o.kinds) > 0:
		return o.kinds
	case o.judge.Strict:
		return kind.Names()
	}
	return []model.Kind{model.KindRollout}
}

// describeKinds lists the gated kinds, to follow "no".
func (o *options) describeKinds() string {
	var names []string
	for _, k := range o.gatedKinds() {
		names = append(names, string(k))
	}
	return strings.Join(names, " or ")
}

func addKinds(o *options, list string) error {
	for spelt := range strings.FieldsFuncSeq(list, isListSeparator) {
		kinds := kind.Names()
		if !strings.EqualFold(spelt, "all") {
			k, err := kind.Parse(spelt)
			if err != nil {
				return fmt.Errorf("%w, or all", err)
			}
			kinds = []model.Kind{k}
		}
		o.kinds = slices.DeleteFunc(kind.Names(), func(k model.Kind) bool { return !slices.Contains(kinds, k) && !slices.Contains(o.kinds, k) })
	}
	if len(o.kinds) == 0 {
		return fmt.Errorf("%q names no kind", list)
	}
	return nil
}

func isListSeparator(r rune) bool { return r == ',' || unicode.IsSpace(r) }
