package argocd

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// commitOrder decides how each commit that an app shows relates to the expected
// one: whether it stands for it, has superseded it, or came before it.
type commitOrder struct {
	// reached is set once Argo CD is known to have been at the expected commit.
	reached bool
	// heads and syncs remember the first answer for each commit, as the app's head and as one that it has synced.
	heads, syncs map[string]model.Relation
}

// relate returns a copy of the app in which every commit has its relation.
func (o *commitOrder) relate(seen *model.App) *model.App {
	if o.heads == nil {
		o.heads, o.syncs = map[string]model.Relation{}, map[string]model.Relation{}
	}
	app := *seen
	o.reached = o.reached || app.InHistory
	app.Revision.Relation = o.relation(app.Revision, app.Committed, true)
	if app.Sync != nil {
		sync := *app.Sync
		sync.Revision.Relation = o.relation(sync.Revision, app.Committed, false)
		// A failure stands if the new spec has left Argo CD nothing to sync.
		failureStands := !sync.Succeeded && isAtRest(seen)
		if sync.Revision.OtherSpec && !failureStands {
			sync.Revision.Relation = model.Unrelated
		}
		app.Sync = &sync
	}
	app.Deployed.Relation = o.relation(app.Deployed, app.Committed, false)
	if app.Deployed.OtherSpec {
		app.Deployed.Relation = model.Unrelated
	}
	return &app
}

// relation answers for one commit. isHead is set for the one that the app is at, as against one that it has synced.
func (o *commitOrder) relation(c model.Commit, expectedDate time.Time, isHead bool) model.Relation {
	if c.Comparison == nil {
		o.reached = o.reached || c.Relation == model.Expected
		return c.Relation
	}
	if asHead := (model.Commit{Relation: o.heads[c.ID]}); asHead.Carries() {
		return asHead.Relation
	}
	answers := o.syncs
	if isHead {
		answers = o.heads
	}
	if _, known := answers[c.ID]; !known {
		answers[c.ID] = o.decide(c, expectedDate, isHead)
	}
	return answers[c.ID]
}

func (o *commitOrder) decide(c model.Commit, expectedDate time.Time, isHead bool) model.Relation {
	follows, earlier := o.order(*c.Comparison, expectedDate, isHead)
	switch {
	case c.Comparison.Ancestor && isHead: // the expected commit may differ in what cannot be seen, such as a Secret
		return model.Unrelated
	case len(c.Differences) == 0:
		return model.Alike
	case earlier:
		return model.Unrelated
	case follows && c.Comparison.KeepsWorkloads:
		return model.Builds
	}
	return model.Replaces
}

// isKnownLater reports whether the app's head is known to come after the expected commit. Dates cannot show
// that: Argo CD gives the author's, which a rebase keeps. Format 2 of recordings holds no facts, and is believed.
func (o *commitOrder) isKnownLater(head model.Commit) bool {
	return head.Comparison == nil || head.Comparison.Descendant || o.reached
}

// order says whether a commit is known to follow from the expected one, or looks earlier.
// One that differs and looks earlier is not called superseding: the gate waits for the expected one.
func (o *commitOrder) order(c model.Comparison, expectedDate time.Time, isHead bool) (follows, earlier bool) {
	switch {
	case c.Ancestor, c.Descendant:
		return c.Descendant, c.Ancestor
	case isHead && o.reached: // it has gone on from the expected commit, though perhaps by a force-push back
		return !c.Authored.Before(expectedDate), false
	}
	earlier = !c.Authored.After(expectedDate)
	return o.reached && !earlier, earlier
}
