package recording

import (
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"
)

// A recording is written in the oldest format that can hold it. An older gate
// then replays every run that it can judge, and refuses only those that it would misjudge.
const (
	oldestWritten = 2
	// version is the newest format.
	version = 3
)

// Format 2 was released with these words. A run that uses any other needs format 3.
var (
	format2Commands = []verbatim{"", "abort", "retry", "rollback"}
	format2Kinds    = []verbatim{"", "Rollout", "Deployment", "StatefulSet", "DaemonSet", "Job", "Application"}
	format2Ops      = []verbatim{"list", "put", "delete", "ask", "read", "wrote", "blind", "sight", "fault", "deploy", "deployed"}
	format2Flags    = []verbatim{
		"strict", "image", "annotation", "revision", "sync-timeout", "timeout", "progress-deadline", "grace", "max-outage",
		"on-pause", "until", "on-failure", "on-unverified", "soak", "together", "to-revision", "log-lines",
	}
)

// formatNeeded returns the oldest format that can hold the first line.
func (h *header) formatNeeded() int {
	if !slices.Contains(format2Commands, h.Command) {
		return 3
	}
	for name := range h.Flags {
		if !slices.Contains(format2Flags, name) {
			return 3
		}
	}
	for _, t := range h.Targets {
		if !slices.Contains(format2Kinds, t.Kind) {
			return 3
		}
	}
	return max(oldestWritten, newestKey(reflect.ValueOf(h)))
}

// formatNeeded returns the oldest format that can hold the line.
func (e *entry) formatNeeded() int {
	if !slices.Contains(format2Ops, e.Op) || !slices.Contains(format2Kinds, e.Target.Kind) {
		return 3
	}
	return max(oldestWritten, newestKey(reflect.ValueOf(e)))
}

// newestKey returns the highest since tag among the fields of v that are set, at any depth.
func newestKey(v reflect.Value) int {
	newest := 0
	switch {
	case v.IsZero(), v.Type() == reflect.TypeFor[time.Time]():
	case v.Kind() == reflect.Pointer:
		return newestKey(v.Elem())
	case v.Kind() == reflect.Struct:
		for i, since := range sinceTags(v.Type()) {
			if isWritten(v.Field(i)) {
				newest = max(newest, since, newestKey(v.Field(i)))
			}
		}
	case v.Kind() == reflect.Slice, v.Kind() == reflect.Map:
		for _, element := range v.Seq2() {
			newest = max(newest, newestKey(element))
		}
	}
	return newest
}

func isWritten(field reflect.Value) bool {
	if field.Kind() == reflect.Slice || field.Kind() == reflect.Map {
		return field.Len() > 0
	}
	return !field.IsZero()
}

// tagsByType remembers the answers of sinceTags, since parsing a tag is slow.
var tagsByType sync.Map

// sinceTags returns the since tag of each field of a struct, or 0 for a field that has none.
func sinceTags(of reflect.Type) []int {
	if known, ok := tagsByType.Load(of); ok {
		return known.([]int)
	}
	tags := make([]int, of.NumField())
	for i := range tags {
		tags[i], _ = strconv.Atoi(of.Field(i).Tag.Get("since"))
	}
	tagsByType.Store(of, tags)
	return tags
}
