on: push
jobs:
  deploy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - id: gate
        uses: ./
        with:
          binary: ${{ env.GATE }}
          rollout: checkout
          image: registry.example.com/checkout:v2
          junit: ${{ env.RESULTS }}/junit.xml
      - run: touch "$RESULTS/announced"
      - name: Save the outputs
        if: failure() && steps.gate.outputs.verdict == 'failed'
        run: printenv STEPS > "$RESULTS/steps.json"
        env:
          STEPS: ${{ toJSON(steps) }}
