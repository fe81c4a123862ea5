package expect

import (
	"fmt"
	"slices"
	"strings"
)

// location is a place in a manifest, and in the live object that it is compared with.
type location struct {
	// path is how messages name it, as in spec.containers[app].image.
	path   string
	parent *location
	// It is either the field name of its parent, or an entry of a list. entry is then the live one, if there is one.
	name    string
	isEntry bool
	entry   map[string]any
}

func (l *location) field(name string) *location {
	return &location{path: join(l.path, name), parent: l, name: name}
}

func (l *location) listEntry(path string, live map[string]any) *location {
	return &location{path: path, parent: l, isEntry: true, entry: live}
}

// fromRoot lists the steps that lead to the location.
func (l *location) fromRoot() []*location {
	if l.parent == nil {
		return nil
	}
	return append(l.parent.fromRoot(), l)
}

// mismatch is one place at which the live object lacks what the manifest sets.
type mismatch struct {
	at *location
	// want and live are set if the manifest has a single value there. live is nil if the object has none.
	want, live any
	// text replaces the usual wording.
	text string
}

func differsAt(at *location) []mismatch { return []mismatch{{at: at}} }

func (m mismatch) String() string {
	switch {
	case m.text != "":
		return m.text
	case m.want == nil || !quotable(m.at, m.want):
		return m.at.path
	case m.live == nil:
		return fmt.Sprintf("%s (unset, not %s)", m.at.path, scalarText(m.want))
	}
	return fmt.Sprintf("%s (%s, not %s)", m.at.path, scalarText(m.live), scalarText(m.want))
}

var (
	// publicText are the fields whose text is a name or a constant, and privateFields those below which any value may be secret.
	publicText = []string{
		"imagePullPolicy", "stopSignal", "priorityClassName", "runtimeClassName", "schedulerName", "serviceAccountName",
		"dnsPolicy", "restartPolicy", "preemptionPolicy", "nodeSelector", "labels", "securityContext", "templateName", "duration",
	}
	privateFields = []string{"env", "args", "command", "annotations", "httpHeaders", "plugin", "plugins"}
)

// quotable reports whether a message may give the values at that place. Free text never is, since it may be secret.
func quotable(at *location, value any) bool {
	within := func(fields []string) bool {
		return slices.ContainsFunc(at.fromRoot(), func(step *location) bool { return slices.Contains(fields, step.name) })
	}
	_, isText := value.(string)
	switch {
	case within(privateFields):
		return false
	case isImage(at.path), isQuantity(at.path):
		return true
	}
	return !isText || within(publicText)
}

// otherRelease reports whether the mismatch shows that the object holds another release: an image has
// another tag or digest, or a container is missing. Admission changes neither, though it may change a registry.
func (m mismatch) otherRelease() bool {
	if m.at.isEntry {
		return m.at.parent.path == "spec.containers" || m.at.parent.path == "spec.initContainers"
	}
	if !isImage(m.at.path) && !strings.HasSuffix(m.at.path, "].image.reference") {
		return false
	}
	return m.live == nil || !sameVersion(scalarText(m.want), scalarText(m.live))
}
