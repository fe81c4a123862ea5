package deployer

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

// Connection is what a deploy command and its environment say about the cluster.
type Connection struct {
	Kubeconfig string
	Overrides  clientcmd.ConfigOverrides
}

// setting is one of the gate's connection flags, and the command's value for it.
type setting struct {
	flag    string
	gate    *string
	command string
}

func (c Connection) settings(gate *kube.Config) []setting {
	own, theirs := &gate.Overrides, c.Overrides
	return []setting{
		{"kubeconfig", &gate.Kubeconfig, c.Kubeconfig},
		{"context", &own.CurrentContext, theirs.CurrentContext},
		{"namespace", &own.Context.Namespace, theirs.Context.Namespace},
		{"cluster", &own.Context.Cluster, theirs.Context.Cluster},
		{"user", &own.Context.AuthInfo, theirs.Context.AuthInfo},
		{"server", &own.ClusterInfo.Server, theirs.ClusterInfo.Server},
		{"certificate-authority", &own.ClusterInfo.CertificateAuthority, theirs.ClusterInfo.CertificateAuthority},
		{"tls-server-name", &own.ClusterInfo.TLSServerName, theirs.ClusterInfo.TLSServerName},
		{"token", &own.AuthInfo.Token, theirs.AuthInfo.Token},
		{"as", &own.AuthInfo.Impersonate, theirs.AuthInfo.Impersonate},
		{"as-uid", &own.AuthInfo.ImpersonateUID, theirs.AuthInfo.ImpersonateUID},
		{"client-certificate", &own.AuthInfo.ClientCertificate, theirs.AuthInfo.ClientCertificate},
		{"client-key", &own.AuthInfo.ClientKey, theirs.AuthInfo.ClientKey},
	}
}

// FillIn gives the gate each setting that its own flags leave open.
func (c Connection) FillIn(gate *kube.Config) {
	for _, s := range c.settings(gate) {
		*s.gate = cmp.Or(*s.gate, s.command)
	}
	own := &gate.Overrides
	own.ClusterInfo.InsecureSkipTLSVerify = own.ClusterInfo.InsecureSkipTLSVerify || c.Overrides.ClusterInfo.InsecureSkipTLSVerify
	if len(own.AuthInfo.ImpersonateGroups) == 0 {
		own.AuthInfo.ImpersonateGroups = c.Overrides.AuthInfo.ImpersonateGroups
	}
}

// CheckAgainst returns an error if the gate's flags would make it watch another place than the command deploys to.
// The command never sees those flags, so they must also agree with the defaults that it takes from its kubeconfig.
func (c Connection) CheckAgainst(gate kube.Config) error {
	alone := gate
	alone.Kubeconfig, alone.Overrides = c.Kubeconfig, c.Overrides
	commandsFile := cmp.Or(c.Kubeconfig, gate.KubeconfigEnv, clientcmd.RecommendedHomeFile)
	if gate.Kubeconfig != "" && !isSameFile(gate.Kubeconfig, commandsFile) {
		return disagreement("kubeconfig", "names another file than the command reads")
	}
	for _, s := range c.settings(&gate) {
		bothGiven := *s.gate != "" && s.command != ""
		if bothGiven && *s.gate != s.command && !isSameFile(*s.gate, s.command) {
			return disagreement(s.flag, s.difference())
		}
	}
	commands, err := kube.Connect(alone)
	if err != nil {
		return fmt.Errorf("the command does not get the gate's flags, and without them: %w", err)
	}
	c.FillIn(&gate)
	gates, err := kube.Connect(gate)
	if err != nil {
		return err
	}
	for _, s := range []setting{
		{"context", &gates.Context, commands.Context},
		{"namespace", &gates.Namespace, commands.Namespace},
		{"server or --cluster", new(strings.TrimSuffix(gates.Server(), "/")), strings.TrimSuffix(commands.Server(), "/")},
	} {
		if *s.gate != s.command {
			return disagreement(s.flag, s.difference())
		}
	}
	return nil
}

func (s setting) difference() string {
	if s.flag == "token" {
		return "is not the command's"
	}
	return fmt.Sprintf("gives %q, but the command uses %q", *s.gate, s.command)
}

func disagreement(flag, how string) error {
	return fmt.Errorf("the gate's --%s %s; give that setting only to the command, and the gate takes it from there", flag, how)
}

func isSameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
