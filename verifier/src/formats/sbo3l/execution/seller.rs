//! A seller's signed offer and receipt, kept in a capsule as evidence from the other party.
//!
//! The issuer only passes them on, so one that is wrong says something of the seller and never fails the capsule.

use serde::Serialize;

use crate::key::Key;

pub(crate) const OFFER: &str = "seller_offer";
pub(crate) const RECEIPT: &str = "seller_receipt";
/// Starts the hash that stands for an item whose address holds a credential.
pub(crate) const ONLY_HASH: &str = "sha256:";

/// What the seller signed, beside the capsule's own terms.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct SellerEvidence {
    /// `offer` or `receipt`.
    pub kind: &'static str,
    /// Whether it says what the capsule says. Null where it cannot be compared.
    pub matches: Option<bool>,
    /// The key that signed it, if that can be told.
    #[cfg_attr(test, ts(type = "string | null"))]
    pub signer: Option<Key>,
    /// Whether that key is the payee's own address, or one that the user trusts.
    pub is_confirmed: bool,
    /// All that in a sentence.
    pub detail: String,
}
