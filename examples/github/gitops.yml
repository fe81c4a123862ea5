# Push a new image tag for Argo CD or Flux to sync. The image input keeps the
# gate from passing on the old version before the sync.
name: gitops
on:
  push:
    branches: [main]
permissions:
  contents: write
concurrency: gitops

env:
  IMAGE: registry.example.com/checkout:${{ github.sha }}

jobs:
  deploy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          ref: production # the branch that the cluster follows
      - name: Commit the new image
        run: |
          sed -i "s|registry.example.com/checkout:.*|$IMAGE|" k8s/rollout.yaml
          git config user.name deploy
          git config user.email deploy@example.com
          git diff --quiet || git commit -am "Deploy $IMAGE"
          git push
      - name: Connect to the cluster # or your cloud's login action
        run: mkdir -p ~/.kube && (umask 077 && printenv CONFIG > ~/.kube/config)
        env:
          CONFIG: ${{ secrets.KUBECONFIG }}

      - uses: OWNER/rollout-gate@main
        with:
          strict: true
          rollout: checkout
          namespace: shop
          image: ${{ env.IMAGE }}
          sync-timeout: 15m
