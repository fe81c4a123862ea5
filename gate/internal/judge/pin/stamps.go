package pin

// maxRestamps keeps a reloader that never rests from holding the gate for ever.
const maxRestamps = 10

// StampedIn reports whether the workload holds the pinned update with a new stamp: a change that
// kubectl rollout restart or a config reloader makes only to restart the pods.
func (p *Pin) StampedIn(s *Subject) bool {
	return s.TemplateKnown && s.Template.Restamps(p.Template)
}

// FollowStamp lets go of an update that has been stamped, so that its successor gets pinned. It reports
// whether it did. A user who names a revision means that very one. Call it only for a workload that is Present.
func (t *Tracker) FollowStamp(s *Subject) bool {
	if !t.pinned || t.config.Revision > 0 || t.pin.Restamps >= maxRestamps || !t.pin.StampedIn(s) {
		return false
	}
	t.pinned, t.stamped, t.successor = false, new(t.pin), s.Template
	return true
}

// replacedSinceStamp reports whether another release came before the stamped update could be pinned.
func (t *Tracker) replacedSinceStamp(s *Subject) bool {
	if t.stamped == nil || !s.TemplateKnown {
		return false
	}
	return !s.Template.SameButForStamps(t.successor) && !s.Template.Same(t.successor)
}

// inherit gives a stamp's revision the way back that its release had.
func (t *Tracker) inherit(p Pin) Pin {
	if earlier := t.stamped; earlier != nil {
		p.Previous, p.StableAtStart, p.Restamps = earlier.Previous, earlier.StableAtStart, earlier.Restamps+1
	}
	return p
}
