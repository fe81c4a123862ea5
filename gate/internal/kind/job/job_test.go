package job

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

var ref = model.Ref{Kind: model.KindJob, Namespace: "shop", Name: "migrate"}

// existing is a Job with that condition, if any, and one pod with these containers, if any.
func existing(uid string, condition model.ConditionType, containers ...model.ContainerState) *model.Snapshot {
	s := gone()
	s.Builtins = []model.Builtin{{Meta: model.Meta{UID: uid}, Job: &model.Job{Parallelism: 1}, Conditions: model.Conditions{{Type: condition, True: true}}}}
	s.Builtins[0].Template.Containers = []model.Container{{}} // only a container with no name is the Job's own
	if len(containers) > 0 {
		s.Pods = []model.Pod{{Meta: model.Meta{Name: "migrate-x7k2p", UID: "pod", Owner: uid}, Scheduled: true, Containers: containers}}
	}
	return s
}

// gone is a snapshot with no Job, and these events of an earlier one.
func gone(reasons ...model.EventReason) *model.Snapshot {
	s := &model.Snapshot{}
	s.Apply(model.Change{Op: model.OpList, Batches: []model.Batch{{Collection: model.Pods}}}, 0)
	for _, reason := range reasons {
		s.Events = append(s.Events, model.Event{Meta: model.Meta{Owner: "earlier"}, Reason: reason})
	}
	return s
}

// outcome shows the judge each snapshot, and then the last one for an hour. It returns "" if there is no verdict by then.
func outcome(target model.Target, snapshots ...*model.Snapshot) result.Reason {
	target.Ref = ref
	options := judge.Options{Grace: time.Minute, SyncTimeout: 10 * time.Minute}
	instruction := judge.Instruction{Expect: expect.Update{Manifest: target.Manifest}, AwaitWorkload: true, ExpectedBy: options.SyncTimeout}
	j := judge.New(ref, func() judge.KindRules { return New(target) }, options, instruction)
	var d judge.Decision
	for i := range 360 {
		in := judge.Input{Snapshot: snapshots[min(i, len(snapshots)-1)], Loaded: true, Now: time.Duration(i) * 10 * time.Second}
		if d.Read {
			in.Change.Op = model.OpRead
		}
		if d = j.Observe(in); d.Done {
			return j.Result().Reason
		}
	}
	return ""
}

func TestVerdicts(t *testing.T) {
	var (
		plain, expiring, hook = model.Target{Manifest: true}, model.Target{Manifest: true, Expires: true}, model.Target{Manifest: true, Hook: true}

		running  = model.ContainerState{Running: true}
		blocked  = model.ContainerState{Waiting: "PodInitializing"}
		crashing = model.ContainerState{Waiting: "CrashLoopBackOff", Restarts: 5, Exit: &model.Exit{Code: 1}}
		sidecar  = crashing
	)
	sidecar.Name, sidecar.Init, sidecar.Sidecar = "proxy", true, true
	var (
		proxy     = model.ContainerState{Container: model.Container{Name: "injected"}, Running: true}
		failedTry = model.ContainerState{Batch: true, OneTry: true, Exited: true, Exit: &model.Exit{Code: 1}}
		succeeded = model.ContainerState{Batch: true, OneTry: true, Exited: true, Exit: &model.Exit{}}
	)
	type looks = []*model.Snapshot
	for name, c := range map[string]struct {
		target model.Target
		looks  looks
		want   result.Reason
	}{
		"deleted as it completes":            {expiring, looks{existing("a", model.JobComplete), gone()}, result.Completed},
		"deleted as it fails":                {expiring, looks{existing("a", model.JobFailing), gone()}, result.JobFailed},
		"deleted in the middle":              {expiring, looks{existing("a", ""), gone(model.EventJobCompleted)}, result.RolloutDeleted},
		"complete, and then created anew":    {expiring, looks{existing("a", model.JobComplete), existing("b", model.JobFailed)}, result.Recreated},
		"expired, with events":               {expiring, looks{gone(model.EventJobCompleted)}, result.Completed},
		"expired, with none":                 {expiring, looks{gone()}, result.JobGone},
		"no TTL, an earlier run passed":      {plain, looks{gone(model.EventJobCompleted)}, result.UpdateNotSynced},
		"no TTL, an earlier run failed":      {plain, looks{gone("BackoffLimitExceeded"), gone("BackoffLimitExceeded"), existing("a", model.JobComplete)}, result.Completed},
		"hook that failed and was deleted":   {hook, looks{gone("BackoffLimitExceeded")}, result.JobFailed},
		"hook never seen":                    {hook, looks{gone()}, result.HookNotSeen},
		"long work":                          {plain, looks{existing("a", "", running)}, ""},
		"restarts within backoffLimit":       {plain, looks{existing("a", "", crashing)}, ""},
		"a sidecar crashes beside work":      {plain, looks{existing("a", "", sidecar, running)}, ""},
		"work fails beside a proxy":          {plain, looks{existing("a", "", failedTry, proxy)}, result.JobFailed},
		"work is retried beside a proxy":     {plain, looks{existing("a", "", crashing, proxy)}, ""},
		"work ends beside an injected proxy": {plain, looks{existing("a", "", succeeded, proxy)}, result.NoProgress},
		"work ends beside more work":         {plain, looks{existing("a", "", succeeded, running)}, ""},
		"a sidecar keeps work from starting": {plain, looks{existing("a", "", sidecar, blocked)}, result.CrashLoop},
	} {
		if got := outcome(c.target, c.looks...); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func FuzzEventsOfADeletedJob(f *testing.F) {
	f.Add("migrate:v2")
	f.Add(`Job completed`)
	f.Add(`Successfully pulled image "migrate:v2" in 1s`)
	f.Fuzz(func(t *testing.T, text string) {
		s := gone(model.EventCreatedPod, model.EventCreatedPod)
		s.Events[0].Message, s.Events[1].Message = "Created pod: migrate-x7k2p", text
		pulled := func(pod, image string) model.Event {
			return model.Event{Meta: model.Meta{Name: pod + ".17a0"}, Reason: model.EventPulled, Message: `Container image "` + image + `" already present on machine`}
		}
		s.PodEvents = []model.Event{pulled("migrate-x7k2p", text), pulled("other", "other:v1")}
		run := lastRun(s, "")
		if run.end != nil {
			t.Errorf("the message %q is taken for the end of the Job", text)
		}
		// No image has a quote in it, and the text may name the other pod.
		if images := run.template.Images(); !strings.Contains(text, `"`) && !strings.Contains(text, "other") && !slices.Equal(images, []string{text}) {
			t.Errorf("the image %q is read as %q", text, images)
		}
	})
}
