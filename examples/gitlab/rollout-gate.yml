# The job templates. Copy this file beside your .gitlab-ci.yml, include it and extend one.
# KUBECONFIG comes from a File variable, or from the GitLab agent; with the
# agent, set ROLLOUT_GATE_CONTEXT too, or for run give the context to the deploy command.

# Follows a release that something else deploys.
.rollout-gate:
  image:
    name: registry.example.com/rollout-gate # built from the Dockerfile
    entrypoint: [""]
  # Longer than the gate's own limit of 1h, so that the gate gives the verdict.
  timeout: 70m
  variables:
    GIT_STRATEGY: none
    ROLLOUT_GATE_STRICT: "true" # --strict, for every job that extends this one
    ROLLOUT_GATE_ON_PAUSE: exit
    ROLLOUT_GATE_JUNIT: rollout-gate.xml
    ROLLOUT_GATE_DOTENV: rollout-gate.env
    ROLLOUT_GATE_RESULT_FILE: rollout-gate.json
  # Some runners report any failed command as 1 unless the script itself exits with its code.
  script:
    - rollout-gate wait "$ROLLOUT" --strict || exit $?
  # Waiting for a person shows as a warning. Later jobs then still run, so those
  # that need a finished release must check GATE_VERDICT.
  allow_failure:
    exit_codes: [3]
  artifacts:
    when: always
    paths: [rollout-gate.json]
    reports:
      junit: rollout-gate.xml
      dotenv: rollout-gate.env

# Runs the command in ROLLOUT_GATE_DEPLOY, and follows what it changes.
.rollout-gate-run:
  extends: .rollout-gate
  image:
    name: registry.example.com/deploy-tools # has helm or kubectl, and the gate: see docs/ci.md
  variables:
    GIT_STRATEGY: fetch
  script:
    - rollout-gate run || exit $?
