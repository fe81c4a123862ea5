//go:build real

package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/registry"
)

// sharing returns the workload with a folder at /etc/app that all pods of the scenario see. It stands in for a database.
func (s *scenario) sharing(b builtin, container string) builtin {
	b.pod = fmt.Sprintf("volumes: [{name: conf, hostPath: {path: /var/lib/shared/%s, type: DirectoryOrCreate}}]", s.name)
	if b.kind == job {
		b.pod += ", restartPolicy: Never"
	}
	return b.running(mountsConf + ", " + container)
}

// The kubelet's third restart comes after about 40 s, and its fourth after about 90 s.
func TestRealPrerequisites(t *testing.T) {
	t.Parallel()
	const (
		slowly   = "sleep 65; touch /etc/app/ready"
		noSchema = "relation orders does not exist"
	)
	needy := func(s *scenario) builtin {
		script := fmt.Sprintf("[ -f /etc/app/ready ] && %s; echo %s; exit 1", registry.Serve, noSchema)
		return s.sharing(s.nextDeployment(), quickProbe+", "+shell(script))
	}
	migration := func(s *scenario, command string) builtin {
		return s.sharing(s.real(builtin{kind: job, name: "migrate", spec: "backoffLimit: 0"}), shell(command))
	}
	release := func(s *scenario, app, other builtin, flags ...string) *gate {
		s.apply(app.yaml() + other.yaml())
		flags = append(flags, "-f", s.manifestFile(app.yaml(), other.yaml()), "--strict", "--grace", "3s")
		return s.gate(flags...)
	}
	onRealNode(t, "app-waits-for-its-migration", func(s *scenario) {
		v := release(s, needy(s), migration(s, slowly), "--together", "--on-failure", "rollback").
			await("may be waiting for job/migrate").ends(passed, "Completed")
		s.check(len(v.patches()) == 0, "the gate wrote")
	})
	onRealNode(t, "app-waits-for-its-database", func(s *scenario) {
		db := s.sharing(s.real(builtin{kind: statefulSet, name: "db"}), quickProbe+", "+shell(slowly+"; "+registry.Serve))
		release(s, needy(s), db).await("may be waiting for statefulset/db").ends(passed, "Completed")
	})
	onRealNode(t, "app-crashes-after-its-migration", func(s *scenario) {
		release(s, needy(s), migration(s, "sleep 65")).await("another try after job/migrate").ends(failed, "CrashLoop", noSchema).
			kinds(map[string]string{"deployment/worker": "CrashLoop", "job/migrate": "Completed"})
	})
	onRealNode(t, "app-crashes-beside-an-endless-job", func(s *scenario) {
		release(s, needy(s), migration(s, "sleep inf"), "--together", "--progress-deadline", "40s").ends(failed, "CrashLoop", noSchema).
			kinds(map[string]string{"deployment/worker": "CrashLoop", "job/migrate": "CalledOff"})
	})
	onRealNode(t, "app-is-unready-until-its-migration", func(s *scenario) {
		script := "until [ -f /etc/app/ready ]; do sleep 1; done; " + registry.Serve
		app := s.sharing(s.nextDeployment(), quickProbe+", "+shell(script))
		release(s, app, migration(s, "sleep 40; touch /etc/app/ready"), "--progress-deadline", "32s").ends(passed, "Completed")
	})
}

func TestRealMovingTag(t *testing.T) {
	t.Parallel()
	onRealNode(t, "latest-rebuilt", func(s *scenario) {
		b := s.real(builtin{kind: deployment, tag: "latest"})
		s.push(b.image())
		deploy := func(situation string, b builtin) verdict {
			return s.deploying(s.applying(b.yaml()), "-f", s.manifestFile(b.yaml()), "--strict").named(situation).start().ends(passed, "Completed")
		}
		deploy("install", b).warns()
		v := deploy("again", b).warns("NotRestarted")
		s.check(strings.Contains(v.stdout.String(), "nothing was restarted"), "the report does not say that nothing was restarted")
		s.gate("-f", s.manifestFile(b.yaml()), "--strict").named("late").ends(passed, "Completed").warns("NotRestarted")
		deploy("pinned", b.at("v2")).warns()
		deploy("pinned-again", b.at("v2")).warns()
	})
}
