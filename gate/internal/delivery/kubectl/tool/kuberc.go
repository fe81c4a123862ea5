package tool

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/OWNER/rollout-gate/gate/internal/shell"
)

// commandDefaults is one entry of kubectl's file of preferences. Its first version said overrides and flags.
type commandDefaults struct {
	Command        string
	Options, Flags []struct{ Name string }
}

// checkPreferences refuses a kuberc file that adds a flag which the gate has to know of.
// Whether kubectl heeds the file depends on its version, so the gate cannot take the flag as given.
func (c *commandLine) checkPreferences(env shell.Env) error {
	home := cmp.Or(env.Get("HOME"), env.Get("USERPROFILE"))
	path := cmp.Or(c.value("kuberc"), env.Get("KUBERC"), filepath.Join(home, ".kube", "kuberc"))
	if path == "off" || env.Get("KUBECTL_KUBERC") == "false" {
		return nil
	}
	var preferences struct{ Defaults, Overrides []commandDefaults }
	text, _ := os.ReadFile(path)               // most users have none
	_ = kubeyaml.Unmarshal(text, &preferences) // kubectl reports a file that it cannot read
	for _, defaults := range slices.Concat(preferences.Defaults, preferences.Overrides) {
		if defaults.Command != "apply" && defaults.Command != "create" {
			continue
		}
		for _, flag := range slices.Concat(defaults.Options, defaults.Flags) {
			changesApply := defaults.Command == "apply" && slices.Contains([]string{"dry-run", "field-manager", "subresource"}, flag.Name)
			if (changesApply || decidesRelease(flag.Name)) && c.value(flag.Name) == "" {
				return unsure("%s gives --%s a default, which the command itself should give", path, flag.Name)
			}
		}
	}
	return nil
}
