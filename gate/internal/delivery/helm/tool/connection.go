package tool

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/OWNER/rollout-gate/gate/internal/deployer"
)

// connectionOf returns the cluster that Helm would talk to. A flag wins over its variable. command may be nil.
func connectionOf(command *commandLine, env []string) deployer.Connection {
	setting := func(flag, variable string) string { return cmp.Or(command.value(flag), getenv(env, variable)) }
	c := deployer.Connection{Kubeconfig: command.value("kubeconfig")}
	cluster, user := &c.Overrides.ClusterInfo, &c.Overrides.AuthInfo
	c.Overrides.Context.Namespace = setting("namespace", "HELM_NAMESPACE")
	c.Overrides.CurrentContext = setting("kube-context", "HELM_KUBECONTEXT")
	cluster.Server = setting("kube-apiserver", "HELM_KUBEAPISERVER")
	cluster.CertificateAuthority = setting("kube-ca-file", "HELM_KUBECAFILE")
	cluster.TLSServerName = setting("kube-tls-server-name", "HELM_KUBETLS_SERVER_NAME")
	// As in Helm, a value that is no boolean counts as false.
	cluster.InsecureSkipTLSVerify, _ = strconv.ParseBool(setting("kube-insecure-skip-tls-verify", "HELM_KUBEINSECURE_SKIP_TLS_VERIFY"))
	user.Token = setting("kube-token", "HELM_KUBETOKEN")
	user.Impersonate = setting("kube-as-user", "HELM_KUBEASUSER")
	user.ImpersonateGroups = strings.FieldsFunc(getenv(env, "HELM_KUBEASGROUPS"), func(r rune) bool { return r == ',' })
	if command.value("kube-as-group") != "" {
		user.ImpersonateGroups = command.flags["kube-as-group"]
	}
	return c
}

// connectionFlags returns the flags that make Helm talk to the cluster that the gate watches. The token is not among them.
func connectionFlags(kubeconfig string, o clientcmd.ConfigOverrides) ([]string, error) {
	if cmp.Or(o.Context.Cluster, o.Context.AuthInfo, o.AuthInfo.ClientCertificate, o.AuthInfo.ClientKey, o.AuthInfo.ImpersonateUID) != "" {
		return nil, errors.New("helm has no flag like --cluster, --user, --client-certificate, --client-key or --as-uid; " +
			"put that setting into a context of the kubeconfig")
	}
	var flags []string
	add := func(flag, value string) {
		if value != "" {
			flags = append(flags, "--"+flag+"="+value)
		}
	}
	add("kubeconfig", kubeconfig)
	add("kube-context", o.CurrentContext)
	add("kube-apiserver", o.ClusterInfo.Server)
	add("kube-ca-file", o.ClusterInfo.CertificateAuthority)
	add("kube-tls-server-name", o.ClusterInfo.TLSServerName)
	if o.ClusterInfo.InsecureSkipTLSVerify {
		add("kube-insecure-skip-tls-verify", "true")
	}
	add("kube-as-user", o.AuthInfo.Impersonate)
	for _, group := range o.AuthInfo.ImpersonateGroups {
		add("kube-as-group", group)
	}
	return flags, nil
}

// quietEnv returns the environment of the gate's own Helm commands. connectionFlags replace the variables that it leaves out.
// The token goes into a variable, where other users of the machine cannot read it.
func quietEnv(env []string, token string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		return strings.HasPrefix(pair, "HELM_KUBE") || strings.HasPrefix(pair, "HELM_DEBUG=")
	})
	if token != "" {
		env = append(env, "HELM_KUBETOKEN="+token)
	}
	return env
}

func getenv(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, found := strings.CutPrefix(pair, name+"="); found {
			return value
		}
	}
	return ""
}
