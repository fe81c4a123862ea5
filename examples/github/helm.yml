# Upgrade a chart, and gate the whole release. If it fails, go back with helm rollback.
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
      - uses: OWNER/rollout-gate@main
        with:
          command: run
          # Without --server-side=false, Helm 4 conflicts with the controller over a Rollout's
          # fields. Helm 3 neither needs nor has that flag.
          deploy: helm upgrade --install shop ./chart -n shop --server-side=false --set-string "image.tag=$GITHUB_SHA"
          soak: 2m
          on-failure: rollback
