# For a CI that cannot reach the cluster: ship this Job and role.yaml with each
# release. The Job is Complete only if the gate passed.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rollout-gate
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rollout-gate
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: rollout-gate
subjects:
  - kind: ServiceAccount
    name: rollout-gate
---
apiVersion: batch/v1
kind: Job
metadata:
  name: gate-checkout-v2 # a Job cannot be changed, so each release needs a new name
spec:
  backoffLimit: 0 # a verdict is final
  ttlSecondsAfterFinished: 86400
  template:
    spec:
      serviceAccountName: rollout-gate
      restartPolicy: Never
      containers:
        - name: gate
          image: registry.example.com/rollout-gate # built from the Dockerfile
          args:
            - wait
            - checkout
            - --strict
            - --image=registry.example.com/checkout:v2
            - --on-failure=abort
            - --dotenv=/dev/termination-log # puts the verdict in the pod's status
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
