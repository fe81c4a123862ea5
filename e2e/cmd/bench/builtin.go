package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// builtin returns a Deployment, StatefulSet or DaemonSet.
func builtin(kind, name, tag string) string {
	replicas := "replicas: 2,"
	if kind == "DaemonSet" {
		replicas = ""
	}
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %[1]s, metadata: {name: %[2]s, labels: {bench: "yes"}}, spec: {%[4]s selector: {matchLabels: {app: %[2]s}},
	  template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: app, image: "app:%[3]s"}]}}}}`, kind, name, tag, replicas)
}

func (b *bench) deployment() error {
	heading(fmt.Sprintf("One healthy Deployment, median of %d", runs))
	kubectl, err := tools.Kubectl.Path(context.Background())
	if err != nil {
		return err
	}
	ns, err := b.namespace("deployment", "")
	if err != nil {
		return err
	}
	if err := ns.Apply(builtin("Deployment", "web", "v1")); err != nil {
		return err
	}
	if _, err := ns.WaitFor(cluster.Deployment, "web", func(o *cluster.Object) bool { return cluster.Field(o, "status", "availableReplicas") == "2" }); err != nil {
		return err
	}
	time.Sleep(settle)
	// kubectl's discovery cache is warm from the second run on, which the median reflects.
	m, err := b.inTurn(0, []string{b.gate, "wait", "deployment/web", "-n", ns.Name}, []string{kubectl, "rollout", "status", "deployment/web", "-n", ns.Name})
	if err != nil {
		return err
	}
	fmt.Printf("gate    %s\nkubectl %s\n", m[0], m[1])
	faster, leaner := float64(m[1].wall)/float64(m[0].wall), m[1].mib()/m[0].mib()
	target(faster > 1 && leaner > 1, "faster, in less memory", "%.1fx faster than kubectl, %.1fx less memory", faster, leaner)
	return nil
}

func (b *bench) mixed() error {
	heading("200 workloads in one run, 40 of each kind: a whole update, then the answer once all are stable")
	const each = 40
	ns, err := b.namespace("mixed", "")
	if err != nil {
		return err
	}
	apply := func(tag string) (err error) {
		for i := range each {
			err = errors.Join(err, ns.Apply(rollout(fmt.Sprint("rollout-", i), tag, plainCanary)),
				ns.Apply(builtin("Deployment", fmt.Sprint("deployment-", i), tag)),
				ns.Apply(builtin("StatefulSet", fmt.Sprint("statefulset-", i), tag)),
				ns.Apply(builtin("DaemonSet", fmt.Sprint("daemonset-", i), tag)))
		}
		return err
	}
	command := []string{b.gate, "wait", "-l", "bench", "--kinds", "all", "-n", ns.Name}
	if err := apply("v1"); err != nil {
		return err
	}
	p, err := b.start(b.Kubeconfig, command...)
	if err == nil {
		_, err = p.finish(0)
	}
	for i := range each {
		err = errors.Join(err, ns.Apply(fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: job-%d, labels: {bench: "yes"}},
		  spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: "job:pass-10s"}]}}}}`, i)))
	}
	if err != nil {
		return err
	}
	command = append(command, "--image", "app:v2")
	if p, err = b.start(b.Kubeconfig, command...); err != nil {
		return err
	}
	if err := apply("v2"); err != nil {
		return err
	}
	whole, err := p.finish(0)
	if err != nil {
		return err
	}
	time.Sleep(settle)
	stable, err := b.inTurn(0, command)
	if err != nil {
		return err
	}
	fmt.Printf("updating %s\nstable   %s\n", whole, stable[0])
	peak := max(whole.mib(), stable[0].mib())
	target(peak < 100, "under 100 MiB", "%.1f MiB", peak)
	return nil
}
