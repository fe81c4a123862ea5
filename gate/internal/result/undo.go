package result

// Undo says how much of a release went back, and what is left of it.
type Undo struct {
	TakenBack    []Part `json:"takenBack,omitempty"`
	NotTakenBack []Part `json:"notTakenBack,omitempty"`
	// NotConfirmed are the parts that have gone back, or may yet, and were not seen to work again.
	NotConfirmed []Part `json:"notConfirmed,omitempty"`
	// UndoArguments follow "rollout-gate rollback" in the command that takes the whole release back, as in
	// "helm/shop -n shop --to-revision 6". A delivery sets them, so that no advice undoes one workload behind its tool's back.
	UndoArguments string `json:"-"`
	// UndoNotReplayed is set in the replay of a run whose --on-failure applied.
	UndoNotReplayed bool `json:"-"`
}

// UndoAdvice says how to take the whole release back, or is "".
func (u Undo) UndoAdvice() string {
	if u.UndoArguments == "" {
		return ""
	}
	return "to take the release back, run `rollout-gate rollback " + u.UndoArguments + "`"
}

// Part is one piece of a release.
type Part struct {
	// What names it, as in "Helm release shop" or "ConfigMap settings".
	What string `json:"what"`
	// Detail says where it went, as in "to revision 6", or why it stays, as in "it has already run". It may be "".
	Detail string `json:"detail"`
}
