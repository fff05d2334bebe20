//! The payer's own signature on a payment's terms. Its nonce is the receipt's hash, so one capsule pays once.

use serde::{Deserialize, Serialize};

use crate::{
    check::{Fault, Requirement},
    crypto::Sha256,
    json::{Json, object},
    policy::terms::Terms,
};

pub(crate) const SIGNATURE: &str = "authorization_signature";
const NOT_BY_PAYER: Requirement = Requirement(
    "execution.authorization_mismatch",
    "The transfer authorisation is not the payer's signature on these terms with this receipt's hash as its nonce.",
);

/// An EIP-3009 authorisation, but for what the terms and the receipt say already.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Authorization {
    /// `0x` and 65 bytes of hex.
    #[serde(alias = "authorization_signature")]
    pub signature: String,
    /// In seconds since 1970.
    #[serde(alias = "authorization_valid_after")]
    pub valid_after: u64,
    /// In seconds since 1970.
    #[serde(alias = "authorization_valid_before")]
    pub valid_before: u64,
    /// The name in the token's EIP-712 domain.
    #[serde(alias = "authorization_domain_name")]
    pub domain_name: String,
    /// The version in that domain.
    #[serde(alias = "authorization_domain_version")]
    pub domain_version: String,
}

impl Authorization {
    pub(super) fn to_metadata(&self) -> Json<'static> {
        object! {
            "authorization_signature": self.signature.clone(),
            "authorization_valid_after": self.valid_after,
            "authorization_valid_before": self.valid_before,
            "authorization_domain_name": self.domain_name.clone(),
            "authorization_domain_version": self.domain_version.clone(),
        }
    }

    pub(crate) fn require_by_payer(&self, terms: Option<&Terms>, receipt_hash: Sha256) -> Result<(), Fault> {
        let path = format!("/{SIGNATURE}");
        let Some((terms, payer)) = terms.and_then(|terms| Some((terms, terms.payer?))) else {
            return Err(NOT_BY_PAYER.broken(&path, "none, as the terms name no payer", "a signature"));
        };
        let is_exact = self.valid_after.max(self.valid_before) < 1 << 53;
        let signer = self.signer(terms, receipt_hash).filter(|_| is_exact);
        let found = signer.map_or("no valid signature".into(), |address| format!("a signature by {address}"));
        NOT_BY_PAYER.require(signer == Some(payer), &path, &format!("a signature by {payer}"), &found)
    }

    #[cfg(feature = "ethereum")]
    fn signer(&self, terms: &Terms, receipt_hash: Sha256) -> Option<crate::Address> {
        let domain = object! {
            "name": self.domain_name.as_str(),
            "version": self.domain_version.as_str(),
            "chainId": terms.chain_id,
            "verifyingContract": terms.asset.as_str(),
        };
        let message = object! {
            "from": terms.payer?.to_string(),
            "to": terms.recipient?.to_string(),
            "value": terms.units.to_string(),
            "validAfter": self.valid_after,
            "validBefore": self.valid_before,
            "nonce": format!("0x{receipt_hash}"),
        };
        let digest = crate::formats::eip3009::digest(&domain, &message).ok()?;
        crate::crypto::ethereum::recover_packed(&digest, &self.signature)
    }

    /// Such a build calls the capsule unreadable before it gets here.
    #[cfg(not(feature = "ethereum"))]
    fn signer(&self, _: &Terms, _: Sha256) -> Option<crate::Address> {
        None
    }
}
