package argocd

import (
	"context"
)

// branch is the line of commits that an app follows in the commit's repository.
type branch struct {
	repository, target, head string
	// hasCommit is set if the commit is known to be on it.
	hasCommit bool
}

func (a *App) branchAt(ctx context.Context, live *application) branch {
	source, head := a.spec.sources()[a.tracking[0]], live.Status.Sync.of(a.tracking[0])
	hasCommit := sameCommit(head, a.commit) || a.placeInHistory(live) >= 0 || (IsCommit(head) && isAncestor(ctx, a.commit, head))
	return branch{repository: source.RepoURL, target: source.TargetRevision, head: head, hasCommit: hasCommit}
}

// isSameAs allows for two names of one branch, such as HEAD and main.
func (b branch) isSameAs(other branch) bool {
	return b.target == other.target || sameCommit(b.head, other.head)
}

// takesCommit reports whether the commit is meant for a parent app, given the branch of the app below it.
// One repository may hold them both, on different branches.
func (o *owner) takesCommit(below branch) bool {
	own := o.parent.branch
	onlyOneHasIt := o.parent.commit == "" || below == branch{}
	return onlyOneHasIt || own.isSameAs(below) || own.hasCommit || o.state.Revision.RendersAlike()
}

// pinsElsewhere reports whether the commit changes an app through its parent, while the app itself follows another branch or a tag.
func (o *owner) pinsElsewhere(b branch) bool {
	if o == nil || !o.hasWork() || !o.takesCommit(b) {
		return false
	}
	return !b.hasCommit && o.parent.commit != "" && !o.parent.branch.isSameAs(b)
}
