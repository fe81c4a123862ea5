package result

// LineKind is the kind of a progress line.
type LineKind int

// The kinds of line.
const (
	NoteLine LineKind = iota
	ProgressLine
	WarningLine
	ActionLine
)

// Line is one line of progress.
type Line struct {
	Kind LineKind
	// Step and Steps are set on a ProgressLine of a canary with steps.
	Step, Steps int
	Text        string
}
