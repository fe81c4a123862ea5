//go:build real

package scenarios

import (
	"fmt"
	"strings"
	"testing"
)

func claimOfClass(class string) string {
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	return fmt.Sprintf(claim, class)
}

func TestRealClaims(t *testing.T) {
	t.Parallel()
	const (
		mountsClaim = "volumes: [{name: conf, persistentVolumeClaim: {claimName: data}}]"
		lazyClass   = `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: lazy},
provisioner: lazy.example.com, volumeBindingMode: WaitForFirstConsumer}`
	)
	for name, c := range map[string]struct{ objects, cause string }{
		"claim-of-no-class":         {claimOfClass("misspelt"), `"misspelt" not found`},
		"claim-without-provisioner": {lazyClass + "\n---\n" + claimOfClass("lazy"), "lazy.example.com"},
		"claim-missing":             {"", `persistentvolumeclaim "data" not found`},
	} {
		onRealNode(t, name, func(s *scenario) {
			s.apply(c.objects)
			b := s.real(builtin{kind: deployment, pod: mountsClaim, container: mountsConf})
			v := s.update(b, "--progress-deadline", "20s").ends(stalled, "PodsUnschedulable", `the claim "data"`, c.cause)
			s.check(strings.Contains(v.only().Next, "StorageClass"), "got the advice %q", v.only().Next)
		})
	}
	onRealNode(t, "claim-binds-late", func(s *scenario) {
		s.apply(claimOfClass("by-hand"))
		g := s.release(s.pushed(app{replicas: "1", pod: mountsClaim, container: mountsConf}), "--grace", "2s").await(`the claim "data"`)
		s.apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: by-hand}, spec: {storageClassName: by-hand,
capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/lib/by-hand, type: DirectoryOrCreate}}}`)
		g.ends(passed, "Completed")
	})
}
