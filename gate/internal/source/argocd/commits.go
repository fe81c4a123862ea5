package argocd

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"net/url"
	"os/exec"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// manifests is an app as the repo server renders it: each object as JSON in a string.
type manifests struct{ Manifests []string }

// replaceOption makes a sync replace an object in place of patching it. With Force=true it deletes the object first.
const replaceOption = "Replace=true"

type rendering struct {
	set manifest.Set
	// digests has an entry for each object. Argo CD masks the values of Secrets.
	digests map[model.ObjectName][sha256.Size]byte
	hooks   []string
	// replaced holds the objects that ask Argo CD to replace them at every sync.
	replaced map[model.ObjectName]bool
	// children holds the apps and ApplicationSets among the objects.
	children map[model.ObjectName]child
	// hasSecrets is set if a Secret is among them.
	hasSecrets bool
}

func (a *App) multiSource() bool { return len(a.spec.Sources) > 0 }

func (a *App) manifestsAt(commit string) request {
	query := url.Values{}
	switch {
	case commit == "":
	case a.multiSource(): // such an app ignores "revision"
		for _, source := range a.tracking {
			query.Add("sourcePositions", strconv.Itoa(source+1))
			query.Add("revisions", commit)
		}
	default:
		query.Set("revision", commit)
	}
	return request{app: a.Ref, path: "manifests", query: query, slow: true}
}

func (a *App) parse(m manifests) (r rendering, err error) {
	r.digests = map[model.ObjectName][sha256.Size]byte{}
	r.replaced, r.children = map[model.ObjectName]bool{}, map[model.ObjectName]child{}
	var documents []string
	places := map[objectKey]int{}
	for _, text := range m.Manifests {
		var fields map[string]any
		var head struct {
			APIVersion, Kind string
			Metadata         struct {
				Name, GenerateName, Namespace string
				Annotations                   map[string]any
			}
		}
		if json.Unmarshal([]byte(text), &fields) != nil || json.Unmarshal([]byte(text), &head) != nil || fields == nil {
			continue
		}
		key := objectKey{path.Dir(head.APIVersion), head.Kind, head.Metadata.Namespace, head.Metadata.GenerateName + head.Metadata.Name}
		applied := model.ObjectName{Kind: key.Kind, Namespace: cmp.Or(key.Namespace, a.spec.Destination.Namespace), Name: key.Name}
		if a.only != nil && applied != *a.only {
			continue
		}
		options, _ := head.Metadata.Annotations["argocd.argoproj.io/sync-options"].(string)
		r.replaced[applied] = strings.Contains(options, replaceOption)
		r.hasSecrets = r.hasSecrets || (head.APIVersion == "v1" && head.Kind == "Secret")
		namesakes := r.digests[key.name()] // from another source, or of another API group
		r.digests[key.name()] = sha256.Sum256(append(namesakes[:], text...))
		if c, isChild := parseChild(key, text); isChild {
			c.digest = r.digests[key.name()]
			r.children[applied] = c
		}
		place, twice := places[key]
		// Argo CD answers for its hooks, which it creates and deletes as it goes.
		switch isHook, inRelease := manifest.Hook(fields); {
		case isHook && inRelease:
			r.hooks = append(r.hooks, key.name().String())
		case isHook:
		case twice:
			documents[place] = text // of two sources that give one object, the last wins
		default:
			places[key], documents = len(documents), append(documents, text)
		}
	}
	stream := strings.NewReader(strings.Join(documents, "\n---\n"))
	r.set, err = manifest.Read([]string{"-"}, stream, a.spec.Destination.Namespace, slices.Collect(maps.Keys(a.client.plans)))
	return r, err
}

// differences names the objects that the two render differently, or that only one has.
func (r rendering) differences(other rendering) []string {
	all := map[model.ObjectName][sha256.Size]byte{}
	maps.Copy(all, r.digests)
	maps.Copy(all, other.digests)
	var names []string
	for name := range all {
		if r.digests[name] != other.digests[name] {
			names = append(names, name.String())
		}
	}
	slices.Sort(names)
	return names
}

// keptBy reports whether the other rendering has each workload, with the same pod template and strategy.
func (r rendering) keptBy(other rendering) bool {
	return !slices.ContainsFunc(r.set.Workloads, func(w manifest.Workload) bool { return !other.has(w) })
}

func (r rendering) has(w manifest.Workload) bool {
	return slices.ContainsFunc(r.set.Workloads, func(own manifest.Workload) bool { return reflect.DeepEqual(own, w) })
}

// describe gives the facts about the commit that a field of the app holds.
func (a *App) describe(ctx context.Context, live *application, field revisions) (model.Commit, error) {
	if a.commit == "" {
		return a.describeWithoutCommit(ctx, live, field)
	}
	id := field.of(a.tracking[0])
	switch {
	case !IsCommit(id): // Argo CD shows the branch's name if it cannot render its head
		return model.Commit{}, nil
	case sameCommit(id, a.commit):
		return model.Commit{ID: id, Relation: model.Expected}, nil
	}
	return a.compare(ctx, id)
}

// describeWithoutCommit takes the revision that the app is at for the expected one.
func (a *App) describeWithoutCommit(ctx context.Context, live *application, field revisions) (model.Commit, error) {
	id, head := field.of(0), live.Status.Sync.revisions
	if id != "" && field.Revision == head.Revision && slices.Equal(field.Revisions, head.Revisions) {
		return model.Commit{ID: id, Relation: model.Expected}, nil
	}
	if a.multiSource() || !IsCommit(id) || head.of(0) != a.heads.of(0) {
		return model.Commit{ID: id}, nil
	}
	return a.compare(ctx, id)
}

// compare renders another commit, once.
func (a *App) compare(ctx context.Context, id string) (model.Commit, error) {
	if known, ok := a.compared[id]; ok {
		return known, nil
	}
	other, err := a.render(ctx, id)
	if err != nil || other == nil {
		return model.Commit{ID: id}, err
	}
	facts, err := a.order(ctx, id)
	if err != nil {
		return model.Commit{ID: id}, err
	}
	facts.KeepsWorkloads = a.only == nil && a.expected.keptBy(*other) // any change to a child may change its pods
	a.compared[id] = model.Commit{ID: id, Differences: a.expected.differences(*other), Comparison: &facts}
	return a.compared[id], nil
}

// render returns nil for a commit that does not render. That may be a passing
// fault of the repo server, so it is asked again after a while.
func (a *App) render(ctx context.Context, id string) (*rendering, error) {
	if time.Since(a.refused[id]) < refreshEvery {
		return nil, nil
	}
	var answer manifests
	err := a.client.get(ctx, a.manifestsAt(id), &answer)
	if err != nil && !doesNotRender(err) {
		return nil, err
	}
	if r, unreadable := a.parse(answer); err == nil && unreadable == nil {
		return &r, nil
	}
	a.refused[id] = time.Now()
	return nil, nil
}

// order finds what shows whether a commit came before the expected one. Argo CD
// gives no parents, so it asks the checkout, and failing that reads the date.
func (a *App) order(ctx context.Context, id string) (model.Comparison, error) {
	switch {
	case a.commit == "", isAncestor(ctx, id, a.commit):
		return model.Comparison{Ancestor: true}, nil
	case isAncestor(ctx, a.commit, id):
		return model.Comparison{Descendant: true}, nil
	}
	var about struct{ Date time.Time }
	if err := a.client.get(ctx, a.metadata(id, a.tracking[0]), &about); err != nil && !refusedByRepoServer(err) {
		return model.Comparison{}, err
	}
	return model.Comparison{Authored: about.Date}, nil
}

// isAncestor asks the checkout in the working directory. With none, or one that lacks either commit, it says no.
func isAncestor(ctx context.Context, older, newer string) bool {
	return exec.CommandContext(ctx, "git", "merge-base", "--is-ancestor", older, newer).Run() == nil
}
