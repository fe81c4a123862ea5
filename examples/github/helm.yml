# Upgrade a chart, and gate every workload in the release. docs/helm.md says why
# Helm 4 gets --server-side=false, which Helm 3 does not take, and no --wait.
name: helm
on:
  push:
    branches: [main]
permissions:
  contents: read
concurrency: helm

jobs:
  deploy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - name: Connect to the cluster # or your cloud's login action
        run: mkdir -p ~/.kube && (umask 077 && printenv CONFIG > ~/.kube/config)
        env:
          CONFIG: ${{ secrets.KUBECONFIG }}
      - run: |
          helm upgrade --install shop ./chart -n shop --set-string "image.tag=$GITHUB_SHA" --server-side=false
          { helm get manifest shop -n shop; helm get hooks shop -n shop; } > "$RUNNER_TEMP/release.yaml"

      - uses: OWNER/rollout-gate@main
        with:
          strict: true
          namespace: shop
          filename: ${{ runner.temp }}/release.yaml
          on-failure: abort
