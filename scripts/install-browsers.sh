#!/usr/bin/env bash
# Installs Chromium, Firefox and WebKit for the tests, where PATH has none.
set -euo pipefail

has() {
  for name in "$@"; do command -v "$name" >/dev/null && return; done
  return 1
}

from_apt() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq "$@"
}

# Ubuntu's Chromium and Firefox packages only point at snaps, so it takes the other way.
from_debian() {
  grep -qx 'ID=debian' /etc/os-release 2>/dev/null && from_apt "$1"
}

has chromium chromium-browser google-chrome || from_debian chromium || playwright install --with-deps chromium
has firefox-esr firefox || [ -d .tools/firefox ] || from_debian firefox-esr || browsers install firefox@stable --path "$PWD/.tools"
{ has WebKitWebDriver && has xvfb-run; } || from_apt webkit2gtk-driver xvfb xauth
