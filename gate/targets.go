package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

var rolloutTypes = []string{"rollout", "rollouts", "ro", "rollout.argoproj.io", "rollouts.argoproj.io"}

// names returns the Rollouts that the arguments or the action's input name.
func (in *invocation) names(args []string, o *options) ([]string, error) {
	if in.asAction {
		args = strings.FieldsFunc(in.github.Input("rollout"), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	}
	var names []string
	for _, arg := range args {
		name := arg
		if kind, rest, typed := strings.Cut(arg, "/"); typed && slices.Contains(rolloutTypes, strings.ToLower(kind)) {
			name = rest
		} else if typed {
			return nil, fmt.Errorf("%q is not NAME or rollout/NAME; give a namespace with --namespace", arg)
		}
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, fmt.Errorf("%q is not a valid Rollout name", name)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	ways := 0
	for _, used := range []bool{len(names) > 0, o.selector != "", len(o.filenames) > 0} {
		if used {
			ways++
		}
	}
	if ways > 1 {
		return nil, errors.New("choose Rollouts in one way: by name, by --selector or by --filename")
	}
	return names, nil
}

// chosen returns the Rollouts that names or manifests choose, and notes for the user.
func (in *invocation) chosen(names []string, o *options, namespace string) (rollouts []manifest.Rollout, notes []string, err error) {
	for _, name := range names {
		rollouts = append(rollouts, manifest.Rollout{Ref: model.Ref{Kind: model.KindRollout, Namespace: namespace, Name: name}})
	}
	if len(o.filenames) == 0 {
		return rollouts, nil, nil
	}
	set, err := manifest.Read(o.filenames, in.Stdin, namespace)
	if err != nil {
		return nil, nil, result.Problemf(result.BadManifest, "%v", err)
	}
	if len(set.Others) > 0 {
		notes = append(notes, "not gated: "+strings.Join(set.Others, ", "))
	}
	if len(set.Rollouts) == 0 {
		return nil, nil, result.Problemf(result.NoRollouts, "%s", strings.Join(append([]string{"there is no Rollout in " + strings.Join(o.filenames, ", ")}, notes...), "; "))
	}
	for _, r := range set.Rollouts {
		switch asked := o.cluster.Overrides.Context.Namespace; {
		case len(validation.IsDNS1123Subdomain(r.Name)) > 0 || r.Namespace != "" && len(validation.IsDNS1123Label(r.Namespace)) > 0:
			return nil, nil, result.Problemf(result.BadManifest, "%q is not a valid namespace and name for a Rollout", r.Ref)
		case asked != "" && r.Namespace != asked:
			notes = append(notes, fmt.Sprintf("%s is followed in the namespace that its manifest gives, not in %s", r.Ref, asked))
		}
		if r.Template == nil {
			notes = append(notes, fmt.Sprintf("no pod template is expected of %s: its %s %q is not in the manifests", r.Ref, r.WorkloadRef.Kind, r.WorkloadRef.Name))
		}
	}
	return set.Rollouts, notes, nil
}
