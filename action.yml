name: RetryProof
description: Find the retry bugs that double or lose an effect in n8n workflows.
branding:
  icon: repeat
  color: green

inputs:
  paths:
    description: Workflow files or folders, one on each line.
    default: .
  command:
    description: check (under approved contracts) or scan (advisory, with no set-up).
    default: check
  fail-on:
    description: The least harm, likelihood or both that fail the job, such as money,provider_error.
    default: ""
  redact-secrets:
    description: true swaps stand-ins for suspected secrets, instead of rejecting the file.
    default: "false"
  sarif-file:
    description: Where to write SARIF for code scanning, instead of printing annotations.
    default: ""

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        cache: false
    - name: Build RetryProof
      shell: bash
      run: CGO_ENABLED=0 go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$RUNNER_TEMP/retryproof" ./cmd/retryproof
    - name: Run RetryProof
      shell: bash
      # Inputs travel in the environment, so that no shell reads them as code.
      env:
        PATHS: ${{ inputs.paths }}
        COMMAND: ${{ inputs.command }}
        FAIL_ON: ${{ inputs.fail-on }}
        REDACT_SECRETS: ${{ inputs.redact-secrets }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        case "$COMMAND" in
          check | scan) ;;
          *) echo "::error::The command must be check or scan."; exit 2 ;;
        esac
        arguments=("$COMMAND" "--redact-secrets=$REDACT_SECRETS")
        [ -z "$FAIL_ON" ] || arguments+=("--fail-on=$FAIL_ON")
        paths=()
        while IFS= read -r path; do
          [ -z "$path" ] || paths+=("$path")
        done <<<"$PATHS"
        if [ -n "$SARIF_FILE" ]; then
          "$RUNNER_TEMP/retryproof" "${arguments[@]}" --format=sarif -- "${paths[@]}" >"$SARIF_FILE"
        else
          "$RUNNER_TEMP/retryproof" "${arguments[@]}" --format=github -- "${paths[@]}"
        fi
