package model

import "slices"

// KindApplicationSet is what generates Argo CD apps from a template.
const KindApplicationSet Kind = "ApplicationSet"

// OpRendered is the change that brings a Rendering.
const OpRendered Op = "rendered"

// Rendering says that Argo CD has rendered an app again, or that another app has joined the run.
type Rendering struct {
	// App is the app, and Workloads are all of its workloads that are now gated.
	App       Target
	Workloads []Target
	// Rewritten lists the workloads of which another pod template or strategy is now expected.
	Rewritten []Ref
}

// AppOwner is what writes an app's spec: a parent app or an ApplicationSet, or whatever owns one of those.
// Argo CD renders a commit with the live spec, so the commit has not arrived until its owners have acted.
type AppOwner struct {
	Kind Kind
	Name string
	// Unreadable is set if the token may not read it.
	Unreadable bool
	// MayAct is set if it may take something from the commit, and nothing shows whether it has.
	MayAct bool
	// Parent is set for a parent app that has something to apply to the object that it owns. It tells only of that object.
	Parent *App
	// SpecMatches is set if that object already has the sources and the destination that the commit gives it.
	SpecMatches bool
}

func (o AppOwner) String() string {
	if o.Kind == KindApplication {
		return "the parent app " + o.Name
	}
	return "the " + string(o.Kind) + " " + o.Name
}

// Pending reports whether it is a parent app that has yet to apply the commit to the object that it owns.
func (o AppOwner) Pending() bool {
	if o.Parent == nil || o.SpecMatches {
		return false
	}
	synced := slices.ContainsFunc(o.Parent.Resources, func(r AppResource) bool { return r.Synced })
	return !synced || !o.Parent.Revision.RendersAlike()
}
