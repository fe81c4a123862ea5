package builtin

import (
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Undo implements judge.KindRules. It puts back the template of the revision that was
// seen to be good. kubectl rollout undo takes the one before, good or not.
func (w *Follower) Undo(look judge.Look, progress recovery.Progress) recovery.Step {
	r := w.read(look.Snapshot)
	if progress.Restored != "" {
		return followRestore(r)
	}
	previous := look.Pin.Previous
	from, kept := r.revision(previous.Hash)
	switch {
	case progress.Asked == recovery.Abort && progress.Commanded:
		return recovery.GiveUp("nothing was changed: a %s cannot be aborted", w.ref.Kind)
	case progress.Asked == recovery.Abort:
		return recovery.GiveUp("nothing was changed: a %s cannot be aborted; --on-failure rollback would restore the earlier template", w.ref.Kind)
	case previous.Hash == look.Pin.Hash:
		return recovery.GiveUp("nothing was changed: this update has the template that was last seen to be good")
	case previous.Hash == "":
		return recovery.GiveUp("refused: no revision before %d was seen to be good; rollout-gate rollback lists those that there are", look.Pin.Revision)
	case !kept:
		return recovery.GiveUp("refused: revision %d, which was good before, has been pruned", previous.Revision)
	case previous.Down:
		return recovery.PreviousDown(from.Number)
	case r.Deployment != nil && r.Deployment.Paused:
		return recovery.GiveUp("nothing was changed: somebody has set spec.paused, and the controller would not act on a rollback")
	}
	return recovery.Restore(model.Write{
		Version: r.Version, Guard: model.SpecGuard(r.Meta, r.Generation),
		From: from.Name, Mark: model.Restoration{Of: look.Pin.Revision, Hash: from.Hash},
	})
}

// followRestore waits until the restored template has all its pods, unless that takes a person.
func followRestore(r reading) recovery.Step {
	images := strings.Join(r.Template.Images(), ", ")
	switch {
	case r.Stale != "":
	case r.unfinished() == "":
		return recovery.Restored(r.Template, r.newest.Number)
	case r.Blocked != "":
		return recovery.GiveUp("the earlier template (%s) is restored as revision %d, but %s", images, r.newest.Number, r.Blocked)
	case r.Hold != nil:
		return recovery.GiveUp("the earlier template (%s) is restored as revision %d, but %s", images, r.newest.Number, r.Hold.Text)
	}
	return recovery.Restoring()
}

// History implements judge.KindRules. No built-in controller says which revisions were good.
func (w *Follower) History(s *model.Snapshot) []recovery.Revision {
	var all []recovery.Revision
	for _, r := range w.read(s).Revisions {
		all = append(all, recovery.Revision{Number: r.Number, Hash: r.Hash, Template: r.Template})
	}
	return all
}
