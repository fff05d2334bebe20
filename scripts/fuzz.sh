#!/usr/bin/env bash
# Runs each fuzz target for the given number of seconds.
set -euo pipefail

node fuzz/seed.js
# Our code has no `unsafe`, so a sanitizer would only slow it down and call for nightly Rust.
cargo fuzz build --sanitizer none
for target in $(cargo fuzz list); do
  echo "$target"
  cargo fuzz run --sanitizer none "$target" -- -max_total_time="$1" -timeout=5 -verbosity=0 -print_final_stats=1
done
