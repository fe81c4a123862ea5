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

// These are the tests that hold scenarios which are fair to the other tool.
const (
	comparedWithPlugin  = "^Test(ControllerFaults|EvidenceFromEvents|Success|Pauses|Stalls|Pinning|AnalysisResults|Experiments|Audit|FaultsThatHeal|StallCauses)$"
	comparedWithKubectl = "^TestReal(Deployments|StatefulSets|DaemonSets|Jobs)$"
)

// verdicts runs another tool beside the gate, in the live scenarios that the flags of go test choose.
func verdicts(tool string, flags ...string) error {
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
	cmd := exec.Command("go", slices.Concat([]string{"test", "./scenarios", "-count=1", "-timeout=45m"}, flags, []string{"-compare", path})...)
	cmd.Dir = filepath.Join(root, "e2e")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("the scenarios failed: %w\n%s", err, out)
	}
	tally, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	gate, other := map[string][]string{}, map[string][]string{}
	for _, line := range slices.Sorted(strings.Lines(string(tally))) {
		cells := strings.Split(strings.TrimSpace(line), "\t")
		gate[cells[1]], other[cells[2]] = append(gate[cells[1]], cells[0]), append(other[cells[2]], cells[0])
	}
	fmt.Printf("%-14s %5s %7s\n", "", "gate", tool)
	for _, grade := range []string{"right", "false pass", "false failure", "hang"} {
		where := strings.Join(other[grade], ", ")
		if grade == "right" {
			where = ""
		}
		fmt.Printf("%-14s %5d %7d  %s\n", grade, len(gate[grade]), len(other[grade]), where)
	}
	return nil
}
