//! Check 5: the audit events form one signed hash chain, and the bundle describes it truly.

#[cfg(feature = "parallel")]
use rayon::prelude::*;

use super::{
    AUDIT_CHAIN,
    bundle::{
        AUDIT_KEY, BUNDLE_V1, Bundle, CHAIN, NO_PREVIOUS_EVENT, RECEIPT_KEY, Receipt, SignedEvent, strong_key,
    },
    envelope::SEGMENT,
};
use crate::{
    check::{Check, Fault, Requirement},
    crypto::{
        Sha256,
        ed25519::{Batch, SeenSignatures, StrongKey},
        from_hex,
    },
    json::first_repeat,
    text::count,
};

/// So many events are verified at once. That bounds both the memory and the one-by-one search after a failure.
const STRETCH: usize = 512;

const OTHER_BUNDLE_TYPE: Requirement =
    Requirement("chain.bundle_type", "The audit bundle is not of the type that capsules hold.");
const EMPTY: Requirement =
    Requirement("chain.empty", "The audit chain holds no event, so nothing records this decision.");
const OUT_OF_SEQUENCE: Requirement = Requirement(
    "chain.sequence",
    "The audit events are not numbered 1, 2, 3 and so on: one was removed, added or moved.",
);
const BROKEN_LINK: Requirement = Requirement(
    "chain.broken_link",
    "An audit event does not follow from the one before it: the history was altered here.",
);
const EVENT_CHANGED: Requirement = Requirement(
    "chain.event_hash_mismatch",
    "An audit event was changed after it was recorded: the history was altered here.",
);
const ID_TWICE: Requirement = Requirement(
    "chain.repeated_event_id",
    "Two audit events share an id, so it is unclear which one the receipt means.",
);
const OTHER_EVENT: Requirement = Requirement(
    "chain.decision_event_mismatch",
    "The event that the receipt names is not in the audit chain as given.",
);
const WRONG_SUMMARY: Requirement = Requirement(
    "chain.summary_mismatch",
    "The audit bundle's summary contradicts its signed content, so the file was edited.",
);

/// `receipt_key` is given when the bundle's receipt is already known to hold under it.
pub(super) fn check(
    bundle: &Bundle<'_>,
    receipt_key: Option<&StrongKey>,
    seen: Option<&SeenSignatures>,
) -> Check {
    let passed = format!(
        "The chain of {} is unbroken, and every signature is valid.",
        count(bundle.chain.len(), "event")
    );
    AUDIT_CHAIN
        .judged(verify(bundle, receipt_key, seen).map_err(|fault| fault.under(bundle.path)), &passed)
        .with("Ed25519 key", bundle.keys.audit)
        .with("First event's hash", bundle.chain.first().map_or("", |first| first.event_hash))
        .with("Last event's hash", bundle.chain.last().map_or("", |last| last.event_hash))
}

pub(super) fn verify(
    bundle: &Bundle<'_>,
    receipt_key: Option<&StrongKey>,
    seen: Option<&SeenSignatures>,
) -> Result<(), Fault> {
    OTHER_BUNDLE_TYPE.same("/bundle_type", BUNDLE_V1, bundle.bundle_type)?;
    OTHER_BUNDLE_TYPE.same("/version", "1", &bundle.version.to_string())?;
    let audit_key = match receipt_key.filter(|_| bundle.keys.audit == bundle.keys.receipt) {
        Some(same_key) => same_key.clone(),
        None => strong_key(bundle.keys.audit, AUDIT_KEY)?,
    };
    let decision = bundle.decision_index();
    verify_events(&bundle.chain, &audit_key, decision, seen)?;
    if receipt_key.is_none() {
        bundle.receipt.require_signed_by(&strong_key(bundle.keys.receipt, RECEIPT_KEY)?, "/receipt")?;
    }
    require_true_copies(bundle)
}

