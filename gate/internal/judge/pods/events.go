package pods

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const (
	eventsPerPod = 16
	// recentEvent is generous: the kubelet sends a much repeated event only every five minutes.
	recentEvent = 10 * time.Minute
)

var missingVolume = regexp.MustCompile(`(secret|configmap) "[^"]+" not found|references non-existent (secret|config) key`)

// events holds the newest events of one pod, oldest first. The snapshot keeps
// only so many for a whole workload, and the pods of a large one would lose theirs.
type events []model.Event

// add reports whether the event is news.
func (es *events) add(e *model.Event) bool {
	byVersion := func(held model.Event, version uint64) int { return cmp.Compare(held.Version, version) }
	at, known := slices.BinarySearchFunc(*es, e.Version, byVersion)
	tooOld := at == 0 && len(*es) == eventsPerPod
	if known || tooOld {
		return false
	}
	*es = slices.Insert(*es, at, *e)
	*es = slices.DeleteFunc(*es, func(held model.Event) bool { return held.Name == e.Name && held.Version < e.Version })
	*es = slices.Delete(*es, 0, max(len(*es)-eventsPerPod, 0))
	return true
}

// last returns the newest event that fits, or nil.
func (es events) last(fits func(*model.Event) bool) *model.Event {
	for i := len(es) - 1; i >= 0; i-- {
		if fits(&es[i]) {
			return &es[i]
		}
	}
	return nil
}

// fetchesImage is true of the events which show that the volumes are mounted and the sandbox is up.
func fetchesImage(e *model.Event) bool {
	return e.Reason == model.EventPulling || e.Reason == model.EventPulled
}

// pulling reports whether a pull is in progress. The last error stays in the pod's status all through it.
func (es events) pulling() bool {
	e := es.last(func(e *model.Event) bool {
		return fetchesImage(e) || e.Reason == model.EventFailed || e.Reason == model.EventBackOff
	})
	return e != nil && e.Reason == model.EventPulling
}

// lastPull identifies the newest pull of an image, and reports whether it succeeded.
func (es events) lastPull(image string) (id uint64, succeeded bool) {
	quoted := `"` + image + `"`
	if began := es.last(func(e *model.Event) bool {
		return e.Reason == model.EventPulling && strings.Contains(e.Message, quoted)
	}); began != nil {
		id = began.Version
	}
	ended := es.last(func(e *model.Event) bool { return strings.Contains(e.Message, quoted) })
	return id, ended != nil && ended.Reason == model.EventPulled
}

// pullError returns what the registry said about an image, or "".
func (es events) pullError(image string) string {
	prefix := fmt.Sprintf("Failed to pull image %q: ", image)
	if e := es.last(func(e *model.Event) bool {
		return e.Reason == model.EventFailed && strings.HasPrefix(e.Message, prefix)
	}); e != nil {
		return strings.TrimPrefix(e.Message, prefix)
	}
	return ""
}

// lastFailure identifies the newest failed try to create a container.
func (es events) lastFailure() uint64 {
	if e := es.last(func(e *model.Event) bool { return e.Reason == model.EventFailed }); e != nil {
		return e.Version
	}
	return 0
}

// missingVolume returns the event which says that a volume's Secret or ConfigMap
// is missing, or nil. Only events tell: the pod just stays in ContainerCreating.
func (es events) missingVolume(pod *model.Pod) *model.Event {
	if len(pod.Containers) == 0 || slices.ContainsFunc(pod.Containers, func(c model.ContainerState) bool {
		beingCreated := c.Waiting == "ContainerCreating" || c.Waiting == "PodInitializing"
		return c.Exit != nil || !beingCreated
	}) {
		return nil
	}
	e := es.last(func(e *model.Event) bool {
		lacksVolume := e.Reason == model.EventFailedMount && missingVolume.MatchString(e.Message)
		return fetchesImage(e) || lacksVolume
	})
	if e == nil || fetchesImage(e) {
		return nil
	}
	return e
}

func (es events) probeFailure(probes ...string) *model.Event {
	return es.last(func(e *model.Event) bool {
		probe, _, _ := strings.Cut(e.Message, " ")
		return e.Reason == model.EventUnhealthy && slices.Contains(probes, probe)
	})
}

// warning returns a recent Warning of any reason that a scheduled pod has not got past, or nil.
func (es events) warning(now clock.Time) *model.Event {
	var timeout *model.Event
	for i := len(es) - 1; i >= 0 && !fetchesImage(&es[i]); i-- {
		e := &es[i]
		age, known := now.Ago(e.Last)
		switch {
		case !e.Warning, known && age >= recentEvent, e.Reason == model.EventFailedScheduling, e.Reason == model.EventUnhealthy:
		case strings.HasPrefix(e.Message, "Unable to attach or mount volumes"):
			// This says only that the kubelet waited in vain. An earlier event may say why.
			timeout = cmp.Or(timeout, e)
		default:
			return e
		}
	}
	return timeout
}
