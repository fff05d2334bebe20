//! The verifier for JavaScript. `package/api.js` wraps this in the documented interface.

use std::fmt::Display;

use capsule_verifier::{
    ExpectedKey, KnownSigners, Source, Supplied, Trust, Verifier,
    audit::{Audit, Examined},
    input::{decode, for_each_proof},
};
use wasm_bindgen::prelude::*;

fn thrown(error: impl Display) -> JsError {
    JsError::new(&error.to_string())
}

/// Gathers what the caller trusts and supplies.
#[wasm_bindgen]
#[derive(Default)]
pub struct Setup {
    trust: Trust,
    supplied: Vec<Supplied>,
}

#[wasm_bindgen]
impl Setup {
    /// One that trusts nobody.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds expected keys.
    pub fn expect_keys(&mut self, text: &[u8]) -> Result<(), JsError> {
        ExpectedKey::parse_all(&decode(text)).map(|keys| self.trust.expected.extend(keys)).map_err(thrown)
    }

    /// Sets the known signers from a `signers.json`.
    pub fn know_signers(&mut self, json: &[u8]) -> Result<(), JsError> {
        KnownSigners::parse(&decode(json)).map(|signers| self.trust.known = signers).map_err(thrown)
    }

    /// Sets an ACL bundle's root.
    pub fn expect_root(&mut self, text: &str) -> Result<(), JsError> {
        text.parse().map(|root| self.trust.root = Some(root)).map_err(thrown)
    }

    /// Adds a file that a proof refers to.
    pub fn supply(&mut self, bytes: &[u8]) -> Result<(), JsError> {
        Supplied::new(&Source::new("", bytes, &decode(bytes)))
            .map(|file| self.supplied.push(file))
            .map_err(thrown)
    }

    /// Uses the set-up up.
    pub fn start(self) -> Session {
        Session { verifier: Verifier::new(self.trust, self.supplied), audit: Audit::default() }
    }
}

/// Verifies files under one set-up. Results are JSON text.
#[wasm_bindgen]
pub struct Session {
    verifier: Verifier,
    audit: Audit,
}

#[wasm_bindgen]
impl Session {
    /// The report on one proof.
    pub fn verify(&self, name: &str, bytes: &[u8]) -> String {
        self.verifier.verify(&Source::new(name, bytes, &decode(bytes))).to_json()
    }

    /// The report on each proof in a file.
    pub fn verify_each(&self, name: &str, bytes: &[u8], among_several: bool) -> Vec<String> {
        let mut reports = vec![];
        for_each_proof(name, bytes, among_several, &mut |found| {
            reports.push(found.map_or_else(|report| report, |proof| self.verifier.verify(proof)).to_json());
        });
        reports
    }

    /// Adds each proof in a file to the audit.
    pub fn examine(&mut self, name: &str, bytes: &[u8], among_several: bool) {
        for_each_proof(name, bytes, among_several, &mut |found| {
            self.audit.add(found.map_or_else(Examined::from, |proof| self.verifier.examine(proof)));
        });
    }

    /// The audit of what was added.
    pub fn finish_audit(&mut self) -> String {
        std::mem::take(&mut self.audit).finish().to_json()
    }
}
