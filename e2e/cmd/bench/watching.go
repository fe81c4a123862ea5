package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
)

const exitTerminated = 143

func (b *bench) latency() error {
	heading(fmt.Sprintf("From the promotion showing on a watch to the gate's exit, %d updates with analysis", runs))
	const strategy = "blueGreen: {activeService: active, autoPromotionEnabled: false, scaleDownDelaySeconds: 1, prePromotionAnalysis: {templates: [{templateName: check}]}}"
	ns, err := b.namespace("latency", strategy, "web")
	if err != nil {
		return err
	}
	var delays []time.Duration
	for i := range runs {
		delay, err := b.oneLatency(ns, fmt.Sprint("v", i+2), strategy)
		if err != nil {
			return err
		}
		delays = append(delays, delay)
	}
	middle := median(delays, func(d time.Duration) time.Duration { return d })
	target(middle <= 50*time.Millisecond, "within 50 ms", "median %.0f ms, worst %.0f ms", millis(middle), millis(slices.Max(delays)))
	return nil
}

func (b *bench) oneLatency(ns *cluster.Namespace, tag, strategy string) (time.Duration, error) {
	p, err := b.start(b.Kubeconfig, b.gate, "wait", "web", "-n", ns.Name, "--image", "app:"+tag)
	if err != nil {
		return 0, err
	}
	if _, err := pauseUpdate(ns, tag, strategy); err != nil {
		return 0, err
	}
	var promoted time.Time
	seen := make(chan error, 1)
	go func() {
		_, err := ns.WaitFor(cluster.Rollout, "web", cluster.Healthy)
		promoted = time.Now()
		seen <- err
	}()
	time.Sleep(1500 * time.Millisecond) // for that watch to open, and the last update's pods to go
	if err := ns.PatchStatus(cluster.Rollout, "web", "{status: {pauseConditions: null}}"); err != nil {
		return 0, err
	}
	if err := <-seen; err != nil {
		return 0, err
	}
	s, err := p.finish(0)
	return s.exited.Sub(promoted), err
}

// behindProxy runs a gate on a paused update until wait returns, and gives its cost.
func (b *bench) behindProxy(ns *cluster.Namespace, hook faultproxy.Hook, wait func(*faultproxy.Proxy), args ...string) (sample, error) {
	access := ns.Admin()
	proxy, err := faultproxy.Interpose(&access)
	if err != nil {
		return sample{}, err
	}
	defer proxy.Close()
	proxy.SetHook(hook)
	kubeconfig, err := b.WriteKubeconfig(access)
	if err != nil {
		return sample{}, err
	}
	p, err := b.start(kubeconfig, append([]string{b.gate, "wait"}, args...)...)
	if err != nil {
		return sample{}, err
	}
	wait(proxy)
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		return sample{}, err
	}
	return p.finish(exitTerminated)
}

func (b *bench) paused(name string) (*cluster.Namespace, *cluster.Object, error) {
	ns, err := b.namespace(name, pausedCanary, "web")
	if err != nil {
		return nil, nil, err
	}
	r, err := pauseUpdate(ns, "v2", pausedCanary)
	return ns, r, err
}

// events has the proxy send versions of a real Rollout, since a controller takes hours to make so many.
func (b *bench) events() error {
	heading("Memory against the number of watch events")
	ns, paused, err := b.paused("events")
	if err != nil {
		return err
	}
	var samples []sample
	for _, n := range []int{10_000, 100_000} {
		const first = 1 << 40
		taken := make(chan struct{}, 1)
		s, err := b.behindProxy(ns, func(w http.ResponseWriter, r *http.Request) bool {
			if !strings.HasSuffix(r.URL.Path, "/rollouts") || r.URL.Query().Get("watch") == "" {
				return false
			}
			// Asking for what follows the last one shows that the gate took them all.
			if r.URL.Query().Get("resourceVersion") == strconv.Itoa(first+n) {
				taken <- struct{}{}
				<-r.Context().Done()
				return true
			}
			flood(w, paused.DeepCopy(), first, n)
			return true
		}, func(*faultproxy.Proxy) { <-taken }, "web")
		if err != nil {
			return err
		}
		fmt.Printf("%6d events %s\n", n, s)
		samples = append(samples, s)
	}
	growth := 100 * (samples[1].mib()/samples[0].mib() - 1)
	target(growth < 10, "flat, taken as under 10%", "%+.0f%% memory for ten times the events", growth)
	return nil
}

// flood makes every event a change of state, so that each adds to the timeline.
func flood(w http.ResponseWriter, r *cluster.Object, first, n int) {
	out := json.NewEncoder(w)
	for i := 1; i <= n; i++ {
		r.SetResourceVersion(strconv.Itoa(first + i))
		_ = unstructured.SetNestedField(r.Object, i%2 == 0, "spec", "paused")
		_ = unstructured.SetNestedSlice(r.Object, nil, "status", "pauseConditions")
		if out.Encode(map[string]any{"type": "MODIFIED", "object": r.Object}) != nil {
			return
		}
	}
}
