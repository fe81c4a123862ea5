name: Rollout Gate
description: Follow a Kubernetes release to its end, Argo Rollouts included, and fail the step unless it passed its checks
branding:
  icon: check-circle
  color: green

# An empty input leaves the choice to ROLLOUT_GATE_* in the environment, and then
# to the binary. The only default here is <unset>, which action/run.sh removes. It
# lets the gate tell an input that was left out from one whose value was lost.
inputs:
  command:
    description: "What to do: run, wait, abort, retry, rollback, or install, which only puts rollout-gate on PATH (default: wait)"
  rollout:
    description: The workloads, each as NAME for a Rollout or as KIND/NAME, separated by spaces, commas or newlines
  namespace:
    description: "Namespace of the workloads (default: that of the kubeconfig context)"
  selector:
    description: Follow the workloads that match this label selector
  filename:
    description: Follow the workloads in these files or folders, one a line, and expect their pod templates
    default: <unset>
  kinds:
    description: "The kinds that filename and selector choose: all, or any of rollout, deployment, statefulset, daemonset and job, one a line or with commas (default: rollout; all under strict, and for run)"
  argocd-app:
    description: Follow these Argo CD apps and their workloads, one a line, each as [NAMESPACE/]NAME; no kubeconfig is read
    default: <unset>
  git-revision:
    description: Expect Argo CD to apply this commit of the repository that the app tracks
    default: <unset>

  strict:
    description: Set to true to pass only when every proof is in hand, and to take doubtful settings for errors; run does that unless it is set to false
  image:
    description: Expect these images in the pod template, one a line, each as [CONTAINER=]REF
    default: <unset>
  annotation:
    description: Expect these annotations on the workload or its pod template, one a line, each as KEY=VALUE
    default: <unset>
  revision:
    description: Expect these revisions, one a line, each as [[[NAMESPACE/]KIND/]NAME=]N; the output revisions can be given as it is
    default: <unset>
  sync-timeout:
    description: "How long the expected update, or the workload itself, may take to appear (default: 10m)"
  timeout:
    description: "Bound on the whole run; 0 for none (default: 1h)"
  progress-deadline:
    description: "How long the update may make no progress, pauses and analysis not counted (default: the workload's progressDeadlineSeconds, or 10m)"
  grace:
    description: "How long a fault that may heal must last (default: 60s)"
  max-outage:
    description: "How long the cluster may be out of reach (default: 5m)"
  on-pause:
    description: "What to do at a pause that needs a person: wait, exit, pass or promote (default: wait)"
  until:
    description: Pass at the first manual canary pause at or beyond step=N or weight=W
    default: <unset>
  on-failure:
    description: "What to do after failed, stalled or unverified: none, abort or rollback (default: none)"
  on-unverified:
    description: "What to do when analysis is cut short, skipped or inconclusive: fail or warn (default: fail)"
  soak:
    description: "Keep watching the pods for this long after the other proofs hold (default: 0); run takes 30s by default"
  together:
    description: Set to true to treat the workloads as one release, which is promoted in step and ends at the first bad verdict; run does that unless it is set to false
  deploy:
    description: The command to run once the gate is watching. run splits it into words as sh would; wait gives it to the shell
    default: <unset>
  check:
    description: Run these tests through the shell, one a line, before each promotion, and before and after the soak
    default: <unset>
  to-revision:
    description: "The revisions that a rollback restores, one a line; the output previous-revisions can be given as it is (default: one that is known to have been stable)"
  log-lines:
    description: "Lines of log to show for each failing container; 0 for none (default: 25)"

  output:
    description: "Form of the result in the log: text or json (default: text)"
  result-file:
    description: Write the result to this file as JSON
  junit:
    description: Write a JUnit report to this file
  dotenv:
    description: Write the outputs to this file as a dotenv report
  markdown:
    description: Write the summary page to this file
  record:
    description: Write a recording for replay to this file

  argocd-server:
    description: "Address of Argo CD (default: ARGOCD_SERVER); ARGOCD_OPTS gives the other connection options"
  argocd-token:
    description: "Argo CD token (default: ARGOCD_AUTH_TOKEN)"
  kubeconfig:
    description: "Path of a kubeconfig file (default: KUBECONFIG, then ~/.kube/config, then in-cluster credentials)"
  context:
    description: Kubeconfig context
  cluster:
    description: Kubeconfig cluster
  user:
    description: Kubeconfig user
  server:
    description: Address of the API server
  token:
    description: Bearer token for the API server; take it from a secret
  as:
    description: User to impersonate
  as-uid:
    description: UID to impersonate
  as-group:
    description: Groups to impersonate, one a line
  certificate-authority:
    description: Path of the API server's CA certificate
  client-certificate:
    description: Path of a client certificate
  client-key:
    description: Path of a client key
  tls-server-name:
    description: Name to expect in the API server's certificate
  insecure-skip-tls-verify:
    description: Set to true to leave the API server's certificate unchecked
  request-timeout:
    description: "How long a request other than a watch may stay silent before it is tried again (default: 10s)"

  binary:
    description: Path or command name of a rollout-gate to run, in place of a download or a build
  download-url:
    description: Address of a mirror of the releases, which holds VERSION/checksums.txt and the binaries beside it

