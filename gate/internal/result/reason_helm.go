package result

// The reasons that only a run with a Helm release has.
var (
	HelmUnreadable = reason("HelmUnreadable", Error,
		"put helm on the PATH and let it list the namespace's Secrets, or choose the workloads with -l or -f in place of helm/NAME")
	HelmPending = reason("HelmPending", Stalled, "make sure that no Helm client is still at work, and free the release with helm rollback")

	HelmWaitsInVain = warning("HelmWaitsInVain")
)
