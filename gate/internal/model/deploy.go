package model

// Deployed is how the command of --deploy ended.
type Deployed struct {
	// Failure completes "the deploy command", as in "exited with code 9". It is "" if the command succeeded.
	Failure string
	// Chosen is set if the workloads were chosen again, and Targets are then all of them.
	Chosen  bool
	Targets []Target
}
