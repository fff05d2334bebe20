//! The members of an ACL job's documents that are checked or shown.

use serde::Deserialize;

use crate::{
    check::{Fault, Requirement, require_exact_integers},
    crypto::address::{Address, from_0x},
    formats::placed::{Loose, MALFORMED, Placed, Shown, bytes_type},
};

pub(super) const OTHER_DOCUMENT: Requirement = Requirement(
    "acl.root_mismatch",
    "A document is not the one that this job's bundle names: it was changed, or is another job's.",
);

bytes_type!(Hex, "0x and {} bytes of hex", |text| from_0x(text));

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Bundle<'a> {
    pub version: u64,
    pub job_id: Shown,
    pub task_spec_root: Hex<32>,
    pub deliverable_root: Hex<32>,
    pub tee_signer_address: Address,
    pub tee_signature: &'a str,
    pub signed_text: &'a str,
    pub raw_verdict: &'a str,
    pub normalized_verdict: Loose<Verdict>,
    pub model_id: Shown,
    pub chain_id: Shown,
    pub commerce_contract: Shown,
    pub created_at: Shown,
}

#[derive(Default, Deserialize)]
pub(super) struct Verdict {
    pub approved: Loose<bool>,
    pub score: Shown,
    pub summary: Shown,
}

#[derive(Deserialize)]
pub(super) struct Task {
    pub title: Shown,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Deliverable<'a> {
    pub job_id: &'a str,
    pub task_spec_root: Hex<32>,
    pub provider: Loose<Option<Address>>,
}

/// The payload of a transcript's `ACCEPT` message.
#[derive(Deserialize)]
pub(super) struct Acceptance<'a> {
    pub signer: Address,
    pub signature: &'a str,
    pub proposal: Proposal,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Proposal {
    pub client: Address,
    pub provider: Address,
    pub amount: Shown,
    pub task_spec_hash: Hex<32>,
}

pub(super) fn require_unambiguous(document: &Placed<'_>) -> Result<(), Fault> {
    document.require_unique_members()?;
    require_exact_integers(MALFORMED, document.json).map_err(|fault| fault.under(&document.path))
}
