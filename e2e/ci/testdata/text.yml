on: push
env:
  TEXT: >-
    "; touch "$RESULTS/ran" #'; $(touch "$RESULTS/ran") `touch $RESULTS/ran`
jobs:
  deploy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - id: annotation
        uses: ./
        with:
          binary: ${{ env.GATE }}
          rollout: checkout
          annotation: note=${{ env.TEXT }}
          sync-timeout: 10s
      - id: binary
        uses: ./
        continue-on-error: true
        with:
          binary: ${{ env.TEXT }}
          rollout: checkout
      - name: Save the outputs
        run: printenv STEPS > "$RESULTS/steps.json"
        env:
          STEPS: ${{ toJSON(steps) }}
