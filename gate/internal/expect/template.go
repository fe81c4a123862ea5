package expect

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const maxDifferences = 5

var (
	// The controller drops most empty objects when it rewrites the spec, and keeps these.
	meaningfulWhenEmpty = []string{"emptyDir", "labelSelector", "namespaceSelector", "canary", "blueGreen", "pause"}
	// orderedByName are the lists of named entries whose order changes what a pod does.
	orderedByName = []string{"env", "initContainers"}
)

// Template is a manifest's pod template as decoded JSON. It stays untyped
// because every field counts, also those of later Kubernetes versions.
type Template map[string]any

// TemplateJSON is a Template as it is kept between comparisons, in a tenth of the memory.
type TemplateJSON []byte

// JSON encodes the template. No template gives nil.
func (t Template) JSON() TemplateJSON {
	if t == nil {
		return nil
	}
	encoded, _ := json.Marshal(t) // it was decoded from JSON
	return encoded
}

// Decode is the reverse of Template.JSON.
func (j TemplateJSON) Decode() (t Template) {
	_ = json.Unmarshal(j, &t) // it fails only for nil
	return t
}

// Diff lists the paths at which live lacks what t sets. Extra live fields and
// list entries are ignored. Only images are quoted: other values may be secret.
// Fields that the schema lacks can never arrive, and are listed as pruned instead.
func (t Template) Diff(live map[string]any, schema SchemaFunc) (unmet, pruned []string) {
	return compare("", map[string]any(t), live, schema)
}

// Extras lists the containers and env variables that live has and t lacks. Diff
// ignores them, but they are what a release that only removes something leaves behind
// until it is applied.
func (t Template) Extras(live map[string]any) []string {
	if t == nil {
		return nil
	}
	wantSpec, _ := t["spec"].(map[string]any)
	liveSpec, _ := live["spec"].(map[string]any)
	var extras []string
	for _, list := range []string{"containers", "initContainers"} {
		wanted, found := byName(wantSpec[list]), byName(liveSpec[list])
		for _, name := range slices.Sorted(maps.Keys(found)) {
			path := "spec." + list + "[" + name + "]"
			if wanted[name] == nil {
				extras = append(extras, path)
				continue
			}
			wantedEnv := byName(wanted[name]["env"])
			for _, variable := range slices.Sorted(maps.Keys(byName(found[name]["env"]))) {
				if wantedEnv[variable] == nil {
					extras = append(extras, path+".env["+variable+"]")
				}
			}
		}
	}
	return shorten(extras)
}

func byName(list any) map[string]map[string]any {
	entries, _ := list.([]any)
	named := map[string]map[string]any{}
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		named[fmt.Sprint(fields["name"])] = fields
	}
	return named
}

func shorten(paths []string) []string {
	if len(paths) > maxDifferences {
		return append(paths[:maxDifferences], fmt.Sprintf("and %d more", len(paths)-maxDifferences))
	}
	return paths
}

func join(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

// entryPath names an entry of a list by its name, or else by its index.
func entryPath(path string, index int, entry any) string {
	fields, _ := entry.(map[string]any)
	name, named := fields["name"].(string)
	if !named {
		name = strconv.Itoa(index)
	}
	return path + "[" + name + "]"
}

// neverExpected is true of a template's metadata other than labels and
// annotations. A Rollout's schema has no others, and they change no pod.
func neverExpected(path, name string) bool {
	return path == "metadata" && name != "labels" && name != "annotations"
}

func diff(path string, want, live any) []string {
	switch want := want.(type) {
	case nil:
		return nil
	case map[string]any:
		fields, present := live.(map[string]any)
		if len(want) == 0 && !present && slices.Contains(meaningfulWhenEmpty, field(path)) {
			return []string{path}
		}
		var paths []string
		for _, key := range slices.Sorted(maps.Keys(want)) {
			if !neverExpected(path, key) {
				paths = append(paths, diff(join(path, key), want[key], fields[key])...)
			}
		}
		if len(paths) == 0 {
			return removedFromStrategy(path, want, fields)
		}
		return paths
	case []any:
		entries, _ := live.([]any)
		if path == stepsPath {
			return diffSteps(want, entries)
		}
		return diffList(path, want, entries)
	}
	switch {
	case sameScalar(path, want, live):
		return nil
	case isImage(path):
		return []string{fmt.Sprintf("%s (%v, not %v)", path, live, want)}
	}
	return []string{path}
}

func diffList(path string, want, live []any) []string {
	var paths []string
	next := 0
	for i, entry := range want {
		fields, isObject := entry.(map[string]any)
		if !isObject {
			// Order matters in args and command.
			at := slices.IndexFunc(live[next:], func(l any) bool { return len(diff(path, entry, l)) == 0 })
			if at < 0 {
				return []string{path}
			}
			next += at + 1
			continue
		}
		paths = append(paths, diffEntry(path, i, fields, live)...)
	}
	if len(paths) == 0 && slices.Contains(orderedByName, field(path)) && len(diffList("", names(want), names(live))) > 0 {
		return []string{"the order of " + path}
	}
	return paths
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
func diffEntry(path string, index int, want map[string]any, live []any) []string {
	name, named := want["name"].(string)
	path = entryPath(path, index, want)
	closest := []string{path}
	for _, entry := range live {
		if fields, _ := entry.(map[string]any); named && fields["name"] != name {
			continue
		}
		paths := diff(path, want, entry)
		if len(paths) == 0 {
			return nil
		}
		if named {
			closest = paths
		}
	}
	return closest
}

// Images lists the images of the template's containers and init containers.
func (t Template) Images() []string {
	var images []string
	spec, _ := t["spec"].(map[string]any)
	for _, list := range []string{"initContainers", "containers"} {
		containers, _ := spec[list].([]any)
		for _, c := range containers {
			fields, _ := c.(map[string]any)
			if image, ok := fields["image"].(string); ok {
				images = append(images, image)
			}
		}
	}
	return images
}
