# Apply the manifests, and pass only when their workloads have reached production
# and stayed healthy there for two minutes. Otherwise put back what they changed.
name: deploy
on:
  push:
    branches: [main]
permissions:
  contents: read
concurrency: deploy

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
          command: run
          deploy: kubectl apply -n shop --recursive -f k8s/
          soak: 2m
          on-failure: rollback

      - name: Say why it did not pass
        if: failure() && steps.gate.outcome == 'failure'
        run: echo "The release ended as $VERDICT. $MESSAGE"
        env:
          VERDICT: ${{ steps.gate.outputs.verdict }}
          MESSAGE: ${{ steps.gate.outputs.message }}
