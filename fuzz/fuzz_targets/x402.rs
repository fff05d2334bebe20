//! An x402 message or exchange, as JSON, `curl` output or a HAR file.
#![no_main]

capsule_fuzz::seeded_target!();
