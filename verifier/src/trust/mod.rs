//! Whose keys these are. Trust comes from the user or the hosting site, and never from the proof.

mod revocation;
mod signers;

pub use revocation::Vouchers;
pub(crate) use revocation::{ExactVersion, vouched};
use serde::{Deserialize, Serialize};
pub use signers::{KnownSigners, SignersError};

use crate::{
    check::{Check, Fault, SIGNER},
    key::{ExpectedKey, Key, KeyError},
    text::abbreviate,
    time::Time,
};

/// The public halves of the seeds `[7; 32]` and `[11; 32]`, with which the reference signs by default.
const DEMO_KEYS: [&str; 2] = [
    "ea4a6c63e29c520abef5507b132ec5f9954776aebebe7b92421eea691446d22c",
    "66be7e332c7a453332bd9d0a7f7db055f5c5ef1a06ada66d98b39fb6810c473a",
];

pub(crate) fn is_demo_key(key: &Key) -> bool {
    DEMO_KEYS.contains(&key.to_string().as_str())
}

/// What the user accepts, from outside the proof.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trust {
    /// Keys given for this check. A proof that another key signed fails.
    pub expected: Vec<ExpectedKey>,
    /// The user's own list. A proof that another key signed stays `intact`.
    pub known: KnownSigners,
    /// The host that serves the page, and the signers that it lists.
    pub listed_by_site: Option<(String, KnownSigners)>,
    /// The storage roots of ACL bundles, as the user read them from the chain.
    pub roots: Vec<Root>,
}

/// A 0G Storage root: 32 bytes of hex.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Root(pub(crate) [u8; 32]);

impl std::str::FromStr for Root {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        const_hex::decode_to_array(text.trim().to_ascii_lowercase()).map(Self).map_err(|_| KeyError::NotARoot)
    }
}

/// A key that a proof names.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Signer {
    /// What it signs.
    pub role: &'static str,
    /// The key.
    #[cfg_attr(test, ts(type = "string"))]
    pub key: Key,
    /// Whose it is, if the user's trust says so.
    pub confirmed_as: Option<String>,
}

/// Why the user trusts some keys.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Holder {
    Known(String),
    Expected,
    ListedBySite { name: String, host: String },
}

/// In words that can follow "signed by".
impl std::fmt::Display for Holder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Known(name) => formatter.write_str(name),
            Self::Expected => formatter.write_str("the key you expected"),
            Self::ListedBySite { name, host } => write!(formatter, "{name} (signer listed by {host})"),
        }
    }
}

/// A key whose signatures a proof rests on.
#[derive(Clone, PartialEq)]
pub(crate) struct SigningKey {
    pub role: &'static str,
    pub key: Key,
    pub path: String,
}

impl Trust {
    pub(crate) fn is_expected(&self, key: &Key) -> bool {
        self.expected.iter().any(|expected| expected.key == *key)
    }

    /// Of an expected key, or one that such a key replaces: the key that stands for its signer.
    pub(crate) fn expected_signer(&self, key: Key) -> Option<Key> {
        let signers = self.expected.iter().filter(|it| it.key == key || it.replaces.contains(&key));
        let signers = signers.map(|expected| expected.first_of_signer);
        // A key that is given both alone and in a list is the listed signer's.
        signers.min_by_key(|first| (*first == key, *first))
    }

    /// The one party that holds all of these keys.
    pub(crate) fn holder_of(&self, keys: &[Key]) -> Option<Holder> {
        if keys.iter().any(|key| is_demo_key(key) || self.is_revoked(*key)) {
            return None;
        }
        let by_site = || {
            let (host, list) = self.listed_by_site.as_ref()?;
            Some(Holder::ListedBySite { name: list.name_of(keys)?.into(), host: host.clone() })
        };
        (self.known.name_of(keys).map(|name| Holder::Known(name.into())))
            .or_else(|| keys.iter().all(|key| self.is_expected(key)).then_some(Holder::Expected))
            .or_else(by_site)
    }

    /// Whose capsules an audit compares this holder's with. One key may be known under two names.
    pub(crate) fn issuer_behind(&self, holder: Holder) -> Holder {
        match holder {
            Holder::Known(name) => Holder::Known(self.known.widest(&name).map_or(name.clone(), Into::into)),
            other => other,
        }
    }

