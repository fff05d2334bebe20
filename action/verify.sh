#!/usr/bin/env bash
# The Action's second step. It exits as `capsule verify` does.
set -euo pipefail
shopt -s globstar

# A glob that matches nothing stays as it is, and so fails as a file that cannot be read.
matches=()
while IFS= read -r glob; do
  IFS=
  # shellcheck disable=SC2206
  matches+=(${glob%$'\r'})
done <<<"$FILES"

flags=(--json "--key=$KEY")
require() {
  case "$2" in
    true) flags+=("--$1") ;;
    false) ;;
    *) echo "$1 must be true or false" >&2 && exit 1 ;;
  esac
}
require require-allow "${REQUIRE_ALLOW:-false}"
require require-paid "${REQUIRE_PAID:-false}"
while IFS= read -r expectation; do
  [[ -z "${expectation//[[:space:]]/}" ]] || flags+=("--expect=$expectation")
done <<<"${EXPECT:-}"

# An empty home, so that only the given key counts.
CAPSULE_HOME=$(mktemp -d) capsule verify "${flags[@]}" -- "${matches[@]}" | node "$(dirname "$0")/summary.js"
