//! Agent Receipts (Obsigna): single receipts, and chains with key rotation.

use std::collections::BTreeMap;

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::Deserialize;

use super::{
    Content, Context, Format,
    chain::{BROKEN_LINK, CHAIN, TAIL_MAY_BE_CUT, unfollowed_link},
    evidence::{CheckedClaim, Claim, Evidence},
    placed::{Loose, Placed, Shown, bytes_type},
    signatures::{Signatures, Signed},
};
use crate::{
    check::{Fact, Fault, Requirement},
    crypto::Sha256,
    json::{Json, first_repeat, text_type},
    key::Key,
    source::Unreadable,
    text::{clip, count},
};

const NEWEST_VERSION: (u32, u32) = (0, 6);
const PLACE: &str = "/credentialSubject/chain";
const LINK: &str = "previous_receipt_hash";

const HEAD_CUT: Requirement =
    Requirement("chain.head_cut", "The chain does not start at its first receipt. Ask for the whole chain.");
const AFTER_END: Requirement =
    Requirement("chain.after_terminal", "A receipt follows the one that closed the chain.");

bytes_type!(Multibase, "u and {} bytes of base64url", |text| URL_SAFE_NO_PAD
    .decode(text.strip_prefix('u')?)
    .ok()?
    .try_into()
    .ok());
text_type!(ProofType: "Ed25519Signature2020");
text_type!(Rotated: "key_rotated");
text_type!(Old: "old");
text_type!(Ed25519: "ed25519");

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Receipt {
    proof: Proof,
    issuer: Loose<Party>,
    issuance_date: Shown,
    credential_subject: Loose<Subject>,
}

#[derive(Deserialize)]
struct Proof {
    #[serde(rename = "type")]
    _type: ProofType,
    #[serde(rename = "proofValue")]
    value: Multibase<64>,
}

#[derive(Default, Deserialize)]
struct Party {
    id: Shown,
}

#[derive(Default, Deserialize)]
struct Subject {
    principal: Loose<Party>,
    action: Loose<Action>,
    outcome: Loose<Outcome>,
}

#[derive(Default, Deserialize)]
struct Action {
    r#type: Shown,
    target: Loose<Target>,
    idempotency_key: Shown,
}

#[derive(Default, Deserialize)]
struct Target {
    resource: Shown,
}

#[derive(Default, Deserialize)]
struct Outcome {
    status: Shown,
}

/// A receipt's place in its chain.
#[derive(Deserialize)]
struct Place<'a> {
    chain_id: &'a str,
    sequence: u64,
    previous_receipt_hash: Option<&'a str>,
    terminal: Loose<bool>,
    status: Shown,
}

#[derive(Deserialize)]
struct Rotation<'a> {
    #[serde(rename = "event_type")]
    _event_type: Rotated,
    #[serde(rename = "signed_with")]
    _signed_with: Old,
    #[serde(rename = "old_algorithm")]
    _old_algorithm: Ed25519,
    #[serde(rename = "new_algorithm")]
    _new_algorithm: Ed25519,
    new_public_key: Multibase<32>,
    old_key_fingerprint: &'a str,
    new_key_fingerprint: &'a str,
}

pub(super) struct AgentReceipts;

impl Format for AgentReceipts {
    fn recognises(&self, content: &Content<'_>) -> bool {
        matches!(content, Content::Document(json) if is_receipt(json))
    }

    fn is_log_entry(&self, entry: &Json<'_>) -> bool {
        is_receipt(entry)
    }

    fn verify<'t>(
        &self,
        content: &'t Content<'t>,
        context: &Context<'t>,
    ) -> Result<Evidence<'t>, Unreadable> {
        let receipts = content.entries();
        receipts.iter().try_for_each(require_known_version)?;
        let checker = Checker { signatures: Signatures::new(context.trust), unsigned: vec![] };
        Ok(match content {
            Content::Document(json) => {
                Evidence::of_claim("agent_receipts.receipt", checker.receipt(&Placed::alone(json), context))
            }
            _ => Evidence::of_claim("agent_receipts.chain", checker.chains(&Placed::all("", receipts))),
        })
    }
}

fn is_receipt(json: &Json<'_>) -> bool {
    json.at("/type").items().iter().any(|name| name.as_str() == Some("AgentReceipt"))
}

