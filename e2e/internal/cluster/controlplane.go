package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

const loopback = "127.0.0.1"

// RestartAPIServer kills the API server, and brings it back on the same address
// and data. Every scenario on the cluster notices.
func (c *Cluster) RestartAPIServer() error {
	c.apiServer.stop()
	return c.apiServer.start(c.life, c.apiServerReady)
}

func (c *Cluster) startControlPlane(ctx context.Context) error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	etcdURL, peerURL := "http://"+loopback+":"+ports[0], "http://"+loopback+":"+ports[1]
	if err := c.createCredentials("https://" + loopback + ":" + ports[2]); err != nil {
		return err
	}
	if err := c.connect(); err != nil {
		return err
	}

	etcd := c.add(&process{name: "etcd", program: tools.Etcd, args: []string{
		"--data-dir=etcd", "--unsafe-no-fsync",
		"--listen-client-urls=" + etcdURL, "--advertise-client-urls=" + etcdURL,
		"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=default=" + peerURL,
		// A lone member still sits out an election timeout before it serves.
		"--heartbeat-interval=50", "--election-timeout=250",
	}})
	if err := etcd.start(ctx, etcd.logs("ready to serve client requests")); err != nil {
		return err
	}

	c.apiServer = c.add(&process{name: "kube-apiserver", program: tools.APIServer, args: []string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=" + loopback, "--secure-port=" + ports[2],
		// Endpoints may not hold a loopback address.
		"--advertise-address=" + loopback, "--endpoint-reconciler-type=none",
		"--tls-cert-file=serving.crt", "--tls-private-key-file=serving.key",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		// No controller creates the default ServiceAccount that the first plugin
		// demands, or lifts the taint that the second puts on a new node.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--kubelet-preferred-address-types=InternalIP",
		// The only 429 that a test sees should be one that it injected.
		"--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0",
		"--profiling=false",
	}})
	return c.apiServer.start(ctx, c.apiServerReady)
}

func (c *Cluster) apiServerReady(ctx context.Context) error {
	return c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
}

func (c *Cluster) startManager(ctx context.Context) error {
	controllers := "replicaset,deployment,statefulset,daemonset,job,ttl-after-finished,garbagecollector,namespace,resourcequota"
	if c.real || c.version == NoArgo {
		controllers += ",persistentvolume-binder"
	}
	if c.real {
		controllers += ",attachdetach"
	}
	manager := c.add(&process{name: "kube-controller-manager", program: tools.ControllerManager, args: []string{
		"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--controllers=" + controllers,
		// The default is a folder of the machine, which it would create.
		"--flex-volume-plugin-dir=" + filepath.Join(c.Dir, "volume-plugins"),
		"--kube-api-qps=2000", "--kube-api-burst=4000",
		"--concurrent-replicaset-syncs=20", "--concurrent-job-syncs=10",
	}})
	return manager.start(ctx, manager.logs("Proceeding to collect garbage"))
}

func (c *Cluster) createCredentials(server string) error {
	chain, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, nil)
	if err != nil {
		return err
	}
	accountKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	c.admin = Access{Server: server, CA: chain, Token: rand.Text()}
	for name, data := range map[string][]byte{
		"serving.crt":  chain,
		"serving.key":  key,
		"accounts.key": accountKey,
		"tokens.csv":   fmt.Appendf(nil, "%s,admin,admin,system:masters\n", c.admin.Token),
	} {
		if err := os.WriteFile(filepath.Join(c.Dir, name), data, 0o600); err != nil {
			return err
		}
	}
	c.Kubeconfig, err = c.WriteKubeconfig(c.admin)
	return err
}

func (c *Cluster) connect() (err error) {
	c.config = &rest.Config{
		Host:            c.admin.Server,
		BearerToken:     c.admin.Token,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.admin.CA},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
	if c.Client, err = kubernetes.NewForConfig(c.config); err != nil {
		return err
	}
	c.dynamic, err = dynamic.NewForConfig(c.config)
	return err
}

// freePorts picks from below the ephemeral range, where no outgoing connection
// can take a port while its server is starting or restarting.
func freePorts(n int) ([]string, error) {
	var ports []string
	for range 100 {
		port := strconv.Itoa(20000 + mathrand.IntN(10000))
		listener, err := net.Listen("tcp", net.JoinHostPort(loopback, port))
		if err != nil {
			continue
		}
		defer func() { _ = listener.Close() }() // held, so that it is not picked twice
		if ports = append(ports, port); len(ports) == n {
			return ports, nil
		}
	}
	return nil, errors.New("found no free loopback ports")
}
