# Push a new image tag, and follow that commit through Argo CD. The job needs
# only an Argo CD token: docs/argocd.md says how to make one.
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
          ref: production # the branch that the app tracks
      - name: Commit the new image
        id: push
        run: |
          sed -i "s|registry.example.com/checkout:.*|$IMAGE|" k8s/rollout.yaml
          git config user.name deploy
          git config user.email deploy@example.com
          git diff --quiet || git commit -am "Deploy $IMAGE"
          git push
          echo "commit=$(git rev-parse HEAD)" >> "$GITHUB_OUTPUT"

      - uses: OWNER/rollout-gate@main
        with:
          strict: true
          argocd-server: argocd.example.com
          argocd-token: ${{ secrets.ARGOCD_AUTH_TOKEN }}
          argocd-app: shop
          git-revision: ${{ steps.push.outputs.commit }}
