package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
)

const exitCodes = `Exit codes:
  0    passed      the update is stable, up, serving and checked, or --until was reached
  1    failed      aborted, failed analysis, deleted, invalid spec, pods that cannot start
  2    error       no judgement: bad usage, no such workload, no access, cluster out of reach
  3    paused      waiting for a person (0 under --on-pause pass)
  4    stalled     should be moving and is not
  5    unverified  a check was cut short, skipped or inconclusive; under --strict, a proof is unknown
  6    superseded  another update took over
  7    timeout     --timeout ran out, or the expected update never came
  130  cancelled   by SIGINT; 143 for SIGTERM

Each flag is also an environment variable: --on-pause is ROLLOUT_GATE_ON_PAUSE.
Lists there are separated by newlines. A duration is 90s, 10m, 1h30m, or bare seconds.`

const namesItsUpdate = `Say which update with --revision, --image, --annotation or -f. If another has taken over,
nothing is changed. It is safe to run twice.

`

const undoExitCodes = `Exit codes:
  0    done        traffic is back on a stable revision
  2    error       bad usage, no such workload, no access, cluster out of reach
  4    stalled     it could not be done, or not to its end; the report says what is left
  6    superseded  another update has taken over, and was left as it is
  7    timeout     the named revision does not exist yet
  130  cancelled   by SIGINT; 143 for SIGTERM`

// liveCommands are the commands that follow a release in a cluster.
var liveCommands = []string{"run", "wait", "abort", "retry", "rollback"}

func commandNamed(name string) judge.Command {
	if name == "run" || name == "wait" {
		return judge.Wait
	}
	return judge.Command(name)
}

func (in *invocation) commands() *cobra.Command {
	root := &cobra.Command{
		Use:           "rollout-gate",
		Long:          "rollout-gate follows a Kubernetes release to its end, and exits with a verdict.\n\n" + exitCodes,
		Example:       "  rollout-gate run -- helm upgrade --install shop ./chart -n shop --set tag=v42",
		Version:       in.Version, // with no template: one would keep the linker from dropping 3 MB
		SilenceErrors: true, SilenceUsage: true,
		// An empty command line must not exit 0 in a pipeline.
		RunE: func(command *cobra.Command, _ []string) error {
			_, _ = fmt.Fprintln(in.Stderr, command.UsageString())
			return errors.New("no command was given")
		},
	}
	root.SetIn(in.Stdin)
	root.SetOut(in.Stdout)
	root.SetErr(in.Stderr)
	for _, command := range []*cobra.Command{{
		Use:   "run [[KIND/]NAME...] [flags] -- COMMAND [ARG...]",
		Short: "Run a deploy command, and follow what it changes to a verdict",
		Long: "Run a deploy command, and follow what it changes to a verdict. For helm upgrade, helm install and\n" +
			"kubectl apply, the gate learns the cluster, the namespace and the workloads from the command.\n" +
			"For any other command, name the workloads, or choose them with -l or -f.\n" +
			"--strict and --together are on, and --soak is 30s; --strict=false, --together=false and --soak 0 undo that.\n\n" + exitCodes,
		Example: "  rollout-gate run -- helm upgrade --install shop ./chart -n shop --set tag=v42\n" +
			"  rollout-gate run --check ./smoke-test --on-failure rollback -- kubectl apply -k overlays/prod\n" +
			"  rollout-gate run -n shop -l app=shop -- ./deploy.sh",
		Run: in.follow,
	}, {
		Use:        "wait [KIND/]NAME... [flags]",
		Short:      "Follow workloads to a verdict",
		SuggestFor: []string{"status"}, // the command that it takes the place of
		Long: "Follow workloads to a verdict. Name them as NAME for a Rollout, or as deployment/NAME, statefulset/NAME,\n" +
			"daemonset/NAME or job/NAME; or choose them with -l or -f, and --kinds.\n" +
			"Say which update you mean with --deploy, --image, --annotation, --revision or -f: without one,\n" +
			"an update that has not been applied yet cannot be told from one that is over.\n\n" + exitCodes,
		Example: "  rollout-gate wait -l app=shop --strict --image shop:v42 --deploy 'helm upgrade shop ./chart' --soak 2m --on-failure rollback\n" +
			"  rollout-gate wait checkout -n shop --strict --image checkout:v42\n" +
			"  helm template shop ./chart | rollout-gate wait -n shop --strict -f - --on-failure abort\n" +
			"  rollout-gate wait checkout --strict --revision 12 --on-pause promote --until weight=50\n" +
			"  rollout-gate wait --strict --argocd-app shop --git-revision \"$(git rev-parse HEAD)\"",
		Run:               in.follow,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, {
		Use:               "abort NAME... [flags]",
		Short:             "Abort one update of a Rollout, and wait until traffic is back",
		Long:              "Abort one update of a Rollout, and wait until traffic is back on the stable revision.\n" + namesItsUpdate + undoExitCodes,
		Example:           "  rollout-gate abort checkout -n shop --revision 12",
		Run:               in.follow,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, {
		Use:               "retry NAME... [flags]",
		Short:             "Start an aborted update again, and follow it to a verdict",
		Long:              "Start an aborted update of a Rollout again from its first step, and follow it as wait does.\n" + namesItsUpdate + exitCodes,
		Example:           "  rollout-gate retry checkout -n shop --strict --image checkout:v42",
		Run:               in.follow,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, {
		Use:               "rollback [KIND/]NAME... [flags]",
		Short:             "Replace one update with the template that was stable before it",
		Long:              "Replace one update with a pod template that is known to have been stable, skip the steps,\nand wait until that has the traffic.\n" + namesItsUpdate + undoExitCodes,
		Example:           "  rollout-gate rollback checkout -n shop --revision 12\n  rollout-gate rollback deployment/cart -n shop --revision 7 --to-revision 5",
		Run:               in.follow,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, {
		Use:   "replay FILE [flags]",
		Short: "Judge a recording, with no cluster and no waiting",
		Long: "Judge a recording made by wait --record; - reads standard input. It uses the recorded flags,\n" +
			"and a flag given here wins. It never writes to a cluster.\n\n" + exitCodes,
		Example: "  rollout-gate replay examples/recordings/analysis-cut-short.jsonl",
		Run:     in.replay,
	}, {
		Use:               "rbac [[KIND/]NAME...] [flags] [-- COMMAND [ARG...]]",
		Short:             "Print the least Role for these flags",
		Long:              "Print the least Role with which wait, or the command that --command names, can do all that\nthese flags ask. It takes the same arguments, contacts no cluster, and runs no command.\nA command after -- stands for --command run. With --argocd-app, it prints lines of Argo CD's policy.",
		Example:           "  rollout-gate rbac checkout -n shop --on-failure abort | kubectl apply -f -",
		Run:               in.rbac,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, {
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { _, _ = fmt.Fprintln(in.Stdout, "rollout-gate", in.Version) },
	}} {
		scope := scopes[command.Name()]
		if scope != 0 {
			command.SetUsageFunc(printUsage)
		}
		in.declare(command.Flags(), command.Name())
		for _, f := range flagsOf(scope) {
			if f.choices != nil {
				_ = command.RegisterFlagCompletionFunc(f.name, cobra.FixedCompletions(f.choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
			}
			// A command that writes parses these only to say why it cannot go through Argo CD.
			if slices.Contains([]string{"run", "abort", "retry", "rollback"}, command.Name()) && (strings.HasPrefix(f.name, "argocd-") || f.name == "git-revision") {
				command.Flags().Lookup(f.name).Hidden = true
			}
		}
		root.AddCommand(command)
	}
	return root
}
