#!/usr/bin/env bash
# The action's one step: installs rollout-gate, and then becomes it or puts it on PATH.
# If that fails, this sets the outputs in the gate's place, so that no step reads an empty verdict.
set -euo pipefail

# The arguments are fixed text, with nothing to escape.
end() {
  local verdict=$1 code=$2 reason=$3 message=$4 next=$5
  cat >>"$GITHUB_OUTPUT" <<EOF
verdict=$verdict
reason=$reason
message=$message
exit-code=$code
result={"schemaVersion":1,"verdict":"$verdict","exitCode":$code,"reason":"$reason","message":"$message","next":"$next","warnings":[],"rollouts":[]}
EOF
  echo "::error title=rollout-gate $verdict ($reason)::$message; $next"
  exit "$code"
}

cancel() {
  kill -- "-$installer" 2>/dev/null || true
  end cancelled "$1" "$2" 'the run was cancelled while rollout-gate was being installed' 'run the gate again: the update goes on without it'
}

# action.yml gives this default to the inputs that must not be empty by accident.
for input in "${!INPUT_@}"; do
  if [[ ${!input} == '<unset>' ]]; then unset "$input"; fi
done

# Such a step would pass without having looked at the release.
if [[ ${INPUT_COMMAND:-} == install && -n ${INPUT_ROLLOUT:-}${INPUT_SELECTOR:-}${INPUT_FILENAME:-}${INPUT_DEPLOY:-}${INPUT_CHECK:-}${INPUT_ARGOCD_APP:-}${INPUT_GIT_REVISION:-} ]]; then
  end error 2 BadUsage 'the command install gates nothing, so it takes no rollout, selector, filename, deploy, check, argocd-app or git-revision' 'give those inputs to a later step'
fi

located=$(mktemp "${RUNNER_TEMP:-/tmp}/rollout-gate.XXXXXX")
trap 'rm -f "$located"' EXIT

# In the background, since bash holds a trap back while a command runs; and in
# its own process group, so that a cancel ends the compiler too.
set -m
"$BASH" "$(dirname "${BASH_SOURCE[0]}")/install.sh" >"$located" </dev/null &
installer=$!
set +m
trap 'cancel 130 Interrupted' INT
trap 'cancel 143 Terminated' TERM
wait "$installer" || end error 2 InstallFailed 'rollout-gate could not be installed' 'read the cause in the log of this step'

binary=$(<"$located")
rm -f "$located"

if [[ ${INPUT_COMMAND:-} == install ]]; then
  # A copy in a folder of its own: the binary input may have any name, and any neighbours.
  folder=$(mktemp -d "${RUNNER_TEMP:-/tmp}/rollout-gate.XXXXXX")
  name=rollout-gate
  if [[ $binary == *.exe ]]; then name+=.exe; fi
  cp -- "$binary" "$folder/$name"
  printf '%s\n' "$folder" >>"$GITHUB_PATH"
  exit 0
fi

# The runner signals only the step's own process.
exec "$binary"
