package model

import (
	"cmp"
	"slices"
)

// Template is a pod template without its values: those may be secret.
type Template struct {
	Containers []Container
	// Annotations holds only the keys that the user expects.
	Annotations map[string]string
	// Digest tells two versions of one object's template apart. Marks are
	// digests of single fields that survive the copy into a ReplicaSet. All
	// are keyed with a secret that dies with the process.
	Digest          string
	Marks           []string
	AnnotationMarks []string
	// Stamps are marks of the annotations and variables that others have set only to restart
	// the pods. Unstamped is the digest of the rest of the template, if it has any stamps.
	Stamps    []string
	Unstamped string
	// Unmet lists the fields that differ from the user's manifest.
	Unmet []string
	// Altered lists the same fields with their owners, if every image has the manifest's tag and digest. It is empty if one does not.
	Altered []Alteration
	// AppliedBy is set beside those if last-applied-configuration holds the manifest's template. It is the field manager that wrote it.
	AppliedBy string
	// Pruned lists the manifest's fields that the API server drops, and Extras the
	// containers and env variables that the manifest lacks.
	Pruned, Extras []string
}

// Alteration is a field whose value is not the manifest's.
type Alteration struct {
	// Field names it, and gives both values unless they may be secret.
	Field string
	// Owners are the field managers that have set it.
	Owners []string
}

// Container is a container or init container of a template.
type Container struct {
	Name  string
	Image string
	Init  bool
}

// Images lists the images of the main containers.
func (t Template) Images() []string {
	var images []string
	for _, c := range t.Containers {
		if !c.Init && !slices.Contains(images, c.Image) {
			images = append(images, c.Image)
		}
	}
	return images
}

// Same reports whether two templates are the same. A Rollout's controller may write
// one back in another spelling, and so with another digest, but with the same marks.
func (t Template) Same(other Template) bool {
	return t.Digest == other.Digest || len(t.Marks) > 0 && slices.Equal(t.Containers, other.Containers) && slices.Equal(t.Marks, other.Marks) &&
		len(t.AnnotationMarks) == len(other.AnnotationMarks) && subset(t.AnnotationMarks, other.AnnotationMarks)
}

// SameButForStamps reports whether two templates differ in nothing but their stamps.
func (t Template) SameButForStamps(other Template) bool {
	return cmp.Or(t.Unstamped, t.Digest) == cmp.Or(other.Unstamped, other.Digest)
}

// Restamps reports whether t is the earlier template with a new stamp.
func (t Template) Restamps(earlier Template) bool {
	return t.Digest != earlier.Digest && t.SameButForStamps(earlier) && !subset(t.Stamps, earlier.Stamps)
}

// Holds reports whether the ReplicaSet was made from template t of Rollout r.
// The pod hash cannot say: it depends on the controller's library versions.
func (rs *ReplicaSet) Holds(t Template, r *Rollout) bool {
	return subset(t.Marks, rs.Template.Marks) &&
		(r.EphemeralAnnotations || subset(t.AnnotationMarks, rs.Template.AnnotationMarks))
}

func subset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(mark string) bool { return !slices.Contains(all, mark) })
}
