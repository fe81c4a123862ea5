#!/bin/sh
# Release an image at once, skipping the Rollout's steps and analysis on purpose.
# The report warns of the skipped checks. Every other proof is still needed.
set -eu
export IMAGE="${1:?usage: hotfix.sh IMAGE}"

# What "kubectl argo rollouts promote --full" does, but only to an update with this image.
export PROMOTE_FULLY='[
  {"op": "test", "path": "/spec/template/spec/containers/0/image", "value": "'"$IMAGE"'"},
  {"op": "add", "path": "/status/promoteFull", "value": true}]'
# The controller clears that request when it first sees a new template, so it must come later.
export OBSERVED='{{eq (print .metadata.generation) .status.observedGeneration}}'

exec rollout-gate run checkout -n shop --image "$IMAGE" --on-unverified warn \
  --soak 2m --on-failure rollback -- sh -ec '
    sed "s|registry.example.com/checkout:.*|$IMAGE|" k8s/rollout.yaml | kubectl apply -n shop -f -
    until kubectl get rollout checkout -n shop -o go-template="$OBSERVED" | grep -qx true; do sleep 1; done
    kubectl patch rollout checkout -n shop --subresource=status --type=json -p "$PROMOTE_FULLY"'
