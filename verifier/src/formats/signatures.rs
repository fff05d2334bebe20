//! Finds the keys that signed a proof of another format, and judges its signatures and signers.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    evidence::{CheckedClaim, Claim},
    placed::Loose,
};
use crate::{
    check::{Check, CheckName, Fault},
    crypto::ed25519,
    key::{Jwk, Key},
    text::count,
    trust::{Signer, SigningKey, Trust},
};

pub(super) const SIGNATURE: CheckName = CheckName::new("signature", "Signature");

/// The JWKs that a bundle lists.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct ListedKeys<'a>(#[serde(borrow)] Vec<Loose<Jwk<'a>>>);

impl ListedKeys<'_> {
    /// The first key of each `kid`.
    pub fn by_kid(&self) -> BTreeMap<String, Key> {
        let mut map = BTreeMap::new();
        map.extend(
            self.0
                .iter()
                .rev()
                .filter_map(|jwk| jwk.key())
                .filter_map(|listed| Some((listed.kid?, listed.key))),
        );
        map
    }

    pub fn first(&self) -> Option<Key> {
        self.0.iter().find_map(|jwk| jwk.key()).map(|listed| listed.key)
    }
}

/// An Ed25519 signature, and what it is over.
pub(super) struct Signed<'a> {
    /// The signature's pointer.
    pub path: String,
    pub message: &'a [u8],
    pub signature: [u8; 64],
}

impl Signed<'_> {
    fn holds_under(&self, key: &Key) -> bool {
        matches!(key, Key::Ed25519(bytes) if ed25519::signed(bytes, self.message, &self.signature))
    }

    fn fault(&self, key: &str) -> Fault {
        Fault::bad_signature(
            "signature.invalid",
            &self.path,
            "this record",
            key,
            &const_hex::encode(self.signature),
        )
    }
}

/// Gathers the `signature` and `signer` checks over a proof's signatures.
pub(super) struct Signatures<'a> {
    trust: &'a Trust,
    held: usize,
    fault: Option<Fault>,
    lacking: Option<&'static str>,
    /// The keys that the user must trust, and those that are only named.
    anchors: BTreeMap<Key, SigningKey>,
    others: BTreeMap<Key, &'static str>,
    latest: Option<(Option<String>, Key)>,
}

impl<'a> Signatures<'a> {
    pub fn new(trust: &'a Trust) -> Self {
        let anchors = BTreeMap::new();
        let others = BTreeMap::new();
        Self { trust, held: 0, fault: None, lacking: None, anchors, others, latest: None }
    }

    /// Verifies under a key that is already settled.
    pub fn verify_under(&mut self, key: Key, signed: &Signed<'_>) {
        if self.fault.is_none() && signed.holds_under(&key) {
            self.held += 1;
        } else {
            self.fail(signed.fault(&key.to_string()));
        }
    }

    /// Finds the key among the trusted ones, or else takes the one in the proof. That key needs the user's trust.
    pub fn verify_issuer(
        &mut self,
        signed: &Signed<'_>,
        kid: Option<&str>,
        embedded: Option<Key>,
    ) -> Option<Key> {
        let same_kid =
            self.latest.as_ref().filter(|(latest, _)| latest.as_deref() == kid).map(|(_, key)| *key);
        let mut candidates = same_kid.into_iter().chain(self.trust.candidates(kid)).chain(embedded);
        let found = candidates.find(|key| self.fault.is_none() && signed.holds_under(key));
        match (found, embedded.or(same_kid)) {
            (Some(key), _) => {
                self.held += 1;
                self.latest = Some((kid.map(Into::into), key));
                self.anchor("issuer", key, &signed.path);
            }
            _ if !self.trust.expected.is_empty() => self.fail(signed.fault(&self.trust.expected_keys())),
            (None, Some(key)) => self.fail(signed.fault(&key.to_string())),
            (None, None) => self.lack(self.trust.no_key_fits()),
        }
        found
    }

    /// Says that the proof stands only if the user trusts this key.
    pub fn anchor(&mut self, role: &'static str, key: Key, path: &str) {
        self.anchors.entry(key).or_insert_with(|| SigningKey { role, key, path: path.into() });
    }

    /// Names a key that an anchor delegates to or countersigns.
    pub fn name(&mut self, role: &'static str, key: Key) {
        self.others.entry(key).or_insert(role);
    }

    pub fn is_trusted(&self, key: Key) -> bool {
        self.trust.holder_of(&[key]).is_some()
    }

    /// Whether the `signer` check would pass under this key. Where keys are expected, a known one is not enough.
    pub fn would_confirm(&self, key: Key) -> bool {
        self.is_trusted(key) && (self.trust.expected.is_empty() || self.trust.is_expected(&key))
    }

    pub fn fail(&mut self, fault: Fault) {
        self.fault.get_or_insert(fault);
    }

    pub fn lack(&mut self, why: &'static str) {
        self.lacking = Some(why);
    }

    /// Puts the signature check before the format's own checks, and the signer check after them.
    pub fn complete(self, mut checks: Vec<Check>, mut claim: Claim) -> CheckedClaim {
        let lacking = self
            .lacking
            .or((self.held == 0).then_some("Nothing here is signed. Ask the issuer for signed records."));
        let signature: Check = match (self.fault, lacking) {
            (Some(fault), _) => SIGNATURE.failed(fault),
            (None, Some(why)) => {
                claim.unsigned = vec![String::new()];
                SIGNATURE.lacking(why)
            }
            (None, None) => SIGNATURE.passed(&format!(
                "{} checked, and nothing signed has changed.",
                count(self.held, "signature")
            )),
        };
        let others = self.others.into_iter().filter(|(key, _)| !self.anchors.contains_key(key));
        let others: Vec<_> =
            others.map(|(key, role)| SigningKey { role, key, path: String::new() }).collect();
        let revoked = self.trust.check_revoked(&others);
        let others: Vec<Signer> = others.iter().map(|it| self.trust.signer(it.role, it.key)).collect();
        let anchors: Vec<SigningKey> = self.anchors.into_values().collect();
        let signature =
            anchors.iter().take(8).fold(signature, |check, it| check.with("Key", &it.key.to_string()));
        checks.insert(0, signature);
        let signer = self.trust.check_signers(&anchors);
        checks.push(revoked.filter(|_| !signer.is_failed()).unwrap_or(signer));
        let signers = anchors.iter().map(|it| self.trust.signer(it.role, it.key)).chain(others).collect();
        CheckedClaim { checks, signers, claim }
    }
}
