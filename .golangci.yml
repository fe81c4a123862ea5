version: "2"

run:
  allow-serial-runners: true
  build-tags: [image, gitlab, real, examples]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell # with no locale, it accepts British and American spelling alike
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    # Dependencies run one way: see docs/architecture.md.
    depguard:
      rules:
        parts-of-the-judge:
          list-mode: lax
          files: ["**/internal/judge/*/*.go", "!$test"]
          allow:
            - github.com/OWNER/rollout-gate/gate/internal/judge/clock
            - github.com/OWNER/rollout-gate/gate/internal/judge/rule
            - github.com/OWNER/rollout-gate/gate/internal/judge/pin
            - github.com/OWNER/rollout-gate/gate/internal/judge/pods # the soak goes by the same account of a crash
            - github.com/OWNER/rollout-gate/gate/internal/model
            - github.com/OWNER/rollout-gate/gate/internal/result
          deny:
            - {pkg: github.com/OWNER/rollout-gate/gate/internal, desc: a part of the judge knows no other part and no kind}
        judge:
          list-mode: lax
          files: ["**/internal/judge/*.go", "!$test"]
          allow:
            - github.com/OWNER/rollout-gate/gate/internal/judge/
            - github.com/OWNER/rollout-gate/gate/internal/expect
            - github.com/OWNER/rollout-gate/gate/internal/model
            - github.com/OWNER/rollout-gate/gate/internal/result
          deny:
            - {pkg: github.com/OWNER/rollout-gate/gate/internal, desc: the judge knows no kind and no source}
        parts-of-a-kind:
          list-mode: lax
          files: ["**/internal/kind/rollout/*/*.go", "!$test"]
          allow:
            - github.com/OWNER/rollout-gate/gate/internal/judge/clock
            - github.com/OWNER/rollout-gate/gate/internal/judge/rule
            - github.com/OWNER/rollout-gate/gate/internal/judge/pin
            - github.com/OWNER/rollout-gate/gate/internal/kind/rollout/events
            - github.com/OWNER/rollout-gate/gate/internal/model
            - github.com/OWNER/rollout-gate/gate/internal/result
          deny:
            - {pkg: github.com/OWNER/rollout-gate/gate/internal, desc: a part of a kind knows neither its kind nor the other parts}
        judging-side:
          list-mode: lax
          files: ["**/internal/judge/**", "**/internal/kind/**", "**/internal/release/**", "**/internal/objects/**", "**/internal/delivery/*.go", "**/internal/delivery/*/*.go", "!$test"]
          deny:
            - {pkg: github.com/OWNER/rollout-gate/gate/internal/source, desc: the judging side does no I/O}
            - {pkg: github.com/OWNER/rollout-gate/gate/internal/recording, desc: the judging side does no I/O}
            - {pkg: github.com/OWNER/rollout-gate/gate/internal/reconcile, desc: the judging side does no I/O}
            - {pkg: github.com/OWNER/rollout-gate/gate/internal/report, desc: the judging side does no I/O}
            - {pkg: net, desc: the judging side does no I/O}
            - {pkg: os, desc: the judging side does no I/O}
        deliveries:
          list-mode: lax
          files: ["**/internal/delivery/**", "!$test"]
          deny:
            - {pkg: github.com/OWNER/rollout-gate/gate/internal/release, desc: a delivery sees the release only as delivery.Release}
        journal:
          list-mode: lax
          files: ["**/internal/kind/**", "**/internal/release/**"]
          deny:
            - {pkg: github.com/OWNER/rollout-gate/gate/internal/judge/journal, desc: no rule may read the journal}
        sources:
          list-mode: lax
          files: ["**/internal/source/**", "**/internal/decode/**", "**/internal/recording/**", "!$test"]
          deny:
            - {pkg: github.com/OWNER/rollout-gate/gate/internal/judge, desc: the reading side decides nothing}
            - {pkg: github.com/OWNER/rollout-gate/gate/internal/kind, desc: the reading side decides nothing}
            - {pkg: github.com/OWNER/rollout-gate/gate/internal/release, desc: the reading side decides nothing}
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Its helper closes every body in Cleanup, which the linter cannot follow.
      - path: faultproxy/proxy_test\.go
        linters: [bodyclose]

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
