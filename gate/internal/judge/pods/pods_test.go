package pods

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const grace = time.Minute

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// node plays a kubelet to a Health, which looks at every change and whenever it asks to be woken.
type node struct {
	*testing.T
	health  Health
	pods    []model.Pod
	in      Input
	report  Report
	version uint64
	// failedAt is when the report first held a failure.
	failedAt time.Duration
}

func newNode(t *testing.T, containers ...model.ContainerState) *node {
	n := &node{T: t, in: Input{Grace: grace, Now: clock.Time{Server: epoch}}}
	n.pods = []model.Pod{podOf("a", containers...)}
	return n.look()
}

func podOf(name string, containers ...model.ContainerState) model.Pod {
	for i := range containers {
		if c := &containers[i]; c.Name == "" {
			c.Name, c.Image = "app", "web:2"
		}
	}
	return model.Pod{Meta: model.Meta{Name: name, UID: name, Created: epoch}, Scheduled: true, Containers: containers}
}

func (n *node) look() *node {
	n.in.Pods = model.NewPodSet(n.pods...)
	if n.report = n.health.Update(n.in); n.failedAt == 0 && n.report.Failure() != nil {
		n.failedAt = n.in.Now.Run
	}
	return n
}

// at moves on to that second of the run.
func (n *node) at(second int) *node {
	for left := time.Duration(second)*time.Second - n.in.Now.Run; left > 0; n.look() {
		step := min(left, n.report.Wake)
		n.in.Now, left = n.in.Now.Next(n.in.Now.Run+step, n.in.Now.Server.Add(step), false), left-step
	}
	return n
}

func (n *node) shows(containers ...model.ContainerState) *node {
	n.pods[0] = podOf("a", containers...)
	return n.look()
}

// emits records an event of the first pod, or repeats it.
func (n *node) emits(reason model.EventReason, message string) *node {
	n.version++
	e := model.Event{
		Meta: model.Meta{Name: message, Owner: "a", Version: n.version}, Reason: reason, Message: message, Last: n.in.Now.Server,
		Warning: !slices.Contains([]model.EventReason{model.EventPulling, model.EventPulled, model.EventBackOff}, reason),
	}
	n.in.Events = append(slices.DeleteFunc(n.in.Events, func(old model.Event) bool { return old.Name == e.Name }), e)
	return n.look()
}

func (n *node) pulls() *node { return n.emits(model.EventPulling, `Pulling image "web:2"`) }

func (n *node) failsToPull() *node {
	return n.emits(model.EventFailed, `Failed to pull image "web:2": not found`)
}

func (n *node) failsToMount() *node {
	return n.emits(model.EventFailedMount, `MountVolume.SetUp failed for volume "conf" : secret "db" not found`)
}

// fails asserts when the pods were found to have failed; 0 for never.
func (n *node) fails(second int) {
	n.Helper()
	if n.at(3600); n.failedAt != time.Duration(second)*time.Second {
		n.Errorf("failed after %s, want %d s", n.failedAt, second)
	}
}

func (n *node) wants(v *rule.Verdict, reason result.Reason, words string) {
	n.Helper()
	if v == nil || v.Reason != reason || !strings.Contains(v.Message, words) {
		n.Errorf("got %+v, want %s with %q", v, reason, words)
	}
}

var (
	creating   = model.ContainerState{Waiting: "ContainerCreating"}
	noImage    = model.ContainerState{Waiting: "ImagePullBackOff"}
	noSecret   = model.ContainerState{Waiting: "CreateContainerConfigError", Message: `secret "db" not found`}
	running    = model.ContainerState{Running: true, Ready: true}
	exitedWith = func(code, restarts int) model.ContainerState {
		return model.ContainerState{Exited: true, Restarts: restarts, Exit: &model.Exit{Code: code}}
	}
)

func TestFaultIsFatalOnceARetryAfterTheGraceHasFailed(t *testing.T) {
	pull := func(t *testing.T) *node {
		return newNode(t, noImage).pulls().failsToPull().at(40).pulls().failsToPull()
	}
	mount := func(t *testing.T) *node { return newNode(t, creating).failsToMount().at(32).failsToMount() }
	for name, story := range map[string]func(*testing.T){
		"pull fails again": func(t *testing.T) { pull(t).at(85).pulls().at(87).failsToPull().fails(87) },
		"pull succeeds before the status says so": func(t *testing.T) {
			pull(t).at(85).pulls().emits(model.EventPulled, `Successfully pulled image "web:2"`).at(130).shows(running).fails(0)
		},
		"pull began within the grace": func(t *testing.T) { pull(t).at(55).pulls().at(65).failsToPull().fails(120) },
		"pull is slow and succeeds":   func(t *testing.T) { pull(t).at(85).pulls().at(500).shows(running).fails(0) },
		"pull is slow and fails":      func(t *testing.T) { pull(t).at(85).pulls().at(500).failsToPull().fails(500) },
		"failure of a pull is lost": func(t *testing.T) {
			pull(t).at(85).pulls().at(99).emits(model.EventBackOff, `Back-off pulling image "web:2"`).fails(99)
		},
		"no retry is seen":  func(t *testing.T) { pull(t).fails(120) },
		"mount fails again": func(t *testing.T) { mount(t).at(64).failsToMount().fails(64) },
		"mount succeeds":    func(t *testing.T) { mount(t).at(64).pulls().at(200).shows(running).fails(0) },
		"snapshot has dropped the event": func(t *testing.T) {
			n := mount(t)
			n.in.Events = nil
			n.fails(120)
		},
		"env fails again": func(t *testing.T) {
			newNode(t, noSecret).at(58).emits(model.EventFailed, "Error").at(70).emits(model.EventFailed, "Error").fails(70)
		},
		"crashes again": func(t *testing.T) { newNode(t, exitedWith(1, 3)).at(80).shows(exitedWith(1, 4)).fails(80) },
		"stays up after a back-off": func(t *testing.T) {
			newNode(t, exitedWith(1, 3)).at(80).shows(model.ContainerState{Running: true, Restarts: 4, Exit: &model.Exit{Code: 1}}).fails(0)
		},
		"recording of format 1": func(t *testing.T) {
			n := pull(t)
			n.in.SkipRetry = true
			n.fails(60)
		},
	} {
		t.Run(name, story)
	}
}

