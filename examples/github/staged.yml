# 20%, smoke test, approval, 100%, for a Rollout like ../rollouts/staged.yaml.
# Give the production environment required reviewers: that is the approval.
name: staged
on:
  push:
    branches: [main]
permissions:
  contents: read
concurrency: staged

env:
  IMAGE: registry.example.com/checkout:${{ github.sha }}

jobs:
  canary:
    runs-on: ubuntu-latest
    environment: canary
    outputs:
      revision: ${{ steps.gate.outputs.revision }}
    steps:
      - uses: actions/checkout@v6
      - name: Connect to the cluster # or your cloud's login action
        run: mkdir -p ~/.kube && (umask 077 && printenv CONFIG > ~/.kube/config)
        env:
          CONFIG: ${{ secrets.KUBECONFIG }}
      - run: sed "s|registry.example.com/checkout:.*|$IMAGE|" k8s/rollout.yaml | kubectl apply -n shop -f -
      - id: gate
        uses: OWNER/rollout-gate@main
        with:
          strict: true
          rollout: checkout
          namespace: shop
          image: ${{ env.IMAGE }}
          until: weight=20
          on-failure: abort
      - run: ./smoke-test.sh

  production:
    needs: canary
    runs-on: ubuntu-latest
    environment: production
    steps:
      - name: Connect to the cluster # or your cloud's login action
        run: mkdir -p ~/.kube && (umask 077 && printenv CONFIG > ~/.kube/config)
        env:
          CONFIG: ${{ secrets.KUBECONFIG }}
      - uses: OWNER/rollout-gate@main
        with:
          strict: true
          rollout: checkout
          namespace: shop
          # If another update took over while this one awaited approval, the
          # verdict is superseded and nothing is promoted.
          revision: ${{ needs.canary.outputs.revision }}
          image: ${{ env.IMAGE }}
          on-pause: promote
          on-failure: abort
