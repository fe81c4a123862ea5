package runner

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// address is the settings that lead a command to the run's cluster. It never holds a credential.
type address struct{ kubeconfig, context, server string }

// clusterCommand matches a command in advice that is about one namespace of the cluster.
var clusterCommand = regexp.MustCompile("`(rollout-gate|kubectl|helm) [^`]* (-n |--namespace)[^`]*`")

// addressOfRecording takes the recorded name of the cluster for a context, unless it is a server's URL.
func addressOfRecording(cluster string) address {
	if strings.Contains(cluster, "://") {
		return address{}
	}
	return address{context: cluster}
}

// addTo puts the settings into each command that the run advises. The context is always
// named, since the advice may be pasted on a machine whose current context is another.
func (a address) addTo(run result.Run) result.Run {
	run.Next = a.complete(run.Next)
	run.Rollouts, run.NotTakenBack = slices.Clone(run.Rollouts), slices.Clone(run.NotTakenBack)
	for i := range run.Rollouts {
		run.Rollouts[i].Next = a.complete(run.Rollouts[i].Next)
	}
	for i := range run.NotTakenBack {
		run.NotTakenBack[i].Detail = a.complete(run.NotTakenBack[i].Detail)
	}
	if run.UndoArguments != "" {
		run.UndoArguments += a.flags("rollout-gate", run.UndoArguments)
	}
	return run
}

func (a address) complete(advice string) string {
	return clusterCommand.ReplaceAllStringFunc(advice, func(quoted string) string {
		command := strings.Trim(quoted, "`")
		program, _, _ := strings.Cut(command, " ")
		return "`" + command + a.flags(program, command) + "`"
	})
}

// flags spells the settings that the command lacks, as that program takes them.
func (a address) flags(program, command string) string {
	context, server := "--context", "--server"
	if program == "helm" {
		context, server = "--kube-context", "--kube-apiserver"
	}
	var flags strings.Builder
	for _, f := range []struct{ name, value string }{{"--kubeconfig", a.kubeconfig}, {context, a.context}, {server, a.server}} {
		if f.value != "" && !strings.Contains(command, " "+f.name) {
			quoted, _ := syntax.Quote(f.value, syntax.LangBash) // only a NUL cannot be quoted
			flags.WriteString(" " + f.name + " " + cmp.Or(quoted, "''"))
		}
	}
	return flags.String()
}
