package argocd

import (
	"slices"
	"strings"
)

// generator is one of an ApplicationSet's generators: its settings, under the name of its type.
type generator map[string]struct {
	RepoURL string
	// Generators are those that a matrix or a merge combines.
	Generators []generator
}

// mayRead reports whether the generators may take anything from one of the repositories.
// A type that the gate does not know may, as may a plugin or a scan of a git host.
func mayRead(generators []generator, repositories []string) bool {
	for _, g := range generators {
		for kind, settings := range g {
			switch kind {
			case "list", "clusters", "clusterDecisionResource", "selector":
			case "matrix", "merge":
				if mayRead(settings.Generators, repositories) {
					return true
				}
			case "git":
				isTemplate := strings.Contains(settings.RepoURL, "{{")
				if isTemplate || slices.ContainsFunc(repositories, func(r string) bool { return sameRepository(r, settings.RepoURL) }) {
					return true
				}
			default:
				return true
			}
		}
	}
	return false
}
