package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// parseNames returns the workloads that the arguments name, as yet with no namespace.
func parseNames(arguments []string) ([]model.Ref, error) {
	var names []model.Ref
	for _, argument := range arguments {
		ref, err := ParseName(argument)
		if err != nil {
			return nil, err
		}
		if ref.Kind != model.KindHelm && !slices.Contains(names, ref) {
			names = append(names, ref)
		}
	}
	return names, nil
}

// NamedHelmReleases returns each NAME of the arguments helm/NAME. New refuses an argument that cannot be read.
func NamedHelmReleases(arguments []string) []string {
	var names []string
	for _, argument := range arguments {
		ref, err := ParseName(argument)
		if err == nil && ref.Kind == model.KindHelm && !slices.Contains(names, ref.Name) {
			names = append(names, ref.Name)
		}
	}
	return names
}

// ParseName reads NAME or KIND/NAME.
func ParseName(argument string) (model.Ref, error) {
	ref := model.Ref{Kind: kind.Default(), Name: argument}
	spelt, name, hasKind := strings.Cut(argument, "/")
	if hasKind {
		k, err := parseKind(spelt)
		if err != nil {
			return ref, fmt.Errorf("%q is not NAME or KIND/NAME: %w; give a namespace with --namespace", argument, err)
		}
		ref = model.Ref{Kind: k, Name: name}
	}
	if len(validation.IsDNS1123Subdomain(ref.Name)) > 0 {
		return ref, fmt.Errorf("%q is not a valid %s name", ref.Name, ref.Kind)
	}
	return ref, nil
}

func (o *Options) checkOneWayToChoose() error {
	ways := 0
	for _, used := range []bool{len(o.Arguments) > 0, o.Selector != "", len(o.Filenames) > 0} {
		if used {
			ways++
		}
	}
	if ways > 1 {
		return errors.New("choose workloads in one way: by name, by --selector or by --filename")
	}
	return nil
}
