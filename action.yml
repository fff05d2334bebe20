name: Verify capsules
description: Verifies AI-agent payment proofs against a signer's key, and writes a job summary.
inputs:
  files:
    description: Globs of proofs, one a line. `**` reaches into folders.
    required: true
  key:
    description: The signer's public key, or several.
    required: true
  require-allow:
    description: Also fail unless each file is a capsule that allows.
    default: "false"
  require-paid:
    description: Also fail unless each file is a capsule that is paid in full.
    default: "false"
  expect:
    description: What each payment must be, as NAME=VALUE, one a line. The names are payee, amount, task, agent, chain and asset.
    default: ""
runs:
  using: composite
  steps:
    - name: Build the verifier
      shell: bash
      run: |
        rustup toolchain install 1.100 --profile minimal --no-self-update
        cargo +1.100 install --locked --path "$GITHUB_ACTION_PATH/companion" --root "$RUNNER_TEMP/capsule"
    - name: Verify
      shell: bash
      env:
        FILES: ${{ inputs.files }}
        KEY: ${{ inputs.key }}
        REQUIRE_ALLOW: ${{ inputs.require-allow }}
        REQUIRE_PAID: ${{ inputs.require-paid }}
        EXPECT: ${{ inputs.expect }}
      run: PATH="$RUNNER_TEMP/capsule/bin:$PATH" bash "$GITHUB_ACTION_PATH/action/verify.sh"
