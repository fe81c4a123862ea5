# Run a test of your own at each pause of a canary and after the release, and roll back if it fails.
# It works for a plain Deployment too. For an approval by a person, see staged.yml.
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
      - run: sed -i "s|registry.example.com/checkout:.*|$IMAGE|" k8s/rollout.yaml
      - uses: OWNER/rollout-gate@main
        with:
          command: run
          deploy: kubectl apply -n shop -f k8s/
          check: ./smoke-test.sh
          on-pause: promote
          soak: 2m
          on-failure: rollback
