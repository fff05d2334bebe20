//! The values that no signature covers.

use crate::{
    formats::sbo3l::{
        SignedDecision,
        bundle::{Bundle, CHAIN},
        envelope::{SEGMENT, SNAPSHOT},
        structure::Capsule,
    },
    json::child_pointer,
};

const NEVER_SIGNED: [&str; 14] = [
    "/generated_at",
    "/agent/ens_name",
    "/agent/resolver",
    "/agent/records",
    "/request/idempotency_key",
    // The nonce's copy and the checkpoint cannot be altered, but they can be removed.
    "/request/nonce",
    "/audit/checkpoint",
    "/policy/policy_version",
    "/policy/activated_at",
    "/policy/source",
    "/decision/receipt/signature/key_id",
    "/audit/bundle_ref",
    "/verification",
    "/execution",
];

pub(super) fn of(decision: &SignedDecision<'_>) -> Vec<String> {
    match &decision.capsule {
        Some(capsule) => of_capsule(capsule, decision),
        None => decision.bundle().map_or_default(of_bundle),
    }
}

fn of_capsule(capsule: &Capsule<'_>, decision: &SignedDecision<'_>) -> Vec<String> {
    let json = capsule.json;
    if capsule.is_sealed() {
        return vec![];
    } else if !decision.has_receipt_key {
        return vec![String::new()];
    }
    let mut paths: Vec<String> = NEVER_SIGNED.map(Into::into).to_vec();
    if capsule.outer.decision.receipt.execution_ref.is_some() {
        paths.pop();
        let others = json.at("/execution").members().iter().filter(|(name, _)| name != "execution_ref");
        paths.extend(others.map(|(name, _)| child_pointer("/execution", name)));
    }
    if json.at(SNAPSHOT).is_null() && json.at(SEGMENT).is_null() {
        paths.push("/schema".into());
    }
    if decision.replayed.is_none() {
        paths.push("/decision/matched_rule".into());
    }
    match &capsule.bundle {
        None => paths.extend(["/audit/event_hash".into(), "/audit/prev_event_hash".into()]),
        Some(bundle) if bundle.path == SEGMENT => paths.extend(of_bundle(bundle)),
        Some(_) => {}
    }
    paths
}

fn of_bundle(bundle: &Bundle<'_>) -> Vec<String> {
    let fixed = ["/exported_at", "/receipt/signature/key_id", "/audit_event/signature/key_id"];
    let of_events =
        (0..bundle.chain.len()).map(|index| format!("{}{CHAIN}/{index}/signature/key_id", bundle.path));
    fixed.iter().map(|path| [bundle.path, path].concat()).chain(of_events).collect()
}