/// For a sealed bundle. The last signature covers the seal, and the seal covers every other signature.
#[cfg(feature = "issue")]
pub(super) fn verify_by_last_event(bundle: &Bundle<'_>, key: &StrongKey) -> Result<(), Fault> {
    let index = bundle.chain.len().saturating_sub(1);
    let last = bundle.chain.last().ok_or_else(|| EMPTY.broken(CHAIN, "at least one event", "none"))?;
    let message = last.event.signed_form().canonical_bytes();
    let holds = Sha256::of(&message).is(last.event_hash) && last.signature.holds(key, &message);
    EVENT_CHANGED.require(holds, &format!("{CHAIN}/{index}"), "the event as it was signed", "another")?;
    require_true_copies(bundle)
}

fn require_true_copies(bundle: &Bundle<'_>) -> Result<(), Fault> {
    let decision = bundle.decision_index();
    let id = bundle.audit_event.event.id;
    let id_path = "/audit_event/event/id";
    OTHER_EVENT.same(id_path, bundle.receipt.audit_event_id, id)?;
    let decision =
        decision.ok_or_else(|| OTHER_EVENT.broken(id_path, "the id of an event in the chain", id))?;
    OTHER_EVENT.same_json(
        "/audit_event",
        &bundle.chain[decision].normal_form(),
        &bundle.audit_event.normal_form(),
    )?;
    require_true_summary(bundle)
}

/// The event at `decision` and the last one are verified strictly, and the hashes tie the rest to them.
pub(crate) fn verify_events(
    chain: &[SignedEvent<'_>],
    key: &StrongKey,
    decision: Option<usize>,
    seen: Option<&SeenSignatures>,
) -> Result<(), Fault> {
    EMPTY.require(!chain.is_empty(), CHAIN, "at least one event", "none")?;
    let events = Events { chain, key, decision, seen };
    let batched: Vec<Option<usize>> = events.verify_stretches().into_iter().collect::<Result<_, _>>()?;
    if let Some(id) = first_repeat(chain.iter().map(|signed| signed.event.id)) {
        let index = chain.iter().rposition(|signed| signed.event.id == id).unwrap_or_default();
        return Err(at(index, ID_TWICE.broken("/event/id", "an id of its own", id)));
    }
    batched.into_iter().flatten().next().map_or(Ok(()), |index| Err(events.bad_signature(index)))
}

struct Events<'a> {
    chain: &'a [SignedEvent<'a>],
    key: &'a StrongKey,
    decision: Option<usize>,
    seen: Option<&'a SeenSignatures>,
}

impl Events<'_> {
    fn verify_stretches(&self) -> Vec<Result<Option<usize>, Fault>> {
        let length = self.chain.len();
        #[cfg(feature = "parallel")]
        if length > STRETCH {
            return (0..length)
                .into_par_iter()
                .step_by(STRETCH)
                .map(|start| self.verify_from(start))
                .collect();
        }
        (0..length).step_by(STRETCH).map(|start| self.verify_from(start)).collect()
    }

    /// Gives the index of the stretch's first batched signature that does not hold.
    fn verify_from(&self, start: usize) -> Result<Option<usize>, Fault> {
        let mut batch = Batch::new(self.key, self.seen);
        let mut previous_hash = self.chain[..start].last().map_or(NO_PREVIOUS_EVENT, |it| it.event_hash);
        for (index, signed) in self.chain.iter().enumerate().skip(start).take(STRETCH) {
            let message = signed.event.signed_form().canonical_bytes();
            let hash = Sha256::of(&message);
            require_link(signed, index as u64 + 1, previous_hash, &hash).map_err(|fault| at(index, fault))?;
            let holds = match Some(index) == self.decision || index + 1 == self.chain.len() {
                true => signed.signature.holds(self.key, &message),
                false => from_hex(signed.signature.signature_hex)
                    .is_some_and(|it| batch.push(index, &message, &hash, &it)),
            };
            if !holds {
                return Err(self.bad_signature(index));
            }
            previous_hash = signed.event_hash;
        }
        Ok(batch.first_bad())
    }

    fn bad_signature(&self, index: usize) -> Fault {
        let subject = format!("audit event {}", index + 1);
        let found = self.chain[index].signature.signature_hex;
        let key = const_hex::encode(self.key.bytes());
        let path = "/signature/signature_hex";
        at(index, Fault::bad_signature("chain.bad_signature", path, &subject, &key, found))
    }
}

