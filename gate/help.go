package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// helpSections orders the flags in a command's help. A flag is in the section that names it, or else in that of its group.
var helpSections = []struct {
	title  string
	names  []string
	groups group
}{
	{title: "Common flags", names: []string{"command", "namespace", "check", "on-failure", "soak", "timeout", "strict"}},
	{title: "Which workloads", groups: choosing},
	{title: "Which update", names: []string{"deploy", "image", "annotation", "revision", "git-revision", "sync-timeout", "to-revision"}},
	{title: "Pauses of a Rollout", names: []string{"on-pause", "until"}},
	{title: "Judging", groups: every &^ (choosing | reporting | live)},
	{title: "Reports", names: []string{"record", "log-lines"}, groups: reporting},
	{title: "Connection", groups: live},
}

func sectionOf(f flag) string {
	byGroup := ""
	for _, section := range helpSections {
		if slices.Contains(section.names, f.name) {
			return section.title
		}
		if section.groups&f.group != 0 {
			byGroup = section.title
		}
	}
	return byGroup
}

// printUsage is the part of a command's help that follows its description.
func printUsage(command *cobra.Command) error {
	const width = 120
	var b strings.Builder
	fmt.Fprintf(&b, "Usage:\n  %s\n\nExamples:\n%s\n", command.UseLine(), command.Example)
	for _, section := range helpSections {
		set := pflag.NewFlagSet(section.title, pflag.ContinueOnError)
		set.SortFlags = false
		for _, f := range flagsOf(scopes[command.Name()]) {
			if sectionOf(f) == section.title {
				set.AddFlag(command.Flags().Lookup(f.name))
			}
		}
		if set.HasAvailableFlags() {
			fmt.Fprintf(&b, "\n%s:\n%s", section.title, set.FlagUsagesWrapped(width))
		}
	}
	_, err := fmt.Fprint(command.OutOrStderr(), b.String())
	return err
}
