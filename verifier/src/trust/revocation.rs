//! Keys that their holder has withdrawn, and the capsules that a later key vouches for.

use std::collections::BTreeMap;

use super::{Holder, SigningKey, Trust};
use crate::{
    check::{Check, SIGNER},
    crypto::Sha256,
    key::Key,
    text::abbreviate,
};

/// One exact version of a capsule: its receipt's hash, and its last event's, which seals the rest.
pub(crate) type ExactVersion = (Sha256, Sha256);

/// The versions that verified statements list, each with the keys that signed those.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vouchers(pub(crate) BTreeMap<ExactVersion, Vec<Key>>);

impl Trust {
    fn lists(&self) -> impl Iterator<Item = &super::KnownSigners> {
        [&self.known].into_iter().chain(self.listed_by_site.iter().map(|(_, list)| list))
    }

    pub(crate) fn revoked_keys(&self) -> impl Iterator<Item = Key> {
        let replaced = self
            .expected
            .iter()
            .flat_map(|expected| expected.replaces.iter().chain(&expected.also_revoked).copied());
        self.lists().flat_map(|list| list.revoked().map(|(_, key)| key)).chain(replaced)
    }

    pub(crate) fn is_revoked(&self, key: Key) -> bool {
        self.revoked_keys().any(|revoked| revoked.as_wallet() == key.as_wallet())
    }

    /// The keys that the signer of a revoked key holds now.
    pub(crate) fn successors(&self, revoked: Key) -> Vec<Key> {
        let expected = self.expected.iter().filter(|it| it.replaces.contains(&revoked)).map(|it| it.key);
        let listed = self.lists().flat_map(|list| list.successors(revoked));
        listed.chain(expected).filter(|key| !self.is_revoked(*key)).collect()
    }

    /// Who vouches for this version of a capsule under a revoked key.
    pub(crate) fn voucher(
        &self,
        revoked: Key,
        version: &ExactVersion,
        vouchers: &Vouchers,
    ) -> Option<Holder> {
        let listed_by = vouchers.0.get(version)?;
        let mut successors = self.successors(revoked).into_iter().filter(|key| listed_by.contains(key));
        successors.find_map(|key| self.holder_of(&[key]))
    }

    /// The `signer` check of a proof that rests on a revoked key.
    pub(crate) fn check_revoked(&self, keys: &[SigningKey]) -> Option<Check> {
        let revoked = keys.iter().find(|signing| self.is_revoked(signing.key))?;
        Some(SIGNER.lacking(&format!(
            "The key {} has been revoked, so a thief could have signed this with any date. Ask the issuer for a \
             statement that lists it under their new key, and audit the two together.",
            abbreviate(&revoked.key.to_string())
        )))
    }
}

pub(crate) fn vouched(holder: &Holder) -> Check {
    SIGNER.passed(&format!(
        "Its key has been revoked, but a statement signed by {holder} lists this very capsule."
    ))
}
