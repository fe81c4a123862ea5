#!/bin/sh
# Release an image to several clusters in turn. The first that does not pass ends the
# script with the gate's exit code, so the clusters after it never get the image.
set -eu
: "${2:?usage: clusters.sh IMAGE CONTEXT...}"
export IMAGE="$1" CONTEXT
shift

for CONTEXT in "$@"; do
  # The gate's --context does not reach the deploy command, which needs its own.
  rollout-gate wait checkout -n shop --context "$CONTEXT" --strict --image "$IMAGE" --soak 2m --on-failure rollback \
    --deploy 'sed "s|registry.example.com/checkout:.*|$IMAGE|" k8s/rollout.yaml | kubectl apply -n shop --context "$CONTEXT" -f -'
done
