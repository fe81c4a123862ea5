# 20%, smoke test, approval, 100%, for a Rollout like ../rollouts/staged.yaml.
include:
  - local: rollout-gate.yml

stages: [deploy, canary, smoke-test, production]

variables:
  IMAGE: registry.example.com/checkout:$CI_COMMIT_SHA

deploy:
  stage: deploy
  image: registry.example.com/kubectl # any image with kubectl and a shell
  script:
    - sed "s|registry.example.com/checkout:.*|$IMAGE|" k8s/rollout.yaml | kubectl apply -n shop -f -

canary:
  extends: .rollout-gate
  stage: canary
  allow_failure: false
  script:
    - rollout-gate wait checkout -n shop --strict --image "$IMAGE" --until weight=20 --on-failure abort

smoke-test:
  stage: smoke-test
  script:
    - ./smoke-test.sh

production:
  extends: .rollout-gate
  stage: production
  needs: [canary, smoke-test]
  environment: production
  when: manual
  allow_failure: false
  # GATE_REVISION comes from the canary job. If another update took over since,
  # the verdict is superseded and nothing is promoted.
  script:
    - rollout-gate wait checkout -n shop --strict --revision "$GATE_REVISION" --on-pause promote --on-failure abort
