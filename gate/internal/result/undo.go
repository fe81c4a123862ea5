package result

// Undo says how much of a release went back, and what is left of it.
type Undo struct {
	TakenBack    []Part `json:"takenBack,omitempty"`
	NotTakenBack []Part `json:"notTakenBack,omitempty"`
	// UndoArguments follow "rollout-gate rollback" in the command that takes the whole release back, as in
	// "helm/shop -n shop --to-revision 6". A delivery sets them, so that no advice undoes one workload behind its tool's back.
	UndoArguments string `json:"-"`
}

// Part is one piece of a release.
type Part struct {
	// What names it, as in "Helm release shop" or "ConfigMap settings".
	What string `json:"what"`
	// Detail says where it went, as in "to revision 6", or why it stays, as in "it has already run". It may be "".
	Detail string `json:"detail"`
}
