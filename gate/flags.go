package gate

import (
	"cmp"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
)

// group is a set of related flags. A command accepts all of a group or none of it.
type group int

const (
	// choosing flags say which workloads to follow.
	choosing group = 1 << iota
	// judging flags can change the verdict of any command.
	judging
	// reporting flags say where the result goes.
	reporting
	// live flags mean nothing without a cluster.
	live
	// following flags say how to follow an update, which abort and rollback do not.
	following
	// The rest have one flag each, which few commands take.
	syncing
	deploying
	checking
	restoring
	describing

	// recordable are the groups that a recording keeps.
	recordable = judging | following | syncing | restoring
	common     = choosing | judging | reporting | live
	every      = common | recordable | deploying | checking | describing
)

// scopes gives the groups of flags that each command accepts.
var scopes = map[string]group{
	"run":      common | following | syncing | deploying | checking | restoring,
	"wait":     common | following | syncing | deploying | checking | restoring,
	"retry":    common | following | checking,
	"abort":    common,
	"rollback": common | restoring,
	"rbac":     every,
	"replay":   recordable | reporting,
}

// flag is a command-line flag, an environment variable and an action input in one.
type flag struct {
	group       group
	name, short string
	// value names the argument in the help; empty for a switch.
	value string
	// fallback is the default, written as a user would type it.
	fallback string
	// underRun is the default of the command run, if that has another.
	underRun string
	usage    string
	choices  []string
	list     bool
	// mayBeEmpty allows "" on the command line, as kubectl does. For other flags
	// it usually comes from an unset shell variable, and ignoring it could pass the wrong update.
	mayBeEmpty bool
	// safeguard marks a flag whose loss would widen what the gate passes or promotes,
	// so that a variable or input that is set but empty is not taken for an unset one.
	safeguard bool
	set       func(o *options, value string) error
}

