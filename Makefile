# Each target installs what it needs, pinned, under .tools and node_modules. It takes only Rust and Node.

SHELL := bash

TRUNK := 0.22.1
WASM_BINDGEN := $(shell sed -n 's/^wasm-bindgen = "=\(.*\)"/\1/p' Cargo.toml)
REFERENCE := 1.2.2
CARGO_FUZZ := 0.13.2
PORT ?= 8080
FUZZ_SECONDS ?= 120

WASM := wasm32-unknown-unknown
CARGO_HOME ?= $(HOME)/.cargo
PREFIX ?= $(CARGO_HOME)
SITE_ARCHIVE := target/capsule-site.tar.gz
PREVIEW := target/preview-site
export PATH := $(CURDIR)/.tools/bin:$(CURDIR)/node_modules/.bin:$(PATH)
# Panic messages name source files, and a build must not depend on where those lie.
export CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS := --remap-path-prefix=$(CARGO_HOME)/registry/src=crates

NODE_TOOLS := node_modules/.package-lock.json
BINDGEN_TOOL := .tools/wasm-bindgen-$(WASM_BINDGEN)
WEB_TOOLS := $(NODE_TOOLS) $(BINDGEN_TOOL) .tools/trunk-$(TRUNK) wasm-target

.NOTPARALLEL:
.PHONY: install build companion site npm serve preview test lint lint-workflows browsers wasm-target bench fuzz samples types example

build: companion npm

# The archive is renewed only when the page has changed, since that makes cargo link the program again.
companion: site
	@pages="$$(find dist -maxdepth 1 -type f ! -name signers.json ! -name '.*' ! -name CNAME | sort)"; \
	sum="$$(cat $$pages | cksum)"; \
	if [ "$$sum" != "$$(cat $(SITE_ARCHIVE).sum 2>/dev/null)" ]; then \
		tar czf $(SITE_ARCHIVE) $$pages && echo "$$sum" > $(SITE_ARCHIVE).sum; \
	fi
	CAPSULE_SITE_ARCHIVE="$(CURDIR)/$(SITE_ARCHIVE)" cargo build --locked --release --package capsule-companion --features page

install: companion
	mkdir -p "$(PREFIX)/bin"
	install target/release/capsule "$(PREFIX)/bin/capsule"

site: $(WEB_TOOLS)
	@echo "Building the page and its two verifier modules."
	env -u NO_COLOR trunk build --release --skip-version-check

npm: $(NODE_TOOLS) $(BINDGEN_TOOL) wasm-target
	node scripts/modules.js

# The first time, an unoptimised page is served while the real one is built.
serve:
	@if [ -f dist/index.html ]; then exec $(MAKE) site; fi; \
	$(MAKE) preview || exit; \
	node scripts/serve.js $(PREVIEW) $(PORT) & trap 'kill $$!; wait' EXIT; \
	echo "You can open the page now. A smaller and faster build will replace it in some minutes."; \
	nice $(MAKE) --silent site CARGO_TERM_QUIET=true && echo "The fast build is in place. Reload the page."
	node scripts/serve.js dist $(PORT)

# It does without Trunk, which takes as long to compile as all the rest.
preview: wasm-target
	@echo "Building a quick first version of the page. This takes a few minutes."
	$(MAKE) $(NODE_TOOLS) $(BINDGEN_TOOL) & \
	cargo build --locked --profile preview --target $(WASM) --package capsule-site --package capsule-engine && wait $$!
	rm -rf $(PREVIEW) && mkdir $(PREVIEW) && cp index.html static/icon* static/manifest.webmanifest $(PREVIEW)
	PREVIEW_DIR=$(PREVIEW) node scripts/assemble-site.js

test: lint build browsers
	cargo test --locked --package capsule-verifier --package capsule-companion
	cargo test --locked --manifest-path conformance/Cargo.toml
	playwright test

lint: npm
	for manifest in Cargo.toml conformance/Cargo.toml fuzz/Cargo.toml; do \
		cargo fmt --manifest-path $$manifest --all --check && \
		cargo clippy --locked --manifest-path $$manifest --workspace --all-targets -- -D warnings || exit; \
	done
	cargo clippy --locked --target $(WASM) --package capsule-site -- -D warnings
	cargo clippy --locked --target $(WASM) --package capsule-engine --no-default-features -- -D warnings
	for feature in acl agent-receipts ap2 eas peac scopeblind signet x402 issue; do \
		cargo clippy --locked --package capsule-verifier --no-default-features --features $$feature -- -D warnings || exit; \
	done
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --no-deps --package capsule-verifier
	node scripts/check-rust-version.js
	prettier --check .
	eslint --max-warnings 0 .
	tsc --project tsconfig.json
	tsc --project site/js/tsconfig.worker.json

# actionlint and shellcheck come from conda-forge, so this one also takes micromamba.
lint-workflows: .tools/linters
	PATH="$(CURDIR)/.tools/linters/bin:$$PATH" actionlint
	.tools/linters/bin/shellcheck .ci/run action/*.sh scripts/*.sh

bench: build browsers .tools/reference/bin/sbo3l
	cargo build --locked --release --manifest-path conformance/Cargo.toml --target $(WASM)
	cargo build --locked --release --package capsule-verifier --example time
	node bench/index.js $(ONLY)

fuzz: $(NODE_TOOLS) .tools/cargo-fuzz-$(CARGO_FUZZ)
	scripts/fuzz.sh $(FUZZ_SECONDS)

example: companion npm
	node examples/x402/run.js

samples: companion npm
	node e2e/make-samples.js

types:
	WRITE_TYPES=1 cargo test --locked --package capsule-verifier --lib typescript

browsers: $(NODE_TOOLS)
	scripts/install-browsers.sh

wasm-target:
	@test -d "$$(rustc --print target-libdir --target $(WASM))" || rustup target add $(WASM)

$(NODE_TOOLS): package-lock.json
	npm ci --ignore-scripts

$(BINDGEN_TOOL):
	@scripts/install-tool.sh wasm-bindgen-cli $(WASM_BINDGEN) wasm-bindgen --no-default-features
	touch $@

.tools/trunk-$(TRUNK):
	@scripts/install-tool.sh trunk $(TRUNK) trunk
	touch $@

.tools/cargo-fuzz-$(CARGO_FUZZ):
	@scripts/install-tool.sh cargo-fuzz $(CARGO_FUZZ) cargo-fuzz
	touch $@

.tools/reference/bin/sbo3l:
	cargo install --locked --root .tools/reference --version $(REFERENCE) sbo3l-cli

.tools/linters:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge actionlint=1.7 shellcheck=0.10
