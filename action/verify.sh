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
case "${REQUIRE_ALLOW:-false}" in
  true) flags+=(--require-allow) ;;
  false) ;;
  *) echo "require-allow must be true or false" >&2 && exit 1 ;;
esac

# An empty home, so that only the given key counts.
CAPSULE_HOME=$(mktemp -d) capsule verify "${flags[@]}" -- "${matches[@]}" | node "$(dirname "$0")/summary.js"