var flags = []flag{
	{group: choosing, name: "namespace", short: "n", value: "NAME", mayBeEmpty: true, usage: "Namespace of the workloads (default: that of the kubeconfig context)",
		set: setNamespace},
	{group: choosing, name: "selector", short: "l", value: "SELECTOR", usage: "Follow the workloads that match this label selector",
		set: setSelector},
	{group: choosing, name: "filename", short: "f", value: "PATH", list: true, safeguard: true, usage: "Follow the workloads in this file, folder or - for standard input, and expect their pod templates",
		set: appendTo(func(o *options) *[]string { return &o.Filenames })},
	{group: choosing, name: "kinds", value: "LIST|all", list: true, usage: "The kinds that -f and -l choose, of rollout, deployment, statefulset, daemonset and job (default: rollout; all under --strict, and for run)",
		set: addKinds},
	{group: choosing, name: "argocd-app", value: "[NAMESPACE/]NAME", list: true, safeguard: true, usage: "Follow this Argo CD app and its workloads, through Argo CD and with no kubeconfig",
		set: addApps},
	{group: choosing, name: "git-revision", value: "SHA", safeguard: true, usage: "Expect Argo CD to apply this commit of the repository that the app tracks",
		set: setCommit},

	{group: judging, name: "strict", underRun: "true", usage: "Pass only when every proof is in hand, and take doubtful settings for errors",
		set: boolean(func(o *options) *bool { return &o.Judge.Strict })},
	{group: judging, name: "image", value: "[CONTAINER=]REF", list: true, safeguard: true, usage: "Expect this image in the pod template",
		set: addImage},
	{group: judging, name: "annotation", value: "KEY=VALUE", list: true, safeguard: true, usage: "Expect this annotation on the workload or its pod template",
		set: addAnnotation},
	{group: judging, name: "revision", value: "[[[NAMESPACE/]KIND/]NAME=]N", list: true, safeguard: true, usage: "Expect this revision; with several workloads, say of which, or give the output revisions",
		set: addRevisions},
	{group: syncing, name: "sync-timeout", value: "DURATION", fallback: "10m", usage: "How long the expected update, or the workload itself, may take to appear",
		set: duration(0, func(o *options) *time.Duration { return &o.Judge.SyncTimeout })},
	{group: judging, name: "timeout", value: "DURATION", fallback: "1h", usage: "Bound on the whole run; 0 for none",
		set: duration(0, func(o *options) *time.Duration { return &o.Judge.Timeout })},
	{group: judging, name: "progress-deadline", value: "DURATION", usage: "How long the update may make no progress, pauses and analysis not counted (default: the workload's progressDeadlineSeconds, or 10m)",
		set: duration(time.Millisecond, func(o *options) *time.Duration { return &o.Judge.ProgressDeadline })},
	{group: judging, name: "grace", value: "DURATION", fallback: "60s", usage: "How long a fault that may heal must last",
		set: duration(0, func(o *options) *time.Duration { return &o.Judge.Grace })},
	{group: judging, name: "max-outage", value: "DURATION", fallback: "5m", usage: "How long the cluster may be out of reach",
		set: duration(0, func(o *options) *time.Duration { return &o.MaxOutage })},
	{group: following, name: "on-pause", choices: []string{"wait", "exit", "pass", "promote"}, fallback: "wait", usage: "What to do at a pause that needs a person",
		set: text(func(o *options) *judge.OnPause { return &o.Judge.OnPause })},
	{group: following, name: "until", value: "step=N|weight=W", safeguard: true, usage: "Pass at the first manual canary pause at or beyond this step or weight",
		set: setUntil},
	{group: following, name: "on-failure", choices: []string{"none", "abort", "rollback"}, fallback: "none", usage: "What to do after failed, stalled or unverified",
		set: text(func(o *options) *judge.OnFailure { return &o.Judge.OnFailure })},
	{group: following, name: "on-unverified", choices: []string{"fail", "warn"}, fallback: "fail", usage: "What to do when analysis is cut short, skipped or inconclusive",
		set: func(o *options, v string) error { o.Judge.WarnUnverified = v == "warn"; return nil }},
	{group: following, name: "soak", value: "DURATION", fallback: "0", underRun: "30s", usage: "Keep watching the pods for this long after the other proofs hold",
		set: duration(0, func(o *options) *time.Duration { return &o.Judge.Soak })},
	{group: following, name: "together", underRun: "true", usage: "Treat the workloads as one release: promote them in step, and end all at the first bad verdict",
		set: boolean(func(o *options) *bool { return &o.Judge.Together })},
	{group: deploying, name: "deploy", value: "COMMAND", safeguard: true, usage: "Run this through the shell once the gate is watching, and follow what it changes",
		set: func(o *options, v string) error { o.Deploy.Line, o.Judge.Deploy = v, true; return nil }},
	{group: checking, name: "check", value: "COMMAND", list: true, safeguard: true,
		usage: "Run this test through the shell before each promotion, and before and after the soak; implies --together",
		set:   appendTo(func(o *options) *[]string { return &o.Checks })},
	{group: restoring, name: "to-revision", value: "[[[NAMESPACE/]KIND/]NAME=]N", list: true, mayBeEmpty: true,
		usage: "The revision to go back to, or the output previous-revisions (default: one that is known to have been stable)",
		set:   addToRevisions},
	{group: describing, name: "command", choices: liveCommands, fallback: "wait", usage: "The command that the Role is for",
		set: func(o *options, v string) error { o.Judge.Command = commandNamed(v); return nil }},
	{group: judging, name: "log-lines", value: "N", fallback: "25", usage: "Lines of log to show for each failing container; 0 for none",
		set: integer(0, 1000, func(o *options) *int { return &o.LogLines })},

	{group: reporting, name: "output", short: "o", choices: []string{"text", "json"}, fallback: "text", usage: "Form of the result on standard output",
		set: func(o *options, v string) error { o.JSON = v == "json"; return nil }},
	{group: reporting, name: "result-file", value: "FILE", mayBeEmpty: true, usage: "Write the result as JSON",
		set: text(func(o *options) *string { return &o.ResultFile })},
	{group: reporting, name: "junit", value: "FILE", mayBeEmpty: true, usage: "Write a JUnit report, with a case for each workload and metric",
		set: text(func(o *options) *string { return &o.JUnit })},
	{group: reporting, name: "dotenv", value: "FILE", mayBeEmpty: true, usage: "Write GATE_VERDICT and the other outputs as a dotenv report",
		set: text(func(o *options) *string { return &o.Dotenv })},
	{group: reporting, name: "markdown", value: "FILE", mayBeEmpty: true, usage: "Write the summary page as Markdown",
		set: text(func(o *options) *string { return &o.Markdown })},
	{group: live, name: "record", value: "FILE", mayBeEmpty: true, usage: "Write a recording for replay",
		set: text(func(o *options) *string { return &o.Record })},

	connection("argocd-server", "", "HOST", "Address of Argo CD (default: ARGOCD_SERVER); ARGOCD_OPTS gives the other connection options",
		func(o *options) *string { return &o.ArgoCD.Server }),
	connection("argocd-token", "", "TOKEN", "Argo CD token (default: ARGOCD_AUTH_TOKEN); prefer the variable, since arguments show in logs",
		func(o *options) *string { return &o.ArgoCD.Token }),
	connection("kubeconfig", "", "FILE", "Kubeconfig file (default: KUBECONFIG, then ~/.kube/config, then in-cluster credentials)",
		func(o *options) *string { return &o.Cluster.Kubeconfig }),
	connection("context", "", "NAME", "Kubeconfig context",
		func(o *options) *string { return &o.Cluster.Overrides.CurrentContext }),
	connection("cluster", "", "NAME", "Kubeconfig cluster",
		func(o *options) *string { return &o.Cluster.Overrides.Context.Cluster }),
	connection("user", "", "NAME", "Kubeconfig user",
		func(o *options) *string { return &o.Cluster.Overrides.Context.AuthInfo }),
	connection("server", "s", "URL", "Address of the API server",
		func(o *options) *string { return &o.Cluster.Overrides.ClusterInfo.Server }),
	connection("token", "", "TOKEN", "Bearer token; prefer the environment variable, since arguments show in logs",
		func(o *options) *string { return &o.Cluster.Overrides.AuthInfo.Token }),
	connection("as", "", "USER", "User to impersonate",
		func(o *options) *string { return &o.Cluster.Overrides.AuthInfo.Impersonate }),
	connection("as-uid", "", "UID", "UID to impersonate",
		func(o *options) *string { return &o.Cluster.Overrides.AuthInfo.ImpersonateUID }),
	{group: live, name: "as-group", value: "GROUP", list: true, usage: "Group to impersonate",
		set: appendTo(func(o *options) *[]string { return &o.Cluster.Overrides.AuthInfo.ImpersonateGroups })},
	connection("certificate-authority", "", "FILE", "CA certificate of the API server",
		func(o *options) *string { return &o.Cluster.Overrides.ClusterInfo.CertificateAuthority }),
	connection("client-certificate", "", "FILE", "Client certificate",
		func(o *options) *string { return &o.Cluster.Overrides.AuthInfo.ClientCertificate }),
	connection("client-key", "", "FILE", "Client key",
		func(o *options) *string { return &o.Cluster.Overrides.AuthInfo.ClientKey }),
	connection("tls-server-name", "", "NAME", "Name to expect in the API server's certificate",
		func(o *options) *string { return &o.Cluster.Overrides.ClusterInfo.TLSServerName }),
	{group: live, name: "insecure-skip-tls-verify", usage: "Do not check the API server's certificate",
		set: boolean(func(o *options) *bool { return &o.Cluster.Overrides.ClusterInfo.InsecureSkipTLSVerify })},
	{group: live, name: "request-timeout", value: "DURATION", fallback: "10s", usage: "How long a request other than a watch may stay silent before it is tried again",
		set: duration(0, func(o *options) *time.Duration { return &o.Cluster.RequestTimeout })},
}

func connection(name, short, value, usage string, field func(*options) *string) flag {
	return flag{group: live, name: name, short: short, value: value, usage: usage, mayBeEmpty: true, set: text(field)}
}

// flagsFor returns the flags of a scope with the defaults that a command gives them.
func flagsFor(command string, scope group) []flag {
	chosen := flagsOf(scope)
	for i, f := range chosen {
		if command == "run" {
			chosen[i].fallback = cmp.Or(f.underRun, f.fallback)
		}
	}
	return chosen
}

func flagsOf(scope group) []flag {
	return slices.DeleteFunc(slices.Clone(flags), func(f flag) bool { return f.group&scope == 0 })
}

func flagNames(scope group) []string {
	var names []string
	for _, f := range flagsOf(scope) {
		names = append(names, f.name)
	}
	return names
}
