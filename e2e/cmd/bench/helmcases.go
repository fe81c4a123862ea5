package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/node"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// Each case is played twice: by the gate with its defaults, and by Helm's own wait and rollback.
// To be fair to Helm, the chart has no Rollout, and its --timeout is cut to the gate's default --grace.
var helmsOwn = []string{"--wait", "--rollback-on-failure", "--timeout", "60s"}

const goodTag = "v1"

// helmCase reports whether the outcome was right.
type helmCase struct {
	name string
	play func(*contest) bool
}

var helmCases = []helmCase{
	{"an image cannot be pulled", func(c *contest) bool {
		c.establish()
		return !c.deploy("missing").passed && c.isBack()
	}},
	{"the wait begins before a bad upgrade", func(c *contest) bool {
		c.establish()
		verdict := make(chan outcome)
		go func() { verdict <- c.watch(c.kubeconfig, "--image", "app:missing") }()
		time.Sleep(2 * time.Second)
		c.run(c.upgrade("missing")...)
		return !(<-verdict).passed
	}},
	{"a post-upgrade hook fails, and its log is wanted", func(c *contest) bool {
		c.establish()
		got := c.deploy("v2", hook("post-upgrade", "fail-1s"))
		return c.isBack() && !got.passed && strings.Contains(got.output, node.JobFailedLine)
	}},
	{"the last client was killed, and the cure is wanted", func(c *contest) bool {
		c.establish()
		killed := c.command(c.kubeconfig, c.upgrade("v2", hook("pre-upgrade", "pass-10s"))...)
		if c.note(killed.Start()) {
			_, err := c.WaitFor("Job", "migrate", func(*cluster.Object) bool { return true })
			c.note(errors.Join(err, killed.Process.Kill()))
			_ = killed.Wait() // it was killed
		}
		got := c.deploy("v3")
		return !got.passed && strings.Contains(got.output, "helm rollback shop 1")
	}},
	{"another upgrade follows", func(c *contest) bool {
		c.establish()
		mine := make(chan outcome)
		go func() { mine <- c.deploy("slow-20s") }()
		time.Sleep(10 * time.Second)
		otherLanded := c.run(c.upgrade("v3")...).passed
		passed := (<-mine).passed
		if !otherLanded { // Helm's wait holds the lock, which is right too
			return passed
		}
		return !passed && c.serves("v3")
	}},
	{"a ConfigMap changes, and the pods crash after 10 s", func(c *contest) bool {
		c.establish()
		return !c.deploy("crashafter-10s").passed && c.isBack()
	}},
	{"a fix follows a rollback", func(c *contest) bool {
		c.establish()
		return !c.deploy("missing").passed && c.deploy("v3").passed && c.serves("v3")
	}},
	{"two releases in a row are bad", func(c *contest) bool {
		c.establish()
		c.run(c.upgrade("missing-2")...)
		return !c.deploy("missing-3").passed && c.isBack()
	}},
	{"a first install fails, and nothing is to be deleted", func(c *contest) bool {
		got := c.deploy("missing")
		_, err := c.Get("ConfigMap", "settings")
		return !got.passed && err == nil
	}},
	{"the job may not read Secrets", func(c *contest) bool {
		c.establish()
		access, err := c.Identity("outsider")
		c.note(err)
		kubeconfig, err := c.bench.WriteKubeconfig(access)
		c.note(err)
		got := c.watch(kubeconfig)
		return !got.passed && strings.Contains(got.output, "secrets")
	}},
}

func (b *bench) helmVerdicts() error {
	heading("Helm releases: the gate beside helm upgrade " + strings.Join(helmsOwn, " "))
	helm, err := tools.Helm.Path(context.Background())
	if err != nil {
		return err
	}
	contests := make([][2]*contest, len(helmCases))
	var all sync.WaitGroup
	for i, each := range helmCases {
		for side := range contests[i] {
			c := &contest{bench: b, helm: helm, gated: side == 0}
			if c.Namespace, err = b.namespace(fmt.Sprintf("helm-case-%d-%d", i, side), ""); err != nil {
				return err
			}
			if c.kubeconfig, err = b.WriteKubeconfig(c.Admin()); err != nil {
				return err
			}
			contests[i][side] = c
			all.Go(func() { c.right = each.play(c) })
		}
	}
	all.Wait()
	var right [2]int
	fmt.Printf("%-52s %-22s %s\n", "", "gate", "Helm")
	for i, each := range helmCases {
		fmt.Printf("%-52s %-22s %s\n", each.name, contests[i][0], contests[i][1])
		for side, c := range contests[i] {
			err = errors.Join(err, c.err)
			if c.right {
				right[side]++
			}
		}
	}
	fmt.Printf("%-52s %-22d %d\n", fmt.Sprint("right, of ", len(helmCases)), right[0], right[1])
	return err
}

