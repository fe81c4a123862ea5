package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
)

// secretive returns a Deployment with two secret values of its own, which the gate must mask.
func secretive(number int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: app-%[1]d, labels: {bench: "yes"}}, spec: {replicas: 1,
	  selector: {matchLabels: {app: app-%[1]d}}, template: {metadata: {labels: {app: app-%[1]d}},
	  spec: {containers: [{name: app, image: "app:v1",
	  env: [{name: DB_PASSWORD, value: plum-%[1]d-tart}, {name: API_TOKEN, value: fig-%[1]d-roll}]}]}}}}`, number)
}

func (b *bench) thousand() error {
	heading("200, then 1,000 stable Deployments, each with two secret values")
	ns, err := b.namespace("thousand", "")
	if err != nil {
		return err
	}
	choice := []string{"-l", "bench", "--kinds", "deployment", "-n", ns.Name}
	var samples []sample
	for _, span := range [][2]int{{0, 200}, {200, 1000}} {
		if err := addDeployments(ns, span[0], span[1]); err != nil {
			return err
		}
		medians, err := b.inTurn(0, append([]string{b.gate, "wait", "--image", "app:v1"}, choice...))
		if err != nil {
			return err
		}
		fmt.Printf("%4d %s\n", span[1], medians[0])
		samples = append(samples, medians[0])
	}
	growth := float64(samples[1].cpu) / float64(samples[0].cpu)
	target(growth <= 7.5, "about 5x, at most 7.5x", "from 200 to 1,000: %.1fx CPU", growth)
	return errors.Join(b.exitAfterSIGTERM(choice), b.requestsOfADeploy(ns, choice))
}

func addDeployments(ns *cluster.Namespace, from, to int) error {
	for i := from; i < to; i++ {
		if err := ns.Apply(secretive(i)); err != nil {
			return err
		}
	}
	available := func(o *cluster.Object) bool { return cluster.Field(o, "status", "availableReplicas") == "1" }
	for i := from; i < to; i++ {
		if _, err := ns.WaitFor(cluster.Deployment, fmt.Sprint("app-", i), available); err != nil {
			return err
		}
	}
	time.Sleep(settle)
	return nil
}

// exitAfterSIGTERM stops a run that has read every workload, and has every report and a recording still to write.
func (b *bench) exitAfterSIGTERM(choice []string) error {
	begun := filepath.Join(b.Dir, "deploy-has-begun")
	command := append([]string{b.gate, "wait", "--deploy", "touch " + begun + "; exec sleep 600"}, choice...)
	for _, report := range []string{"result-file", "junit", "dotenv", "markdown", "record"} {
		command = append(command, "--"+report, filepath.Join(b.Dir, "thousand."+report))
	}
	p, err := b.start(b.Kubeconfig, command...)
	if err != nil {
		return err
	}
	_, notBegun := os.Stat(begun)
	for deadline := time.Now().Add(time.Minute); notBegun != nil && time.Now().Before(deadline); _, notBegun = os.Stat(begun) {
		time.Sleep(100 * time.Millisecond)
	}
	signalled := time.Now()
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	s, err := p.finish(exitTerminated)
	if err := errors.Join(notBegun, err); err != nil {
		return err
	}
	took := s.exited.Sub(signalled)
	target(took <= 5*time.Second, "at most 5 s", "%.1f s from SIGTERM to the exit", took.Seconds())
	return nil
}

func (b *bench) requestsOfADeploy(ns *cluster.Namespace, choice []string) error {
	access := ns.Admin()
	proxy, err := faultproxy.Interpose(&access)
	if err != nil {
		return err
	}
	defer proxy.Close()
	kubeconfig, err := b.WriteKubeconfig(access)
	if err != nil {
		return err
	}
	for _, together := range []string{"--together=false", "--together"} {
		before := len(proxy.Requests())
		p, err := b.start(kubeconfig, append([]string{b.gate, "wait", "--deploy", "true", together}, choice...)...)
		if err != nil {
			return err
		}
		s, err := p.finish(0)
		if err != nil {
			return err
		}
		requests := len(proxy.Requests()) - before
		target(requests <= 100, "at most 100 requests", "--deploy true %s: %d requests, %s", together, requests, s)
	}
	return nil
}
