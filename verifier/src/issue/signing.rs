//! Signs the ledger's events one after another, and seals capsules with them.

use super::{Writer, head::LedgerEvent};
use crate::{
    Time,
    crypto::Sha256,
    formats::sbo3l::{
        bundle::{Algorithm, CHAIN, CLOCK_CORRECTED, Event, NO_PREVIOUS_EVENT, POLICY_DECIDED, Signature},
        envelope::SEGMENT,
        metadata::{CLOCK_CORRECTED_AT, LEDGER, LEDGER_INDEX, LEDGER_PREV},
        seal::{self, SEAL},
    },
    json::{Json, object},
    policy::request::VersionOne,
};

pub(super) const ISSUER: &str = "issuer";

/// What an event says; the writer adds where and when.
pub(super) struct Happening<'a> {
    pub kind: &'a str,
    pub actor: &'a str,
    pub metadata: Json<'a>,
}

/// What all of a payment's events share.
pub(super) struct Subject<'a> {
    pub id: &'a str,
    pub request_hash: &'a str,
    pub policy_hash: Option<&'a str>,
    pub policy_version: Option<u32>,
}

impl Writer<'_> {
    /// Adds a signed event to a payment's own chain.
    pub(super) fn append(
        &mut self,
        chain: &mut Vec<Json<'static>>,
        subject: &Subject<'_>,
        happening: Happening<'_>,
    ) {
        let event = self.event(subject, chain.last(), happening);
        chain.push(self.sign(&event, false));
    }

    /// A payment that began before the ledger's clock was corrected says so itself, since its capsule stands alone.
    pub(super) fn explain_step_back(&mut self, chain: &mut Vec<Json<'static>>, subject: &Subject<'_>) {
        let latest = chain.last().and_then(|signed| Time::parse(signed.text("/event/ts")?));
        if latest.is_some_and(|latest| self.moment.now < latest) && self.head.clock_corrected_at.is_some() {
            self.append(
                chain,
                subject,
                Happening { kind: CLOCK_CORRECTED, actor: ISSUER, metadata: object! {} },
            );
        }
    }

    /// Signs an event that belongs to no payment.
    pub(super) fn append_to_ledger(&mut self, happening: Happening<'_>) {
        let name = self.head.ledger.clone();
        let corrects_clock = happening.kind == CLOCK_CORRECTED;
        let subject =
            Subject { id: &name, request_hash: NO_PREVIOUS_EVENT, policy_hash: None, policy_version: None };
        let event = self.event(&subject, None, happening);
        self.sign(&event, corrects_clock);
    }

    /// Ends `earlier` with an event that seals the capsule, and gives the capsule's text.
    pub(super) fn seal(
        &mut self,
        mut capsule: Json<'_>,
        earlier: &[Json<'static>],
        subject: &Subject<'_>,
        mut happening: Happening<'_>,
    ) -> String {
        let is_decision = happening.kind == POLICY_DECIDED;
        let place = |capsule: &mut Json<'_>, signed: Json<'static>| {
            let hash = signed.at("/event_hash");
            put(capsule, &format!("{SEGMENT}/summary/audit_chain_latest"), hash.clone());
            if is_decision {
                put(capsule, &format!("{SEGMENT}/summary/audit_event_hash"), hash.clone());
                put(capsule, "/audit/event_hash", hash.clone());
                put(capsule, &format!("{SEGMENT}/audit_event"), signed.clone());
            }
            put(capsule, &[SEGMENT, CHAIN].concat(), [earlier, &[signed]].concat().into());
        };
        happening.metadata.set(SEAL, "");
        let mut event = self.event(subject, earlier.last(), happening);
        place(&mut capsule, self.with_signature(&event, "", ""));
        let seal = seal::compute(&capsule, earlier.len(), is_decision);
        put(&mut event, &format!("/metadata/{SEAL}"), seal.hex().into());
        place(&mut capsule, self.sign(&event, false));
        capsule.to_pretty()
    }

    pub(super) fn next_event_id(&self) -> String {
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
        metadata.set(LEDGER, self.head.ledger.clone());
        metadata.set(LEDGER_INDEX, self.head.index + 1);
        metadata.set(LEDGER_PREV, self.head.hash.clone());
        metadata.set(CLOCK_CORRECTED_AT, self.head.clock_corrected_at.map(|time| time.to_string()));
        let event = Event {
            version: VersionOne,
            seq: previous.and_then(|signed| signed.at("/event/seq").as_u64()).unwrap_or_default() + 1,
            id: &self.next_event_id(),
            ts: self.moment.now,
            kind,
            actor,
            subject_id: subject.id,
            payload_hash: subject.request_hash,
            metadata: &metadata.without_nulls(),
            policy_version: subject.policy_version,
            policy_hash: subject.policy_hash,
            attestation_ref: None,
            prev_event_hash: previous
                .and_then(|signed| signed.text("/event_hash"))
                .unwrap_or(NO_PREVIOUS_EVENT),
        };
        event.signed_form().into_owned()
    }

    /// Signs an event, and moves the head on to it.
    fn sign(&mut self, event: &Json<'static>, corrects_clock: bool) -> Json<'static> {
        let message = event.canonical_bytes();
        let hash = Sha256::of(&message).hex();
        let signed = self.with_signature(event, &hash, &self.issuer.signature(&message));
        self.head.index += 1;
        self.head.time = self.moment.now;
        let previous = std::mem::replace(&mut self.head.hash, hash.clone());
        let json = signed.canonical();
        self.written.push(LedgerEvent {
            index: self.head.index,
            time: self.head.time,
            ledger: Some(self.head.ledger.clone()),
            hash,
            previous,
            corrects_clock,
            json,
        });
        signed
    }

    fn with_signature(&self, event: &Json<'static>, hash: &str, signature_hex: &str) -> Json<'static> {
        let signature = Signature { algorithm: Algorithm::Ed25519, key_id: &self.key_id, signature_hex };
        object! { "event": event.clone(), "event_hash": hash, "signature": signature.to_json() }.into_owned()
    }
}

pub(super) fn put(document: &mut Json<'_>, pointer: &str, value: Json<'static>) {
    if let Some(old) = document.at_mut(pointer) {
        *old = value;
    }
}
