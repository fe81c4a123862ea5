package scenarios

import (
	"context"
	"fmt"
	"sync"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

const (
	v110 = cluster.V110
	v19  = cluster.V19
	v18  = cluster.V18
	v17  = cluster.V17
)

// chosen is the controller that runs a scenario which asks for this version.
func chosen(version cluster.Version) cluster.Version {
	if *controller == "" || version == cluster.NoArgo {
		return version
	}
	return cluster.Version(*controller)
}

// needsAtLeast states that a scenario makes no sense on an older controller, and
// why. A scenario that states no need runs on every version under -controller.
func (s *scenario) needsAtLeast(oldest cluster.Version, why string) {
	s.Helper()
	s.needs(s.version.AtLeast(oldest), string(oldest)+" or later: "+why)
}

// needsAtMost is the same for behaviour that a later controller no longer has.
func (s *scenario) needsAtMost(newest cluster.Version, why string) {
	s.Helper()
	s.needs(newest.AtLeast(s.version), string(newest)+" or earlier: "+why)
}

func (s *scenario) needs(met bool, need string) {
	s.Helper()
	if met {
		return
	}
	if *controller == "" {
		s.Fatalf("it is listed for %s, but needs %s", s.version, need)
	}
	fmt.Printf("not run on %s: %s needs %s\n", s.version, s.name, need)
	s.SkipNow()
}

// clusters holds those that have been started. Each starts when a scenario first asks for it.
var clusters = struct {
	sync.Mutex
	started map[cluster.Version]*cluster.Cluster
	err     error
}{started: map[cluster.Version]*cluster.Cluster{}}

func clusterOf(version cluster.Version) (*cluster.Cluster, error) {
	clusters.Lock()
	defer clusters.Unlock()
	if clusters.err == nil && clusters.started[version] == nil {
		start := cluster.Start
		if realNode {
			start = cluster.StartReal
		}
		var c *cluster.Cluster
		if c, clusters.err = start(context.Background(), version); clusters.err == nil {
			clusters.started[version] = c
		}
	}
	return clusters.started[version], clusters.err
}

func stopClusters() {
	for _, c := range clusters.started {
		c.Stop()
	}
}
