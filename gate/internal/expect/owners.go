package expect

import (
	"encoding/json"
	"slices"
	"strings"
)

// Owners holds, by field manager, the fields of a template or a strategy that it has set.
// Each is a tree in the format of managedFields. A manager has one for each way in which it writes.
type Owners map[string][]map[string]any

// of lists the managers that own the field of a mismatch.
func (o Owners) of(m mismatch) []string {
	var managers []string
	for manager, trees := range o {
		if slices.ContainsFunc(trees, func(tree map[string]any) bool { return owns(tree, m) }) {
			managers = append(managers, manager)
		}
	}
	slices.Sort(managers)
	return managers
}

func owns(tree map[string]any, m mismatch) bool {
	for depth, step := range m.at.fromRoot() {
		if depth > 0 && len(tree) == 0 {
			// A leaf is a list or a map that is owned as a whole, or else an object that was written empty.
			return step.isEntry || step.parent.name == "nodeSelector"
		}
		if tree = child(tree, step); tree == nil {
			return false
		}
	}
	return true
}

// child returns the part of the tree for one step, or nil.
func child(tree map[string]any, step *location) map[string]any {
	if !step.isEntry {
		found, _ := tree["f:"+step.name].(map[string]any)
		return found
	}
	for key, value := range tree {
		if identifies(key, step.entry) {
			found, _ := value.(map[string]any)
			return found
		}
	}
	return nil
}

// identifies reports whether a key such as k:{"name":"app"} stands for that entry of a list.
func identifies(key string, entry map[string]any) bool {
	var fields map[string]any
	encoded, isKey := strings.CutPrefix(key, "k:")
	if !isKey || entry == nil || json.Unmarshal([]byte(encoded), &fields) != nil {
		return false
	}
	for name, value := range fields {
		if scalarText(entry[name]) != scalarText(value) {
			return false
		}
	}
	return true
}
