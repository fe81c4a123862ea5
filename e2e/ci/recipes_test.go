//go:build examples

package ci

import (
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func TestExampleHotfixRecipeSkipsAnalysisAndSaysSo(t *testing.T) {
	t.Parallel()
	p := newProject(t, "canary.yaml")
	p.metrics.Set("success-rate", 0.71) // the outage that calls for the hotfix
	// However slow the machine is, the update cannot reach its analysis before it is promoted.
	p.add("k8s/rollout.yaml", replaceOnce(t, p.sample, "{duration: 2s}", "{duration: 1h}"))
	p.add("hotfix.sh", p.example("recipes/hotfix.sh"))
	mustRun(t, command(t, p.dir, append(p.shellEnv(), "ROLLOUT_GATE_DOTENV=report"), "./hotfix.sh", repository+":v2"))
	wantText(t, read(t, p.dir, "report"), "GATE_VERDICT=passed\n", "AnalysisSkipped")
	p.wantState(state{wanted: "v2", stable: "v2"})
}

// Each "cluster" is a context with a namespace of its own.
func TestExampleClustersRecipeStopsAtTheFirstFailure(t *testing.T) {
	t.Parallel()
	p := newProject(t, "canary.yaml")
	first, second, third := p.shop, openShop(t, "canary.yaml"), openShop(t, "canary.yaml")
	second.metrics.Set("success-rate", 0.71)
	// Without the AnalysisTemplate, so that each shop keeps its own metric.
	_, rollout, _ := strings.Cut(p.sample, "\n---\n")
	p.add("k8s/rollout.yaml", rollout)
	p.add("clusters.sh", strings.ReplaceAll(p.example("recipes/clusters.sh"), " -n "+p.Name, ""))

	config, err := clientcmd.LoadFromFile(p.kubeconfig)
	check(t, err)
	admin := config.Contexts[config.CurrentContext]
	for _, s := range []*shop{first, second, third} {
		config.Contexts[s.Name] = &clientcmdapi.Context{Cluster: admin.Cluster, AuthInfo: admin.AuthInfo, Namespace: s.Name}
	}
	config.CurrentContext = third.Name // where a command that lacks --context would deploy
	kubeconfig := filepath.Join(p.dir, "kubeconfig")
	check(t, clientcmd.WriteToFile(*config, kubeconfig))

	env := append(runnerEnv(t, gate), "KUBECONFIG="+kubeconfig)
	wantText(t, wantExit(t, 1, command(t, p.dir, env, "./clusters.sh", repository+":v2", first.Name, second.Name, third.Name)), "AnalysisFailed")
	first.wantState(state{wanted: "v2", stable: "v2"})
	second.wantState(state{wanted: "v1", stable: "v1"})
	third.wantState(state{wanted: "v1", stable: "v1"})
}
