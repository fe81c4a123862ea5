//go:build examples

package ci

import (
	"regexp"
	"strings"
	"testing"
)

// build runs the shell commands of the Jenkinsfile as Jenkins would. Its Groovy is not run.
type build struct {
	project
	env []string
	// The commands, in the order of the file.
	clean, setImage, canary, revisions, abort, production string
}

var jenkinsCommand = regexp.MustCompile(`(?:sh|gate|script:) (?:'''((?s).*?)'''|'([^']*)')`)

// newBuild returns a build of v2 that has run up to the approval.
func newBuild(t *testing.T) *build {
	t.Helper()
	b := &build{project: newProject(t, "staged.yaml")}
	b.env = append(b.shellEnv(), "IMAGE="+repository+":v2")
	commands := []*string{&b.clean, &b.setImage, &b.canary, &b.revisions, &b.abort, &b.production}
	found := jenkinsCommand.FindAllStringSubmatch(b.example("jenkins/Jenkinsfile"), -1)
	if len(found) != len(commands) {
		t.Fatalf("the Jenkinsfile has %d shell commands, and this test runs %d: %q", len(found), len(commands), found)
	}
	for i, match := range found {
		*commands[i] = strings.ReplaceAll(match[1]+match[2], "\\\n", "") // as Groovy joins lines
	}
	b.sh(b.clean, 0)
	b.sh(b.setImage, 0)
	wantText(t, b.sh(b.canary, 0), "the smoke test passed")
	b.env = append(b.env, "REVISIONS="+strings.TrimSpace(b.sh(b.revisions, 0)))
	b.wantState(state{wanted: "v2", stable: "v1"})
	return b
}

func (b *build) sh(script string, wantCode int) string {
	b.t.Helper()
	return wantExit(b.t, wantCode, command(b.t, b.dir, b.env, "sh", "-ec", script))
}

func TestExampleJenkinsfileCommandsPromote(t *testing.T) {
	t.Parallel()
	b := newBuild(t)
	b.sh(b.clean, 0)
	b.sh(b.production, 0)
	b.wantState(state{wanted: "v2", stable: "v2"})
	wantText(t, read(t, b.dir, "rollout-gate.xml"), `failures="0"`)
}

func TestExampleJenkinsfileCommandsAbort(t *testing.T) {
	t.Parallel()
	b := newBuild(t)
	b.sh(b.abort, 0)
	b.wantState(state{wanted: "v2", stable: "v1", aborted: true})
}

func TestExampleJenkinsfileCommandsLeaveANewerUpdateOfTheSameImageAlone(t *testing.T) {
	t.Parallel()
	b := newBuild(t)
	b.sh(b.takeOver(), 0)
	b.sh(b.production, 6)
	b.sh(b.abort, 6)
	b.wantState(state{wanted: "v2", stable: "v1"})
}
