//! The members of Signet's receipts that are checked or shown.

use base64::{Engine as _, engine::general_purpose::STANDARD};
use serde::Deserialize;

use crate::{
    formats::placed::{Loose, Shown, bytes_type},
    key::Key,
    time::Time,
};

bytes_type!(Encoded, "ed25519: and {} bytes of base64", |text| STANDARD
    .decode(text.strip_prefix("ed25519:")?)
    .ok()?
    .try_into()
    .ok());

impl Encoded<32> {
    pub fn key(self) -> Key {
        Key::Ed25519(self.0)
    }
}

#[derive(Deserialize)]
pub(super) struct Party {
    pub pubkey: Encoded<32>,
    pub name: Shown,
    pub principal: Shown,
    pub acting_for: Shown,
}

/// An agent's receipt: versions 1, 2 and 4.
#[derive(Deserialize)]
pub(super) struct Call {
    pub v: u64,
    pub sig: Encoded<64>,
    pub signer: Party,
    pub action: Action,
    pub ts: Shown,
    pub ts_request: Shown,
    pub exp: Shown,
    pub policy: Loose<Ruling>,
    pub authz_decision: Loose<Ruling>,
    pub response: Loose<Response>,
}

/// A server's receipt around an agent's: version 3.
#[derive(Deserialize)]
pub(super) struct Answer {
    pub sig: Encoded<64>,
    pub server: Party,
    pub ts_response: Time,
    pub response: Loose<Response>,
}

#[derive(Deserialize)]
pub(super) struct Action {
    pub tool: String,
    pub target: String,
    pub params_hash: String,
    pub transport: String,
}

#[derive(Default, Deserialize)]
pub(super) struct Ruling {
    pub decision: Shown,
    pub expires_at: Shown,
}

#[derive(Default, Deserialize)]
pub(super) struct Response {
    pub outcome: Loose<Outcome>,
}

#[derive(Default, Deserialize)]
pub(super) struct Outcome {
    pub status: Shown,
}

/// An authority's signed decision on a call.
#[derive(Deserialize)]
pub(super) struct Decision<'a> {
    pub sig: Encoded<64>,
    pub authority_pubkey: Encoded<32>,
    pub decision_id: &'a str,
    pub intent_hash: &'a str,
    pub subject: &'a str,
}

#[derive(Deserialize)]
pub(super) struct Authorization<'a> {
    pub chain_hash: &'a str,
    pub root_pubkey: Encoded<32>,
}

/// One delegation.
#[derive(Deserialize)]
pub(super) struct Token<'a> {
    pub v: u64,
    pub sig: Encoded<64>,
    pub delegator: Party,
    pub delegate: Party,
    #[serde(borrow)]
    pub scope: Scope<'a>,
}

#[derive(Deserialize)]
pub(super) struct Scope<'a> {
    #[serde(borrow)]
    pub tools: Vec<&'a str>,
    pub targets: Vec<&'a str>,
    pub max_depth: u64,
    pub expires: Option<Time>,
}

#[derive(Deserialize)]
pub(super) struct LogLine<'a> {
    pub prev_hash: &'a str,
    pub record_hash: &'a str,
}