fn require_known_version(json: &Json<'_>) -> Result<(), Unreadable> {
    let version = json.text("/version").unwrap_or_default();
    let mut numbers = version.split('.').map_while(|number| number.parse::<u32>().ok());
    match numbers.next().zip(numbers.next()) > Some(NEWEST_VERSION) {
        true => Err(Unreadable::NewerVersion(format!("Agent Receipts {version}"))),
        false => Ok(()),
    }
}

/// The latest receipt of one chain.
struct Tip<'a> {
    hash: Sha256,
    place: Place<'a>,
    key: Option<Key>,
}

struct Checker<'a> {
    signatures: Signatures<'a>,
    unsigned: Vec<String>,
}

impl Checker<'_> {
    /// Verifies under `active`, or else finds the issuer's key. It gives the signed bytes' hash, and the key.
    fn verify(
        &mut self,
        placed: &Placed<'_>,
        active: Option<Key>,
    ) -> Result<(Receipt, Sha256, Option<Key>), Fault> {
        placed.require_unique_members()?;
        placed.require(is_receipt(placed.json), "/type", "a list with AgentReceipt")?;
        let receipt: Receipt = placed.model()?;

        let mut signed = placed.json.clone().without("proof");
        // Nulls are dropped before signing, and JCS rounds huge integers.
        let link = placed.pointer(&format!("{PLACE}/{LINK}"));
        let mut loose = vec![];
        signed.collect_pointers(&placed.path, |value| value.is_null() || value.is_huge_integer(), &mut loose);
        self.unsigned.extend(loose.into_iter().filter(|pointer| *pointer != link));
        self.unsigned.extend(placed.child("/proof").members_but(&["type", "proofValue"]));
        signed.drop_nulls_deeply();
        if let Some(place) = signed.at_mut(PLACE).filter(|place| place.get(LINK).is_none()) {
            place.set(LINK, Json::Null);
        }

        let message = &signed.canonical_bytes();
        let signed =
            Signed { path: placed.pointer("/proof/proofValue"), message, signature: receipt.proof.value.0 };
        let did_key =
            receipt.issuer.id.value().filter(|id| id.starts_with("did:key:")).and_then(|id| id.parse().ok());
        let key = match active {
            Some(key) => {
                self.signatures.verify_under(key, &signed);
                active
            }
            None => self.signatures.verify_issuer(&signed, None, did_key),
        };
        Ok((receipt, Sha256::of(message), key))
    }

    fn receipt(mut self, placed: &Placed<'_>, context: &Context<'_>) -> Result<CheckedClaim, Fault> {
        let (receipt, ..) = self.verify(placed, None)?;
        let Subject { principal, action, outcome } = &*receipt.credential_subject;
        let issuer = &receipt.issuer.id;
        let time = &receipt.issuance_date;
        let clause = format!(
            "the agent {issuer} did {} for {}, with the outcome {}, at {time}",
            action.r#type, principal.id, outcome.status
        );
        let facts = Fact::present([
            ("Issuer", issuer.value()),
            ("Action", action.r#type.value()),
            ("For", principal.id.value()),
            ("Outcome", outcome.status.value()),
            ("Time", time.value()),
            ("Resource", action.target.resource.value()),
        ]);
        let notes = vec!["A receipt on its own says nothing of the others in its chain.".into()];
        let is_linked = placed.json.at(PLACE).get(LINK).is_some_and(|link| !link.is_null());
        let claim = Claim { clause, facts, notes, unsigned: self.unsigned, ..Claim::default() };
        Ok(self.signatures.complete(Vec::from_iter(unfollowed_link(is_linked, context)), claim))
    }

    /// A list may hold several chains, in any mix. Each is followed on its own.
    fn chains(mut self, receipts: &[Placed<'_>]) -> Result<CheckedClaim, Fault> {
        let mut tips: BTreeMap<&str, Tip<'_>> = BTreeMap::new();
        let mut faults = vec![];
        let mut issuer = None;
        let mut idempotency_keys = vec![];
        for placed in receipts {
            let at = placed.child(PLACE);
            let place: Place<'_> = at.model()?;
            let before = tips.get(place.chain_id);
            let (receipt, hash, mut key) = self.verify(placed, before.and_then(|tip| tip.key))?;
            // A receipt that names another chain, and yet continues one here, is a fault of that one.
            let continued = || {
                tips.values().take(64).find(|tip| place.previous_receipt_hash == Some(&tip.hash.prefixed()))
            };
            faults.extend(require_link(before.or_else(continued), &place, &at).err());
            let rotation = placed.child("/credentialSubject/keyRotation");
            if let (Some(Key::Ed25519(old)), false) = (key, rotation.json.is_null()) {
                let new = rotate(&rotation, &old)?;
                self.signatures.name("issuer, after a signed handover", new);
                key = Some(new);
            }
            idempotency_keys
                .extend(receipt.credential_subject.action.idempotency_key.value().map(String::from));
            issuer.get_or_insert_with(|| receipt.issuer.id.to_string());
            tips.insert(place.chain_id, Tip { hash, place, key });
        }

        let mut notes = vec![];
        if tips.values().any(|tip| !*tip.place.terminal) {
            notes.push(format!("No receipt closes the chain. {TAIL_MAY_BE_CUT}"));
        }
        if let Some(key) = first_repeat(idempotency_keys.iter().map(String::as_str)) {
            notes.push(format!(
                "The idempotency key \"{}\" occurs twice: an action was retried.",
                clip(key, 80)
            ));
        }
        let chain = match (faults.iter().position(|fault| fault.code != HEAD_CUT.0), faults.first()) {
            (Some(broken), _) => CHAIN.failed(faults.swap_remove(broken)),
            (None, Some(_)) if tips.len() > 1 => CHAIN.lacking(HEAD_CUT.1),
            (None, Some(cut)) => CHAIN.failed(cut.clone()),
            (None, None) => CHAIN.passed("Each receipt follows from the one before it."),
        };
        let actions = count(receipts.len(), "action");
        let clause = match tips.len() {
            1 => format!("the agent {} recorded {actions} in one chain", issuer.unwrap_or_default()),
            chains => format!("agents recorded {actions} in {chains} chains"),
        };
        let ends = tips
            .values()
            .take(8)
            .flat_map(|tip| [Fact::new("Chain", tip.place.chain_id), Fact::new("End", tip.place.end())]);
        let claim =
            Claim { clause, facts: ends.collect(), notes, unsigned: self.unsigned, ..Claim::default() };
        Ok(self.signatures.complete(vec![chain], claim))
    }
}

impl Place<'_> {
    fn end(&self) -> &'static str {
        match (*self.terminal, self.status.value()) {
            (true, Some("interrupted")) => "interrupted",
            (true, _) => "complete",
            (false, _) => "unknown",
        }
    }
}

