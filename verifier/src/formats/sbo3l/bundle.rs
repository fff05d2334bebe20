//! Receipts, audit events and the bundle that holds them, with the normal form that signatures cover.

use serde::Deserialize;

use crate::{
    Decision, Time,
    check::Fault,
    crypto::{ed25519::StrongKey, from_hex},
    json::{AnyObject, Json, ShapeError, object},
    policy::request::VersionOne,
    time::{SignedTime, signed_time},
};

pub(crate) const BUNDLE_V1: &str = "sbo3l.audit_bundle.v1";
pub(crate) const CHAIN: &str = "/audit_chain_segment";
pub(crate) const RECEIPT_KEY: &str = "/verification_keys/receipt_signer_pubkey_hex";
pub(crate) const AUDIT_KEY: &str = "/verification_keys/audit_signer_pubkey_hex";
pub(crate) const NO_PREVIOUS_EVENT: &str = "0000000000000000000000000000000000000000000000000000000000000000";

/// The event types that the verifier gives a meaning.
pub(crate) const REQUEST_RECEIVED: &str = "request_received";
pub(crate) const HUMAN_APPROVED: &str = "human_approved";
pub(crate) const HUMAN_REJECTED: &str = "human_rejected";
pub(crate) const POLICY_DECIDED: &str = "policy_decided";
pub(crate) const POLICY_ENGINE: &str = "policy_engine";
pub(crate) const CLOCK_CORRECTED: &str = "clock_corrected";

#[derive(Clone, Copy, Deserialize)]
pub(crate) enum Algorithm {
    #[serde(rename = "ed25519")]
    Ed25519,
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) enum ReceiptType {
    #[serde(rename = "sbo3l.policy_receipt.v1")]
    V1,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Signature<'t> {
    pub algorithm: Algorithm,
    pub key_id: &'t str,
    pub signature_hex: &'t str,
}

impl<'t> Signature<'t> {
    pub fn to_json(&self) -> Json<'t> {
        let Self { algorithm: Algorithm::Ed25519, key_id, signature_hex } = *self;
        object! { "algorithm": "ed25519", "key_id": key_id, "signature_hex": signature_hex }
    }

    pub fn holds(&self, key: &StrongKey, message: &[u8]) -> bool {
        from_hex(self.signature_hex).is_some_and(|signature| key.signed(message, &signature))
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Receipt<'t> {
    pub receipt_type: ReceiptType,
    pub version: VersionOne,
    pub agent_id: &'t str,
    pub decision: Decision,
    pub deny_code: Option<&'t str>,
    pub request_hash: &'t str,
    pub policy_hash: &'t str,
    pub policy_version: Option<u32>,
    pub audit_event_id: &'t str,
    pub execution_ref: Option<&'t str>,
    #[serde(deserialize_with = "signed_time")]
    pub issued_at: Time,
    pub expires_at: Option<SignedTime>,
    #[serde(borrow)]
    pub signature: Signature<'t>,
}

