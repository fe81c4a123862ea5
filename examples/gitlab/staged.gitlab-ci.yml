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
    - rollout-gate wait checkout -n shop --strict --image "$IMAGE" --until weight=20 --on-failure abort || exit $?

smoke-test:
  stage: smoke-test
  script:
    - ./smoke-test.sh

# GATE_REVISIONS comes from the canary job. If another update has taken over since,
# each job below ends as superseded, and changes nothing.
production:
  extends: .rollout-gate
  stage: production
  needs: [canary, smoke-test]
  environment: production
  when: manual
  allow_failure: false
  script:
    - rollout-gate wait checkout -n shop --strict --revision "$GATE_REVISIONS" --on-pause promote --soak 2m --on-failure rollback || exit $?

# After a failed smoke test, the update would stay at 20%.
abort:
  extends: .rollout-gate
  stage: production
  needs: [canary, smoke-test]
  when: on_failure
  allow_failure: false
  script:
    - rollout-gate abort checkout -n shop --strict --revision "$GATE_REVISIONS" || exit $?

# To refuse the release, run this in place of production.
refuse:
  extends: abort
  when: manual
  allow_failure: true # or the pipeline would wait for this job, too
