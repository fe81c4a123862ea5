package tool

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// The flags of helm upgrade and helm install, in Helm 3 and 4. The gate must know which of them take a value
// to find the release's name among the other words.
var (
	flagsWithValue = strings.Fields(`burst-limit ca-file cert-file color colour content-cache description history-max key-file keyring
		kube-apiserver kube-as-group kube-as-user kube-ca-file kube-context kube-tls-server-name kube-token kubeconfig labels
		name-template namespace output password post-renderer post-renderer-args qps registry-config repo repository-cache
		repository-config set set-file set-json set-literal set-string timeout username values version`)
	switches = strings.Fields(`atomic cleanup-on-fail create-namespace debug dependency-update devel disable-openapi-validation
		dry-run enable-dns force force-conflicts force-replace generate-name help hide-notes hide-secret insecure-skip-tls-verify
		install kube-insecure-skip-tls-verify no-hooks pass-credentials plain-http recreate-pods render-subchart-notes replace
		reset-then-reuse-values reset-values reuse-values rollback-on-failure skip-crds skip-schema-validation take-ownership
		verify wait wait-for-jobs`)
	shorthands = map[string]string{
		"labels": "l", "namespace": "n", "output": "o", "values": "f", "generate-name": "g", "help": "h", "install": "i",
	}
	// passedToRollback are the flags that mean the same to helm rollback.
	passedToRollback = []string{"server-side", "force-conflicts", "no-hooks", "timeout"}
)

// commandLine is a helm upgrade or helm install.
type commandLine struct {
	program, release string
	// flags holds every value that was given, by the flag's long name. A bare switch has the value "true".
	flags map[string][]string
}

func isHelm(program string) bool {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(program)), ".exe")
	return slices.Contains([]string{"helm", "helm3", "helm4"}, name)
}

// parseCommandLine returns nil for any other command, such as a plugin of Helm's.
func parseCommandLine(args []string) (*commandLine, error) {
	if len(args) == 0 || !isHelm(args[0]) {
		return nil, nil
	}
	verb := firstWord(args[1:])
	if verb != "upgrade" && verb != "install" {
		return nil, nil
	}
	c := &commandLine{program: args[0], flags: map[string][]string{}}
	set := flagSet(verb)
	err := set.ParseAll(args[1:], func(flag *pflag.Flag, value string) error {
		c.flags[flag.Name] = append(c.flags[flag.Name], value)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("the gate cannot be sure what this helm %s means: %w; if Helm knows the flag, "+
			"give the command with --deploy, and the release as helm/NAME", verb, err)
	}
	words := set.Args()[1:]
	switch {
	case c.on("help"):
		return nil, errors.New("helm --help deploys nothing")
	case c.on("dry-run"):
		return nil, fmt.Errorf("helm %s --dry-run deploys nothing, so there is nothing to judge", verb)
	case c.on("generate-name"), c.value("name-template") != "":
		return nil, errors.New("the gate must know the release's name before Helm runs; give a name instead of having Helm make one")
	case len(words) != 2:
		return nil, fmt.Errorf("helm %s takes a release's name and a chart, and this command gives it %d arguments", verb, len(words))
	}
	c.release = words[0]
	return c, nil
}

// firstWord returns the first argument that is neither a flag nor a flag's value.
func firstWord(args []string) string {
	set := flagSet("")
	set.SetInterspersed(false)
	set.ParseErrorsAllowlist.UnknownFlags = true
	_ = set.Parse(args) // a command that cannot be read has no first word
	return set.Arg(0)
}

func flagSet(verb string) *pflag.FlagSet {
	set := pflag.NewFlagSet("helm", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	for _, name := range slices.Concat(flagsWithValue, switches, []string{"server-side"}) {
		set.StringP(name, shorthands[name], "", "")
	}
	for _, name := range switches {
		set.Lookup(name).NoOptDefVal = "true"
	}
	if verb == "install" { // for an upgrade it takes a value, which may be auto
		set.Lookup("server-side").NoOptDefVal = "true"
	}
	return set
}

// value returns the last value of a flag, or "". A nil commandLine has no flags.
func (c *commandLine) value(flag string) string {
	if c == nil || len(c.flags[flag]) == 0 {
		return ""
	}
	return c.flags[flag][len(c.flags[flag])-1]
}

// on reports whether a switch is set. --dry-run=none and --wait=hookOnly are Helm's words for off.
func (c *commandLine) on(flag string) bool {
	value := c.value(flag)
	if on, err := strconv.ParseBool(value); err == nil {
		return on
	}
	return !slices.Contains([]string{"", "none", "hookOnly"}, value)
}

// waitsForStatus reports whether Helm 4 would wait until every object's status says that it is ready.
func (c *commandLine) waitsForStatus() bool {
	asked := c.on("wait") || c.on("rollback-on-failure") || c.on("atomic")
	return asked && c.value("wait") != "legacy"
}

// repeat returns those of the flags that the command has, ready to be given to another.
func (c *commandLine) repeat(flags ...string) []string {
	var args []string
	for _, flag := range flags {
		if value := c.value(flag); value != "" {
			args = append(args, "--"+flag+"="+value)
		}
	}
	return args
}