// contest is one side's play of one case.
type contest struct {
	*cluster.Namespace
	bench            *bench
	helm, kubeconfig string
	gated            bool

	right bool
	// deployedAt is when the last deploy began, and backAfter how long it then took until the good version served.
	deployedAt time.Time
	backAfter  time.Duration
	// err is what went wrong with the case itself.
	mu  sync.Mutex
	err error
}

type outcome struct {
	passed bool
	output string
}

func (c *contest) String() string {
	grade := "wrong"
	if c.right {
		grade = "right"
	}
	if c.backAfter == 0 {
		return grade
	}
	return fmt.Sprintf("%s, back in %.0f s", grade, c.backAfter.Seconds())
}

// note keeps an error, and reports whether there was none.
func (c *contest) note(err error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = errors.Join(c.err, err)
	return err == nil
}

func hook(event, tag string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {helm.sh/hook: %s}},
  spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: app, image: "migrate:%s"}]}}}}`, event, tag)
}

// upgrade returns the bare command that deploys a version of a Deployment and its ConfigMap.
func (c *contest) upgrade(tag string, more ...string) []string {
	settings := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {version: %s}}", tag)
	chart, err := c.bench.chart(append([]string{builtin("Deployment", "web", tag), settings}, more...)...)
	c.note(err)
	return []string{c.helm, "upgrade", "--install", "shop", chart}
}

// establish installs the good version.
func (c *contest) establish() {
	got := c.run(append(c.upgrade(goodTag), "--wait")...)
	if !got.passed {
		c.note(errors.New(got.output))
	}
}

func (c *contest) deploy(tag string, more ...string) outcome {
	c.deployedAt = time.Now()
	if c.gated {
		return c.run(slices.Concat([]string{c.bench.gate, "run", "--on-failure", "rollback", "--"}, c.upgrade(tag, more...))...)
	}
	return c.run(slices.Concat(c.upgrade(tag, more...), helmsOwn)...)
}

// watch asks about a release that something else deploys. Helm has no wait for that, only its status.
func (c *contest) watch(kubeconfig string, expectation ...string) outcome {
	if c.gated {
		return outcomeOf(c.command(kubeconfig, append([]string{c.bench.gate, "wait", "helm/shop"}, expectation...)...))
	}
	return outcomeOf(c.command(kubeconfig, c.helm, "status", "shop"))
}

func (c *contest) run(args ...string) outcome { return outcomeOf(c.command(c.kubeconfig, args...)) }

func (c *contest) command(kubeconfig string, args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + c.bench.Dir, "PATH=" + filepath.Dir(c.helm) + ":" + os.Getenv("PATH")}
	return cmd
}

func outcomeOf(cmd *exec.Cmd) outcome {
	output, err := cmd.CombinedOutput()
	return outcome{err == nil, string(output)}
}

// serves reports whether the ConfigMap and all pods are of that version, or will be in a moment.
func (c *contest) serves(tag string) bool {
	for began := time.Now(); time.Since(began) < 10*time.Second; time.Sleep(200 * time.Millisecond) {
		web, webErr := c.Get(cluster.Deployment, "web")
		settings, settingsErr := c.Get("ConfigMap", "settings")
		if webErr != nil || settingsErr != nil {
			return false
		}
		isTwo := func(count string) bool { return cluster.Field(web, "status", count) == "2" }
		settled := isTwo("replicas") && isTwo("updatedReplicas") && isTwo("availableReplicas")
		hasImage := strings.Contains(cluster.Field(web, "spec", "template"), "app:"+tag)
		if settled && hasImage && cluster.Field(settings, "data", "version") == tag {
			return true
		}
	}
	return false
}

// isBack reports whether the good version serves again, and notes how long that took.
func (c *contest) isBack() bool {
	back := c.serves(goodTag)
	if back {
		c.backAfter = time.Since(c.deployedAt)
	}
	return back
}
