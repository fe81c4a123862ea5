package pods

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// tally is the sum of the examined pods, so that a report need not go through them.
// A pod must be removed before its standing changes, and added again afterwards.
type tally struct {
	scheduled, broken, failed int
	// sound counts the pods that are ready and have no fault, and excused those that crash with an excuse.
	sound, excused int
	// runningUnready counts the pods in which a container runs, and that are not ready.
	runningUnready int
	// failedByCrash counts the failed pods whose fault is a crash loop.
	failedByCrash int
	byFault       map[fault]*group
	// waiting holds the pods whose standing will change by itself, soonest first.
	waiting []*examined
}

// group is the pods that share a fault, in name order.
type group struct{ all, explained []*examined }

// example returns the pod that a report names: one whose fault is explained, if there is any.
func (g *group) example() *examined {
	if len(g.explained) > 0 {
		return g.explained[0]
	}
	return g.all[0]
}

func (t *tally) add(p *examined)    { t.change(p, +1) }
func (t *tally) remove(p *examined) { t.change(p, -1) }

func (t *tally) change(p *examined, by int) {
	count := func(counter *int, applies bool) {
		if applies {
			*counter += by
		}
	}
	list := func(sorted *[]*examined, applies bool, order func(a, b *examined) int) {
		if !applies {
			return
		}
		at, _ := slices.BinarySearchFunc(*sorted, p, order)
		if by > 0 {
			*sorted = slices.Insert(*sorted, at, p)
		} else {
			*sorted = slices.Delete(*sorted, at, at+1)
		}
	}
	count(&t.scheduled, p.pod.Scheduled)
	count(&t.broken, p.broken)
	count(&t.failed, p.failed)
	count(&t.sound, p.pod.Ready && p.fault == fault{})
	count(&t.excused, p.excused)
	count(&t.runningUnready, p.started && p.fault.reason == result.PodsNotReady)
	count(&t.failedByCrash, p.failed && p.fault.isCrash())
	list(&t.waiting, p.due != clock.Never, byDue)
	if p.fault == (fault{}) {
		return
	}
	if t.byFault == nil {
		t.byFault = map[fault]*group{}
	}
	g := cmp.Or(t.byFault[p.fault], &group{})
	list(&g.all, true, byName)
	list(&g.explained, p.explained, byName)
	t.byFault[p.fault] = g
	if len(g.all) == 0 {
		delete(t.byFault, p.fault)
	}
}

func byName(a, b *examined) int {
	return cmp.Or(strings.Compare(a.pod.Name, b.pod.Name), strings.Compare(a.pod.UID, b.pod.UID))
}

func byDue(a, b *examined) int { return cmp.Or(cmp.Compare(a.due, b.due), byName(a, b)) }

// dueBy returns the pods whose wait has ended by then.
func (t *tally) dueBy(now time.Duration) []*examined {
	if at := slices.IndexFunc(t.waiting, func(p *examined) bool { return p.due > now }); at >= 0 {
		return t.waiting[:at]
	}
	return t.waiting
}

// groups returns the faults in the order of their first pods. There are few, however many pods.
func (t *tally) groups() []*group {
	return slices.SortedFunc(maps.Values(t.byFault), func(a, b *group) int { return byName(a.all[0], b.all[0]) })
}
