package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
)

func (b *bench) distant() error {
	const roundTrip = 300 * time.Millisecond
	heading(fmt.Sprintf("One Rollout at a round trip of %s, median of %d", roundTrip, runs))
	healthy, err := b.namespace("distant-healthy", plainCanary, "web")
	if err != nil {
		return err
	}
	aborted, _, err := b.paused("distant-aborted")
	if err == nil {
		err = aborted.Abort("web")
	}
	if err != nil {
		return err
	}
	access, link := healthy.Admin(), &faultproxy.Link{RoundTrip: roundTrip}
	if err := link.Interpose(&access); err != nil {
		return err
	}
	defer link.Close()
	kubeconfig, err := b.WriteKubeconfig(access)
	if err != nil {
		return err
	}
	time.Sleep(settle)
	for _, c := range []struct {
		name string
		ns   *cluster.Namespace
		exit int
		most float64
	}{{"healthy", healthy, 0, 1.2}, {"aborted", aborted, 1, 1.4}} {
		where := []string{"web", "-n", c.ns.Name, "--kubeconfig", kubeconfig}
		m, err := b.inTurn(c.exit, append([]string{b.gate, "wait"}, where...), append([]string{b.plugin, "status"}, where...))
		if err != nil {
			return err
		}
		fmt.Printf("gate   %s\nplugin %s\n", m[0], m[1])
		ratio := float64(m[0].wall) / float64(m[1].wall)
		target(ratio <= c.most, fmt.Sprintf("at most %.1fx", c.most), "%s: %.2fx the plugin's time, in %d round trips", c.name, ratio, m[0].wall/roundTrip)
	}
	return nil
}

func (b *bench) requests() error {
	// The long watches, which all began at the start, are renewed for the first time in this period.
	const from, length = 4 * time.Minute, 4 * time.Minute
	heading(fmt.Sprintf("Requests a minute at a pause, from %s to %s, which is the busiest period", from, from+length))
	ns, manifests, err := b.pausedFleet()
	if err != nil {
		return err
	}
	gates := []struct {
		name        string
		args        []string
		most, count float64
		err         error
	}{{name: "one Rollout", args: []string{"app-0"}, most: 10}, {name: "120 in 30 namespaces", args: []string{"-f", manifests}, most: 60}}
	var all sync.WaitGroup
	for i := range gates {
		all.Go(func() {
			g := &gates[i]
			_, g.err = b.behindProxy(ns, nil, func(proxy *faultproxy.Proxy) {
				time.Sleep(from)
				before := len(proxy.Requests())
				time.Sleep(length)
				g.count = float64(len(proxy.Requests())-before) / length.Minutes()
			}, g.args...)
		})
	}
	all.Wait()
	for _, g := range gates {
		if g.err != nil || g.count == 0 {
			return cmp.Or(g.err, errors.New("no request was seen"))
		}
		target(g.count <= g.most, fmt.Sprintf("at most %.0f", g.most), "%s: %.1f", g.name, g.count)
	}
	return nil
}

// pausedFleet pauses an update of four Rollouts in each of 30 namespaces. It returns the last namespace, and a file with all the manifests.
func (b *bench) pausedFleet() (ns *cluster.Namespace, file string, err error) {
	names := []string{"app-0", "app-1", "app-2", "app-3"}
	var documents []string
	for i := range 30 {
		if ns, err = b.namespace(fmt.Sprint("fleet-", i), pausedCanary, names...); err != nil {
			return nil, "", err
		}
		for _, name := range names {
			update := rollout(name, "v2", pausedCanary)
			if err := ns.Apply(update); err != nil {
				return nil, "", err
			}
			documents = append(documents, strings.Replace(update, "metadata: {", "metadata: {namespace: "+ns.Name+", ", 1))
		}
	}
	file = filepath.Join(b.Dir, "fleet.yaml")
	return ns, file, os.WriteFile(file, []byte(strings.Join(documents, "\n---\n")), 0o600)
}
