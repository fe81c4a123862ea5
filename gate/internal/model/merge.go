package model

import (
	"slices"
	"strings"
)

// maxEvents bounds each collection of events, which would otherwise pile up without limit.
const maxEvents = 256

func (s *Snapshot) applyBatch(op Op, b Batch) {
	if s.lists == nil {
		s.lists = map[Collection]listState{}
	}
	floor := s.lists[b.Collection].version
	m := merger{op: op, floor: floor, version: b.Version}
	switch {
	case b.Unreadable != "":
		s.lists[b.Collection] = listState{version: floor, unreadable: b.Unreadable, late: b.Late}
		m.version = ^uint64(0) // what can no longer be seen must not be judged
	case m.listing():
		if b.Version < floor {
			return
		}
		s.lists[b.Collection] = listState{version: b.Version}
	}
	switch b.Collection {
	case Rollouts:
		s.Rollouts = merge(m, s.Rollouts, b.Rollouts)
	case Builtins:
		s.Builtins = merge(m, s.Builtins, b.Builtins)
	case Revisions:
		s.Revisions = merge(m, s.Revisions, b.Revisions)
	case Statuses:
		s.Statuses = merge(m, s.Statuses, b.Statuses)
	case Workloads:
		s.Workloads = merge(m, s.Workloads, b.Workloads)
	case ReplicaSets:
		s.ReplicaSets = merge(m, s.ReplicaSets, b.ReplicaSets)
	case Services:
		s.Services = merge(m, s.Services, b.Services)
	case Runs:
		s.Runs = merge(m, s.Runs, b.Runs)
	case Experiments:
		s.Experiments = merge(m, s.Experiments, b.Experiments)
	case Events:
		s.Events = newest(merge(m, s.Events, b.Events))
	case Pods:
		s.Pods = merge(m, s.Pods, b.Pods)
		s.updatePodSet(m, b.Pods)
	case AnalysisPods:
		s.AnalysisPods = merge(m, s.AnalysisPods, b.AnalysisPods)
	case ClaimEvents:
		s.ClaimEvents = newest(merge(m, s.ClaimEvents, b.ClaimEvents))
	case PodEvents:
		s.PodEvents = newest(merge(m, s.PodEvents, b.PodEvents))
	}
}

type object interface{ meta() Meta }

type merger struct {
	op Op
	// floor is the version of the last list, and version that of this one.
	floor, version uint64
}

func (m merger) listing() bool { return m.op == OpList || m.op == OpRead }

func merge[T object](m merger, held, incoming []T) []T {
	if m.listing() {
		held = slices.DeleteFunc(held, func(o T) bool { return o.meta().Version <= m.version })
	}
	for _, o := range incoming {
		version := o.meta().Version
		at, found := find(held, o.meta().Name)
		switch {
		case !m.listing() && version <= m.floor, found && version < held[at].meta().Version:
		case m.op == OpDelete && found:
			held = slices.Delete(held, at, at+1)
		case m.op == OpDelete:
		case found:
			held[at] = o
		default:
			held = slices.Insert(held, at, o)
		}
	}
	return held
}

func find[T object](objects []T, name string) (int, bool) {
	return slices.BinarySearchFunc(objects, name, func(o T, name string) int { return strings.Compare(o.meta().Name, name) })
}

func newest(events []Event) []Event {
	if len(events) <= maxEvents {
		return events
	}
	versions := make([]uint64, len(events))
	for i, e := range events {
		versions[i] = e.Version
	}
	slices.Sort(versions)
	oldestKept := versions[len(versions)-maxEvents]
	return slices.DeleteFunc(events, func(e Event) bool { return e.Version < oldestKept })
}
