package gate

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v2"

	"github.com/OWNER/rollout-gate/gate/internal/report"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// actionYML has no field for "uses", so reading it strictly refuses that.
type actionYML struct {
	Name, Description string
	Branding          map[string]string
	Inputs            map[string]struct{ Description, Default string }
	Outputs           map[string]struct{ Description, Value string }
	Runs              struct {
		Using string
		Steps []struct {
			ID, Shell, Run string
			Env            map[string]string
		}
	}
}

// actionOnlyInputs are the inputs that are not flags.
var actionOnlyInputs = []string{"rollout", "binary", "download-url"}

func readActionYML(t *testing.T) actionYML {
	t.Helper()
	data, err := os.ReadFile("../action.yml")
	if err != nil {
		t.Fatal(err)
	}
	var action actionYML
	if err := yaml.UnmarshalStrict(data, &action); err != nil {
		t.Fatal(err)
	}
	if len(action.Runs.Steps) != 1 {
		t.Fatalf("action.yml has %d steps, want 1", len(action.Runs.Steps))
	}
	return action
}

func actionOutputNames() []string {
	names := []string{"result"}
	for _, o := range report.Outputs(result.Run{}) {
		names = append(names, o.Name)
	}
	return names
}

func wantListed(t *testing.T, where string, got, want []string) {
	t.Helper()
	for _, name := range want {
		if !slices.Contains(got, name) {
			t.Errorf("%s: %s is missing", where, name)
		}
	}
	for _, name := range got {
		if !slices.Contains(want, name) {
			t.Errorf("%s: %s is not in the code", where, name)
		}
	}
}

func TestActionYMLHasAnInputForEachFlag(t *testing.T) {
	inputs := readActionYML(t).Inputs
	wantListed(t, "inputs of action.yml", slices.Collect(maps.Keys(inputs)), append(flagNames(every), actionOnlyInputs...))
	for _, f := range flags {
		phrases := slices.Clone(f.choices)
		if f.fallback != "" {
			phrases = append(phrases, "(default: "+f.fallback+")")
		}
		if f.list {
			phrases = append(phrases, "one a line")
		}
		for _, phrase := range phrases {
			if !strings.Contains(inputs[f.name].Description, phrase) {
				t.Errorf("the description of input %s does not say %q", f.name, phrase)
			}
		}
	}
}

// A real default would hide the flag's variable, and a missing "<unset>" would make
// every run warn that the input is empty.
func TestActionYMLTellsAnOmittedSafeguardFromAnEmptyOne(t *testing.T) {
	inputs, script := readActionYML(t).Inputs, slurp(t, "../action/run.sh")
	for _, f := range flags {
		want := ""
		if f.safeguard {
			want = "<unset>"
		}
		if got := inputs[f.name].Default; got != want {
			t.Errorf("input %s has the default %q, want %q", f.name, got, want)
		}
	}
	if !strings.Contains(script, "'<unset>'") {
		t.Error("action/run.sh does not know that default")
	}
}

func TestActionYMLPassesInputsOnlyThroughTheEnvironment(t *testing.T) {
	action := readActionYML(t)
	step := action.Runs.Steps[0]
	for name := range action.Inputs {
		variable := "INPUT_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		if got, want := step.Env[variable], "${{ inputs."+name+" }}"; got != want {
			t.Errorf("%s is %q, want %q", variable, got, want)
		}
	}
	if len(step.Env) != len(action.Inputs) {
		t.Errorf("the step sets %d variables for %d inputs", len(step.Env), len(action.Inputs))
	}
	if strings.Contains(step.Run, "${{") {
		t.Errorf("the script holds an expression: %s", step.Run)
	}
}

func TestActionYMLHandsOnEachOutput(t *testing.T) {
	action := readActionYML(t)
	wantListed(t, "outputs of action.yml", slices.Collect(maps.Keys(action.Outputs)), actionOutputNames())
	for name, output := range action.Outputs {
		if want := "${{ steps." + action.Runs.Steps[0].ID + ".outputs." + name + " }}"; output.Value != want {
			t.Errorf("output %s is %q, want %q", name, output.Value, want)
		}
	}
}

func TestActionYMLIsDocumented(t *testing.T) {
	var dotenvKeys []string
	for line := range strings.Lines(string(report.Dotenv(result.Run{}))) {
		key, _, _ := strings.Cut(line, "=")
		dotenvKeys = append(dotenvKeys, key)
	}
	firstCell, secondCell := regexp.MustCompile("(?m)^\\| `([^`]+)` \\|"), regexp.MustCompile("(?m)^\\| `[^`]+` \\| `([^`]+)` \\|")
	for _, table := range []struct {
		page, heading string
		cell          *regexp.Regexp
		want          []string
	}{
		{"reference/action.md", "Inputs", firstCell, actionOnlyInputs},
		{"reference/reports.md", "Outputs", firstCell, actionOutputNames()},
		{"reference/reports.md", "Outputs", secondCell, dotenvKeys},
	} {
		_, section, _ := strings.Cut(slurp(t, "../docs/"+table.page), "# "+table.heading+"\n")
		section, _, _ = strings.Cut(section, "\n##")
		var got []string
		for _, row := range table.cell.FindAllStringSubmatch(section, -1) {
			got = append(got, row[1])
		}
		wantListed(t, table.heading+" in docs/"+table.page, got, table.want)
	}
}

func TestActionInputsAndOutputs(t *testing.T) {
	dir := t.TempDir()
	outputs, summary := filepath.Join(dir, "outputs"), filepath.Join(dir, "summary")
	env := []string{"GITHUB_ACTIONS=true", "GITHUB_OUTPUT=" + outputs, "GITHUB_STEP_SUMMARY=" + summary, "KUBECONFIG=" + kubeconfig(t)}

	o := runGate(append(env, "INPUT_ROLLOUT=web, api\nworker", "INPUT_IMAGE=", "INPUT_REVISION=3", "INPUT_TOKEN=hunter2hunter2"), "")
	o.expect(t, 2, "fits 3", "::add-mask::hunter2hunter2", "::error title=")
	if got := slurp(t, outputs); !strings.Contains(got, "\nerror\n") || !strings.Contains(got, "exit-code<<") {
		t.Errorf("got outputs %q", got)
	}
	if !strings.Contains(slurp(t, summary), "fits 3") {
		t.Error("the summary lacks the cause")
	}
	runGate(append(env, "INPUT_ROLLOUT=web", "INPUT_ON-PAUSE=x"), "").expect(t, 2, "input on-pause")
	runGate(append(env, "INPUT_ROLLOUT=web", "INPUT_ON_PAUSE=x", "ROLLOUT_GATE_ON_PAUSE=wait"), "").expect(t, 2, "input on-pause")
	// A runner may set an omitted input under both spellings.
	runGate(append(env, "INPUT_ROLLOUT=web api", "INPUT_REVISION=3", "INPUT_ARGOCD-APP=<unset>", "INPUT_ARGOCD_APP="), "").expect(t, 2, "fits 2")
	// Another action's inputs must not leak into a plain command line.
	runGate(append(env, "INPUT_ON_PAUSE=exit"), "", "replay", recordingPath("pause-outlasts-deadline")).expect(t, 0, "::notice title=")
	runGate([]string{"GITHUB_ACTIONS=true", "GITHUB_OUTPUT=" + dir}, "", "replay", recordingPath("analysis-fails")).expect(t, 1, "GITHUB_OUTPUT cannot be written")
}
