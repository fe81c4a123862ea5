package faultproxy

import "github.com/OWNER/rollout-gate/e2e/internal/cluster"

// Interpose starts a proxy in front of the API server that access names, and
// changes access to go through it.
func Interpose(access *cluster.Access) (*Proxy, error) {
	proxy, err := Start(access.Server, access.CA)
	if err != nil {
		return nil, err
	}
	access.Server, access.CA = proxy.URL, proxy.CA
	return proxy, nil
}
