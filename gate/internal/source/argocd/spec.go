package argocd

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// appSpec is what decides, beside the commit, how an app renders and syncs.
type appSpec struct {
	sourceList
	SourceHydrator *struct{ DrySource, SyncSource appSource }
	Destination    struct{ Server, Name, Namespace string }
	SyncPolicy     struct {
		Automated   *struct{ Enabled *bool }
		SyncOptions []string
	}
}

func (s appSpec) syncsByItself() bool {
	automated := s.SyncPolicy.Automated
	return automated != nil && (automated.Enabled == nil || *automated.Enabled)
}

// fingerprint changes whenever the same commit may render differently.
func (s appSpec) fingerprint() string {
	return s.describe(nil) + asText(s.SourceHydrator) + asText(s.Destination)
}

// sourceList has one field for an app with one source, and the other for an app with several.
type sourceList struct {
	Source  *appSource
	Sources []appSource
}

func (l sourceList) sources() []appSource {
	if len(l.Sources) == 0 && l.Source != nil && l.Source.RepoURL != "" {
		return []appSource{*l.Source}
	}
	return l.Sources
}

// describe returns a text for comparing sources. It leaves out the targetRevision of the sources at those positions.
func (l sourceList) describe(anyRevision []int) string {
	var all []map[string]any
	for i, source := range l.sources() {
		settings := maps.Clone(source.Settings)
		if slices.Contains(anyRevision, i) {
			delete(settings, "targetRevision")
		}
		all = append(all, settings)
	}
	return asText(all)
}

type appSource struct {
	RepoURL, TargetRevision, Chart string
	// Settings holds every field. Helm values are among them, so it is only ever compared.
	Settings map[string]any
}

func (s *appSource) UnmarshalJSON(raw []byte) error {
	var known struct{ RepoURL, TargetRevision, Chart string }
	if err := json.Unmarshal(raw, &known); err != nil {
		return err
	}
	s.RepoURL, s.TargetRevision, s.Chart = known.RepoURL, known.TargetRevision, known.Chart
	err := json.Unmarshal(raw, &s.Settings)
	dropDefaults(s.Settings)
	return err
}

// dropDefaults removes the empty fields that Argo CD drops when it stores a source. Among Helm's values, an empty one means something.
func dropDefaults(settings map[string]any) {
	maps.DeleteFunc(settings, func(name string, value any) bool {
		switch value := value.(type) {
		case map[string]any:
			if name != "valuesObject" {
				dropDefaults(value)
			}
			return len(value) == 0
		case []any:
			return len(value) == 0
		}
		return value == nil || value == "" || value == false
	})
}

func (s appSource) isGit() bool { return s.Chart == "" && !strings.HasPrefix(s.RepoURL, "oci://") }

var repositoryURL = regexp.MustCompile(`^(?:[a-z+]+://)?(?:[^@/]*@)?([^/:]*)(?::\d+/|[:/])/*(.*?)(?:\.git)?/*$`)

// sameRepository allows for the ways to spell one repository: over HTTPS or SSH, and with or without .git.
func sameRepository(a, b string) bool {
	hostAndPath := func(address string) string { return repositoryURL.ReplaceAllString(strings.ToLower(address), "$1/$2") }
	return hostAndPath(a) == hostAndPath(b)
}

func asText(value any) string {
	text, _ := json.Marshal(value) // it was decoded from JSON
	return string(text)
}
