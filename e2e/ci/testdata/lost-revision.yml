on: push
jobs:
  production:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - id: strict
        uses: ./
        continue-on-error: true
        with:
          binary: ${{ env.GATE }}
          strict: true
          rollout: checkout
          revision: ${{ env.NO_SUCH_OUTPUT }}
          on-pause: promote
      # The empty input falls back to its variable. This passes only if nothing was promoted above.
      - id: variable
        uses: ./
        env:
          ROLLOUT_GATE_REVISION: 2
        with:
          binary: ${{ env.GATE }}
          strict: true
          rollout: checkout
          revision: ${{ env.NO_SUCH_OUTPUT }}
          until: weight=20
      - id: lenient
        uses: ./
        with:
          binary: ${{ env.GATE }}
          rollout: checkout
          revision: ${{ env.NO_SUCH_OUTPUT }}
          on-pause: promote
      - name: Save the outputs
        run: printenv STEPS > "$RESULTS/steps.json"
        env:
          STEPS: ${{ toJSON(steps) }}
