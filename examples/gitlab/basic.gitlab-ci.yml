# Deploy, gate, and announce only a release that passed.
include:
  - local: rollout-gate.yml

stages: [deploy, announce]

variables:
  IMAGE: registry.example.com/checkout:$CI_COMMIT_SHA

deploy:
  extends: .rollout-gate-run
  stage: deploy
  variables:
    ROLLOUT_GATE_DEPLOY: kubectl apply -n shop -f k8s/
    ROLLOUT_GATE_SOAK: 2m
  before_script:
    - sed -i "s|registry.example.com/checkout:.*|$IMAGE|" k8s/rollout.yaml

announce:
  stage: announce
  needs: [deploy]
  script:
    - |
      case "$GATE_VERDICT" in
        passed) echo "Revision $GATE_REVISION is live" ;;
        paused) echo "Revision $GATE_REVISION waits for a person at $GATE_WEIGHT%" ;;
        *) exit 1 ;;
      esac
