package model

import (
	"path"
	"slices"
	"time"
)

// KindApplication is an Argo CD app. It is no workload, but it gets a verdict of its own.
const KindApplication Kind = "Application"

// AppName returns an app's name as Argo CD spells it: NAME, or NAMESPACE/NAME.
func (r Ref) AppName() string { return path.Join(r.Namespace, r.Name) }

// App is what Argo CD says of an Application.
type App struct {
	// Revision is the commit that Argo CD last compared the cluster with, which it may not have applied.
	Revision Commit
	// Committed is the author date of the expected commit.
	Committed time.Time
	// RenderError is why the expected commit gives no manifests.
	RenderError string
	// Errors are its error conditions. While there is one, the rest may be out of date.
	Errors []string
	// AutoSync is set if it syncs by itself, and Window while a sync window forbids that.
	AutoSync bool
	Window   string
	// Requested is set from when a sync is asked for until it has ended.
	Requested bool
	// Sync is the last sync. It is nil if there was none, or a dry run has replaced it.
	Sync *Sync
	// Deployed is the commit of the last sync that was full and successful.
	Deployed Commit
	// InHistory is set if the expected commit is among the app's past syncs.
	InHistory bool
	Resources []AppResource
	// Hooks names those that the expected commit declares.
	Hooks []string
	// HasSecrets is set if the expected commit gives it a Secret, whose values Argo CD does not show.
	HasSecrets bool
	// ByOwner is set if the commit reaches the app only through an owner. The revision that the app is at then stands in for it.
	ByOwner bool
	// Untouched is set if the commit is known to have changed neither its manifests nor, so far, its spec.
	Untouched bool
	// Ungated holds a warning for each child app that the commit may change, and that is not followed.
	Ungated []string
}

// Commit is a revision of an app, and how it relates to the expected commit.
type Commit struct {
	// ID is "" if Argo CD has resolved none.
	ID       string
	Relation Relation
	// Differences names the objects of the expected commit that this one renders differently.
	Differences []string
	// Comparison holds the facts from which the judging side works out Relation. It is nil for the
	// expected commit, for one that does not render, and in format 2 of recordings, which holds Relation itself.
	Comparison *Comparison
	// OtherSpec is set if the app synced it with other sources than it has now.
	OtherSpec bool
}

// Comparison is what is known of a commit beside the expected one.
type Comparison struct {
	// KeepsWorkloads is set if it renders every expected workload with the same pod template and strategy.
	KeepsWorkloads bool
	// Ancestor is set if the expected commit is known to come from it, and Descendant if it is known to come from the expected one.
	Ancestor, Descendant bool
	// Authored is its author date. It is read only if neither of those is known.
	Authored time.Time
}

// Relation is how a commit relates to the expected one.
type Relation string

// The relations. With no expected commit, the one that the app is at stands in for it.
const (
	Unrelated Relation = ""          // not known, or known to be earlier
	Expected  Relation = "expected"  // the very commit
	Alike     Relation = "alike"     // not earlier, and renders the same manifests
	Builds    Relation = "builds-on" // follows from it, and keeps every pod template
	Replaces  Relation = "replaces"  // not earlier, and neither of those
)

// Carries reports whether applying the commit applies the expected workloads.
func (c Commit) Carries() bool {
	return slices.Contains([]Relation{Expected, Alike, Builds}, c.Relation)
}

// RendersAlike reports whether it is the expected commit, or is known to give the same manifests.
func (c Commit) RendersAlike() bool {
	return c.Relation == Expected || (c.Comparison != nil && len(c.Differences) == 0)
}

// String returns the commit as git abbreviates it.
func (c Commit) String() string {
	if len(c.ID) >= 40 {
		return c.ID[:7]
	}
	return c.ID
}

// Sync is one sync operation.
type Sync struct {
	Revision Commit
	// Running stays set between a failed attempt and its retry.
	Running, Succeeded bool
	// Partial is set if it covers only some resources, as a self-heal does, and so runs no hook.
	Partial bool
	Retries int
	Message string
	Results []SyncResult
}

// ObjectName names an object of any kind.
type ObjectName struct{ Kind, Namespace, Name string }

func (o ObjectName) String() string { return o.Kind + " " + o.Name }

// Is reports whether it names that workload.
func (o ObjectName) Is(ref Ref) bool {
	return o == ObjectName{string(ref.Kind), ref.Namespace, ref.Name}
}

// SyncResult is what the present attempt of a sync did with one object.
type SyncResult struct {
	ObjectName
	// Hook is its phase, such as PostSync, if it is a hook.
	Hook            string
	Applied, Failed bool
	Message         string
	// CannotStart is why the pod of a running hook does not start.
	CannotStart string
}

// Log names the log of a hook that runs a pod, and is otherwise nil.
func (r SyncResult) Log() *LogRef {
	switch {
	case r.Hook == "":
	case r.Kind == string(KindJob):
		return &LogRef{Namespace: r.Namespace, Job: r.Name}
	case r.Kind == "Pod":
		return &LogRef{Namespace: r.Namespace, Pod: r.Name}
	}
	return nil
}

// AppResource is an object that an app manages.
type AppResource struct {
	ObjectName
	Synced bool
	// Leftover is set if it is no longer in git, and has not been pruned.
	Leftover bool
	// Replaced is set if every sync replaces it, whether or not it has changed.
	Replaced bool
}
