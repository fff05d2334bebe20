//! Signs receipts and events, and seals capsules.

use ed25519_dalek::{Signer as _, SigningKey};

use super::{Case, Head, IssueError, LedgerEvent, Moment, Ruling, wire};
use crate::{
    Decision, Execution, Key,
    capsule::{
        bundle::{
            Algorithm, CHAIN, Event, HUMAN_APPROVED, HUMAN_REJECTED, NO_PREVIOUS_EVENT, POLICY_DECIDED,
            REQUEST_RECEIVED, Receipt, ReceiptType, Signature,
        },
        envelope::SEGMENT,
        seal::{self, SEAL},
    },
    crypto::Sha256,
    json::{Json, object},
    request::VersionOne,
};

const EXECUTION_RECORDED: &str = "execution_recorded";

/// The holder of the signing key.
pub struct Issuer(SigningKey);

impl Issuer {
    /// From an Ed25519 seed, which must come from a secure random source.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    /// The public key.
    pub fn key(&self) -> Key {
        Key::Ed25519(self.0.verifying_key().to_bytes())
    }

    /// A writer of the events that follow `head` in this issuer's ledger.
    pub fn writer(&self, moment: Moment, head: Head) -> Writer<'_> {
        let key_id = format!("issuer-{:.8}", self.key().to_string());
        Writer { issuer: self, key_id, moment, head, written: vec![] }
    }
}

/// A person's answer to a request that the policy refers to one.
#[derive(Clone, Copy, Debug)]
pub struct Answer<'a> {
    /// Yes or no.
    pub approved: bool,
    /// The person's name.
    pub by: &'a str,
    /// Why.
    pub reason: Option<&'a str>,
}

/// Appends signed events to a ledger. Store all of [`Writer::into_events`] with the capsule, or nothing.
pub struct Writer<'a> {
    issuer: &'a Issuer,
    key_id: String,
    moment: Moment,
    head: Head,
    written: Vec<LedgerEvent>,
}

/// What an event says; the writer adds where and when.
struct Happening<'a> {
    kind: &'a str,
    actor: &'a str,
    metadata: Json<'a>,
}

/// What all of a payment's events share.
struct Subject<'a> {
    id: &'a str,
    request_hash: &'a str,
    policy_hash: &'a str,
    policy_version: Option<u32>,
}

impl<'a> Subject<'a> {
    fn of(case: &'a Case) -> Self {
        let (request_hash, policy_hash) = (&case.request.hash, case.policy.hash());
        Self { id: &case.id, request_hash, policy_hash, policy_version: Some(case.policy.model.version) }
    }
}

