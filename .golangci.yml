version: "2"

run:
  allow-serial-runners: true
  build-tags: [image, gitlab]

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - misspell # with no locale, it accepts British and American spelling alike
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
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