impl<'t> Receipt<'t> {
    pub fn signed_form(&self) -> Json<'t> {
        let ReceiptType::V1 = self.receipt_type;
        let VersionOne = self.version;
        object! {
            "receipt_type": "sbo3l.policy_receipt.v1",
            "version": 1,
            "agent_id": self.agent_id,
            "decision": self.decision.name(),
            "deny_code": self.deny_code,
            "request_hash": self.request_hash,
            "policy_hash": self.policy_hash,
            "policy_version": self.policy_version.map(u64::from),
            "audit_event_id": self.audit_event_id,
            "execution_ref": self.execution_ref,
            "issued_at": self.issued_at.to_string(),
            "expires_at": self.expires_at.map(|time| time.0.to_string()),
        }
        .without_nulls()
    }

    pub fn normal_form(&self) -> Json<'t> {
        let mut json = self.signed_form();
        json.set("signature", self.signature.to_json());
        json
    }

    /// Of the canonical signed receipt. It names the decision in statements, and is its payment's EIP-3009 nonce.
    pub fn hash(&self) -> crate::crypto::Sha256 {
        self.normal_form().hash()
    }

    pub fn require_signed_by(&self, key: &StrongKey, path: &str) -> Result<(), Fault> {
        match self.signature.holds(key, &self.signed_form().canonical_bytes()) {
            true => Ok(()),
            false => Err(self.bad_signature(&const_hex::encode(key.bytes()), path)),
        }
    }

    pub fn bad_signature(&self, key: &str, path: &str) -> Fault {
        let path = format!("{path}/signature/signature_hex");
        Fault::bad_signature("receipt.bad_signature", &path, "the receipt", key, self.signature.signature_hex)
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Event<'t> {
    pub version: VersionOne,
    pub seq: u64,
    pub id: &'t str,
    #[serde(deserialize_with = "signed_time")]
    pub ts: Time,
    #[serde(rename = "type")]
    pub kind: &'t str,
    pub actor: &'t str,
    pub subject_id: &'t str,
    pub payload_hash: &'t str,
    /// Serde could only copy it, so [`SignedEvent::read`] lends it from the tree.
    #[serde(deserialize_with = "any_object")]
    pub metadata: &'t Json<'t>,
    pub policy_version: Option<u32>,
    pub policy_hash: Option<&'t str>,
    pub attestation_ref: Option<&'t str>,
    pub prev_event_hash: &'t str,
}

fn any_object<'de, 't, D: serde::Deserializer<'de>>(deserializer: D) -> Result<&'t Json<'t>, D::Error> {
    AnyObject::deserialize(deserializer).map(|_| &Json::Null)
}

impl<'t> Event<'t> {
    /// The members stand in canonical order, which leaves the sort nothing to move.
    pub fn signed_form(&self) -> Json<'t> {
        let VersionOne = self.version;
        object! {
            "actor": self.actor,
            "attestation_ref": self.attestation_ref,
            "id": self.id,
            "metadata": self.metadata.clone(),
            "payload_hash": self.payload_hash,
            "policy_hash": self.policy_hash,
            "policy_version": self.policy_version.map(u64::from),
            "prev_event_hash": self.prev_event_hash,
            "seq": self.seq,
            "subject_id": self.subject_id,
            "ts": self.ts.to_string(),
            "type": self.kind,
            "version": 1,
        }
        .without_nulls()
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SignedEvent<'t> {
    #[serde(borrow)]
    pub event: Event<'t>,
    pub event_hash: &'t str,
    #[serde(borrow)]
    pub signature: Signature<'t>,
}

impl<'t> SignedEvent<'t> {
    pub fn read(json: &'t Json<'t>) -> Result<Self, ShapeError> {
        let mut signed: Self = json.typed("")?;
        signed.borrow_metadata(json);
        Ok(signed)
    }

    fn borrow_metadata(&mut self, json: &'t Json<'t>) {
        self.event.metadata = json.at("/event/metadata");
    }

