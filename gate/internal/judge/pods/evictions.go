package pods

import (
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	// evictionMemory outlasts the probation of a replacement. An evicted pod can lie around for months, and then says nothing.
	evictionMemory = 2 * healthyRun

	evictedWords = "evicted for overrunning a storage limit: "
	// EvictionAdvice is what to do about pods that overrun their own storage limits.
	EvictionAdvice = "raise the ephemeral-storage limit or the emptyDir's sizeLimit, or make the pod write less"
)

// evictions remembers the pods that were evicted for their own limits. That is a crash, but no
// container restarts: a new pod with a clean record takes over, and the old one may be deleted at once.
type evictions struct {
	recent []eviction
	// quick counts the pods that were seen to run, and then to be evicted before they had run for healthyRun.
	quick int
	// mostPods is the most pods that the update has had at once.
	mostPods int
}

type eviction struct {
	model.Eviction
	uid, pod string
	ran      time.Duration
}

func (e eviction) isOld(now clock.Time) bool {
	age, known := now.Ago(e.At)
	return known && age > evictionMemory
}

// note takes in a version of an evicted pod. wasRunning is set if the version before was not evicted yet.
func (es *evictions) note(now clock.Time, pod *model.Pod, wasRunning bool) {
	e := eviction{Eviction: *pod.Evicted, uid: pod.UID, pod: pod.Name, ran: pod.Evicted.At.Sub(pod.Created)}
	es.recent = slices.DeleteFunc(es.recent, func(known eviction) bool { return known.isOld(now) })
	if e.isOld(now) || slices.ContainsFunc(es.recent, func(known eviction) bool { return known.uid == e.uid }) {
		return
	}
	es.recent = append(es.recent, e)
	if wasRunning && e.ran <= healthyRun {
		es.quick++
	}
}

// recentEvictions sums up the evictions that still matter.
type recentEvictions struct {
	count       int
	first, last eviction
	// longestRun is the longest that one of those pods ran, of the runs that were too short to be healthy.
	longestRun time.Duration
	// looping is set once each pod has been replaced as often as a container is restarted in a crash loop.
	looping bool
}

func (es *evictions) summary(now clock.Time) recentEvictions {
	var sum recentEvictions
	for _, e := range es.recent {
		if e.isOld(now) {
			continue
		}
		if sum.count == 0 || e.At.Before(sum.first.At) {
			sum.first = e
		}
		if !e.At.Before(sum.last.At) {
			sum.last = e
		}
		if e.ran <= healthyRun {
			sum.longestRun = max(sum.longestRun, e.ran)
		}
		sum.count++
	}
	sum.looping = sum.count > 0 && es.quick >= loopRestarts*max(es.mostPods, 1)
	return sum
}

// mayHaveReplaced reports whether the pod is new enough to have taken the place of an evicted one.
func (sum recentEvictions) mayHaveReplaced(pod *model.Pod) bool {
	return sum.count > 0 && !pod.Created.Before(sum.first.At.Add(-clock.StampSlack))
}

func (sum recentEvictions) finding() finding {
	return finding{
		fault: fault{reason: result.CrashLoop}, message: evictedWords + sum.last.Message, advice: EvictionAdvice,
		pod: sum.last.pod, count: sum.count, evicted: true, worthWarning: true, started: true,
	}
}
