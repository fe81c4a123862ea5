name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
      # Kubernetes, Argo Rollouts and the linters take most of a cold run to compile.
      - uses: actions/cache@v5
        with:
          path: ~/.cache/rollout-gate
          key: tools-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('e2e/tools/*/go.*', 'e2e/internal/tools/catalog.go') }}
      - run: .ci/run

  package:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - run: make cross
      - uses: goreleaser/goreleaser-action@v7
        with:
          version: "~> v2"
          args: check
      - run: docker build --tag rollout-gate . && docker run --rm --user 54321 rollout-gate version

  # With no cluster, the gate can still show that it was installed and got its inputs.
  action:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
      # The commit of a release is tested before there is anything to download.
      - run: echo none > action/version
        shell: bash
      - id: gate
        uses: ./
        continue-on-error: true
        with:
          rollout: checkout
          kubeconfig: no-such-file
      - run: test "$REASON" = BadKubeconfig
        shell: bash
        env:
          REASON: ${{ steps.gate.outputs.reason }}