fn require_link(before: Option<&Tip<'_>>, place: &Place<'_>, at: &Placed<'_>) -> Result<(), Fault> {
    at.require(place.sequence > 0, "/sequence", "a number from 1")?;
    let link = place.previous_receipt_hash.unwrap_or("null");
    let link_path = at.pointer(&format!("/{LINK}"));
    let Some(before) = before else {
        return HEAD_CUT.require(place.previous_receipt_hash.is_none(), &link_path, "null", link);
    };
    BROKEN_LINK.same(&link_path, &before.hash.prefixed(), link)?;
    let next = before.place.sequence.saturating_add(1);
    BROKEN_LINK.same(&at.pointer("/sequence"), &next.to_string(), &place.sequence.to_string())?;
    BROKEN_LINK.same(&at.pointer("/chain_id"), before.place.chain_id, place.chain_id)?;
    AFTER_END.require(!*before.place.terminal, &at.path, "nothing", "another receipt")
}

/// The key that `old` hands over to.
fn rotate(at: &Placed<'_>, old: &[u8; 32]) -> Result<Key, Fault> {
    let Rotation { new_public_key: Multibase(new), old_key_fingerprint, new_key_fingerprint, .. } =
        at.model()?;
    for (pointer, named, key) in [
        ("/old_key_fingerprint", old_key_fingerprint, old),
        ("/new_key_fingerprint", new_key_fingerprint, &new),
    ] {
        let fingerprint = Sha256::of(key).prefixed();
        at.require(named == fingerprint, pointer, &fingerprint)?;
    }
    Ok(Key::Ed25519(new))
}
