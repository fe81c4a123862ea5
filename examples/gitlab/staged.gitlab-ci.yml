# If a smoke test can decide, one job is enough:
#   rollout-gate run --check ./smoke-test.sh --on-pause promote --on-failure rollback -- kubectl apply -n shop -f k8s/
# This pipeline adds a person: 20%, smoke test, approval, 100%, for a Rollout like ../rollouts/staged.yaml.
include:
  - local: rollout-gate.yml

stages: [canary, production]

variables:
  IMAGE: registry.example.com/checkout:$CI_COMMIT_SHA

canary:
  extends: .rollout-gate-run
  stage: canary
  allow_failure: false
  script:
    - sed -i "s|registry.example.com/checkout:.*|$IMAGE|" k8s/rollout.yaml
    - rollout-gate run --check ./smoke-test.sh --until weight=20 --soak 2m --on-failure abort -- kubectl apply -n shop -f k8s/ || exit $?

# GATE_REVISIONS comes from the canary job. If another update has taken over since,
# each job below ends as superseded, and changes nothing.
production:
  extends: .rollout-gate
  stage: production
  needs: [canary]
  environment: production
  when: manual
  allow_failure: false
  script:
    - rollout-gate wait checkout -n shop --strict --revision "$GATE_REVISIONS" --on-pause promote --soak 2m --on-failure rollback || exit $?

# To refuse the release, run this in place of production. Otherwise the update would stay at 20%.
refuse:
  extends: .rollout-gate
  stage: production
  needs: [canary]
  when: manual
  allow_failure: true # or the pipeline would wait for this job, too
  script:
    - rollout-gate abort checkout -n shop --strict --revision "$GATE_REVISIONS" || exit $?
