package report

import (
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

func pass(name string, proofs ...result.Proof) result.Rollout {
	return result.Rollout{Kind: "Rollout", Namespace: "shop", Name: name, Verdict: result.Passed, Reason: result.Completed, Message: "it is stable", Revision: 2, Proofs: proofs}
}

var (
	provenPods    = result.Proof{Name: result.ProofPods, State: result.Proven, Message: "2 of 2 are available"}
	unknownChecks = result.Proof{Name: result.ProofChecks, State: result.Unknown, Message: "its run was pruned"}
)

func everyReport(t *testing.T, run result.Run) map[string]string {
	annotations, outputs := publish(t, run)
	return map[string]string{
		"text": string(Text(run, Style{})), "Markdown": string(Markdown(run)), "JUnit": string(JUnit(run)), "JSON": string(JSON(run)),
		"dotenv": string(Dotenv(run)), "annotations": annotations, "outputs": outputs,
	}
}

func wantInReports(t *testing.T, run result.Run, want map[string][]string) {
	t.Helper()
	reports := everyReport(t, run)
	for name, texts := range want {
		for _, text := range texts {
			if !strings.Contains(reports[name], text) {
				t.Errorf("the %s report lacks %q:\n%s", name, text, reports[name])
			}
		}
	}
}

func TestPassWithAnUnknownProofSaysSo(t *testing.T) {
	wantInReports(t, cleaned(pass("web", provenPods, unknownChecks)), map[string][]string{
		"text":     {"PASSED  shop/web revision 2: Completed (not proven: checks)\n", "  proofs   [x] pods      2 of 2 are available\n           [?] checks    unknown: its run was pruned\n"},
		"Markdown": {"Passed: shop/web revision 2 (not proven: checks)\n", "- ✅ **pods** 2 of 2 are available\n- ⚠️ **checks** unknown: its run was pruned\n"},
		"JUnit":    {`failures="0" errors="0" skipped="1"`, `name="proof checks"`, "[x] pods"},
		"JSON":     {`"name": "checks"`, `"state": "unknown"`},
		"annotations": {"::warning title=shop/web passed (Completed) (not proven%3A checks)::" +
			"it is stable%0Ashop/web: checks unknown: its run was pruned\n"},
	})
}

func TestUnknownProofIsNotLostAmongManyPasses(t *testing.T) {
	wantInReports(t, cleaned(pass("api", provenPods), pass("web", unknownChecks)), map[string][]string{
		"text":     {"2 of 2 Rollouts passed (not proven: checks)\n", "its run was pruned"},
		"Markdown": {"## ✅ Passed (not proven: checks)\n", "its run was pruned"},
	})
}

func TestChecklistRepeatsNeitherTheCauseNorAWarning(t *testing.T) {
	r := pass("web", result.Proof{Name: result.ProofPods, State: result.Disproven, Message: "it crashes"}, unknownChecks)
	r.Verdict, r.Reason, r.Message = result.Failed, result.CrashLoop, "it crashes"
	r.Warnings = []result.Warning{{Reason: result.AnalysisNotFound, Message: unknownChecks.Message}}
	reports := everyReport(t, cleaned(r))
	for _, name := range []string{"text", "Markdown"} {
		if strings.Count(reports[name], r.Message) != 1 || strings.Count(reports[name], unknownChecks.Message) != 1 {
			t.Errorf("the %s report does not say each thing once:\n%s", name, reports[name])
		}
	}
	wantInReports(t, cleaned(r), map[string][]string{"dotenv": {"GATE_WARNINGS=AnalysisNotFound\n"}})
}

func TestOnlyAPassWithAnUnknownProofHasACaveat(t *testing.T) {
	failed := failure("x")
	failed.Proofs = []result.Proof{unknownChecks}
	for _, r := range []result.Rollout{pass("web", provenPods), failed} {
		for name, report := range everyReport(t, cleaned(r)) {
			if strings.Contains(report, "not proven") || strings.Contains(report, "::warning") {
				t.Errorf("the %s report has a caveat:\n%s", name, report)
			}
		}
	}
}

func TestWarningAboutTheRunIsInEveryReport(t *testing.T) {
	for _, run := range []result.Run{
		result.Ended(result.BadUsage, "x"), result.Of([]result.Rollout{pass("web")}), result.Of([]result.Rollout{pass("web"), pass("api")}),
	} {
		run.Warnings = []result.Warning{{Reason: result.EmptySetting, Message: "something is empty"}}
		for name, report := range everyReport(t, Clean(&sanitize.Secrets{}, run)) {
			want, times := "something is empty", 1
			switch name {
			case "dotenv":
				want = "GATE_WARNINGS=EmptySetting\n"
			case "JUnit":
				times = 2 // as the message, and as the body
			case "JSON", "outputs":
				times += len(run.Rollouts)
			}
			if got := strings.Count(report, want); got != times {
				t.Errorf("with %d Rollouts, the %s report has %q %d times, want %d:\n%s", len(run.Rollouts), name, want, got, times, report)
			}
		}
	}
}
