//! Check 6: the chain's event records this very decision.

use super::{
    AUDIT_EVENT_LINK,
    bundle::{AUDIT_KEY, Bundle, CLOCK_CORRECTED, POLICY_DECIDED},
    envelope::{Checkpoint, RECEIPT},
    execution, seal,
    structure::Capsule,
};
use crate::{
    Decision,
    check::{Check, Fault, Requirement},
    crypto::{Sha256, from_hex},
    json::Json,
};

const OTHER_RECEIPT: Requirement =
    Requirement("link.receipt_mismatch", "The audit bundle is about another receipt than this capsule's.");
const OTHER_EVENT: Requirement = Requirement(
    "link.event_mismatch",
    "The capsule points at another audit event than the one that its chain holds.",
);
const OTHER_DECISION: Requirement = Requirement(
    "link.event_contradicts",
    "The signed audit event records another request, policy or decision than this proof states.",
);
const OTHER_CHECKPOINT: Requirement = Requirement(
    "link.checkpoint_mismatch",
    "The checkpoint does not describe this audit chain, so one of the two was edited.",
);
const OTHER_TIME: Requirement = Requirement(
    "link.time_mismatch",
    "The receipt and its own audit event disagree on when the decision was made.",
);
const ALLOWED_TWICE: Requirement = Requirement(
    "link.allowed_twice",
    "The audit chain allows this one request twice, so it may be paid twice.",
);
const BACK_IN_TIME: Requirement = Requirement(
    "link.clock_reversed",
    "This payment's events go back in time, and no correction of the clock is signed.",
);
const TWO_KEYS: Requirement = Requirement(
    "seal.two_keys",
    "One key must sign both the receipt and the chain of a sealed capsule, but two did.",
);

pub(super) fn check(bundle: &Bundle<'_>, capsule: Option<&Capsule<'_>>) -> Check {
    let result = capsule
        .map_or(Ok(()), |capsule| require_same_receipt_and_event(capsule, bundle))
        .and_then(|()| require_event_of_receipt(bundle).map_err(|fault| fault.under(bundle.path)))
        .and_then(|()| require_one_history(bundle))
        .and_then(|()| capsule.map_or(Ok(()), |capsule| require_capsule_of_event(capsule, bundle)));
    let seal =
        capsule.and(bundle.chain.last()).and_then(|last| last.event.metadata.get(seal::SEAL)?.as_str());
    let passed = match seal {
        Some(_) => "The chain records this very decision, and its seal covers every value in the file.",
        None => "The chain records this very decision.",
    };
    let check = AUDIT_EVENT_LINK
        .judged(result, passed)
        .with("Event named by the receipt", bundle.receipt.audit_event_id)
        .with("Request hash in that event", bundle.audit_event.event.payload_hash);
    seal.into_iter().fold(check, |check, seal| check.with("Seal over the whole file", seal))
}

fn require_same_receipt_and_event(capsule: &Capsule<'_>, bundle: &Bundle<'_>) -> Result<(), Fault> {
    let audit = &capsule.outer.audit;
    let signed = &bundle.audit_event;
    OTHER_EVENT.same("/audit/audit_event_id", signed.event.id, &audit.audit_event_id)?;
    OTHER_RECEIPT.same_json(
        RECEIPT,
        &bundle.receipt.normal_form(),
        &capsule.outer.decision.receipt.normal_form(),
    )?;
    OTHER_EVENT.same("/audit/event_hash", signed.event_hash, &audit.event_hash)?;
    OTHER_EVENT.same("/audit/prev_event_hash", signed.event.prev_event_hash, &audit.prev_event_hash)
}