impl Writer<'_> {
    /// Records that a request has come. It is a case's first event.
    pub fn receive(&mut self, case: &mut Case) {
        let happening =
            Happening { kind: REQUEST_RECEIVED, actor: case.request.agent(), metadata: object! {} };
        let event = self.event(&Subject::of(case), case.chain.last(), happening);
        case.chain.push(self.sign(&event));
    }

    /// Records a person's answer. [`Case::rule`] then takes it into account.
    pub fn answer(&mut self, case: &mut Case, Answer { approved, by, reason }: Answer<'_>) {
        let kind = if approved { HUMAN_APPROVED } else { HUMAN_REJECTED };
        let happening = Happening { kind, actor: by, metadata: object! { "reason": reason }.without_nulls() };
        let event = self.event(&Subject::of(case), case.chain.last(), happening);
        case.chain.push(self.sign(&event));
        case.approved = Some(approved);
    }

    /// Signs the decision, and gives the text of a sealed capsule that has been verified.
    pub fn decide(&mut self, case: &Case, ruling: &Ruling) -> Result<String, IssueError> {
        if ruling.decision == Decision::RequiresHuman {
            return Err(IssueError::NeedsAnswer);
        }
        let subject = Subject::of(case);
        let (event_id, key_id) = (self.next_event_id(), self.key_id.clone());
        let mut receipt = Receipt {
            receipt_type: ReceiptType::V1,
            version: VersionOne,
            agent_id: case.request.agent(),
            decision: ruling.decision,
            deny_code: ruling.deny_code.as_deref(),
            request_hash: subject.request_hash,
            policy_hash: subject.policy_hash,
            policy_version: subject.policy_version,
            audit_event_id: &event_id,
            execution_ref: None,
            issued_at: self.moment.now,
            expires_at: None,
            signature: Signature { algorithm: Algorithm::Ed25519, key_id: &key_id, signature_hex: "" },
        };
        let signature = self.signature(&receipt.signed_form().canonical_bytes());
        receipt.signature.signature_hex = &signature;
        let metadata = object! {
            "decision": ruling.decision.name(),
            "matched_rule_id": ruling.rule.as_deref(),
            "deny_code": receipt.deny_code,
        };
        let happening =
            Happening { kind: POLICY_DECIDED, actor: "policy_engine", metadata: metadata.without_nulls() };
        self.append_and_seal(wire::capsule(case, ruling, &receipt, self.issuer.key()), &subject, happening)
    }

    /// Appends an execution event to one of this issuer's capsules, and seals it again.
    pub fn record(&mut self, capsule: &str, execution: &Execution) -> Result<String, IssueError> {
        let booked = self.issuer.key().inspect(capsule)?;
        if booked.payment.decision != Decision::Allow {
            return Err(IssueError::Unsound(
                "only an allowed payment can be executed, and this one was denied".into(),
            ));
        }
        execution.require_possible(booked.payment.execution.as_ref(), &booked.request.model)?;
        let mut json = Json::parse(capsule)?;
        let subject = Subject {
            id: &booked.id,
            request_hash: &booked.payment.request_hash,
            policy_hash: &booked.payment.policy_hash,
            policy_version: json.typed("/decision/receipt/policy_version")?,
        };
        json.set("execution", wire::execution_block(execution));
        json.set("generated_at", self.moment.now.to_string());
        put(&mut json, &format!("{SEGMENT}/exported_at"), self.moment.now.to_string().into());
        let happening =
            Happening { kind: EXECUTION_RECORDED, actor: "issuer", metadata: execution.to_metadata() };
        self.append_and_seal(json, &subject, happening)
    }

    /// The events that were written, in order.
    pub fn into_events(self) -> Vec<LedgerEvent> {
        self.written
    }

    fn append_and_seal(
        &mut self,
        mut capsule: Json<'_>,
        subject: &Subject<'_>,
        mut happening: Happening<'_>,
    ) -> Result<String, IssueError> {
        let (chain_path, is_decision) = ([SEGMENT, CHAIN].concat(), happening.kind == POLICY_DECIDED);
        let earlier = capsule.at(&chain_path).items().to_vec();
        let place = |capsule: &mut Json<'_>, signed: Json<'static>| {
            let hash = signed.at("/event_hash");
            put(capsule, &format!("{SEGMENT}/summary/audit_chain_latest"), hash.clone());
            if is_decision {
                put(capsule, &format!("{SEGMENT}/summary/audit_event_hash"), hash.clone());
                put(capsule, "/audit/event_hash", hash.clone());
                put(capsule, &format!("{SEGMENT}/audit_event"), signed.clone());
            }
            let chain = earlier.iter().cloned().chain([signed]).map(Json::into_owned);
            put(capsule, &chain_path, chain.collect::<Vec<_>>().into());
        };
        happening.metadata.set(SEAL, "");
        let mut event = self.event(subject, earlier.last(), happening);
        place(&mut capsule, self.with_signature(&event, "", ""));
        put(
            &mut event,
            "/metadata/capsule_seal",
            seal::compute(&capsule, earlier.len(), is_decision).hex().into(),
        );
        place(&mut capsule, self.sign(&event));
        let text = capsule.to_pretty();
        self.issuer.key().inspect(&text)?;
        Ok(text)
    }

    fn next_event_id(&self) -> String {
        format!("evt-{}", self.moment.ulid(&format!("event {}", self.head.index + 1)))
    }

    /// The signed form of the ledger's next event, which follows `previous` in its payment's own chain.
    fn event(
        &self,
        subject: &Subject<'_>,
        previous: Option<&Json<'_>>,
        happening: Happening<'_>,
    ) -> Json<'static> {
        let Happening { kind, actor, mut metadata } = happening;
        metadata.set("ledger_index", self.head.index + 1);
        metadata.set("ledger_prev", self.head.hash.clone());
        let event = Event {
            version: VersionOne,
            seq: previous.and_then(|signed| signed.at("/event/seq").as_u64()).unwrap_or_default() + 1,
            id: &self.next_event_id(),
            ts: self.moment.now,
            kind,
            actor,
            subject_id: subject.id,
            payload_hash: subject.request_hash,
            metadata,
            policy_version: subject.policy_version,
            policy_hash: Some(subject.policy_hash),
            attestation_ref: None,
            prev_event_hash: previous
                .and_then(|signed| signed.text("/event_hash"))
                .unwrap_or(NO_PREVIOUS_EVENT),
        };
        event.signed_form().into_owned()
    }

    /// Signs an event, and moves the head on to it.
    fn sign(&mut self, event: &Json<'static>) -> Json<'static> {
        let message = event.canonical_bytes();
        let hash = Sha256::of(&message).hex();
        let signed = self.with_signature(event, &hash, &self.signature(&message));
        let index = self.head.index + 1;
        let previous = std::mem::replace(&mut self.head, Head { index, hash: hash.clone() }).hash;
        self.written.push(LedgerEvent { index, hash, previous, json: signed.canonical() });
        signed
    }

    fn with_signature(&self, event: &Json<'static>, hash: &str, signature_hex: &str) -> Json<'static> {
        let signature = Signature { algorithm: Algorithm::Ed25519, key_id: &self.key_id, signature_hex };
        object! { "event": event.clone(), "event_hash": hash, "signature": signature.to_json() }.into_owned()
    }

    fn signature(&self, message: &[u8]) -> String {
        const_hex::encode(self.issuer.0.sign(message).to_bytes())
    }
}

fn put(document: &mut Json<'_>, pointer: &str, value: Json<'static>) {
    if let Some(old) = document.at_mut(pointer) {
        *old = value;
    }
}
