version: 2
project_name: rollout-gate

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # Not inlining our own functions makes the binary half a megabyte smaller. The run time goes into waiting for the cluster.
    gcflags: ["./...=-l"]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

# Bare binaries, so that a runner needs no tar or unzip. action/install.sh
# depends on these names, and on that of the checksums.
archives:
  - formats: [binary]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"

checksum:
  name_template: checksums.txt
  algorithm: sha256

release:
  prerelease: auto
