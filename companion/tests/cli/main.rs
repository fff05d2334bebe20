//! The `capsule` program, run as users run it. These are one test program, so that it links once.
#![cfg(test)]

mod approval;
mod audit;
mod buried;
mod durability;
mod emit;
mod expect;
mod gate;
mod keys;
mod ledger;
mod pairing;
mod publish;
mod statement;
mod support;
mod verify;
mod wrappings;
mod x402;

#[test]
fn transcripts() {
    trycmd::TestCases::new().env("CAPSULE_HOME", "no-such-home").case("tests/transcripts/*.trycmd");
}
