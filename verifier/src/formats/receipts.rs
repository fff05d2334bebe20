//! What the receipt formats share: their common checks, and finding the key that signed.

use std::collections::{BTreeMap, BTreeSet};

use super::Context;
use crate::{
    ExpectedKey, Key, Trust,
    check::{Check, Fault, Kind, Rule, require_unique_members},
    crypto::ed25519,
    json::{Json, ShapeError, child_pointer},
    report::{Findings, Signer},
    text::{clip, count},
    trust::{SIGNER, SigningKey},
};

pub(super) const STRUCTURAL: Kind = Kind { id: "structural", title: "Structure" };
pub(super) const SIGNATURE: Kind = Kind { id: "signature", title: "Signature" };
pub(super) const CHAIN: Kind = Kind { id: "chain", title: "Chain" };
pub(super) const BROKEN_LINK: Rule = Rule(
    "chain.broken_link",
    "An entry does not follow from the one before it: one was changed, removed or moved.",
);
pub(super) const MALFORMED: &str = "proof.malformed";
pub(super) const TAIL_MAY_BE_CUT: &str =
    "Entries could have been cut from the end of this chain without a trace.";

impl From<ShapeError> for Fault {
    fn from(error: ShapeError) -> Self {
        Self::malformed(MALFORMED, error)
    }
}

/// The findings of `check`, or of the fault in the structure that stopped it.
pub(super) fn findings(format: &'static str, check: impl FnOnce() -> Result<Findings, Fault>) -> Findings {
    match check() {
        Ok(mut findings) => {
            findings.checks.insert(0, STRUCTURAL.passed("Every value has its proper form."));
            Findings { format, ..findings }
        }
        Err(fault) => {
            let signer = SIGNER.skipped("Not checked, because the structure is wrong.");
            Findings { format, checks: vec![STRUCTURAL.failed(fault), signer], ..Findings::default() }
        }
    }
}

/// A receipt's link to an earlier one cannot be checked on its own. In a list that may well hold that one, saying
/// nothing would let a broken chain pass line by line.
pub(super) fn unfollowed_link(link: &Json<'_>, context: &Context<'_>) -> Vec<Check> {
    let detail =
        "It is part of a chain, but stands among other proofs. Ask for the chain in a file of its own.";
    (context.source.origin.in_list && !link.is_null()).then(|| CHAIN.skipped(detail)).into_iter().collect()
}

/// How many different signatures these are, so that a copy of a receipt does not count as another event.
pub(super) fn count_distinct<'a>(
    signatures: impl Iterator<Item = &'a str>,
    notes: &mut Vec<String>,
) -> usize {
    let all: Vec<String> = signatures.map(str::to_ascii_lowercase).collect();
    let distinct = all.iter().collect::<BTreeSet<_>>().len();
    if distinct < all.len() {
        notes
            .push(format!("Copies of earlier receipts are not counted: there are {}.", all.len() - distinct));
    }
    distinct
}

/// The first key of each `kid`.
pub(super) fn by_kid(keys: &[ExpectedKey]) -> BTreeMap<&str, Key> {
    let mut map = BTreeMap::new();
    map.extend(keys.iter().rev().filter_map(|listed| Some((listed.kid.as_deref()?, listed.key))));
    map
}

/// A receipt, and its pointer in the file. The entries of JSON Lines are numbered as an array's are.
pub(super) struct Placed<'a> {
    pub path: String,
    pub json: &'a Json<'a>,
}

impl<'a> Placed<'a> {
    pub fn alone(json: &'a Json<'a>) -> Self {
        Self { path: String::new(), json }
    }

    pub fn all(parent: &str, entries: &'a [Json<'a>]) -> Vec<Self> {
        entries
            .iter()
            .enumerate()
            .map(|(index, json)| Self { path: format!("{parent}/{index}"), json })
            .collect()
    }

    pub fn child(&self, pointer: &str) -> Self {
        Self { path: self.pointer(pointer), json: self.json.at(pointer) }
    }

    pub fn pointer(&self, below: &str) -> String {
        [&self.path, below].concat()
    }

    /// The value at `pointer`, if `read` accepts it.
    pub fn read<T>(
        &self,
        pointer: &str,
        expected: &str,
        read: impl Fn(&'a Json<'a>) -> Option<T>,
    ) -> Result<T, Fault> {
        read(self.json.at(pointer)).ok_or_else(|| self.wrong(pointer, expected))
    }

    pub fn require(&self, holds: bool, pointer: &str, expected: &str) -> Result<(), Fault> {
        if holds { Ok(()) } else { Err(self.wrong(pointer, expected)) }
    }

    pub fn wrong(&self, pointer: &str, expected: &str) -> Fault {
        ShapeError::new(&self.pointer(pointer), expected, self.json.at(pointer)).into()
    }

    pub fn text(&self, pointer: &str) -> Result<&'a str, Fault> {
        self.read(pointer, "text", Json::as_str)
    }

    pub fn require_text(&self, pointer: &str, expected: &str) -> Result<(), Fault> {
        self.require(self.json.text(pointer) == Some(expected), pointer, expected)
    }

    pub fn require_unique_members(&self) -> Result<(), Fault> {
        require_unique_members("proof.repeated_member", self.json).map_err(|fault| fault.under(&self.path))
    }

    /// The pointers of the members other than these.
    pub fn members_but(&self, covered: &[&str]) -> Vec<String> {
        let others = self.json.members().iter().filter(|(name, _)| !covered.contains(&&**name));
        others.map(|(name, _)| child_pointer(&self.path, name)).collect()
    }

    /// A value for a sentence.
    pub fn shown(&self, pointer: &str) -> String {
        Some(self.json.at(pointer))
            .filter(|value| !value.is_null())
            .map_or("(not stated)".into(), |it| clip(&it.describe(), 80))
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
        let (anchors, others) = (BTreeMap::new(), BTreeMap::new());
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
            (None, None) => self.lack("The proof holds no key. Ask the issuer for their public key, and give it as the expected key."),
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
    pub fn complete(self, mut findings: Findings) -> Findings {
        let lacking = self
            .lacking
            .or((self.held == 0).then_some("Nothing here is signed. Ask the issuer for signed records."));
        let signature: Check = match (self.fault, lacking) {
            (Some(fault), _) => SIGNATURE.failed(fault),
            (None, Some(why)) => {
                findings.unsigned = vec![String::new()];
                SIGNATURE.skipped(why)
            }
            (None, None) => SIGNATURE.passed(&format!(
                "{} checked, and nothing signed has changed.",
                count(self.held, "signature")
            )),
        };
        let others = self.others.into_iter().filter(|(key, _)| !self.anchors.contains_key(key));
        let others: Vec<Signer> = others.map(|(key, role)| self.trust.signer(role, key)).collect();
        let anchors: Vec<SigningKey> = self.anchors.into_values().collect();
        let signature =
            anchors.iter().take(8).fold(signature, |check, it| check.with("Key", &it.key.to_string()));
        findings.checks.insert(0, signature);
        findings.checks.push(self.trust.check_signers(&anchors));
        findings.signers =
            anchors.iter().map(|it| self.trust.signer(it.role, it.key)).chain(others).collect();
        findings
    }
}
