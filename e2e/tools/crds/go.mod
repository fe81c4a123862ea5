// This module builds nothing. It pins the modules whose CRDs the scenarios install.
module github.com/OWNER/rollout-gate/e2e/tools/crds

go 1.26.1

require (
	github.com/cert-manager/cert-manager v1.21.3
	github.com/external-secrets/external-secrets v1.3.2
	sigs.k8s.io/gateway-api v1.4.1
)
