package main

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

const (
	plainCanary  = "canary: {steps: [{setWeight: 50}]}"
	pausedCanary = "canary: {steps: [{setWeight: 50}, {analysis: {templates: [{templateName: check}]}}, {pause: {}}]}"
	// settle lets the cluster's own work on new objects die down before a measurement.
	settle = 5 * time.Second
)

func rollout(name, tag, strategy string) string {
	return fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: %[1]s, labels: {bench: "yes"}}, spec: {replicas: 2,
	  selector: {matchLabels: {app: %[1]s}}, strategy: {%[3]s},
	  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: "app:%[2]s"}]}}}}`, name, tag, strategy)
}

// namespace returns a new namespace in which the named Rollouts are healthy at v1.
func (b *bench) namespace(name, strategy string, rollouts ...string) (*cluster.Namespace, error) {
	ns, err := b.Namespace(name)
	if err != nil {
		return nil, err
	}
	ns.Timeout = 5 * time.Minute
	b.metrics.Set("check", 1)
	err = ns.Apply(fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: check}, spec: {metrics: [
	  {name: check, successCondition: result == 1, provider: {web: {url: %q, jsonPath: "{$.value}"}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: active}, spec: {selector: {app: web}, ports: [{port: 80}]}}`, b.metrics.URL("check")))
	for _, r := range rollouts {
		err = errors.Join(err, ns.Apply(rollout(r, "v1", strategy)))
	}
	for _, r := range rollouts {
		if err == nil {
			_, err = ns.WaitFor(cluster.Rollout, r, cluster.Healthy)
		}
	}
	return ns, err
}

// pauseUpdate updates the Rollout web, and returns once it waits for a promotion.
func pauseUpdate(ns *cluster.Namespace, tag, strategy string) (*cluster.Object, error) {
	if err := ns.Apply(rollout("web", tag, strategy)); err != nil {
		return nil, err
	}
	return ns.WaitFor(cluster.Rollout, "web", func(o *cluster.Object) bool { return cluster.Field(o, "status", "phase") == "Paused" })
}

// fill creates 5,000 objects from each format, which takes a number.
func fill(ns *cluster.Namespace, formats ...string) error {
	const objects, workers = 5000, 8
	errs := make([]error, workers)
	var all sync.WaitGroup
	for w := range workers {
		all.Go(func() {
			for i := w; i < objects && errs[w] == nil; i += workers {
				for _, format := range formats {
					errs[w] = errors.Join(errs[w], ns.Apply(fmt.Sprintf(format, i)))
				}
			}
		})
	}
	all.Wait()
	time.Sleep(settle)
	return errors.Join(errs...)
}
