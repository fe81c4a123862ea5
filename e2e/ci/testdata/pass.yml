on: push
jobs:
  deploy:
    runs-on: ubuntu-latest
    # Settings for the job's own code, each of which would break the action's build.
    env:
      GOOS: plan9
      GOFLAGS: -mod=vendor
      GOWORK: /no/such/go.work
    steps:
      - uses: actions/checkout@v6
      - id: built
        uses: ./
        with:
          rollout: checkout
          image: registry.example.com/checkout:v2
      - id: cached
        uses: ./
        with:
          rollout: checkout
          revision: ${{ steps.built.outputs.revision }}
      - name: Save the outputs
        run: printenv STEPS > "$RESULTS/steps.json"
        env:
          STEPS: ${{ toJSON(steps) }}
