# Release to 100%, run a test of your own against production, and roll back if it fails.
name: rollback
on:
  push:
    branches: [main]
permissions:
  contents: read
concurrency: rollback

env:
  IMAGE: registry.example.com/checkout:${{ github.sha }}

jobs:
  deploy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - name: Connect to the cluster # or your cloud's login action
        run: mkdir -p ~/.kube && (umask 077 && printenv CONFIG > ~/.kube/config)
        env:
          CONFIG: ${{ secrets.KUBECONFIG }}
      - id: gate
        uses: OWNER/rollout-gate@main
        with:
          strict: true
          rollout: checkout
          namespace: shop
          image: ${{ env.IMAGE }}
          deploy: sed "s|registry.example.com/checkout:.*|$IMAGE|" k8s/rollout.yaml | kubectl apply -n shop -f -
          on-failure: rollback

      - id: smoke-test
        run: ./smoke-test.sh

      # A first deploy has no previous revision to go back to.
      - if: failure() && steps.smoke-test.outcome == 'failure' && steps.gate.outputs.previous-revision
        uses: OWNER/rollout-gate@main
        with:
          command: rollback
          strict: true
          rollout: checkout
          namespace: shop
          revision: ${{ steps.gate.outputs.revisions }}
          to-revision: ${{ steps.gate.outputs.previous-revision }}
