package expect

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

var (
	// The controller drops most empty objects when it rewrites the spec, and keeps these.
	meaningfulWhenEmpty = []string{"emptyDir", "labelSelector", "namespaceSelector", "canary", "blueGreen", "pause"}
	// orderedByName are the lists of named entries whose order changes what a pod does.
	orderedByName = []string{"env", "initContainers"}
)

// diff finds the places at which live lacks what want sets. Extra live fields and list entries are ignored.
func diff(at *location, want, live any) []mismatch {
	switch want := want.(type) {
	case nil:
		return nil
	case map[string]any:
		return diffObject(at, want, live)
	case []any:
		entries, _ := live.([]any)
		if at.path == stepsPath {
			return diffSteps(at, want, entries)
		}
		return diffList(at, want, entries)
	}
	switch live.(type) {
	case map[string]any, []any:
		return differsAt(at)
	}
	if sameScalar(at.path, want, live) {
		return nil
	}
	return []mismatch{{at: at, want: want, live: live}}
}

func diffObject(at *location, want map[string]any, live any) []mismatch {
	fields, present := live.(map[string]any)
	if len(want) == 0 && !present && slices.Contains(meaningfulWhenEmpty, field(at.path)) {
		return differsAt(at)
	}
	var found []mismatch
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if !neverExpected(at.path, key) {
			found = append(found, diff(at.field(key), want[key], fields[key])...)
		}
	}
	if len(found) == 0 {
		return removedFromStrategy(at, want, fields)
	}
	return found
}

func diffList(at *location, want, live []any) []mismatch {
	var found []mismatch
	next := 0
	for i, entry := range want {
		fields, isObject := entry.(map[string]any)
		if isObject {
			found = append(found, diffEntry(at, i, fields, live)...)
			continue
		}
		// Order matters in args and command.
		skipped := slices.IndexFunc(live[next:], func(l any) bool { return len(diff(at, entry, l)) == 0 })
		if skipped < 0 {
			return differsAt(at)
		}
		next += skipped + 1
	}
	if len(found) == 0 && slices.Contains(orderedByName, field(at.path)) && len(diffList(&location{}, names(want), names(live))) > 0 {
		return []mismatch{{at: at, text: "the order of " + at.path}}
	}
	return found
}

func names(entries []any) []any {
	var list []any
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		list = append(list, fmt.Sprint(fields["name"]))
	}
	return list
}

// field returns the last part of a path.
func field(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

// diffEntry looks for an object anywhere in a list, and explains a miss by the
// entry of the same name if there is one.
func diffEntry(list *location, index int, want map[string]any, live []any) []mismatch {
	name, named := want["name"].(string)
	path := entryPath(list.path, index, want)
	closest := differsAt(list.listEntry(path, nil))
	for _, entry := range live {
		fields, _ := entry.(map[string]any)
		if named && fields["name"] != name {
			continue
		}
		found := diff(list.listEntry(path, fields), want, entry)
		if len(found) == 0 {
			return nil
		}
		if named {
			closest = found
		}
	}
	return closest
}
