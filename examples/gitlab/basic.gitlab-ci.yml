# Deploy, gate, and announce only a release that passed.
include:
  - local: rollout-gate.yml

stages: [deploy, gate, announce]

variables:
  IMAGE: registry.example.com/checkout:$CI_COMMIT_SHA

deploy:
  stage: deploy
  image: registry.example.com/kubectl # any image with kubectl and a shell
  script:
    - sed "s|registry.example.com/checkout:.*|$IMAGE|" k8s/rollout.yaml | kubectl apply -n shop -f -

gate:
  extends: .rollout-gate
  stage: gate
  variables:
    ROLLOUT: checkout
    ROLLOUT_GATE_NAMESPACE: shop
    ROLLOUT_GATE_IMAGE: $IMAGE

announce:
  stage: announce
  needs: [gate]
  script:
    - |
      case "$GATE_VERDICT" in
        passed) echo "Revision $GATE_REVISION is live" ;;
        paused) echo "Revision $GATE_REVISION waits for a person at $GATE_WEIGHT%" ;;
        *) exit 1 ;;
      esac
