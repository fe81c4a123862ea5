on: push
jobs:
  canary:
    runs-on: ubuntu-latest
    outputs:
      revision: ${{ steps.until.outputs.revision }}
    steps:
      - uses: actions/checkout@v6
      - id: exit
        uses: ./
        continue-on-error: true
        with:
          binary: ${{ env.GATE }}
          rollout: checkout
          image: registry.example.com/checkout:v2
          on-pause: exit
      - id: until
        uses: ./
        with:
          binary: ${{ env.GATE }}
          rollout: checkout
          until: weight=20
      - name: Save the outputs
        run: printenv STEPS > "$RESULTS/steps.json"
        env:
          STEPS: ${{ toJSON(steps) }}

  production:
    needs: canary
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - id: gate
        uses: ./
        with:
          binary: ${{ env.GATE }}
          rollout: checkout
          revision: ${{ needs.canary.outputs.revision }}
          on-pause: promote
      - run: printenv SEEN > "$RESULTS/promoted"
        env:
          SEEN: ${{ steps.gate.outputs.verdict }} ${{ needs.canary.outputs.revision }}
