#!/bin/sh
# Release an image to several clusters in turn. The first that does not pass ends the
# script with the gate's exit code, so the clusters after it never get the image.
set -eu
: "${2:?usage: clusters.sh IMAGE CONTEXT...}"
image=$1
shift

for context in "$@"; do
  sed "s|registry.example.com/checkout:.*|$image|" k8s/rollout.yaml |
    rollout-gate run --soak 2m --on-failure rollback -- kubectl apply -n shop --context "$context" -f -
done
