package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

const migrationError = `ERROR: column "email" already exists`

// failedMigration is a deploy command that failed with its hook, beside four workloads that it never reached.
func failedMigration(secrets *sanitize.Secrets, log ...string) result.Run {
	run := result.Ended(result.DeployFailed, "the deploy command exited with code 1")
	for _, name := range []string{"api", "web", "worker", "cron"} {
		run.Rollouts = append(run.Rollouts, result.Rollout{
			Kind: model.KindRollout, Namespace: "shop", Name: name, Verdict: result.Failed, Reason: run.Reason, Message: run.Message,
			CalledOff: true, Untouched: true, Serving: "revision 1 on 2 pods",
		})
	}
	run.Rollouts = append(run.Rollouts, result.Rollout{
		Kind: model.KindJob, Namespace: "shop", Name: "migrate", Verdict: result.Failed, Reason: result.JobFailed,
		Message: "the Job failed", Next: "fix it",
		Proofs:   []result.Proof{{Name: result.ProofPromoted, State: result.Disproven, Message: "the Job failed"}},
		Evidence: []result.Evidence{{Kind: "Pod", Name: "migrate-1", Message: "it exited with code 1", Log: log}},
	})
	run.UndoArguments = "helm/shop -n shop"
	return Clean(secrets, run)
}

func TestFailedMigrationIsToldOnce(t *testing.T) {
	run := failedMigration(&sanitize.Secrets{}, "applying 0042", migrationError)
	const want = `FAILED  shop/job/migrate: JobFailed
  cause    the Job failed
  evidence Pod migrate-1: it exited with code 1
           | applying 0042
           | ERROR: column "email" already exists
  also     the deploy command exited with code 1 (DeployFailed)
  next     fix it
  others   not restarted by this release: shop/api, shop/web, shop/worker, shop/cron
  serving  shop/api: revision 1 on 2 pods
           shop/web: revision 1 on 2 pods
           shop/worker: revision 1 on 2 pods
           shop/cron: revision 1 on 2 pods
  undo     nothing was taken back
           to take the release back, run ` + "`rollout-gate rollback helm/shop -n shop`\n"
	if diff := cmp.Diff(want, string(Text(run, Style{}))); diff != "" {
		t.Error(diff)
	}

	annotations, _ := publish(t, run)
	for name, report := range map[string]string{"summary": string(Markdown(run)), "annotation": annotations} {
		rest := report
		for _, text := range []string{migrationError, "not restarted", "Serving now", "revision 1 on 2 pods", "nothing was taken back"} {
			var found bool
			if _, rest, found = strings.Cut(rest, text); !found {
				t.Errorf("the %s lacks %q, or has it too early:\n%s", name, text, report)
			}
		}
		if strings.Count(report, migrationError) != 1 || strings.Count(report, "exited with code 1") > 2 {
			t.Errorf("the %s repeats itself:\n%s", name, report)
		}
	}
	if junit := string(JUnit(run)); !strings.Contains(junit, `tests="5" failures="1" errors="0" skipped="4"`) {
		t.Errorf("JUnit blames workloads that were not touched:\n%s", junit)
	}
}

func TestMessageHasTheCauseAndItsLog(t *testing.T) {
	secrets := &sanitize.Secrets{}
	secrets.Add("plum-Tart7")
	// The cut of a long line must fall after the masking.
	long := strings.Repeat("x", quotedBytes/3-8) + "plum-Tart7" + strings.Repeat("y", quotedBytes)
	run := failedMigration(secrets, "too early", long, "applying 0042", migrationError, "")
	var got result.Run
	if err := json.Unmarshal(JSON(run), &got); err != nil {
		t.Fatal(err)
	}
	hasCause := strings.HasPrefix(got.Message, "shop/job/migrate: the Job failed; the log ends: xxx")
	if !hasCause || !strings.Contains(got.Message, migrationError) || strings.Contains(got.Message, "plum") {
		t.Errorf("the message is %q", got.Message)
	}
	if got.Reason != result.DeployFailed || !strings.HasPrefix(got.Next, "fix it; to take the release back") {
		t.Errorf("got %s, with the advice %q", got.Reason, got.Next)
	}
	if !strings.Contains(string(Dotenv(run)), migrationError) {
		t.Errorf("the outputs lack the log:\n%s", Dotenv(run))
	}
}

// fleet returns that many workloads, each of which the release has updated.
func fleet(size int) []result.Rollout {
	rollouts := make([]result.Rollout, size)
	for i := range rollouts {
		rollouts[i] = failure("it broke")
		rollouts[i].Name, rollouts[i].PreviousRevision, rollouts[i].Serving = fmt.Sprint("app-", i), 1, "revision 1 on 2 pods"
	}
	return rollouts
}

func TestManyWorkloadsWithOneFaultFitAScreen(t *testing.T) {
	text := string(Text(cleaned(fleet(500)...), Style{}))
	if strings.Count(text, "FAILED") != 1 || strings.Count(text, "\n") > 30 || !strings.Contains(text, "app-6 and 493 more") {
		t.Errorf("got\n%s", text)
	}
}

func TestDotenvFitsGitLabAndCutsNoList(t *testing.T) {
	for size, listsThatFit := range map[int]int{90: 2, 150: 1, 500: 0} {
		rollouts := fleet(size)
		rollouts[0].Message = strings.Repeat("$", 3000)
		dotenv := string(Dotenv(cleaned(rollouts...)))
		entries, refused := strings.Count(dotenv, "shop/rollout/app-"), strings.Count(dotenv, "="+listTooLong+"\n")
		if len(dotenv) > maxDotenv || entries != listsThatFit*size || refused != 2-listsThatFit {
			t.Errorf("%d workloads: %d bytes, %d entries, %d lists left out", size, len(dotenv), entries, refused)
		}
	}
}
