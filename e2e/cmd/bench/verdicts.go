package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// compared are the tests that hold scenarios which are fair to the plugin.
const compared = "^Test(ControllerFaults|EvidenceFromEvents|Success|Pauses|Stalls|Pinning|AnalysisResults|Experiments|Audit|FaultsThatHeal|StallCauses)$"

// verdicts runs the plugin beside the gate in the live scenarios.
func verdicts() error {
	heading("Answers in the live scenarios")
	root, err := tools.Root()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "rollout-gate-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "tally")
	cmd := exec.Command("go", "test", "./scenarios", "-count=1", "-timeout=45m", "-run", compared, "-compare", path)
	cmd.Dir = filepath.Join(root, "e2e")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("the scenarios failed: %w\n%s", err, out)
	}
	tally, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	gate, plugin := map[string][]string{}, map[string][]string{}
	for _, line := range slices.Sorted(strings.Lines(string(tally))) {
		cells := strings.Split(strings.TrimSpace(line), "\t")
		gate[cells[1]], plugin[cells[2]] = append(gate[cells[1]], cells[0]), append(plugin[cells[2]], cells[0])
	}
	fmt.Printf("%-14s %5s %7s\n", "", "gate", "plugin")
	for _, grade := range []string{"right", "false pass", "false failure", "hang"} {
		where := strings.Join(plugin[grade], ", ")
		if grade == "right" {
			where = ""
		}
		fmt.Printf("%-14s %5d %7d  %s\n", grade, len(gate[grade]), len(plugin[grade]), where)
	}
	return nil
}
