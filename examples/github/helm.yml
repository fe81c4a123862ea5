# Upgrade a chart, and gate every Rollout in the release.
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
          helm upgrade --install shop ./chart -n shop --set-string "image.tag=$GITHUB_SHA"
          helm get manifest shop -n shop > "$RUNNER_TEMP/release.yaml"

      - uses: OWNER/rollout-gate@main
        with:
          strict: true
          namespace: shop
          filename: ${{ runner.temp }}/release.yaml
          on-failure: abort
