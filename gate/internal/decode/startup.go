package decode

// startupSeconds returns how long the probes allow a pod to take until it can be ready.
// Init containers, of which only sidecars have probes, start one after another. The rest start together.
func (spec podSpec) startupSeconds() int {
	sidecars, slowest := 0, 0
	for _, c := range spec.InitContainers {
		sidecars += c.StartupProbe.allowance()
	}
	for _, c := range spec.Containers {
		slowest = max(slowest, c.StartupProbe.allowance())
		if c.ReadinessProbe != nil {
			slowest = max(slowest, number(c.ReadinessProbe.InitialDelaySeconds))
		}
	}
	return sidecars + slowest
}

// allowance returns the seconds after which a startup probe that never succeeds has the container killed.
func (p *probe) allowance() int {
	if p == nil {
		return 0
	}
	return number(p.InitialDelaySeconds) + number(p.FailureThreshold)*max(number(p.PeriodSeconds), number(p.TimeoutSeconds))
}