fn at(index: usize, fault: Fault) -> Fault {
    fault.under(&format!("{CHAIN}/{index}"))
}

fn require_link(signed: &SignedEvent<'_>, seq: u64, previous_hash: &str, hash: &Sha256) -> Result<(), Fault> {
    if signed.event.seq != seq {
        return Err(OUT_OF_SEQUENCE.broken("/event/seq", &seq.to_string(), &signed.event.seq.to_string()));
    }
    BROKEN_LINK.same("/event/prev_event_hash", previous_hash, signed.event.prev_event_hash)?;
    if hash.is(signed.event_hash) {
        Ok(())
    } else {
        Err(EVENT_CHANGED.broken("/event", signed.event_hash, &hash.hex()))
    }
}

fn require_true_summary(bundle: &Bundle<'_>) -> Result<(), Fault> {
    let Bundle { receipt, audit_event, chain, summary, .. } = bundle;
    for (path, signed, found) in [
        ("/summary/decision", receipt.decision.name(), summary.decision.name()),
        ("/summary/request_hash", receipt.request_hash, summary.request_hash),
        ("/summary/policy_hash", receipt.policy_hash, summary.policy_hash),
        ("/summary/audit_event_id", audit_event.event.id, summary.audit_event_id),
        ("/summary/audit_event_hash", audit_event.event_hash, summary.audit_event_hash),
        (
            "/summary/audit_chain_root",
            chain.first().map_or("", |first| first.event_hash),
            summary.audit_chain_root,
        ),
        (
            "/summary/audit_chain_latest",
            chain.last().map_or("", |last| last.event_hash),
            summary.audit_chain_latest,
        ),
    ] {
        WRONG_SUMMARY.same(path, signed, found)?;
    }
    WRONG_SUMMARY.same_or_absent("/summary/deny_code", receipt.deny_code, summary.deny_code)
}

const OTHER_BUNDLE: Requirement = Requirement(
    "chain.supplied_differs",
    "The audit bundle that you supplied is not this capsule's. That is no fault of the capsule: check that it is the \
     right file.",
);

/// A bundle that the user supplied is about this capsule's receipt, so that its keys say something of the capsule.
pub(super) fn require_of_receipt(supplied: &Bundle<'_>, receipt: &Receipt<'_>) -> Result<(), Fault> {
    let own = receipt.signature.signature_hex;
    let other = supplied.receipt.signature.signature_hex;
    OTHER_BUNDLE.require(
        own.eq_ignore_ascii_case(other),
        SEGMENT,
        "the bundle of this capsule's receipt",
        "another",
    )
}

/// A bundle that the user supplied beside another one is about the same decision, under the same keys.
pub(super) fn require_same_decision(supplied: &Bundle<'_>, used: &Bundle<'_>) -> Result<(), Fault> {
    OTHER_BUNDLE.same_json("/receipt", &supplied.receipt.normal_form(), &used.receipt.normal_form())?;
    for (path, supplied, used) in [
        (RECEIPT_KEY, supplied.keys.receipt, used.keys.receipt),
        (AUDIT_KEY, supplied.keys.audit, used.keys.audit),
    ] {
        OTHER_BUNDLE.require(supplied.eq_ignore_ascii_case(used), path, supplied, used)?;
    }
    OTHER_BUNDLE.same_json(
        "/audit_event",
        &supplied.audit_event.normal_form(),
        &used.audit_event.normal_form(),
    )
}
