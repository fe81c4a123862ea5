# Upgrade a chart, and gate every workload that has the release's label. The chart must
# put that label on each of them, as a chart from "helm create" does.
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
          command: install

      # exec lets a cancel reach the gate. Give Helm no --wait: the gate does the waiting.
      # Without --server-side=false, Helm 4 conflicts with the controller over the Rollout's
      # fields. Helm 3 neither needs nor has that flag.
      - run: |
          exec rollout-gate wait -n shop -l app.kubernetes.io/instance=shop --strict \
            --image "registry.example.com/checkout:$GITHUB_SHA" --soak 2m --on-failure rollback \
            --deploy 'helm upgrade --install shop ./chart -n shop --server-side=false --set-string "image.tag=$GITHUB_SHA"'
