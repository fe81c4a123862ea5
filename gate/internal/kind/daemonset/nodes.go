package daemonset

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/builtin"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// namedNodes is how many nodes a message names.
const namedNodes = 10

// trouble is why an update does not answer for a node. It continues "the node was".
type trouble string

const (
	dead     trouble = "not ready before the update"
	full     trouble = "full before the update"
	newcomer trouble = "added during the update"
)

// nodes remembers which nodes the update answers for. A namespaced Role cannot read
// Nodes, so all of it is learnt from the DaemonSet's pods.
type nodes struct {
	// digest is that of the template whose update this is about.
	digest string
	// down holds the nodes that were in trouble before that template came. ailing holds
	// those that are in trouble under it, and becomes down when the next one comes.
	down, ailing map[string]trouble
	// known holds the nodes that have had a pod. It stops growing once every node that the template selects has one.
	known    map[string]bool
	complete bool
	// added holds the nodes that got their first pod after that.
	added  map[string]bool
	cursor model.PodCursor
}

var (
	present = model.NewPodFilter(func(p *model.Pod) bool { return p.Node != "" && (!p.Disrupted || p.Deleting) })
	unready = model.NewPodFilter(func(p *model.Pod) bool { return p.Node != "" && !p.Ready })
)

// onNode keeps the pods for that node.
type onNode string

func (name onNode) Keeps(p *model.Pod) bool { return p.Node == string(name) }

// update takes in a look. unchanged is set if the release has left the DaemonSet as it was.
func (n *nodes) update(v builtin.View, s builtin.State, unchanged bool) {
	if n.known == nil {
		n.known, n.down = map[string]bool{}, map[string]trouble{}
	}
	if n.digest != v.Template.Digest {
		maps.Copy(n.down, n.ailing)
		maps.Copy(n.known, n.added)
		n.digest, n.ailing, n.added, n.complete = v.Template.Digest, nil, map[string]bool{}, false
	}
	pods := v.Snapshot.PodsOf(v.UID).Where(present)
	n.notePods(pods)
	newest := s.Newest()
	if !holdsTemplate(newest, v) {
		return
	}
	everyNodeHasAPod := v.Observed() && v.PodsSeen() && v.Pods == v.Desired && pods.Len() >= v.Desired+v.Misscheduled
	n.complete = n.complete || everyNodeHasAPod
	n.ailing = map[string]trouble{}
	for _, pod := range pods.Where(unready).All() {
		switch {
		case pod.Hash == newest.Hash && !pod.Deleting:
			n.ailing[pod.Node] = troubleOf(pod)
		case pod.Hash != newest.Hash && unreadyBefore(pod, newest):
			n.down[pod.Node] = troubleOf(pod)
		}
	}
	if unchanged {
		maps.Copy(n.down, n.ailing)
	}
}

func (n *nodes) notePods(pods *model.PodSet) {
	changed, _ := n.cursor.Advance(pods)
	for _, pod := range changed {
		if pod.Ready {
			delete(n.down, pod.Node)
		}
		switch {
		case !n.complete:
			n.known[pod.Node] = true
		case !n.known[pod.Node]:
			n.added[pod.Node] = true
		}
	}
}

// unreadyBefore reports whether the pod has not been ready since before the revision was made.
func unreadyBefore(pod *model.Pod, revision builtin.Revision) bool {
	since := pod.UnreadySince
	if len(pod.Containers) == 0 {
		since = pod.Created // no kubelet has ever reported on it
	}
	return !since.IsZero() && since.Before(revision.Created)
}

// troubleOf returns what an unready pod may say about its node.
func troubleOf(pod *model.Pod) trouble {
	if pod.Unschedulable != "" {
		return full
	}
	return dead
}

// explains reports whether the pod shows that its node still has the trouble. A pod
// that a kubelet runs, and that fails there, is the update's own concern.
func (t trouble) explains(pod *model.Pod) bool {
	switch {
	case t == newcomer:
		return true
	case pod.Ready:
		return false
	case t == full:
		return pod.Unschedulable != ""
	}
	neverReported := pod.Scheduled && len(pod.Containers) == 0
	// The control plane marks the pods of a lost node as not ready, and leaves their containers as they were.
	allContainersReady := !slices.ContainsFunc(pod.Containers, func(c model.ContainerState) bool { return !c.Ready })
	markedLost := pod.Scheduled && allContainersReady && pod.ClosedGate == nil
	return pod.Deleting || neverReported || markedLost
}

// excused returns the nodes that lack an available new pod for a reason that is not the update's.
func (n *nodes) excused(v builtin.View, newest builtin.Revision) builtin.Excused {
	if !v.PodsSeen() {
		return builtin.Excused{}
	}
	suspects := map[string]trouble{}
	maps.Copy(suspects, n.down)
	for name := range n.added {
		suspects[name] = newcomer
	}
	pods := v.Snapshot.PodsOf(v.UID).Where(present)
	names := map[trouble][]string{}
	var e builtin.Excused
	occupied := pods.Len()
	for name, t := range suspects {
		own := pods.Where(onNode(name)).All()
		if len(own) == 0 || slices.ContainsFunc(own, func(pod *model.Pod) bool { return !t.explains(pod) }) {
			continue
		}
		if own[0].Ready && v.MinReadySeconds == 0 {
			continue // it has caught up
		}
		occupied -= len(own) - 1
		names[t] = append(names[t], name)
		switch {
		case slices.ContainsFunc(own, func(pod *model.Pod) bool { return pod.Hash != newest.Hash }):
			e.Old++
		case own[0].Ready:
			e.New, e.Ready = e.New+1, e.Ready+1
		default:
			e.New++
		}
	}
	// A node that is tainted or deleted keeps its pod for a while, and is in no count of the status. Which
	// nodes those are cannot be seen, so they are taken to be excused ones, which can only make the gate stricter.
	uncounted := max(occupied-v.Desired, v.Misscheduled)
	e.New, e.Old = max(e.New-max(uncounted-e.Old, 0), 0), max(e.Old-uncounted, 0)
	if len(names) == 0 || e.New+e.Old >= v.Desired {
		return builtin.Excused{}
	}
	e.Down, e.Nodes = len(names[dead])+len(names[full]), describe(names)
	return e
}

func describe(names map[trouble][]string) string {
	var parts []string
	for _, t := range []trouble{dead, full, newcomer} {
		list := slices.Sorted(slices.Values(names[t]))
		if len(list) > namedNodes {
			list = append(list[:namedNodes], fmt.Sprintf("and %d more", len(list)-namedNodes))
		}
		if len(list) > 0 {
			parts = append(parts, fmt.Sprintf("%s (%s)", strings.Join(list, ", "), t))
		}
	}
	return strings.Join(parts, "; ")
}

// heldUpByDownNodes explains an update that cannot reach the healthy nodes, or returns nil.
// The controller counts the pod of a node that is down against maxUnavailable.
func heldUpByDownNodes(v builtin.View, s builtin.State) *rule.Verdict {
	waiting := s.OldPods().Where(model.ReadyPods).Len()
	if v.OnDelete || v.MaxUnavailable == 0 || s.Excused.Down < v.MaxUnavailable || waiting == 0 {
		return nil
	}
	return rule.End(result.OldPodsRemain, "%s cannot be replaced, because maxUnavailable is %d, and these nodes use that up: %s",
		result.Count(waiting, "old pod"), v.MaxUnavailable, s.Excused.Nodes).
		With(string(v.Ref.Kind), v.Name, "it has no available pod on "+s.Excused.Nodes).
		Advising("repair or remove those nodes, or raise spec.updateStrategy.rollingUpdate.maxUnavailable")
}
