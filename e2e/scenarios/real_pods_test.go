//go:build real

package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

const (
	lastWords  = "panic: no route to the database"
	outOfRAM   = "resources: {limits: {memory: 24Mi}}"
	fastProbe  = "readinessProbe: {httpGet: {path: /healthz, port: 8080}, periodSeconds: 1}"
	mountsConf = "volumeMounts: [{name: conf, mountPath: /etc/app}]"
	secretConf = "volumes: [{name: conf, secret: {secretName: db}}]"
)

// crashAfter is a container that runs for that many seconds each time.
func crashAfter(seconds int) string {
	return shell(fmt.Sprintf("sleep %d; echo %s; exit 1", seconds, lastWords))
}

// next makes a good version of one replica stable, and returns a as the version after it.
func (s *scenario) next(a app) app {
	s.Helper()
	if a.strategy == "" {
		a.strategy = canary(half)
	}
	a.replicas, a.repository = "1", s.deploy(s.pushed(app{replicas: "1", strategy: a.strategy})).repository
	if a.tag == "" {
		a.tag = "v2"
	}
	return a
}

// awaitEvent returns once a pod has had an event that many times.
func (s *scenario) awaitEvent(message string, times int) {
	s.Helper()
	s.awaitKind(cluster.Event, "", mentions("message", message), func(o *cluster.Object) bool {
		count, _ := o.Object["count"].(int64)
		return count >= int64(times)
	})
}

func TestRealEarlyFailure(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		app    app
		reason string
		causes []string
	}{
		"image-missing":  {app{tag: "absent"}, "ImagePullFailed", []string{"checkout:absent: not found"}},
		"crash-loop":     {app{container: probed + ", " + crashAfter(0)}, "CrashLoop", []string{"exited with code 1", lastWords}},
		"out-of-memory":  {app{container: probed + ", " + outOfRAM + ", command: [tail, /dev/zero]"}, "OutOfMemory", []string{"OOMKilled (memory limit: 24Mi)"}},
		"cannot-run":     {app{container: "command: [absent]"}, "ContainerCannotRun", []string{"executable file not found"}},
		"missing-secret": {app{container: "envFrom: [{secretRef: {name: db}}]"}, "ConfigMissing", []string{`secret "db" not found`}},
		"missing-volume": {app{pod: secretConf, container: mountsConf}, "ConfigMissing", []string{`secret "db" not found`}},
		"liveness-probe-fails": {
			app{container: probed + ", livenessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1, failureThreshold: 2}, " + shell("sleep inf")},
			"CrashLoop", []string{"Liveness probe failed"},
		},
	} {
		onRealNode(t, name, func(s *scenario) {
			s.release(s.next(c.app), "--grace", "4s").ends(failed, c.reason, c.causes...)
		})
	}
	onRealNode(t, "sidecar-exits-0", func(s *scenario) {
		a := s.next(app{strategy: canary(half, manualPause)})
		a.pod = fmt.Sprintf("initContainers: [{name: proxy, image: %q, restartPolicy: Always, %s}]", a.image(), shell("echo nothing to proxy"))
		s.release(a, "--grace", "4s").ends(failed, "CrashLoop", `sidecar "proxy" exited with code 0`, "nothing to proxy")
	})
	onRealNode(t, "root-image-as-non-root", func(s *scenario) {
		a := s.next(app{container: "securityContext: {runAsNonRoot: true}"})
		v := s.release(a, "--grace", "4s").ends(failed, "ContainerCannotRun", "runAsNonRoot and image will run as root")
		s.check(!strings.Contains(v.only().Next, "Secret"), "got the advice %q", v.only().Next)
	})
}

// In each of these the fault is mended within the grace, but the kubelet tries again only after it.
func TestRealFaultsThatHeal(t *testing.T) {
	t.Parallel()
	onRealNode(t, "secret-comes-late", func(s *scenario) {
		g := s.follow(s.next(app{pod: secretConf, container: mountsConf}), "--grace", "24s")
		s.awaitEvent(`secret "db" not found`, 6) // after 16 s; the next try is after 32 s
		s.apply("{apiVersion: v1, kind: Secret, metadata: {name: db}}")
		g.ends(passed, "Completed").warns("ConfigMissing")
	})
	onRealNode(t, "image-comes-late", func(s *scenario) {
		a := s.next(app{tag: "late"})
		g := s.follow(a, "--grace", "29s")
		s.awaitEvent("Failed to pull image", 2) // the next try is 30 to 50 s after the first
		s.push(a.image())
		g.ends(passed, "Completed").warns("ImagePullFailed")
	})
	onRealNode(t, "second-pull-is-slow", func(s *scenario) {
		a := s.next(app{tag: "late"})
		g := s.follow(a, "--grace", "12s")
		s.awaitEvent("Failed to pull image", 1)
		finishPull := s.cluster.Registry.Hold(a.image())
		s.push(a.image())
		g.keepsWaiting(28 * time.Second)
		finishPull()
		g.ends(passed, "Completed").warns("ImagePullFailed")
	})
}

