package expect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Update is what the user expects of one workload. The zero value expects nothing.
type Update struct {
	Images      []Image
	Annotations map[string]string
	Revision    int
	// Manifest is set when a manifest gave a pod template. That comparison needs
	// values that are never kept, so it is made while decoding: see Template.Compare.
	Manifest bool
	// Strategy makes the gate wait for the manifest's spec.strategy too.
	Strategy bool
	// Applied says which differences from the manifest are still worth waiting for.
	Applied Applied
}

// Any reports whether anything is expected.
func (u Update) Any() bool { return u.Revision > 0 || len(u.Annotations) > 0 || u.OfTemplate() }

// Named reports whether a flag says which update is meant. A manifest does not say that a workload changes.
func (u Update) Named() bool { return u.Revision > 0 || len(u.Annotations) > 0 || len(u.Images) > 0 }

// OfTemplate reports whether checking the expectation needs the pod template.
func (u Update) OfTemplate() bool { return len(u.Images) > 0 || u.Manifest }

// String lists what is expected, to follow "it has".
func (u Update) String() string { return u.AsFound(model.Template{}) }

// AsFound is String with each image spelt as the template has it, so that a proof quotes the cluster and not the flag.
func (u Update) AsFound(t model.Template) string {
	var parts []string
	if u.Revision > 0 {
		parts = append(parts, fmt.Sprint("revision ", u.Revision))
	}
	for _, image := range u.Images {
		parts = append(parts, "image "+image.spellingIn(t))
	}
	for _, key := range slices.Sorted(maps.Keys(u.Annotations)) {
		parts = append(parts, fmt.Sprintf("annotation %s=%s", key, u.Annotations[key]))
	}
	if u.Manifest {
		parts = append(parts, "the manifest's pod template")
	}
	return strings.Join(parts, " and ")
}

// Unmet says, for each expectation that does not hold, what was expected and
// what the cluster has.
func (u Update) Unmet(s *model.Snapshot) []string {
	r := s.Rollout()
	annotations, revision := s.Identity()
	t, known := s.Template()
	if !known && u.OfTemplate() {
		if r == nil || r.WorkloadRef == nil {
			return []string{"expected a pod template in a workload that does not exist"}
		}
		return []string{fmt.Sprintf("expected a pod template in %s %q, which does not exist", r.WorkloadRef.Kind, r.WorkloadRef.Name)}
	}
	var unmet []string
	for _, image := range u.Images {
		if !image.In(t) {
			unmet = append(unmet, fmt.Sprintf("expected image %s, found %s", image, describe(t, image)))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(u.Annotations)) {
		if found, ok := annotated(key, u.Annotations[key], annotations, t.Annotations); !ok {
			unmet = append(unmet, fmt.Sprintf("expected annotation %s=%s, found %s", key, u.Annotations[key], found))
		}
	}
	if revision < u.Revision {
		unmet = append(unmet, fmt.Sprintf("expected revision %d, found %d", u.Revision, revision))
	}
	if u.Manifest && len(t.Unmet) > 0 && !u.Applied.to(s).excuses(t.Altered) {
		unmet = append(unmet, "expected the manifest's pod template, found differences in "+strings.Join(t.Unmet, ", "))
	}
	if u.Strategy && r != nil && len(r.StrategyUnmet) > 0 && !u.Applied.to(s).excuses(r.StrategyAltered) {
		unmet = append(unmet, "expected the manifest's strategy, found differences in "+strings.Join(r.StrategyUnmet, ", "))
	}
	return unmet
}

func describe(t model.Template, image Image) string {
	var found []string
	for _, c := range t.Containers {
		if image.Container != "" {
			found = append(found, c.Name+"="+c.Image)
		} else {
			found = append(found, c.Image)
		}
	}
	if len(found) == 0 {
		return "no containers"
	}
	return strings.Join(found, ", ")
}

func annotated(key, want string, places ...map[string]string) (found string, ok bool) {
	found = "no such annotation"
	for _, annotations := range places {
		if value, set := annotations[key]; set && value == want {
			return "", true
		} else if set {
			found = key + "=" + value
		}
	}
	return found, false
}

// Describes reports whether an earlier pod template of the workload in s was the expected
// one. An annotation on the workload itself stays when its template is replaced.
func (u Update) Describes(s *model.Snapshot, t model.Template) bool {
	for key, want := range u.Annotations {
		if _, ok := annotated(key, want, t.Annotations); !ok && len(Update{Annotations: map[string]string{key: want}}.Unmet(s)) > 0 {
			return false
		}
	}
	return u.Any() && !u.Manifest && u.Revision == 0 && !slices.ContainsFunc(u.Images, func(image Image) bool { return !image.In(t) })
}
