//! The verifier for JavaScript. `npm/package/api.js` wraps this in the documented interface.

use std::fmt::Display;

use capsule_verifier::{
    Expectation, ExpectedKey, KnownSigners, Report, Sha256, Source, Supplied, Trust, Verifier,
    audit::{Audit, Examined},
    input::decode,
    internals::{self, Derived, Gathering, PassedOver, split},
};
use wasm_bindgen::prelude::*;

fn thrown(error: impl Display) -> JsError {
    JsError::new(&error.to_string())
}

/// A URL as a capsule signs it.
#[wasm_bindgen]
pub fn plain_url(text: &str) -> Result<String, JsError> {
    internals::plain_url(text).map_err(thrown)
}

/// Gathers what the caller trusts and supplies.
#[wasm_bindgen]
#[derive(Default)]
pub struct Setup {
    trust: Trust,
    supplied: Vec<Supplied>,
    expectations: Vec<Expectation>,
    head: Option<Sha256>,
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

    /// Adds an ACL bundle's root.
    pub fn expect_root(&mut self, text: &str) -> Result<(), JsError> {
        text.parse().map(|root| self.trust.roots.push(root)).map_err(thrown)
    }

    /// Adds one `NAME=VALUE` that a payment should have.
    pub fn expect_payment(&mut self, text: &str) -> Result<(), JsError> {
        text.parse().map(|expectation| self.expectations.push(expectation)).map_err(thrown)
    }

    /// Sets the head that an audit is checked against.
    pub fn expect_head(&mut self, text: &str) -> Result<(), JsError> {
        text.parse().map(|head| self.head = Some(head)).map_err(|what| thrown(format!("A head is {what}.")))
    }

    /// Adds a file that a proof refers to.
    pub fn supply(&mut self, bytes: &[u8]) -> Result<(), JsError> {
        Supplied::new(&Source::new("", bytes, &decode(bytes)))
            .map(|file| self.supplied.push(file))
            .map_err(thrown)
    }

    /// Uses the set-up up.
    pub fn start(self) -> Session {
        Session {
            verifier: Verifier::new(self.trust, self.supplied).expecting(self.expectations),
            head: self.head,
            reports: Gathering::default(),
            examined: Gathering::default(),
            files: 0,
        }
    }
}

/// Verifies files under one set-up. Results are JSON text.
#[wasm_bindgen]
pub struct Session {
    verifier: Verifier,
    reports: Gathering<Report>,
    examined: Gathering<Examined>,
    files: usize,
    head: Option<Sha256>,
}

#[wasm_bindgen]
impl Session {
    /// The report on one proof.
    pub fn verify(&self, name: &str, bytes: &[u8]) -> String {
        self.verifier.verify(&Source::new(name, bytes, &decode(bytes))).to_json()
    }

    /// Adds a file to those that [`Self::finish_reports`] is about, or else to the audit.
    pub fn add(&mut self, name: &str, bytes: &[u8], among_several: bool, is_for_audit: bool) {
        let text = decode(bytes);
        let file = Source::new(name, bytes, &text).among_several(among_several);
        match is_for_audit {
            true => gather(&mut self.examined, &self.verifier, self.files, &file),
            false => gather(&mut self.reports, &self.verifier, self.files, &file),
        }
        self.files += 1;
    }

    /// The report on each proof that was added.
    pub fn finish_reports(&mut self) -> Result<Vec<String>, JsError> {
        let (reports, passed_over) = finish(&mut self.reports, &self.verifier);
        // An empty list would pass a test that every report is verified.
        match passed_over.first().filter(|_| reports.is_empty()) {
            Some(PassedOver { file, what, .. }) => {
                Err(thrown(format!("There is no proof among these files. {file} is {what}.")))
            }
            None => Ok(reports.iter().map(|report| report.to_json()).collect()),
        }
    }

    /// The audit of what was added.
    pub fn finish_audit(&mut self) -> String {
        let (proofs, passed_over) = finish(&mut self.examined, &self.verifier);
        Audit::of(proofs, passed_over).against_head(self.head).finish().to_json()
    }
}

fn gather<T: Derived>(gathering: &mut Gathering<T>, verifier: &Verifier, number: usize, file: &Source<'_>) {
    for (index, piece) in split(file).enumerate() {
        piece.visit(&mut |found| gathering.add(verifier, (number, index), verifier.sort(found)));
    }
}

fn finish<T: Derived>(gathering: &mut Gathering<T>, verifier: &Verifier) -> (Vec<T>, Vec<PassedOver>) {
    let (gathered, passed_over) = std::mem::take(gathering).finish(verifier);
    (gathered.into_iter().map(|it| it.result).collect(), passed_over)
}