/// What needs no capsule.
fn require_event_of_receipt(bundle: &Bundle<'_>) -> Result<(), Fault> {
    let receipt = &bundle.receipt;
    let event = &bundle.audit_event.event;
    OTHER_DECISION.same("/audit_event/event/payload_hash", receipt.request_hash, event.payload_hash)?;
    OTHER_DECISION.same("/audit_event/event/type", POLICY_DECIDED, event.kind)?;
    let is_same_time =
        !receipt.issued_at.is_well_before(event.ts) && !event.ts.is_well_before(receipt.issued_at);
    let expected = format!("within two minutes of {}", event.ts);
    OTHER_TIME.require(is_same_time, "/receipt/issued_at", &expected, &receipt.issued_at.to_string())?;
    let policy_hash = event.policy_hash.unwrap_or(receipt.policy_hash);
    OTHER_DECISION.same("/audit_event/event/policy_hash", receipt.policy_hash, policy_hash)?;
    for (name, stated) in [("decision", Some(receipt.decision.name())), ("deny_code", receipt.deny_code)] {
        if let Some(recorded) = event.metadata.get(name) {
            OTHER_DECISION.same_json(
                &format!("/audit_event/event/metadata/{name}"),
                &stated.into(),
                recorded,
            )?;
        }
    }
    let one_key = !bundle.is_sealed() || bundle.keys.audit.eq_ignore_ascii_case(bundle.keys.receipt);
    TWO_KEYS.require(one_key, AUDIT_KEY, bundle.keys.receipt, bundle.keys.audit)
}

/// The chain allows this request at most once, and the request's events follow each other in time.
fn require_one_history(bundle: &Bundle<'_>) -> Result<(), Fault> {
    let mut latest = None;
    let mut is_allowed = false;
    for event in bundle.chain.iter().map(|signed| &signed.event) {
        if event.kind == CLOCK_CORRECTED {
            latest = None;
        }
        if event.payload_hash != bundle.receipt.request_hash {
            continue;
        }
        if let Some(latest) = latest.filter(|latest| event.ts.is_well_before(*latest)) {
            let path = bundle.path_of(event) + "/event/ts";
            return Err(BACK_IN_TIME.broken(&path, &format!("a time from {latest}"), &event.ts.to_string()));
        }
        latest = latest.max(Some(event.ts));
        let allows = match event.id == bundle.receipt.audit_event_id {
            true => bundle.receipt.decision == Decision::Allow,
            false => {
                event.kind == POLICY_DECIDED
                    && event.metadata.text("/decision") == Some(Decision::Allow.name())
            }
        };
        if allows && std::mem::replace(&mut is_allowed, true) {
            return Err(ALLOWED_TWICE.broken(&bundle.path_of(event), "one allow", "a second"));
        }
    }
    Ok(())
}

fn require_capsule_of_event(capsule: &Capsule<'_>, bundle: &Bundle<'_>) -> Result<(), Fault> {
    let metadata = &bundle.audit_event.event.metadata;
    for recorded in ["matched_rule_id", "matched_rule"].into_iter().filter_map(|name| metadata.get(name)) {
        OTHER_DECISION.same_json(
            "/decision/matched_rule",
            recorded,
            &Json::from(capsule.outer.decision.matched_rule),
        )?;
    }
    if let Some(checkpoint) = &capsule.outer.audit.checkpoint {
        require_checkpoint(checkpoint, bundle).map_err(|fault| fault.under("/audit/checkpoint"))?;
    }
    if bundle.is_sealed() {
        seal::require_unbroken(capsule.json, bundle)?;
        execution::history(capsule, bundle)?;
    }
    Ok(())
}

fn require_checkpoint(checkpoint: &Checkpoint, bundle: &Bundle<'_>) -> Result<(), Fault> {
    let signed = &bundle.audit_event;
    OTHER_CHECKPOINT.same("/sequence", &signed.event.seq.to_string(), &checkpoint.sequence.to_string())?;
    let id = checkpoint.latest_event_id.as_deref().unwrap_or(signed.event.id);
    OTHER_CHECKPOINT.same("/latest_event_id", signed.event.id, id)?;
    let through_decision = bundle.chain.iter().take(bundle.decision_index().map_or(0, |index| index + 1));
    let hashes: Vec<[u8; 32]> = through_decision.filter_map(|signed| from_hex(signed.event_hash)).collect();
    // The reference's playground writes a first event's own hash.
    if signed.event.seq == 1 && *checkpoint.chain_digest == *signed.event_hash {
        return Ok(());
    }
    OTHER_CHECKPOINT.same("/chain_digest", &Sha256::of(hashes.as_flattened()).hex(), &checkpoint.chain_digest)
}
