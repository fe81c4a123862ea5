//go:build real

package scenarios

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/registry"
)

// sharing returns the workload with a folder at /etc/app that all pods of the scenario see. It stands in for a database.
func (s *scenario) sharing(b builtin, container string) builtin {
	b.pod = fmt.Sprintf("volumes: [{name: conf, hostPath: {path: %s, type: DirectoryOrCreate}}]", s.sharedFolder())
	if b.kind == job {
		b.pod += ", restartPolicy: Never"
	}
	return b.running(mountsConf + ", " + container)
}

const untilReady = "until [ -f /etc/app/ready ]; do sleep 1; done"

// setReady ends the wait of untilReady.
func (s *scenario) setReady() {
	s.Helper()
	s.must(os.WriteFile(s.sharedFolder()+"/ready", nil, 0o600))
}

// sharedFolder is on a file system that only the sandbox has.
func (s *scenario) sharedFolder() string { return "/var/lib/shared/" + s.name }

func TestRealPrerequisites(t *testing.T) {
	t.Parallel()
	const (
		// outlast ends between the app's third restart, from which a crash loop is fatal, and its fourth.
		outlast  = "touch /etc/app/runs; until [ $(wc -l </etc/app/runs) -gt 3 ]; do sleep 1; done; sleep 20"
		slowly   = outlast + "; touch /etc/app/ready"
		noSchema = "relation orders does not exist"
	)
	needy := func(s *scenario) builtin {
		script := fmt.Sprintf("[ -f /etc/app/ready ] && %s; echo >>/etc/app/runs; echo %s; exit 1", registry.Serve, noSchema)
		return s.sharing(s.nextDeployment(), quickProbe+", "+shell(script))
	}
	migration := func(s *scenario, command string) builtin {
		return s.sharing(s.real(builtin{kind: job, name: "migrate", spec: "backoffLimit: 0"}), shell(command))
	}
	release := func(s *scenario, app, other builtin, flags ...string) *gate {
		s.apply(app.yaml() + other.yaml())
		// The time that a busy node takes to start the pods must count towards no deadline.
		for _, b := range []builtin{app, other} {
			s.awaitKind(cluster.Pod, "", mentions("spec.containers", b.image()), mentions("status.containerStatuses", "startedAt"))
		}
		flags = append(flags, "-f", s.manifestFile(app.yaml(), other.yaml()), "--strict", "--grace", "3s")
		return s.gate(flags...)
	}
	onRealNode(t, "app-waits-for-its-migration", func(s *scenario) {
		v := release(s, needy(s), migration(s, slowly), "--together", "--on-failure", "rollback").
			await("may be waiting for job/migrate").ends(passed, "Completed")
		s.check(len(v.patches()) == 0, "the gate wrote")
	})
	onRealNode(t, "run-waits-for-the-migration", func(s *scenario) {
		mayApplyJobs := rbacv1.PolicyRule{APIGroups: []string{"batch"}, Resources: []string{"jobs"}, Verbs: []string{"get", "create", "patch"}}
		command := clientSideApply.command(s, needy(s).yaml(), migration(s, slowly).yaml())
		s.gating(append(slices.Clone(applyRights), mayApplyJobs), command, "--soak", "5s", "--on-failure", "rollback").start().
			await("may be waiting for job/migrate").await("soaking for").ends(passed, "Completed")
	})
	onRealNode(t, "app-waits-for-its-database", func(s *scenario) {
		db := s.sharing(s.real(builtin{kind: statefulSet, name: "db"}), quickProbe+", "+shell(slowly+"; "+registry.Serve))
		release(s, needy(s), db).await("may be waiting for statefulset/db").ends(passed, "Completed")
	})
	onRealNode(t, "app-crashes-after-its-migration", func(s *scenario) {
		release(s, needy(s), migration(s, outlast)).await("another try after job/migrate").ends(failed, "CrashLoop", noSchema).
			kinds(map[string]string{"deployment/worker": "CrashLoop", "job/migrate": "Completed"})
	})
	onRealNode(t, "app-crashes-beside-an-endless-job", func(s *scenario) {
		release(s, needy(s), migration(s, "sleep inf"), "--together", "--progress-deadline", "20s").ends(failed, "CrashLoop", noSchema).
			kinds(map[string]string{"deployment/worker": "CrashLoop", "job/migrate": "CalledOff"})
	})
	onRealNode(t, "app-is-unready-until-its-migration", func(s *scenario) {
		app := s.sharing(s.nextDeployment(), quickProbe+", "+shell(untilReady+"; "+registry.Serve))
		g := release(s, app, migration(s, untilReady), "--progress-deadline", "25s").keepsWaiting(30 * time.Second)
		s.setReady()
		g.ends(passed, "Completed")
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