    pub fn normal_form(&self) -> Json<'t> {
        object! { "event": self.event.signed_form(), "event_hash": self.event_hash, "signature": self.signature.to_json() }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Bundle<'t> {
    pub bundle_type: &'t str,
    pub version: u32,
    #[expect(dead_code, reason = "it is only held to its form")]
    exported_at: Time,
    #[serde(borrow)]
    pub receipt: Receipt<'t>,
    #[serde(borrow)]
    pub audit_event: SignedEvent<'t>,
    #[serde(borrow, rename = "audit_chain_segment")]
    pub chain: Vec<SignedEvent<'t>>,
    #[serde(borrow, rename = "verification_keys")]
    pub keys: Keys<'t>,
    #[serde(borrow)]
    pub summary: BundleSummary<'t>,
    /// The bundle's pointer in the capsule; empty when it is a file of its own.
    #[serde(skip)]
    pub path: &'static str,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys<'t> {
    #[serde(rename = "receipt_signer_pubkey_hex")]
    pub receipt: &'t str,
    #[serde(rename = "audit_signer_pubkey_hex")]
    pub audit: &'t str,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BundleSummary<'t> {
    pub decision: Decision,
    pub deny_code: Option<&'t str>,
    pub request_hash: &'t str,
    pub policy_hash: &'t str,
    pub audit_event_id: &'t str,
    pub audit_event_hash: &'t str,
    pub audit_chain_root: &'t str,
    pub audit_chain_latest: &'t str,
}

impl<'t> Bundle<'t> {
    pub fn read(document: &'t Json<'t>, path: &'static str) -> Result<Self, ShapeError> {
        let mut bundle = Self { path, ..document.typed(path)? };
        let json = document.at(path);
        bundle.audit_event.borrow_metadata(json.at("/audit_event"));
        bundle
            .chain
            .iter_mut()
            .zip(json.at(CHAIN).items())
            .for_each(|(signed, json)| signed.borrow_metadata(json));
        Ok(bundle)
    }

    /// The place in the chain of the event that the receipt names.
    pub fn decision_index(&self) -> Option<usize> {
        self.chain.iter().position(|signed| signed.event.id == self.audit_event.event.id)
    }

    pub fn is_sealed(&self) -> bool {
        self.chain.iter().any(|signed| signed.event.metadata.get(super::seal::SEAL).is_some())
    }

    /// The events before the decision that are about this request under this policy, latest first.
    pub fn earlier_events(&self) -> impl Iterator<Item = &Event<'t>> {
        let earlier =
            self.chain[..self.decision_index().unwrap_or_default()].iter().rev().map(|signed| &signed.event);
        earlier
            .filter(|event| event.payload_hash == self.receipt.request_hash)
            .take_while(|event| event.kind != POLICY_DECIDED)
            .filter(|event| event.policy_hash == Some(self.receipt.policy_hash))
    }

    /// The events that are about this request, oldest first.
    pub fn own_events(&self) -> impl DoubleEndedIterator<Item = &Event<'t>> {
        self.chain
            .iter()
            .map(|signed| &signed.event)
            .filter(|event| event.payload_hash == self.receipt.request_hash)
    }

    /// Whether an event tells what became of this request's payment.
    pub fn is_execution(&self, event: &Event<'_>) -> bool {
        event.payload_hash == self.receipt.request_hash && !event.metadata.at("/execution_state").is_null()
    }

    /// The pointer of one of the chain's signed events.
    pub fn path_of(&self, event: &Event<'_>) -> String {
        format!("{}{CHAIN}/{}", self.path, event.seq.saturating_sub(1))
    }

    /// Whether a person's latest answer to this request before the decision, under any policy, is a rejection.
    pub fn was_rejected(&self) -> bool {
        let mut earlier = self.own_events().filter(|event| event.seq < self.audit_event.event.seq);
        earlier
            .rfind(|event| matches!(event.kind, HUMAN_APPROVED | HUMAN_REJECTED))
            .is_some_and(|it| it.kind == HUMAN_REJECTED)
    }

    /// A person's latest answer to this request, unless another decision has used it up.
    pub fn human_answer(&self) -> Option<&Event<'t>> {
        self.earlier_events().find(|event| matches!(event.kind, HUMAN_APPROVED | HUMAN_REJECTED))
    }
}

/// The key at `path` in a bundle, if it can sign at all.
pub(crate) fn strong_key(hex: &str, path: &str) -> Result<StrongKey, Fault> {
    let detail = "The proof's key is not a usable public key: signatures under it would prove nothing.";
    let key = from_hex(hex).and_then(|bytes| StrongKey::new(&bytes));
    key.ok_or_else(|| Fault::new("key.unusable", path, "an Ed25519 public key of large order", hex, detail))
}
