#!/usr/bin/env bash
# Puts PROGRAM, from CRATE at VERSION, in .tools/bin, unless PATH has that version already.
# Further arguments go to `cargo install`.
set -euo pipefail
crate=$1 version=$2 program=$3
shift 3

mkdir -p .tools/bin
if [ "$("$program" --version 2>/dev/null)" = "$program $version" ]; then
  echo "Using $program $version from $(command -v "$program")."
  exit
fi
echo "Compiling $program $version into .tools. This happens once, and takes a few minutes."
# Optimising a tool would take longer than all that it ever saves here.
CARGO_PROFILE_DEV_DEBUG=false cargo install --locked --debug --force --root .tools --version "$version" --bin "$program" "$crate" "$@"
