package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery/contents"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// recordTemplate has "helm get all" print a revision in one call, where "get manifest", "get hooks" and "status" would take three.
// Helm gives such a template no function that writes JSON. So each line is a keyword and a quoted string.
const recordTemplate = `revision "{{.Release.Version}}"
manifest {{printf "%q" .Release.Manifest}}
{{range .Release.Hooks}}events "{{range .Events}}{{.}} {{end}}"
phase "{{.LastRun.Phase}}"
hook {{printf "%q" .Manifest}}
{{end}}`

var (
	rollbackDescription = regexp.MustCompile(`^Rollback to (\d+)$`)
	errUnreadable       = errors.New("its answer is not one that Helm 3 or 4 gives")
)

// revision is what Helm stored for one revision. It holds the release's Secrets.
type revision struct {
	number    int
	namespace string
	manifest  *contents.Contents
	hooks     []hook
}

type hook struct {
	model.HelmHook
	body map[string]any
}

func parseRevision(text []byte, namespace string) (*revision, error) {
	r := &revision{namespace: namespace}
	var next model.HelmHook
	for line := range strings.Lines(string(text)) {
		keyword, quoted, _ := strings.Cut(strings.TrimSpace(line), " ")
		value, err := strconv.Unquote(quoted)
		if err != nil {
			continue // a wrapper script may print lines of its own
		}
		switch keyword {
		case "revision":
			r.number, err = strconv.Atoi(value)
		case "manifest":
			r.manifest, err = contents.Parse("the release's manifest", []byte(value), namespace)
		case "events":
			next.Events = strings.Fields(value)
		case "phase":
			next.Phase = model.HookPhase(value)
		case "hook":
			err = r.addHook(next, value, namespace)
		}
		if err != nil {
			return nil, err
		}
	}
	if r.number == 0 || r.manifest == nil {
		return nil, errUnreadable
	}
	return r, nil
}

func (r *revision) addHook(described model.HelmHook, text, namespace string) error {
	parsed, err := contents.Parse("a hook of the release", []byte(text), namespace)
	if err != nil {
		return err
	}
	for _, o := range parsed.Objects {
		described.ObjectName = objectName(o.ObjectRef)
		r.hooks = append(r.hooks, hook{described, o.Body})
	}
	return nil
}

func objectName(ref model.ObjectRef) model.ObjectName {
	return model.ObjectName{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

// deploys reports whether an install or an upgrade runs the hook, and not only a test, a rollback or a deletion.
func (h hook) deploys() bool { return h.runsAt("install") || h.runsAt("upgrade") }

// runsAt reports whether Helm runs the hook before or after that action, such as upgrade.
func (h hook) runsAt(action string) bool {
	return slices.Contains(h.Events, "pre-"+action) || slices.Contains(h.Events, "post-"+action)
}

// ran reports whether this revision ran the hook.
func (h hook) ran() bool { return h.deploys() && h.Phase != "" }

// objects returns the chosen hooks, together with the manifest if withManifest is set.
func (r *revision) objects(withManifest bool, chosen func(hook) bool) *contents.Contents {
	all := contents.New(r.namespace)
	if withManifest {
		for _, o := range r.manifest.Objects {
			all.Add(o.Body)
		}
	}
	for _, h := range r.hooks {
		if chosen(h) {
			all.Add(h.body)
		}
	}
	return all
}

// toWatch returns the workloads and the chosen hooks, with nothing expected of them. A nil revision has none.
// What cannot be understood of an earlier revision must not keep its successor from being deployed.
func (r *revision) toWatch(kinds []model.Kind, chosen func(hook) bool) manifest.Set {
	var bare manifest.Set
	if r == nil {
		return bare
	}
	set, _ := r.objects(true, chosen).Workloads(kinds)
	for _, w := range set.Workloads {
		bare.Workloads = append(bare.Workloads, manifest.Workload{Ref: w.Ref, WorkloadRef: w.WorkloadRef, Hook: w.Hook, Expires: w.Expires})
	}
	return bare
}

func parseHistory(text []byte, now time.Time) (model.HelmHistory, error) {
	var lines []struct {
		Revision            int
		Updated             string
		Status, Description string
	}
	if json.Unmarshal(text, &lines) != nil {
		return nil, errUnreadable
	}
	var history model.HelmHistory
	for _, line := range lines {
		r := model.HelmRevision{Number: line.Revision, Status: model.HelmStatus(line.Status), Description: line.Description}
		if updated, err := time.Parse(time.RFC3339Nano, line.Updated); err == nil {
			r.Age = max(now.Sub(updated), 0).Round(time.Second)
		}
		if match := rollbackDescription.FindStringSubmatch(line.Description); match != nil {
			r.RollbackTo, _ = strconv.Atoi(match[1]) // it is all digits
		}
		r.FailedAt = failureOf(line.Description)
		history = append(history, r)
	}
	slices.SortFunc(history, func(a, b model.HelmRevision) int { return a.Number - b.Number })
	return history, nil
}

func failureOf(description string) model.HelmFailure {
	cause := failure.ReplaceAllString(description, "")
	switch {
	case strings.HasPrefix(description, `Rollback "`):
		return model.FailedRollback
	case cause == description:
		return ""
	case strings.HasPrefix(cause, "pre-upgrade hooks failed"), strings.HasPrefix(cause, "failed pre-install"):
		return model.FailedBeforeApply
	}
	return model.FailedLater
}

// printedRevision matches the revision in Helm's summary of a release: as a table, as YAML or as JSON.
func printedRevision(release string) *regexp.Regexp {
	name := regexp.QuoteMeta(release)
	return regexp.MustCompile(fmt.Sprintf(`(?m)^NAME: %s\n(?:[A-Z ]+: .*\n)*?REVISION: (\d+)$|^name: %s\nnamespace: .*\nversion: (\d+)$`+
		`|^\{"name":"%s",.*"version":(\d+),"namespace":`, name, name, name))
}

var (
	conflict = regexp.MustCompile(`conflicts? with \\?"([^"\\]+)`)
	// failure is the start that Helm gives the description of a failed revision. The rest is also in its error.
	failure = regexp.MustCompile(`^(Upgrade|Release) "[^"]*" failed: `)
)

// describeOutput reads the deploy command's output for what it says of one release.
func describeOutput(output, release string, history model.HelmHistory) *model.HelmOutput {
	o := &model.HelmOutput{Locked: strings.Contains(output, "another operation (install/upgrade/rollback) is in progress")}
	for _, match := range printedRevision(release).FindAllStringSubmatch(output, -1) {
		o.Printed, _ = strconv.Atoi(strings.Join(match[1:], "")) // one group has matched, and is all digits
	}
	if match := conflict.FindStringSubmatch(output); match != nil {
		o.ConflictWith = match[1]
	}
	for _, r := range history {
		cause := withSingleSpaces(failure.ReplaceAllString(r.Description, ""))
		if cause != "" && failure.MatchString(r.Description) && strings.Contains(withSingleSpaces(output), cause) {
			o.Quoted = append(o.Quoted, r.Number)
		}
	}
	return o
}

func withSingleSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }
