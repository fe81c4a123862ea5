//go:build real

package scenarios

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// chart is a chart in the folder chart/, with a Deployment for each entry of its value "images".
func chart() files {
	return files{
		"chart/Chart.yaml": "{apiVersion: v2, name: workers, version: 1.0.0}",
		"chart/templates/workers.yaml": `{{ range $name, $image := .Values.images }}
---
# one worker
{apiVersion: apps/v1, kind: Deployment, metadata: {name: "{{ $name }}"}, spec: {selector: {matchLabels: {app: "{{ $name }}"}},
  template: {metadata: {labels: {app: "{{ $name }}"}}, spec: {containers: [{name: app, image: "{{ $image }}"}]}}}}
{{ end }}`,
	}
}

func (f files) with(name, content string) files {
	f[name] = content
	return f
}

// imageOf returns the image of a workload. One with the tag "typo" does not exist.
func (o *gitOps) imageOf(name, tag string) string {
	if tag == "typo" {
		return o.repository() + name + ":typo"
	}
	return o.image(name + ":" + tag)
}

// inFolder is the source of an app that takes a folder of the repository.
func (o *gitOps) inFolder(path string) string {
	return fmt.Sprintf("source: {repoURL: %q, path: %s, targetRevision: main}", "file://"+o.repo, path)
}

// withImages is the source of an app that takes the chart, and holds its values. It takes pairs of a name and an image.
func (o *gitOps) withImages(pairs ...string) string {
	var images []string
	for i := 0; i < len(pairs); i += 2 {
		images = append(images, fmt.Sprintf("%s: %q", pairs[i], pairs[i+1]))
	}
	return fmt.Sprintf("source: {repoURL: %q, path: chart, targetRevision: main, helm: {valuesObject: {images: {%s}}}}",
		"file://"+o.repo, strings.Join(images, ", "))
}

// child is the file of an app that runs one worker at that tag.
func (o *gitOps) child(app, worker, tag string) string {
	return o.appManifest(application{name: app, source: o.withImages(worker, o.imageOf(worker, tag))})
}

var healthyApp = has("status.health.status", "Healthy")

// underParent commits the files, and has a parent app apply the folder apps/. It returns the parent's name once those children are healthy.
func (o *gitOps) underParent(content files, children ...string) string {
	o.Helper()
	parent := o.name + "-root"
	for _, name := range children {
		o.deleteLater(name)
	}
	o.commit(content)
	o.create(application{name: parent, source: o.inFolder("apps")})
	o.awaitAppNamed(parent, synced(o.head))
	for _, name := range children {
		o.awaitAppNamed(name, has("status.operationState.phase", "Succeeded"), healthyApp)
	}
	return parent
}

var strictAndQuick = []string{"--strict", "--grace", "3s"}

func argoCDParents(t *testing.T) {
	// flags returns the flags that name the apps, beyond the child.
	valuesInParent := func(flags func(parent string) []string) func(*gitOps) {
		return func(o *gitOps) {
			parent := o.underParent(chart().with("apps/web.yaml", o.child(o.name, "web", "v1")), o.name)
			o.allow(o.name)
			o.allow(parent)
			gate := func(situation string, changed files) *gate {
				return o.waitFor(o.commit(changed), append(flags(parent), strictAndQuick...)...).named(situation).start()
			}
			gate("good", files{"apps/web.yaml": o.child(o.name, "web", "v2")}).
				ends(passed, "Completed").doesNotWarnOf("OwnerMayChange").passedImage("web:v2")
			gate("readme", files{"README.md": "words"}).ends(passed, "Completed").doesNotWarnOf("OwnerMayChange")
			gate("image-missing", files{"apps/web.yaml": o.child(o.name, "web", "typo")}).ends(failed, "ImagePullFailed", "web:typo")
		}
	}
	throughArgoCD(t, "parent-and-child-named", valuesInParent(func(parent string) []string { return []string{"--argocd-app", parent} }))
	throughArgoCD(t, "only-child-named", valuesInParent(func(string) []string { return nil }))

	throughArgoCD(t, "parent-is-slow", func(o *gitOps) {
		parent := o.underParent(chart().with("apps/web.yaml", o.child(o.name, "web", "v1")), o.name)
		o.allow(o.name)
		o.track(application{name: parent, source: o.inFolder("apps"), policy: byHand})

		// The chart moves, so that the commit does not even render with the spec that the child still has.
		o.git("mv", "chart", "moved")
		mine := o.commit(files{"apps/web.yaml": strings.Replace(o.child(o.name, "web", "v2"), "path: chart", "path: moved", 1)})
		o.waitFor(mine, exitAtPause...).named("paused").start().ends(atPause, "AwaitingSync", "parent app", "automated sync is off")
		g := o.waitFor(mine, "--strict").start().await("waiting for the parent app")
		_, err := argoCD.Post(o.Context(), "applications/"+parent+"/sync", "{}")
		o.must(err)
		g.ends(passed, "Completed").passedImage("web:v2")

		o.commit(files{"apps/web.yaml": strings.Replace(o.child(o.name, "web", "v3"), "path: chart", "path: moved", 1)})
		o.track(application{name: parent, source: o.inFolder("apps")})
		o.waitFor(o.head, "--strict").named("next").start().ends(passed, "Completed").passedImage("web:v3")
		o.waitFor(mine, "--strict").named("overtaken").start().ends(superseded, "NewerCommit", "parent app")
	})
	throughArgoCD(t, "child-takes-a-released-chart", func(o *gitOps) {
		repository := o.chartRepository()
		child := func(tag string) files {
			source := fmt.Sprintf("source: {repoURL: %q, chart: worker, targetRevision: 1.0.0, helm: {valuesObject: {image: %q}}}",
				repository, o.imageOf("web", tag))
			return files{"apps/web.yaml": o.appManifest(application{source: source})}
		}
		parent := o.underParent(child("v1"), o.name)
		o.allow(o.name)
		o.waitFor(o.head).named("parent-unreadable").start().ends(errored, "BadUsage", "let the token read")
		o.allow(parent)
		o.waitFor(o.commit(child("v2")), strictAndQuick...).named("good").start().ends(passed, "Completed").passedImage("web:v2")
		o.waitFor(o.commit(child("typo")), strictAndQuick...).named("image-missing").start().ends(failed, "ImagePullFailed", "web:typo")
	})
	throughArgoCD(t, "parent-unreadable", func(o *gitOps) {
		parent := o.underParent(chart().with("apps/web.yaml", o.child(o.name, "web", "v1")), o.name)
		o.allow(o.name)
		o.unseenOwner(func(tag string) files { return files{"apps/web.yaml": o.child(o.name, "web", tag)} }, func() {
			o.must(argoCD.Annotate(o.Context(), parent, "refresh", "normal"))
		})
	})
	throughArgoCD(t, "parent-takes-an-app-over", func(o *gitOps) {
		parent := o.underParent(chart().with("apps/settings.yaml", settings("old")))
		o.track(application{source: o.withImages("web", o.imageOf("web", "v1"))})
		o.awaitApp(synced(o.head), healthyApp)
		o.track(application{name: parent, source: o.inFolder("apps"), policy: byHand})
		o.commit(files{"apps/web.yaml": o.child(o.name, "web", "typo")})
		g := o.waitFor(o.head, "--grace", "3s", "--argocd-app", parent).start().await("waiting for the parent app")
		_, err := argoCD.Post(o.Context(), "applications/"+parent+"/sync", "{}")
		o.must(err)
		g.ends(failed, "ImagePullFailed", "web:typo")
	})
	throughArgoCD(t, "parent-in-another-repository", func(o *gitOps) {
		o.commit(files{"settings.yaml": settings("old")})
		platform := o.repositoryOfManifests()
		parent := platform.underParent(files{"apps/web.yaml": o.appManifest(application{})}, o.name)
		o.allow(o.name)
		o.allow(parent)
		o.waitFor(o.commit(files{"README.md": "words"}), "--strict").start().ends(passed, "Completed").doesNotWarnOf("OwnerMayChange")
	})
}

// unseenOwner is the story of an app whose owner the gate cannot follow. values returns
// the files that give the worker a tag through that owner, and webhook has the owner look at git.
func (o *gitOps) unseenOwner(values func(tag string) files, webhook func()) {
	o.Helper()
	const waiting = "may yet change it"
	g := o.waitFor(o.commit(values("v2")), strictAndQuick...).named("good").start().await(waiting)
	webhook()
	g.ends(passed, "Completed").warnsOf("OwnerMayChange").passedImage("web:v2")
	o.waitFor(o.head, "--strict").named("again").start().ends(passed, "Completed")

	o.commit(files{"README.md": "words"})
	lenient := o.waitFor(o.head).named("readme").start()
	strict := o.waitFor(o.head, "--strict", "--sync-timeout", "8s").named("readme-strict").start()
	byImage := o.waitFor(o.head, "--strict", "--image", o.imageOf("web", "v2")).named("readme-with-image").start()
	lenient.ends(passed, "Completed").warnsOf("OwnerMayChange")
	strict.ends(unverified, "NotProven", "has not changed its spec")
	byImage.ends(passed, "Completed")

	g = o.waitFor(o.commit(values("typo")), strictAndQuick...).named("image-missing").start().await(waiting)
	webhook()
	g.ends(failed, "ImagePullFailed", "web:typo")
}

func argoCDApplicationSets(t *testing.T) {
	throughArgoCD(t, "applicationset", func(o *gitOps) {
		values := func(tag string) files {
			return files{"envs/prod.json": fmt.Sprintf(`{"image": %q}`, o.imageOf("web", tag))}
		}
		o.commit(chart().with("envs/prod.json", values("v1")["envs/prod.json"]))
		// The gate's refresh may wake the controller. A branch that moves later makes sure that the gate comes first.
		o.git("branch", "generated")
		o.generate(fmt.Sprintf("{git: {repoURL: %q, revision: generated, files: [{path: envs/prod.json}]}}", "file://"+o.repo))
		o.allowApplicationSet()
		o.unseenOwner(values, func() {
			o.git("branch", "--force", "generated")
			o.must(argoCD.RefreshSet(o.Context(), o.name))
		})
	})
	throughArgoCD(t, "applicationset-of-a-list", func(o *gitOps) {
		o.commit(chart())
		o.generate(fmt.Sprintf("{list: {elements: [{image: %q}]}}", o.imageOf("web", "v1")))
		o.commit(files{"README.md": "words"})
		o.waitFor(o.head, "--strict", "--sync-timeout", "5s").named("unreadable").start().
			ends(unverified, "NotProven", "let the token read it")
		o.allowApplicationSet()
		o.waitFor(o.head, "--strict").start().ends(passed, "Completed").doesNotWarnOf("OwnerMayChange")
	})
}

// generate has an ApplicationSet make the scenario's app, with the image that the generator gives.
func (o *gitOps) generate(generator string) {
	o.Helper()
	o.deleteLater(o.name)
	o.must(argoCD.Apply(o.Context(), fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: %s}, spec: {
	  generators: [%s], template: {metadata: {name: %[1]s}, spec: %[3]s}}}`,
		o.name, generator, o.appSpec(application{source: o.withImages("web", "{{image}}")}))))
	o.Cleanup(func() { o.must(argoCD.DeleteSet(context.Background(), o.name)) })
	o.awaitApp(synced(o.head), healthyApp)
	o.allow(o.name)
}

// allowApplicationSet follows the comment in what "rollout-gate rbac" prints.
func (o *gitOps) allowApplicationSet() {
	o.Helper()
	policy := strings.NewReplacer("# p,", "p,", "*/NAME", "*/"+o.name).Replace(o.policyFor(o.name))
	o.must(argoCD.Allow(o.name, policy))
	o.awaitRight("applicationsets/" + o.name)
}

func argoCDChildren(t *testing.T) {
	throughArgoCD(t, "changed-children", func(o *gitOps) {
		team, web, idle := o.name+"-team", o.name+"-web", o.name+"-idle"
		// The root creates team, whose own values decide what it gives web.
		teamApp := func(tag string) files {
			source := fmt.Sprintf("source: {repoURL: %q, path: team, targetRevision: main, helm: {valuesObject: {image: %q}}}",
				"file://"+o.repo, o.imageOf("web", tag))
			return files{"apps/team.yaml": o.appManifest(application{name: team, source: source})}
		}
		root := o.underParent(chart().
			with("apps/team.yaml", teamApp("v1")["apps/team.yaml"]).
			with("apps/idle.yaml", o.child(idle, "idle", "v1")).
			with("team/Chart.yaml", "{apiVersion: v2, name: team, version: 1.0.0}").
			with("team/templates/web.yaml", strings.Replace(
				o.appManifest(application{name: web, source: o.withImages("web", "{{ .Values.image }}")}), yamlStart, "---\n# web\n", 1)),
			team, web, idle)
		for _, app := range []string{root, team, web, idle} {
			o.allow(app)
		}
		o.waitForApp(root, o.commit(teamApp("v2")), "--strict", "--image", o.imageOf("web", "v2")).named("good").start().
			ends(passed, "Completed").doesNotWarnOf("NotGated").passedImage("web:v2").
			reasons(map[string]string{root: "Completed", team: "Completed", web: "Completed", "web": "Completed"})
		o.waitForApp(root, o.commit(files{"README.md": "words"}), "--strict").named("readme").start().
			ends(passed, "Completed").reasons(map[string]string{root: "Completed"})
		o.waitForApp(root, o.commit(teamApp("typo")), strictAndQuick...).named("image-missing").start().
			ends(failed, "ImagePullFailed", "web:typo")
		o.waitForApp(root, o.head, strictAndQuick...).named("late").start().ends(failed, "ImagePullFailed", "web:typo")
	})
	throughArgoCD(t, "new-children", func(o *gitOps) {
		manual, hidden, named := o.name+"-manual", o.name+"-hidden", o.name+"-named"
		for _, app := range []string{manual, hidden, named} {
			o.deleteLater(app)
		}
		o.must(argoCD.Allow(manual, o.policyFor(manual)+o.policyFor(named)))
		root := o.underParent(chart().with("apps/settings.yaml", settings("old")))
		o.allow(root)

		o.commit(files{
			"apps/manual.yaml": o.appManifest(application{
				name: manual, source: o.withImages("manual", o.imageOf("manual", "v1")),
				policy: "syncOptions: [Validate=true]", // Argo CD drops an empty list, which would leave the parent out of sync
			}),
			"apps/hidden.yaml": o.child(hidden, "hidden", "v1"),
		})
		v := o.waitForApp(root, o.head, "--strict").named("not-followed").start().ends(passed, "Completed").warnsOf("NotGated")
		v.await(manual + ", and it has no automated sync").await(hidden + ", and the token may not read it")

		o.waitForApp(root, o.commit(files{"apps/named.yaml": o.child(named, "named", "v1")}), "--strict", "--argocd-app", named).
			named("named").start().
			ends(passed, "Completed").passedImage("named:v1")
	})
}

func argoCDRenderings(t *testing.T) {
	throughArgoCD(t, "values-add-a-workload", func(o *gitOps) {
		o.first(application{source: o.withImages("web", o.imageOf("web", "v1"))}, chart())
		release := func(situation, tag, added, addedTag string) *gate {
			image := o.imageOf("web", tag)
			g := o.waitFor("", append([]string{"--image", image}, strictAndQuick...)...).named(situation).start().await("expected image")
			o.create(application{source: o.withImages("web", image, added, o.imageOf(added, addedTag)), policy: "automated: {prune: true}"})
			return g
		}
		release("good", "v2", "cache", "v1").ends(passed, "Completed").
			reasons(map[string]string{"web": "Completed", "cache": "Completed", o.name: "Completed"})
		release("image-missing", "v3", "queue", "typo").ends(failed, "ImagePullFailed", "queue:typo").
			reasons(map[string]string{"web": "Completed", "queue": "ImagePullFailed", o.name: "Completed"})
	})
	throughArgoCD(t, "commit-adds-a-workload", func(o *gitOps) {
		o.first(application{}, files{"worker.yaml": o.worker("worker", "v1", 0)})
		g := o.waitFor("", append([]string{"--image", o.image("worker:v2")}, strictAndQuick...)...).start().await("expected image")
		added := strings.Replace(o.worker("added", "v1", 0), "worker:v1", "added:typo", 1)
		o.commit(files{"worker.yaml": o.worker("worker", "v2", 0), "added.yaml": added})
		o.webhook()
		g.ends(failed, "ImagePullFailed", "added:typo")
	})
	throughArgoCD(t, "replaced-job", func(o *gitOps) {
		test := fmt.Sprintf(yamlStart+`{apiVersion: batch/v1, kind: Job, metadata: {name: test, annotations: {
		  argocd.argoproj.io/sync-wave: "1", argocd.argoproj.io/sync-options: "Force=true,Replace=true"}},
		  spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: test, image: %q,
		    envFrom: [{configMapRef: {name: settings}}],
		    command: [sh, -c, "echo the mode is $mode; test $mode != broken"]}]}}}}`, o.image("test:v1"))
		// The slow worker keeps the sync in its first wave, while the Job still shows its last run.
		release := func(tag, mode string) files {
			worker := strings.Replace(o.worker("worker", tag, 0), "spec: {selector", "spec: {minReadySeconds: 6, selector", 1)
			return files{"worker.yaml": worker, "settings.yaml": settings(mode), "test.yaml": test}
		}
		o.first(application{policy: noRetries}, release("v1", "old"))
		o.pushes(release("v2", "broken"), "--strict").named("fails").ends(failed, "JobFailed", "the mode is broken")
		o.awaitApp(has("operation", ""))
		o.pushes(release("v3", "mended"), "--strict").named("passes").ends(passed, "Completed")
		o.pushes(files{"README.md": "words"}, "--strict").named("readme").ends(passed, "Completed")
	})
	throughArgoCD(t, "ignored-fields", func(o *gitOps) {
		worker := func(tag string) files {
			manifest := strings.Replace(o.worker("worker", "v1", 0), "name: app,", "name: app, resources: {requests: {memory: 8Mi}},", 1)
			return files{"worker.yaml": strings.Replace(manifest, o.repository()+"worker:v1", o.imageOf("worker", tag), 1)}
		}
		ignoring := func(field string) application {
			return application{
				policy: autoSync + ", syncOptions: [RespectIgnoreDifferences=true]",
				more: "ignoreDifferences: [{group: apps, kind: Deployment, " +
					"jsonPointers: [/spec/template/spec/containers/0/" + field + "]}]",
			}
		}
		o.first(ignoring("resources"), worker("v1"))
		out, err := o.client(tools.Kubectl, "set", "resources", "deployment/worker", "--requests=memory=12Mi")
		o.check(err == nil, "%v: %s", err, out)
		o.pushes(files{"README.md": "words"}, "--strict").named("readme").ends(passed, "Completed").warnsOf("ManifestDiffers")
		o.pushes(worker("v2"), "--strict").named("good").ends(passed, "Completed").warnsOf("ManifestDiffers").passedImage("worker:v2")
		o.pushes(worker("typo"), strictAndQuick...).named("image-missing").ends(failed, "ImagePullFailed", "worker:typo")

		// The gate starts after the sync, because a busy Argo CD may take longer than this --sync-timeout to begin one.
		o.create(ignoring("image"))
		o.commit(worker("v3"))
		o.webhook()
		o.awaitApp(synced(o.head), has("status.sync.status", "Synced"))
		o.waitFor(o.head, "--strict", "--sync-timeout", "5s").named("image-ignored").start().ends(timedOut, "UpdateNotSynced", "worker:v3")
	})
	throughArgoCD(t, "rebased-commit", func(o *gitOps) {
		// overtaken commits the files, and then a README whose author date is older, as a rebase leaves it.
		overtaken := func(changed files) string {
			mine := o.commit(changed)
			o.commit(files{"README.md": mine})
			o.git("commit", "--amend", "--no-edit", "--date="+time.Now().Add(-time.Hour).Format(time.RFC3339))
			return mine
		}
		o.first(application{}, files{"worker.yaml": o.worker("worker", "v1", 0)})
		o.waitFor(overtaken(files{"worker.yaml": o.worker("worker", "v2", 0)}), "--strict").start().
			ends(passed, "Completed").passedImage("worker:v2")

		mine := overtaken(files{"secret.yaml": yamlStart +
			"{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: a-long-password}}"})
		o.waitFor(mine, "--strict").named("with-a-secret").start().ends(unverified, "NotProven", "Secrets cannot be compared")
		g := o.waitFor(mine, "--strict").named("with-a-secret-and-a-checkout")
		g.env = append(g.env, "GIT_DIR="+filepath.Join(o.repo, ".git"))
		g.start().ends(passed, "Completed")

		broken := strings.Replace(o.worker("worker", "v1", 0), "worker:v1", "worker:typo", 1)
		o.waitFor(overtaken(files{"worker.yaml": broken}), "--grace", "3s").named("image-missing").start().
			ends(failed, "ImagePullFailed", "worker:typo")
	})
	throughArgoCD(t, "hydrator", func(o *gitOps) {
		o.commit(files{"settings.yaml": settings("old")})
		o.track(application{source: fmt.Sprintf(
			"sourceHydrator: {drySource: {repoURL: %q, path: ., targetRevision: main}, syncSource: {targetBranch: main, path: prod}}",
			"file://"+o.repo)})
		o.waitFor(o.head).start().ends(errored, "UnsupportedApp", "sourceHydrator")
	})
}

// passedImage asserts that the verdict is about a workload with that image, and not about the release before.
func (v verdict) passedImage(suffix string) verdict {
	v.Helper()
	var images []string
	for _, r := range v.Rollouts {
		images = append(images, r.Images...)
	}
	v.check(slices.ContainsFunc(images, func(image string) bool { return strings.HasSuffix(image, suffix) }),
		"it passed %v, want %s", images, suffix)
	return v
}
