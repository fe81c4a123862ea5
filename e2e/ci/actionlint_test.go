package ci

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

func TestActionlint(t *testing.T) {
	t.Parallel()
	program, err := tools.Actionlint.Path(t.Context())
	check(t, err)
	dir := checkout(t, ".github", "action.yml")
	check(t, os.Mkdir(filepath.Join(dir, ".git"), 0o755)) // how actionlint finds the top of a project
	// actionlint knows the inputs and outputs of a local action only.
	published := regexp.MustCompile(`uses: \S+/rollout-gate@\S+`)
	add := func(name, workflow string) {
		write(t, filepath.Join(dir, ".github/workflows", name), published.ReplaceAllString(workflow, "uses: ./"))
	}
	for _, folder := range []string{"examples/github", "e2e/ci/testdata"} {
		files, err := os.ReadDir(filepath.Join(root, folder))
		check(t, err)
		for _, file := range files {
			add(filepath.Base(folder)+"-"+file.Name(), read(t, root, folder, file.Name()))
		}
	}
	mustRun(t, command(t, dir, nil, program))

	add("typo.yml", "on: push\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: OWNER/rollout-gate@main\n        with: {rolout: a}\n")
	wantText(t, wantExit(t, 1, command(t, dir, nil, program)), `input "rolout" is not defined`)
}
