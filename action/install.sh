#!/usr/bin/env bash
# Prints the path of a working rollout-gate: the one that INPUT_BINARY names,
# the release that the file "version" names, or a build of this checkout.
# It must run on the bash 3.2 of macOS, and on Git Bash.
set -euo pipefail

root=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
releases=${INPUT_DOWNLOAD_URL:-https://github.com/OWNER/rollout-gate/releases/download}

say() { printf 'rollout-gate: %s\n' "$1" >&2; }

fail() {
  say "$1"
  exit 1
}

# Any other program that exits 0 would read as a pass.
works() { [[ $("$1" version 2>/dev/null </dev/null) == 'rollout-gate '* ]]; }

if [[ -n ${INPUT_BINARY:-} ]]; then
  binary=$(type -P -- "$INPUT_BINARY") || fail 'the binary input names no executable file; an artifact needs chmod +x after its download'
  works "$binary" || fail 'the binary input names something other than a rollout-gate for this machine'
  printf '%s\n' "$binary"
  exit
fi

exe=
case $(uname -s) in
  Linux) os=linux ;;
  Darwin) os=darwin ;;
  MINGW* | MSYS* | CYGWIN*) os=windows exe=.exe ;;
  *) fail "$(uname -s) is not supported; build rollout-gate yourself, and give the binary input" ;;
esac
case $(uname -m) in
  x86_64 | amd64) arch=amd64 ;;
  aarch64 | arm64) arch=arm64 ;;
  *) fail "$(uname -m) is not supported; build rollout-gate yourself, and give the binary input" ;;
esac

sha256=(sha256sum)
command -v sha256sum >/dev/null || sha256=(shasum -a 256)

digest() { "${sha256[@]}" | cut -c 1-64; }

fetch() {
  curl --fail --silent --show-error --location --proto-redir =https --retry 3 \
    --connect-timeout 20 --max-time 300 --output "$2" --url "${releases%/}/$1"
}

download() {
  local version=$1 asset=rollout-gate_${1#v}_${os}_$arch$exe wanted
  say "downloading $version"
  fetch "$version/checksums.txt" "$work/checksums.txt" || fail "cannot download the checksums of $version; see the download-url input"
  wanted=$(awk -v asset="$asset" '$2 == asset { print $1 }' "$work/checksums.txt")
  [[ -n $wanted ]] || fail "the checksums of $version do not list $asset"
  fetch "$version/$asset" "$fresh" || fail "cannot download $asset; see the download-url input"
  [[ $(digest <"$fresh") == "$wanted" ]] || fail "$asset does not match its checksum, and was not run"
  chmod +x "$fresh"
}

# The key covers this script too, since it holds the build's flags.
source_key() {
  cd "$root"
  find go.mod go.sum ./*.go gate action/install.sh -name testdata -prune -o -type f ! -name '*_test.go' -exec "${sha256[@]}" {} + |
    LC_ALL=C sort | digest | cut -c 1-16
}

# Some runner images keep Go in the tool cache, and not on PATH.
find_go() {
  local found
  type -P go && return
  found=$(printf '%s\n' "$tool_cache"/go/*/*/bin/"go$exe" | sort -V | tail -n 1)
  [[ -x $found ]] && printf '%s\n' "$found"
}

build() {
  local go
  go=$(find_go) || fail 'this checkout is not a release, and there is no Go to build it; add actions/setup-go, or give the binary input'
  say 'building from source'
  # The job's own Go settings are for its own code.
  (cd "$root" && CGO_ENABLED=0 GOOS=$os GOARCH=$arch GOAMD64=v1 GOARM64=v8.0 GOEXPERIMENT='' \
    GOFLAGS=-mod=readonly GO111MODULE=on GOWORK=off GOTOOLCHAIN=auto \
    "$go" build -trimpath -buildvcs=false -gcflags=./...=-l -ldflags "-s -w -X main.version=$1" -o "$fresh" . >&2) || fail 'the build failed'
}

# The ref after the @ cannot tell the version: it may be a SHA or a branch, or missing.
version=$(tr -d '[:space:]' <"$root/action/version")
if [[ $version == none ]]; then
  obtain=build version=source-$(source_key)
elif [[ $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]]; then
  obtain=download
else
  fail 'action/version must hold "none", or a version such as v1.2.3'
fi

tool_cache=${RUNNER_TOOL_CACHE:?is not set; it names the folder that keeps the binary}
folder=$tool_cache/rollout-gate/$version/$os-$arch
binary=$folder/rollout-gate$exe
if works "$binary"; then
  say "using $version from the tool cache"
else
  # A container job's user may not be the one who owns the cache.
  if ! mkdir -p "$folder" 2>/dev/null || [[ ! -w $folder ]]; then
    say 'the tool cache is not writable, so the binary will not be kept'
    folder=$(mktemp -d "${RUNNER_TEMP:-/tmp}/rollout-gate.XXXXXX")
    binary=$folder/rollout-gate$exe
  fi
  # Jobs may share the cache, so only a whole, checked file gets the final name.
  work=$(mktemp -d "$folder/partial.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  fresh=$work/rollout-gate$exe
  "$obtain" "$version"
  works "$fresh" || fail "$version does not run on this machine"
  # Windows cannot replace a file that another job has just put there and started.
  mv -f "$fresh" "$binary" || works "$binary"
fi
printf '%s\n' "$binary"