func TestExitWithZero(t *testing.T) {
	for name, c := range map[string]struct {
		init, sidecar, batch bool
		failsAt              int
	}{
		"container":      {failsAt: 120},
		"sidecar":        {init: true, sidecar: true, failsAt: 120},
		"init container": {init: true},
		"of a Job":       {batch: true},
	} {
		t.Run(name, func(t *testing.T) {
			state := exitedWith(0, 3)
			state.Init, state.Sidecar, state.Batch = c.init, c.sidecar, c.batch
			newNode(t, state).fails(c.failsAt)
		})
	}
}

func TestStallCause(t *testing.T) {
	oom := exitedWith(137, 1)
	oom.Exit.Reason = "OOMKilled"
	for name, c := range map[string]struct {
		state  model.ContainerState
		reason result.Reason
	}{
		"crash":                 {exitedWith(1, 1), result.CrashLoop},
		"OOM kill":              {oom, result.OutOfMemory},
		"image":                 {noImage, result.ImagePullFailed},
		"Secret":                {noSecret, result.ConfigMissing},
		"key":                   {model.ContainerState{Waiting: noSecret.Waiting, Message: "couldn't find key url in Secret shop/db"}, result.ConfigMissing},
		"root image":            {model.ContainerState{Waiting: noSecret.Waiting, Message: `container has runAsNonRoot and image will run as root (pod: "secret-a")`}, result.ContainerCannotRun},
		"up after one crash":    {model.ContainerState{Running: true, Restarts: 1, Exit: oom.Exit}, result.PodsNotReady},
		"up after many crashes": {model.ContainerState{Running: true, Restarts: 2, Exit: oom.Exit}, result.OutOfMemory},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, c.state)
			n.wants(n.report.StallCause(), c.reason, "1 of 1 new pod")
			n.pods = append(n.pods, podOf("b", running))
			n.wants(n.look().report.StallCause(), result.PodsNotReady, "1 of 2 new pods: container")
		})
	}
}

func TestUnreadyPodIsExplainedByItsLatestWarning(t *testing.T) {
	const bare = "is waiting: ContainerCreating"
	explained := func(n *node) string {
		_, event, _ := strings.Cut(n.report.StallCause().Message, bare)
		return event
	}
	n := newNode(t, creating).emits(model.EventFailedScheduling, "no room")
	if got := explained(n); got != "" || n.report.CannotStart() != nil {
		t.Errorf("a scheduled pod is explained by %q", got)
	}
	n.emits("FailedAttachVolume", "wrong zone").emits(model.EventFailedMount, "Unable to attach or mount volumes: timed out")
	n.wants(n.report.CannotStart(), result.PodsNotReady, bare+" (FailedAttachVolume: wrong zone)")
	n.wants(n.emits("NeverHeardOf", "of a plugin").report.StallCause(), result.PodsNotReady, "(NeverHeardOf: of a plugin)")
	if got := explained(n.at(601)); got != "" {
		t.Errorf("an old event is shown: %q", got)
	}
	if got := explained(n.emits("FailedCreatePodSandBox", "no address").pulls()); got != "" {
		t.Errorf("an event that the pod has got past is shown: %q", got)
	}
}

func TestRejectionIsTheCauseUntilAPodIsAdmitted(t *testing.T) {
	n := newNode(t)
	n.pods[0].Rejected = "SysctlForbidden: not allowlisted"
	n.look().shows() // it is deleted, and the kubelet has yet to see the next
	n.wants(n.report.StallCause(), result.PodsRefused, "the node rejects the new pods: SysctlForbidden")
	n.wants(n.shows(creating).report.StallCause(), result.PodsNotReady, "ContainerCreating")
}

func TestSidecarThatKeepsExitingDoesNotCountAsServing(t *testing.T) {
	for _, sidecar := range []bool{false, true} {
		state := exitedWith(0, 2)
		state.Init, state.Sidecar = true, sidecar
		pod := podOf("a", state, running)
		pod.Ready = true
		steady := Report{}.Count(model.NewPodSet(pod), clock.Time{}, grace).Steady
		if (steady == 0) != sidecar {
			t.Errorf("sidecar %v: %d steady pods", sidecar, steady)
		}
	}
}

func FuzzKubeletMessages(f *testing.F) {
	for _, seed := range []string{
		"manifest unknown", `secret "db" not found`, `Successfully pulled image "web:2"`, "Liveness probe failed: timeout", "Unable to attach or mount volumes",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		sound := newNode(t, running)
		sound.pods[0].Ready = true
		for _, reason := range []model.EventReason{model.EventFailed, model.EventFailedMount, model.EventUnhealthy, model.EventPulling} {
			if cause := sound.emits(reason, text).report.StallCause(); cause != nil {
				t.Errorf("a %s event gives a ready pod the fault %q", reason, cause.Message)
			}
		}
		unpulled := newNode(t, noImage).emits(model.EventFailed, `Failed to pull image "web:2": `+text)
		unpulled.wants(unpulled.at(3600).report.Failure(), result.ImagePullFailed, "web:2: "+text)
		newNode(t, model.ContainerState{Waiting: noSecret.Waiting, Message: text}).fails(120)
	})
}