    /// The expected key's window, if the key is expected only outside of this time.
    pub(crate) fn window_missed(&self, key: Key, kid: Option<&str>, time: Option<Time>) -> Option<String> {
        let mut entries =
            self.expected.iter().filter(|expected| expected.key == key && expected.answers_to(kid));
        let first = entries.clone().next()?;
        (!entries.any(|expected| expected.is_valid_at(time))).then(|| first.window())
    }

    pub(crate) fn signer(&self, role: &'static str, key: Key) -> Signer {
        Signer { role, key, confirmed_as: self.holder_of(&[key]).map(|holder| holder.to_string()) }
    }

    /// The keys to try on a proof that carries none: the expected ones, or else every known one. Revoked ones
    /// are tried too, so that the report can say why they do not count.
    pub(crate) fn candidates(&self, kid: Option<&str>) -> Vec<Key> {
        if !self.expected.is_empty() {
            return self
                .expected
                .iter()
                .filter(|expected| expected.answers_to(kid))
                .map(|e| e.key)
                .chain(self.revoked_keys())
                .collect();
        }
        let listed = self.listed_by_site.iter().flat_map(|(_, list)| list.iter());
        self.known
            .iter()
            .chain(listed)
            .flat_map(|(_, keys)| keys.iter().copied())
            .chain(self.revoked_keys())
            .collect()
    }

    /// What to say of a proof that holds no key, when none of [`Self::candidates`] fits it.
    pub(crate) fn no_key_fits(&self) -> &'static str {
        if self.candidates(None).is_empty() {
            return "The proof holds no key. Ask the issuer for their public key, and give it as the expected key.";
        }
        "The proof holds no key, and none of the known signers' keys fits its signature. If it is from one of them, \
         it was changed after signing. Otherwise ask the issuer for their public key."
    }

    pub(crate) fn expected_keys(&self) -> String {
        self.expected.iter().map(|expected| expected.key.to_string()).collect::<Vec<_>>().join(" or ")
    }

    /// Fails when keys are expected and this is none of them.
    pub(crate) fn require_expected(&self, signing: &SigningKey) -> Result<(), Fault> {
        if self.expected.is_empty() || self.is_expected(&signing.key) {
            return Ok(());
        }
        Err(Fault::new(
            "signer.unexpected_key",
            &signing.path,
            &self.expected_keys(),
            &signing.key.to_string(),
            "This proof is signed with a different key from the one you expected. Check that you have the right key; \
             if you do, someone else made this file.",
        ))
    }

    /// The `signer` check of a proof in which each of these keys must be trusted.
    pub(crate) fn check_signers(&self, keys: &[SigningKey]) -> Check {
        let mut unrevoked = keys.iter().filter(|signing| !self.is_revoked(signing.key));
        if let Err(fault) = unrevoked.try_for_each(|signing| self.require_expected(signing)) {
            return SIGNER.failed(fault);
        } else if let Some(revoked) = self.check_revoked(keys) {
            return revoked;
        }
        let holders: Result<Vec<Holder>, &SigningKey> =
            keys.iter().map(|signing| self.holder_of(&[signing.key]).ok_or(signing)).collect();
        match holders.as_deref() {
            Ok([]) => {
                SIGNER.skipped("No signature could be tied to a key, so there is no signer to confirm.")
            }
            Ok([holder]) => confirmed(holder),
            Ok(_) => SIGNER.passed("You trust each of the signing keys."),
            Err(signing) => SIGNER.skipped(&unconfirmed(signing)),
        }
    }
}

pub(crate) fn confirmed(holder: &Holder) -> Check {
    SIGNER.passed(&format!("The proof's key is confirmed as {holder}."))
}

pub(crate) fn unconfirmed(SigningKey { role, key, .. }: &SigningKey) -> String {
    let short = abbreviate(&key.to_string());
    if is_demo_key(key) {
        return format!(
            "The {role} key {short} is one of SBO3L's demo keys. Its secret is public, so anyone could have \
             signed this. Ask the issuer for a proof under a key of their own."
        );
    }
    format!(
        "Nothing confirms whose {role} key {short} is, and anyone can sign a proof of their own. Get the \
         issuer's public key from a source you trust, and give it as the expected key."
    )
}
