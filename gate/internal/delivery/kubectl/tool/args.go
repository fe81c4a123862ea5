package tool

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/OWNER/rollout-gate/gate/internal/deployer"
)

// The flags of kubectl apply, beside those of the connection. The gate must know which
// take a value to tell the other words apart, and it refuses a flag that it does not know.
var (
	flagsWithValue = strings.Fields(`applyset as-user-extra cache-dir field-manager filename grace-period kuberc kustomize
		log-flush-frequency output profile profile-output prune-allowlist prune-whitelist selector subresource template timeout v vmodule`)
	switches = strings.Fields(`all allow-missing-template-keys cascade dry-run force force-conflicts help match-server-version
		openapi-patch overwrite prune record recursive server-side show-managed-fields validate wait warnings-as-errors`)
	shorthands = map[string]string{
		"filename": "f", "help": "h", "kustomize": "k", "output": "o", "recursive": "R", "selector": "l", "v": "v",
	}
	// choosingFlags say which objects are applied.
	choosingFlags = []string{"filename", "kustomize", "recursive", "selector"}
)

// commandLine is a kubectl apply.
type commandLine struct {
	program    string
	connection deployer.Connection
	// given holds the flags in their order, by their long names. A bare switch has the value "true".
	given []setting
}

type setting struct{ name, value string }

func isKubectl(program string) bool {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(program)), ".exe") == "kubectl"
}

// parseCommandLine returns nil for any other command, kubectl apply set-last-applied among them.
func parseCommandLine(args []string) (*commandLine, error) {
	if len(args) == 0 || !isKubectl(args[0]) || !isApply(args[1:]) {
		return nil, nil
	}
	c := &commandLine{program: args[0]}
	set := flagSet(&c.connection)
	err := set.ParseAll(args[1:], func(flag *pflag.Flag, value string) error {
		c.given = append(c.given, setting{flag.Name, value})
		return set.Set(flag.Name, value)
	})
	if err != nil {
		return nil, unsure("%v", err)
	}
	c.connection.Overrides.Timeout = "" // it would cut the gate's watches short
	switch {
	case c.on("help"):
		return nil, errors.New("kubectl apply --help deploys nothing")
	case c.on("dry-run"):
		return nil, errors.New("kubectl apply --dry-run deploys nothing, so there is nothing to judge")
	case set.NArg() > 1:
		return nil, fmt.Errorf("kubectl apply takes no arguments, and this command gives it %q; each file needs a -f of its own", set.Arg(1))
	case c.value("filename") == "" && c.value("kustomize") == "":
		return nil, errors.New("kubectl apply needs -f or -k")
	case c.value("subresource") != "":
		return nil, unsure("--subresource applies only a part of each object")
	case c.value("as-user-extra") != "":
		return nil, unsure("the gate cannot connect with --as-user-extra")
	}
	return c, nil
}

func unsure(format string, args ...any) error {
	return fmt.Errorf("the gate cannot be sure what this kubectl apply means: %s; "+
		"to run it all the same, use wait with --deploy, and give the targets", fmt.Sprintf(format, args...))
}

func isApply(args []string) bool {
	set := flagSet(&deployer.Connection{})
	set.ParseErrorsAllowlist.UnknownFlags = true
	// An unknown flag may have swallowed the verb, and a bad value ends the parsing early.
	_ = set.Parse(args)
	if set.NArg() == 0 {
		return slices.Contains(args, "apply")
	}
	return set.Arg(0) == "apply" && !strings.HasSuffix(set.Arg(1), "-last-applied")
}

func flagSet(into *deployer.Connection) *pflag.FlagSet {
	set := connectionFlags(into)
	for _, name := range slices.Concat(flagsWithValue, switches) {
		set.StringP(name, shorthands[name], "", "")
	}
	for _, name := range switches {
		set.Lookup(name).NoOptDefVal = "true"
	}
	return set
}

func connectionFlags(into *deployer.Connection) *pflag.FlagSet {
	set := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&into.Overrides, set, names)
	set.StringVar(&into.Kubeconfig, "kubeconfig", "", "")
	return set
}

// decidesRelease reports whether a flag has a say in which objects go to which cluster.
func decidesRelease(name string) bool {
	return slices.Contains(choosingFlags, name) || connectionFlags(&deployer.Connection{}).Lookup(name) != nil
}

// value returns the last value that a flag was given, or "".
func (c *commandLine) value(name string) string {
	for _, flag := range slices.Backward(c.given) {
		if flag.name == name {
			return flag.value
		}
	}
	return ""
}

func (c *commandLine) on(name string) bool {
	return !slices.Contains([]string{"", "none", "false", "f", "0"}, strings.ToLower(c.value(name)))
}

// files returns what -f names. As in kubectl, one -f may hold a list.
func (c *commandLine) files() []string {
	var files []string
	for _, flag := range c.given {
		if flag.name == "filename" {
			files = append(files, strings.Split(flag.value, ",")...)
		}
	}
	return files
}

// listing returns the command that prints the objects which this one applies, and changes nothing.
// A dry run of apply itself would not do: it prints the cluster's copy of an object that exists.
func (c *commandLine) listing() []string {
	args := []string{c.program, "create", "--dry-run=client", "--validate=false", "--output=json"}
	for _, flag := range c.given {
		if decidesRelease(flag.name) || flag.name == "cache-dir" || flag.name == "kuberc" {
			args = append(args, "--"+flag.name+"="+flag.value)
		}
	}
	return args
}

// managers returns the field managers under which the command may write. Without --field-manager that takes
// all three of kubectl's, because a server-side apply also moves the fields of earlier client-side ones.
func (c *commandLine) managers() []string {
	if name := c.value("field-manager"); name != "" {
		return []string{name}
	}
	return []string{"kubectl-client-side-apply", "kubectl", "kubectl-last-applied"}
}