func TestRealStallCauses(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		app     app
		objects string
		code    int
		reason  string
		causes  []string
	}{
		"probe-fails": {
			app:  app{container: strings.Replace(fastProbe, "healthz", "absent", 1)},
			code: stalled, reason: "PodsNotReady", causes: []string{"GET /absent on port 8080", "statuscode: 404"},
		},
		"readiness-gate-closed": {
			app:  app{pod: "readinessGates: [{conditionType: example.com/registered}]"},
			code: stalled, reason: "PodsNotReady", causes: []string{`readiness gate "example.com/registered"`},
		},
		"unschedulable": {
			app:  app{container: "resources: {requests: {cpu: '512'}}"},
			code: stalled, reason: "PodsUnschedulable", causes: []string{"Insufficient cpu"},
		},
		"sandbox-not-created": {
			app:     app{pod: "runtimeClassName: sandboxed"},
			objects: "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandboxed}, handler: sandboxed}",
			code:    stalled, reason: "PodsNotReady", causes: []string{"FailedCreatePodSandBox", `no runtime for "sandboxed" is configured`},
		},
		"csi-mount-fails": {
			app:     app{pod: "volumes: [{name: conf, csi: {driver: vault.example.com}}]", container: mountsConf},
			objects: "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: vault.example.com}, spec: {attachRequired: false, volumeLifecycleModes: [Ephemeral]}}",
			code:    stalled, reason: "PodsNotReady", causes: []string{"FailedMount", "vault.example.com not found in the list of registered CSI drivers"},
		},
		"crash-under-a-short-deadline": {
			app:  app{container: probed + ", " + crashAfter(0)},
			code: failed, reason: "CrashLoop", causes: []string{"exited with code 1", lastWords},
		},
		"oom-under-a-short-deadline": {
			app:  app{container: probed + ", " + outOfRAM + ", command: [tail, /dev/zero]"},
			code: failed, reason: "OutOfMemory", causes: []string{"OOMKilled"},
		},
	} {
		onRealNode(t, name, func(s *scenario) {
			s.apply(c.objects)
			a := s.next(c.app)
			a.spec = deadline(25)
			s.release(a).ends(c.code, c.reason, c.causes...)
		})
	}
	onRealNode(t, "volume-not-attached", func(s *scenario) {
		s.apply(`
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], csi: {driver: disks.example.com, volumeHandle: disk-1}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {volumeName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
		s.awaitKind("PersistentVolumeClaim", "data", has("status.phase", "Bound"))
		a := s.next(app{pod: "volumes: [{name: conf, persistentVolumeClaim: {claimName: data}}]", container: mountsConf})
		a.spec = deadline(25)
		g := s.release(a)
		// This is how a CSI driver's attacher reports a failure.
		attachment := s.awaitKind("VolumeAttachment", "", has("spec.source.persistentVolumeName", "disk"))
		s.must(s.PatchStatus("VolumeAttachment", attachment.GetName(), "{status: {attached: false, attachError: {message: disk-1 is in another zone}}}"))
		g.ends(stalled, "PodsNotReady", "FailedAttachVolume", "disk-1 is in another zone")
	})
}

// TestRealRejection runs alone: the ReplicaSet replaces rejected pods as fast as the kubelet can reject them.
func TestRealRejection(t *testing.T) {
	onRealNode(t, "sysctl-forbidden", func(s *scenario) {
		a := s.next(app{pod: "securityContext: {sysctls: [{name: net.core.somaxconn, value: '1024'}]}"})
		a.spec = deadline(4)
		s.release(a).ends(stalled, "PodsRefused", "SysctlForbidden", "net.core.somaxconn")
	})
}
