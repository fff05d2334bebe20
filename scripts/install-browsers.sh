#!/usr/bin/env bash
# Installs Chromium, Firefox and WebKit for the tests, where PATH has none.
set -euo pipefail

has() {
  for name in "$@"; do command -v "$name" >/dev/null && return; done
  return 1
}

needs() {
  echo "The browser tests need $1 on PATH, and it could not be installed here." >&2
  exit 1
}

from_apt() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  has apt-get && { [ "$(id -u)" = 0 ] || has sudo; } || return
  echo "Installing $* for the tests."
  [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq "$@"
}

# Ubuntu's Chromium and Firefox packages only point at snaps, so it takes the other way.
from_debian() {
  grep -qx 'ID=debian' /etc/os-release 2>/dev/null && from_apt "$1"
}

has chromium chromium-browser google-chrome || from_debian chromium || playwright install --with-deps chromium ||
  needs "Chromium or Chrome"
has firefox-esr firefox || [ -d .tools/firefox ] || from_debian firefox-esr || browsers install firefox@stable --path "$PWD/.tools" ||
  needs Firefox
{ has WebKitWebDriver && has xvfb-run; } || from_apt webkit2gtk-driver xvfb xauth ||
  needs "WebKitGTK's WebKitWebDriver and xvfb-run (on Debian and Ubuntu: webkit2gtk-driver, xvfb and xauth)"
