name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  companion:
    needs: web
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      PROGRAM: capsule${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          name: web
          path: web
      - env:
          CAPSULE_SITE_ARCHIVE: ${{ github.workspace }}/web/capsule-site.tar.gz
        run: |
          rustup update stable
          rustup target add "$TARGET"
          cargo build --locked --release --package capsule-companion --features page --target "$TARGET"
          cp "target/$TARGET/release/$PROGRAM" .
          tar czf "capsule-$TARGET.tar.gz" "$PROGRAM" LICENSE-APACHE LICENSE-MIT
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: capsule-*.tar.gz

  web:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - run: |
          rustup update stable
          make site npm
          npm pack ./npm/package
          cp dist/capsule-verifier.html .
          tar czf capsule-site.tar.gz dist
      - uses: actions/upload-artifact@v7
        with:
          name: web
          path: capsule-*

  draft:
    needs: [companion, web]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum capsule-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes capsule-* SHA256SUMS
