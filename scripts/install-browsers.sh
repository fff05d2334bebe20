#!/usr/bin/env bash
# Installs Chromium and Firefox for the tests, where PATH has none.
set -euo pipefail

has() {
  for name in "$@"; do command -v "$name" >/dev/null && return; done
  return 1
}

# Debian packages both. Ubuntu's packages only point at snaps, so it takes the other way.
from_debian() {
  grep -qx 'ID=debian' /etc/os-release 2>/dev/null || return 1
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq "$1"
}

has chromium chromium-browser google-chrome || from_debian chromium || playwright install --with-deps chromium
has firefox-esr firefox || [ -d .tools/firefox ] || from_debian firefox-esr || browsers install firefox@stable --path "$PWD/.tools"
