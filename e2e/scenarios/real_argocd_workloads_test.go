//go:build real

package scenarios

import (
	"testing"
	"time"
)

// argoCDWorkloads shows that the soak and the other kinds work by polling too.
func argoCDWorkloads(t *testing.T) {
	throughArgoCD(t, "soak", func(o *gitOps) {
		a := o.firstRollout(app{}, application{})
		g := o.pushes(files{"app.yaml": a.at("v2").yaml()}, "--strict", "--soak", "15s").named("passes")
		o.await(stableAt(2))
		promoted := time.Now()
		g.ends(passed, "Completed")
		// The scenario may see the promotion a moment after the gate does.
		o.check(g.exitedAt.Sub(promoted) >= 13*time.Second, "it passed %s after the promotion", g.exitedAt.Sub(promoted))

		bad := a.at("v3")
		bad.container = shell("echo out of connections; sleep 15; exit 1")
		o.pushes(files{"app.yaml": bad.yaml()}, "--strict", "--soak", "90s").named("fails").ends(failed, "SoakFailed", "out of connections")
	})
	throughArgoCD(t, "other-kinds", func(o *gitOps) {
		db, agent := o.real(builtin{kind: statefulSet, name: "db"}), o.real(builtin{kind: daemonSet, name: "agent"})
		migration := o.real(builtin{kind: job, name: "migrate", container: shell("true")})
		o.first(application{}, files{"db.yaml": db.yaml(), "agent.yaml": agent.yaml()})
		o.pushes(files{"db.yaml": db.at("v2").yaml(), "agent.yaml": agent.at("v2").yaml(), "job.yaml": migration.yaml()}, "--strict").named("pass").
			ends(passed, "Completed").reasons(map[string]string{"db": "Completed", "agent": "Completed", "migrate": "Completed", o.name: "Completed"})
		o.pushes(files{"agent.yaml": agent.at("typo").yaml()}, "--strict", "--grace", "5s").named("one-cannot-pull").ends(failed, "ImagePullFailed", "agent:typo")
	})
}
