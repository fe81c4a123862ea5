# If a smoke test can decide, one step is enough: give it check and on-pause: promote, as rollback.yml does.
# This workflow adds a person: 20%, smoke test, approval, 100%, for a Rollout like ../rollouts/staged.yaml.
# Give the production environment required reviewers: that is the approval.
# Give the canary environment none, or the abort would wait for them too.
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
      verdict: ${{ steps.gate.outputs.verdict }}
      revisions: ${{ steps.gate.outputs.revisions }}
    steps:
      - uses: actions/checkout@v6
      - name: Connect to the cluster # or your cloud's login action
        run: mkdir -p ~/.kube && (umask 077 && printenv CONFIG > ~/.kube/config)
        env:
          CONFIG: ${{ secrets.KUBECONFIG }}
      - run: sed -i "s|registry.example.com/checkout:.*|$IMAGE|" k8s/rollout.yaml
      - id: gate
        uses: OWNER/rollout-gate@main
        with:
          command: run
          deploy: kubectl apply -n shop -f k8s/
          check: ./smoke-test.sh
          until: weight=20
          soak: 2m
          on-failure: abort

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
          revision: ${{ needs.canary.outputs.revisions }}
          on-pause: promote
          soak: 2m
          on-failure: rollback

  # After a refused approval, the update would stay at 20%.
  # This aborts it. If another update has taken over, it changes nothing.
  abort:
    needs: [canary, production]
    if: failure() && needs.canary.outputs.verdict == 'passed'
    runs-on: ubuntu-latest
    environment: canary
    steps:
      - name: Connect to the cluster # or your cloud's login action
        run: mkdir -p ~/.kube && (umask 077 && printenv CONFIG > ~/.kube/config)
        env:
          CONFIG: ${{ secrets.KUBECONFIG }}
      - uses: OWNER/rollout-gate@main
        with:
          command: abort
          strict: true
          rollout: checkout
          namespace: shop
          revision: ${{ needs.canary.outputs.revisions }}
