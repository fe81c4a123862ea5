# Printed by: rollout-gate rbac checkout --on-failure abort
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rollout-gate
rules:
  # Follow the update.
  - apiGroups: ["argoproj.io"]
    resources: ["rollouts"]
    resourceNames: ["checkout"]
    verbs: [get, list, watch]
  # Cross-check the status.
  - apiGroups: ["apps"]
    resources: ["replicasets"]
    verbs: [list, watch]
  # See that the stable Service of a canary with no router is switched.
  - apiGroups: [""]
    resources: ["services"]
    verbs: [list, watch]
  # Audit analysis.
  - apiGroups: ["argoproj.io"]
    resources: ["analysisruns"]
    verbs: [list, watch]
  # Audit experiments.
  - apiGroups: ["argoproj.io"]
    resources: ["experiments"]
    verbs: [list, watch]
  # See routing errors, skipped analysis and failing probes.
  - apiGroups: [""]
    resources: ["events"]
    verbs: [list, watch]
  # Fail early on pods that cannot start.
  - apiGroups: [""]
    resources: ["pods"]
    verbs: [list, watch]
  # Show the log of a failed container; --log-lines 0 does without.
  - apiGroups: [""]
    resources: ["pods/log"]
    verbs: [get]
  # Read a workloadRef's template. With -f, this rule fits the manifests.
  - apiGroups: ["apps"]
    resources: ["deployments"]
    verbs: [list, watch]
  # Promote, abort and retry.
  - apiGroups: ["argoproj.io"]
    resources: ["rollouts/status"]
    resourceNames: ["checkout"]
    verbs: [patch]
