package decode

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

func podOf(t *testing.T, raw string) model.Pod {
	t.Helper()
	return batchOf(t, New(&sanitize.Secrets{}, nil, nil), model.Pods, raw).Pods[0]
}

func TestFirstClosedReadinessGate(t *testing.T) {
	pod := podOf(t, `{"spec":{"readinessGates":[{"conditionType":"open"},{"conditionType":"closed"},{"conditionType":"unset"}]},
		"status":{"conditions":[{"type":"open","status":"True"},{"type":"closed","status":"False","message":"registering"}]}}`)
	if diff := cmp.Diff(&model.ReadinessGate{Name: "closed", Message: "registering"}, pod.ClosedGate); diff != "" {
		t.Error(diff)
	}
}

func TestEvictionIsNoRejection(t *testing.T) {
	pod := podOf(t, `{"status":{"phase":"Failed","reason":"Evicted","message":"The node was low on resource: memory."}}`)
	if pod.Rejected != "" || !pod.Disrupted {
		t.Errorf("got %+v", pod)
	}
}

func TestOnlyAJobsOwnContainerCompletes(t *testing.T) {
	const exited = `"state":{"terminated":{"exitCode":0}}`
	pod := podOf(t, `{"spec":{"restartPolicy":"Never","initContainers":[{"name":"proxy","restartPolicy":"Always"}],"containers":[{"name":"migrate"}]},
		"status":{"initContainerStatuses":[{"name":"proxy",`+exited+`}],"containerStatuses":[{"name":"migrate",`+exited+`}]}}`)
	if pod.Containers[0].Completed() || !pod.Containers[1].Completed() {
		t.Errorf("got %+v", pod.Containers)
	}
}

func TestOnlyAnEvictionForThePodsOwnLimitIsItsFault(t *testing.T) {
	const overran = `"message":"Pod ephemeral local storage usage exceeds the total limit of containers 1Mi. "`
	for status, ownFault := range map[string]bool{
		overran: true,
		overran + `,"conditions":[{"type":"DisruptionTarget","status":"True"}]`:  false,
		`"message":"The node was low on resource: ephemeral-storage. "`:          false,
		`"message":"Pod was rejected: The node had condition: [DiskPressure]. "`: false,
	} {
		pod := podOf(t, `{"status":{"phase":"Failed","reason":"Evicted",`+status+`}}`)
		if (pod.Evicted != nil) != ownFault {
			t.Errorf("%s: got %+v", status, pod)
		}
	}
}

func TestClaimsOfAPodThatHasNoNode(t *testing.T) {
	pod := podOf(t, `{"metadata":{"name":"db-0"},"spec":{"volumes":[{"name":"a","persistentVolumeClaim":{"claimName":"data"}},
		{"name":"scratch","ephemeral":{}},{"name":"cache","emptyDir":{}}]}}`)
	if diff := cmp.Diff([]string{"data", "db-0-scratch"}, pod.Claims); diff != "" {
		t.Error(diff)
	}
}
