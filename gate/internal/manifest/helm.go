package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
)

const unrendered = "is this a Helm template that has not been rendered? Give the output of helm template"

// templateAction matches the start of a Go template's action, but not Argo Rollouts' own {{args.name}} or {{templates.name}}.
var templateAction = regexp.MustCompile(`\{\{\s*([-.$("/]|[a-zA-Z]+[\s}])`)

// suspectTemplate adds the likely cause to an error in a document that looks like a template.
func (d document) suspectTemplate(err error) error {
	if templateAction.Match(d.text) {
		return fmt.Errorf("%w; %s", err, unrendered)
	}
	return err
}

// unrenderedField names a field that is never valid with {{ in it, if it has one. A template
// whose actions are all inside strings is valid YAML, and would be waited for in vain.
func (w Workload) unrenderedField() string {
	switch {
	case strings.Contains(w.Name, "{{"):
		return "name"
	case strings.Contains(w.Namespace, "{{"):
		return "namespace"
	case !bytes.Contains(w.Template, []byte("{{")):
		return ""
	}
	spec := mapping(w.Template.Decode(), "spec")
	for _, list := range []string{"containers", "initContainers"} {
		containers, _ := spec[list].([]any)
		for _, container := range containers {
			if fields, _ := container.(map[string]any); strings.Contains(text(fields, "image")+text(fields, "name"), "{{") {
				return "image or container name"
			}
		}
	}
	return ""
}
