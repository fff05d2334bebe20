name: Pages

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - uses: actions/cache@v5
        with:
          path: .tools
          key: tools-${{ runner.os }}-${{ hashFiles('Makefile', 'Cargo.toml') }}
      - run: rustup update stable
      - run: make site
      - name: Publish the capsules in published/
        if: hashFiles('published/**') != ''
        env:
          ISSUER_KEY: ${{ vars.CAPSULE_ISSUER_KEY }}
          ISSUER_NAME: ${{ vars.CAPSULE_ISSUER_NAME || github.repository_owner }}
        run: |
          make companion
          target/release/capsule publish published --into dist --key "$ISSUER_KEY" --name "$ISSUER_NAME"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: dist

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