outputs:
  verdict:
    description: passed, failed, error, paused, stalled, unverified, superseded, timeout or cancelled; done after abort or rollback
    value: ${{ steps.gate.outputs.verdict }}
  reason:
    description: Stable name of the cause, such as AnalysisFailed
    value: ${{ steps.gate.outputs.reason }}
  message:
    description: The cause, in one line
    value: ${{ steps.gate.outputs.message }}
  exit-code:
    description: Exit code of the gate
    value: ${{ steps.gate.outputs.exit-code }}
  revision:
    description: Revision that was followed; empty if none was found
    value: ${{ steps.gate.outputs.revision }}
  revisions:
    description: The revision of every workload, on one line, for the input revision of a later step
    value: ${{ steps.gate.outputs.revisions }}
  previous-revision:
    description: Revision that was stable before the one followed; empty if the gate did not see it
    value: ${{ steps.gate.outputs.previous-revision }}
  previous-revisions:
    description: What each entry of revisions was before this release, for the input to-revision of a later step
    value: ${{ steps.gate.outputs.previous-revisions }}
  step:
    description: Furthest step reached, counted from 1
    value: ${{ steps.gate.outputs.step }}
  weight:
    description: Furthest canary weight reached
    value: ${{ steps.gate.outputs.weight }}
  warnings:
    description: Reasons of all warnings, separated by commas
    value: ${{ steps.gate.outputs.warnings }}
  result:
    description: The result as JSON, on one line
    value: ${{ steps.gate.outputs.result }}

runs:
  using: composite
  steps:
    - id: gate
      shell: bash
      # Sourced, so that the gate takes over the process that a cancel signals.
      run: source "$GITHUB_ACTION_PATH/action/run.sh"
      # Inputs stay out of the script's text, where the shell would run them.
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ROLLOUT: ${{ inputs.rollout }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_SELECTOR: ${{ inputs.selector }}
        INPUT_FILENAME: ${{ inputs.filename }}
        INPUT_KINDS: ${{ inputs.kinds }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_ANNOTATION: ${{ inputs.annotation }}
        INPUT_REVISION: ${{ inputs.revision }}
        INPUT_SYNC_TIMEOUT: ${{ inputs.sync-timeout }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_PROGRESS_DEADLINE: ${{ inputs.progress-deadline }}
        INPUT_GRACE: ${{ inputs.grace }}
        INPUT_MAX_OUTAGE: ${{ inputs.max-outage }}
        INPUT_ON_PAUSE: ${{ inputs.on-pause }}
        INPUT_UNTIL: ${{ inputs.until }}
        INPUT_ON_FAILURE: ${{ inputs.on-failure }}
        INPUT_ON_UNVERIFIED: ${{ inputs.on-unverified }}
        INPUT_SOAK: ${{ inputs.soak }}
        INPUT_TOGETHER: ${{ inputs.together }}
        INPUT_DEPLOY: ${{ inputs.deploy }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_TO_REVISION: ${{ inputs.to-revision }}
        INPUT_LOG_LINES: ${{ inputs.log-lines }}
        INPUT_OUTPUT: ${{ inputs.output }}
        INPUT_RESULT_FILE: ${{ inputs.result-file }}
        INPUT_JUNIT: ${{ inputs.junit }}
        INPUT_DOTENV: ${{ inputs.dotenv }}
        INPUT_MARKDOWN: ${{ inputs.markdown }}
        INPUT_RECORD: ${{ inputs.record }}
        INPUT_ARGOCD_APP: ${{ inputs.argocd-app }}
        INPUT_GIT_REVISION: ${{ inputs.git-revision }}
        INPUT_ARGOCD_SERVER: ${{ inputs.argocd-server }}
        INPUT_ARGOCD_TOKEN: ${{ inputs.argocd-token }}
        INPUT_KUBECONFIG: ${{ inputs.kubeconfig }}
        INPUT_CONTEXT: ${{ inputs.context }}
        INPUT_CLUSTER: ${{ inputs.cluster }}
        INPUT_USER: ${{ inputs.user }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_AS: ${{ inputs.as }}
        INPUT_AS_UID: ${{ inputs.as-uid }}
        INPUT_AS_GROUP: ${{ inputs.as-group }}
        INPUT_CERTIFICATE_AUTHORITY: ${{ inputs.certificate-authority }}
        INPUT_CLIENT_CERTIFICATE: ${{ inputs.client-certificate }}
        INPUT_CLIENT_KEY: ${{ inputs.client-key }}
        INPUT_TLS_SERVER_NAME: ${{ inputs.tls-server-name }}
        INPUT_INSECURE_SKIP_TLS_VERIFY: ${{ inputs.insecure-skip-tls-verify }}
        INPUT_REQUEST_TIMEOUT: ${{ inputs.request-timeout }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_DOWNLOAD_URL: ${{ inputs.download-url }}
