//! Whether one version of a capsule continues another.

use serde::{Deserialize, Serialize};

use super::{bundle::Bundle, envelope::SEGMENT};
use crate::{
    crypto::{Sha256, from_hex},
    json::Json,
};

/// One signed receipt, and the events that are known with it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Version {
    pub receipt: [u8; 32],
    /// Of a sealed capsule's receipt with its signature. Statements and the chain know the payment by that.
    sealed_receipt: Option<Sha256>,
    events: Vec<[u8; 32]>,
}

impl Version {
    pub fn of(bundle: &Bundle<'_>) -> Self {
        let events = bundle.chain.iter().map(|signed| from_hex(signed.event_hash).unwrap_or_default());
        Self {
            receipt: bundle.receipt.signed_form().hash().0,
            sealed_receipt: bundle.is_sealed().then(|| bundle.receipt.hash()),
            events: events.collect(),
        }
    }

    pub fn length(&self) -> usize {
        self.events.len()
    }

    pub fn continues(&self, earlier: &Self) -> bool {
        let sealed = self.sealed_receipt.zip(earlier.sealed_receipt);
        self.receipt == earlier.receipt
            && sealed.is_none_or(|(own, other)| own == other)
            && self.events.starts_with(&earlier.events)
    }
}

/// Whether the capsule `new` is `old` or a later version of it, and so loses nothing that `old` has signed.
/// It verifies neither.
pub fn is_later_version(new: &str, old: &str) -> bool {
    let version = |text| Some(Version::of(&Bundle::read(&Json::parse(text).ok()?, SEGMENT).ok()?));
    version(new).zip(version(old)).is_some_and(|(new, old)| new.continues(&old))
}
