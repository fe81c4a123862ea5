package model

import "strings"

// OpContents tells what a release holds, as the tool that delivers it sees that.
const OpContents Op = "contents"

// ObjectRef names an object of any kind.
type ObjectRef struct {
	APIVersion, Kind string
	Namespace, Name  string
}

// Group returns the API group, which is "" for the core group.
func (r ObjectRef) Group() string {
	group, _, found := strings.Cut(r.APIVersion, "/")
	if !found {
		return ""
	}
	return group
}

// String returns the kind and the name, as in "ConfigMap settings".
func (r ObjectRef) String() string { return r.Kind + " " + r.Name }

// Workload returns the object's name as a workload. It means something only if the object is one.
func (r ObjectRef) Workload() Ref {
	return Ref{Kind: Kind(r.Kind), Namespace: r.Namespace, Name: r.Name}
}

// Effect is what a release did to an object. It is "" if that is not known.
type Effect string

// The effects.
const (
	Created   Effect = "created"
	Changed   Effect = "changed"
	Unchanged Effect = "unchanged"
	Removed   Effect = "removed"
)

// ReleaseObject is one object of a release, without its body: that may be secret.
type ReleaseObject struct {
	ObjectRef
	Effect Effect
	// DataChanged is set for a ConfigMap or Secret whose data changed, and not only its metadata.
	DataChanged bool
	// Readers are the release's workloads whose pods read such a ConfigMap or Secret.
	Readers []Ref
	// OnlyLabels is set if nothing else changed. Most charts put their version in a label of every object.
	OnlyLabels bool
	// NewImages are those that a CronJob did not have before.
	NewImages []string
	// LeftOut is set if the user's targets narrow what is judged to some workloads.
	LeftOut bool
}
