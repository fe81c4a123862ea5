# Follow each commit of the branch that Argo CD tracks. This belongs in the
# repository of the manifests. It needs only ARGOCD_AUTH_TOKEN, as a masked
# variable: docs/argocd.md says how to make one.
include:
  - local: rollout-gate.yml

gate:
  extends: .rollout-gate
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    ARGOCD_SERVER: argocd.example.com
  script:
    - rollout-gate wait --strict --argocd-app shop --git-revision "$CI_COMMIT_SHA" || exit $?
