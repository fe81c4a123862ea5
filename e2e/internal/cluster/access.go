package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Access is the content of a kubeconfig. Start from Admin or Identity, and
// change Server and CA to go through a proxy.
type Access struct {
	Server    string
	CA        []byte // PEM
	Namespace string
	Token     string
	Exec      *clientcmdapi.ExecConfig // if set, it is used in place of Token
}

// Admin returns unrestricted access that defaults to this namespace.
func (n *Namespace) Admin() Access {
	access := n.cluster.admin
	access.Namespace = n.Name
	return access
}

// WriteKubeconfig writes a new kubeconfig in Dir and returns its path.
func (c *Cluster) WriteKubeconfig(access Access) (string, error) {
	const name = "e2e"
	user := &clientcmdapi.AuthInfo{Token: access.Token}
	if access.Exec != nil {
		user = &clientcmdapi.AuthInfo{Exec: access.Exec}
	}
	path := filepath.Join(c.Dir, "kubeconfig-"+rand.Text()[:8])
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: access.Server, CertificateAuthorityData: access.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: access.Namespace}},
		CurrentContext: name,
	}, path)
}

// Identity creates a ServiceAccount with a Role that holds only the given rules,
// and returns its access once they are in force.
func (n *Namespace) Identity(name string, rules ...rbacv1.PolicyRule) (Access, error) {
	ctx, cancel := n.context()
	defer cancel()
	accounts := n.cluster.Client.CoreV1().ServiceAccounts(n.Name)
	if _, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
		return Access{}, err
	}
	if len(rules) > 0 {
		if err := n.grant(ctx, name, rules); err != nil {
			return Access{}, fmt.Errorf("grant a role to %s: %w", name, err)
		}
	}
	request, err := accounts.CreateToken(ctx, name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return Access{}, err
	}
	access := n.Admin()
	access.Token = request.Status.Token
	return access, nil
}

func (n *Namespace) grant(ctx context.Context, account string, rules []rbacv1.PolicyRule) error {
	rbac, meta := n.cluster.Client.RbacV1(), metav1.ObjectMeta{Name: account}
	if _, err := rbac.Roles(n.Name).Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: rules}, metav1.CreateOptions{}); err != nil {
		return err
	}
	if _, err := rbac.RoleBindings(n.Name).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: meta,
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: account, Namespace: n.Name}},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: account},
	}, metav1.CreateOptions{}); err != nil {
		return err
	}

	// The authorizer reads a cache. The Role reaches it whole, so one rule tells.
	rule := rules[0]
	attributes := &authorizationv1.ResourceAttributes{Namespace: n.Name, Verb: rule.Verbs[0], Group: rule.APIGroups[0]}
	attributes.Resource, attributes.Subresource, _ = strings.Cut(rule.Resources[0], "/")
	if len(rule.ResourceNames) > 0 {
		attributes.Name = rule.ResourceNames[0]
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "system:serviceaccount:" + n.Name + ":" + account,
		ResourceAttributes: attributes,
	}}
	return wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		answer, err := n.cluster.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		return err == nil && answer.Status.Allowed, err
	})
}
