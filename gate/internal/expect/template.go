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

// Compare finds the fields that t sets and live lacks. owners are those of live.
func (t Template) Compare(live map[string]any, schema SchemaFunc, owners Owners) Comparison {
	return compare("", map[string]any(t), live, schema, owners)
}

// Extras lists the containers and env variables that live has and t lacks. Compare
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
