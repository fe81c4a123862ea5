package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// leftOut asserts that the reports warn of that Job, and do not judge it.
func (v verdict) leftOut(b builtin) verdict {
	v.Helper()
	judged := slices.ContainsFunc(v.Rollouts, func(r rolloutResult) bool { return r.Name == b.id() })
	v.check(!judged, "%s was judged", b.arg())
	v.check(strings.Contains(v.read("result.json"), `"JobLeftOut"`), "the result has no warning")
	v.check(strings.Contains(v.stdout.String(), b.arg()+" is older than this update"), "the report does not name %s", b.arg())
	return v
}

// runToItsEnd applies a Job, and returns once it has that condition and the API server's clock has moved on.
func (s *scenario) runToItsEnd(b builtin, condition string) builtin {
	s.Helper()
	s.apply(b.yaml())
	s.awaitKind(job, b.id(), mentions("status.conditions", "type:"+condition))
	time.Sleep(1100 * time.Millisecond)
	return b
}

func TestOldJobs(t *testing.T) {
	t.Parallel()
	worker := builtin{kind: deployment, meta: shopLabel}
	// migration runs the worker's image, as most do.
	migration := func(name, tag string) builtin {
		return builtin{kind: job, name: name, imageName: worker.id(), tag: tag, meta: shopLabel, spec: "backoffLimit: 0"}
	}
	selecting := func(b builtin, flags ...string) []string {
		return slices.Concat(wholeShop, []string{"--image", b.image()}, flags)
	}
	on(t, "old-job-finished", func(s *scenario) {
		old, next := s.runToItsEnd(migration("migrate-v1", "pass-1s"), "Complete"), s.install(worker).at("v2")
		early := s.gate(selecting(next)...).named("early").await("waiting: ")
		s.apply(next.yaml())
		early.ends(passed, "Completed").leftOut(old)
		s.gate(selecting(next)...).ends(passed, "Completed").leftOut(old)
		s.gate(next.arg(), old.arg(), "--image", next.image(), "--sync-timeout", "2s").named("named").ends(timedOut, "UpdateNotSynced")
	}, v110)
	on(t, "old-job-stuck", func(s *scenario) {
		old, next := migration("migrate-v1", "missing"), s.install(worker).at("v2")
		s.apply(old.yaml())
		v := s.deploying(s.applying(next.yaml()), selecting(next, "--together", "--on-failure", "rollback", "--grace", "2s")...).start().
			ends(passed, "Completed").leftOut(old)
		s.check(len(v.patches()) == 0, "the gate wrote")
	}, v110)
	on(t, "old-job-replaced", func(s *scenario) {
		old := s.runToItsEnd(builtin{kind: job, name: "migrate", tag: "pass-1s", meta: shopLabel, spec: "backoffLimit: 0"}, "Complete")
		next := s.install(worker).at("v2")
		s.apply(next.yaml())
		g := s.gate(selecting(next, "--soak", "15s")...).await("is left out")
		s.must(s.Delete(job, old.id()))
		s.awaitGone(old)
		s.apply(old.at("fail-1s").yaml())
		g.ends(failed, "JobFailed")
	}, v110)
	on(t, "own-job-fails", func(s *scenario) {
		own, next := builtin{kind: job, name: "migrate", tag: "fail-3s", meta: shopLabel, spec: "backoffLimit: 0"}, s.install(worker).at("v2")
		command := s.applying(own.yaml(), next.yaml())
		s.deploying(command, selecting(next)...).start().ends(failed, "JobFailed")
		s.deploying(command, selecting(next)...).named("re-run").start().ends(failed, "JobFailed")
		s.gate(selecting(next)...).named("late").ends(failed, "JobFailed")
	}, v110)
	on(t, "own-job-fails-again-after-a-rollback", func(s *scenario) {
		// The simulated node takes a pod's behaviour from its tag, so the Job needs a container of its own for the release's version.
		next := s.install(worker).at("v2")
		own := builtin{kind: job, name: "migrate", tag: "fail-3s", meta: shopLabel, spec: "backoffLimit: 0"}
		own.pod = `restartPolicy: Never, initContainers: [{name: schema, image: "schema:v2"}]`
		flags := slices.Concat(wholeShop, []string{"--together", "--soak", "15s", "--on-failure", "rollback"})
		for _, run := range []string{"first", "re-run"} {
			s.deploying(s.applying(own.yaml(), next.yaml()), flags...).named(run).start().ends(failed, "JobFailed")
			s.holds(worker)
		}
		s.deploying(s.applying(worker.at("v3").yaml()), wholeShop...).named("next-release").start().ends(passed, "Completed").leftOut(own)
	}, v110)
	on(t, "old-job-has-the-image", func(s *scenario) {
		own, next := s.runToItsEnd(migration("migrate", "fail-1s"), "Failed"), s.install(worker).at("v2")
		s.apply(next.yaml())
		s.gate(slices.Concat(wholeShop, []string{"--image", "app=" + own.image(), "--sync-timeout", "3s"})...).ends(failed, "JobFailed")
	}, v110)
	on(t, "old-job-in-the-manifests", func(s *scenario) {
		old, next := s.runToItsEnd(migration("migrate", "fail-1s"), "Failed"), s.install(worker).at("v2")
		s.deploying(s.applying(old.yaml(), next.yaml()), "-f", s.manifestFile(old.yaml(), next.yaml()), "--strict").start().
			ends(failed, "JobFailed")
	}, v110)
}
