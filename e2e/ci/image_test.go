//go:build image

package ci

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"
)

// volume returns a folder that every uid may write, with files that only root may.
func volume(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.Chmod(dir, 0o777))
	for name, content := range files {
		write(t, filepath.Join(dir, name), content)
	}
	return dir
}

func TestImage(t *testing.T) {
	images := newStore(t)
	image := images.build(t, "VERSION=v1.2.3")

	t.Run("has what a CI job needs", func(t *testing.T) {
		wantText(t, mustRun(t, image.start(t, nil, "version")), "rollout-gate v1.2.3\n")
		wantText(t, mustRun(t, image.exec(t, nil, "sh", "-ec",
			`echo "uid $(id -u)"; which cat grep ps kill rollout-gate; grep -m 1 BEGIN /etc/ssl/certs/ca-certificates.crt`)),
			"uid 65532\n", "BEGIN CERTIFICATE")
	})

	t.Run("gates a rollout under any uid", func(t *testing.T) {
		s := openShop(t, "canary.yaml")
		work := volume(t, map[string]string{"kubeconfig": read(t, s.kubeconfig)})
		options := []string{"--user", "54321:54321", "--volume", work + ":/job", "--env", "KUBECONFIG=/job/kubeconfig"}
		s.deploy("v2")
		t.Log(mustRun(t, image.start(t, options, "wait", "checkout", "--image", repository+":v2", "--timeout=90s", "--dotenv=/job/report")))
		s.wantPromoted(true)
		wantText(t, mustRun(t, image.exec(t, options, "sh", "-c", "stat -c 'owner %u' /job/report; cat /job/report")), "owner 54321\n", "GATE_VERDICT=passed\n")
	})

	t.Run("runs the in-cluster Job", func(t *testing.T) {
		s := openShop(t, "canary.yaml")
		job, access := installJob(t, s)
		server, err := url.Parse(access.Server)
		check(t, err)
		account := volume(t, map[string]string{"token": access.Token, "ca.crt": string(access.CA), "namespace": s.Name})
		work := volume(t, nil)
		s.metrics.Set("success-rate", 0.71)
		s.deploy("v2")
		// The container shares this machine's /dev, so the report goes elsewhere.
		t.Log(wantExit(t, 1, image.start(t, []string{
			"--volume", account + ":/var/run/secrets/kubernetes.io/serviceaccount:ro", "--volume", work + ":/job",
			"--env", "KUBERNETES_SERVICE_HOST=" + server.Hostname(), "--env", "KUBERNETES_SERVICE_PORT=" + server.Port(),
		}, append(job.Args, "--timeout=90s", "--dotenv=/job/report")...)))
		wantText(t, read(t, work, "report"), "GATE_REASON=AnalysisFailed\n")
	})

	t.Run("sets a GitHub step's outputs only as root", func(t *testing.T) {
		s := openShop(t, "staged.yaml")
		work := volume(t, map[string]string{"kubeconfig": read(t, s.kubeconfig), "output": ""})
		output := filepath.Join(work, "output")
		check(t, os.Chown(output, 1001, 1001)) // the runner's own user
		options := []string{
			"--volume", work + ":/job", "--env", "GITHUB_OUTPUT=/job/output", "--env", "INPUT_KUBECONFIG=/job/kubeconfig",
			"--env", "INPUT_ROLLOUT=checkout", "--env", "INPUT_IMAGE=" + repository + ":v2", "--env", "INPUT_ON-PAUSE=exit", "--env", "INPUT_TIMEOUT=90s",
		}
		s.deploy("v2")
		wantText(t, wantExit(t, 3, image.start(t, options)), "GITHUB_OUTPUT cannot be written")
		if got := read(t, output); got != "" {
			t.Errorf("the default user wrote %q", got)
		}
		wantExit(t, 3, images.build(t, "RUN_AS=0:0").start(t, options))
		readOutputs(t, output).want(t, outputs{"verdict": "paused", "weight": "20"})
	})
}
