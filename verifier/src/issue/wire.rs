//! The unsigned parts of a capsule that we emit, laid out for people who open the file.

use super::{Case, Ruling};
use crate::{
    Key,
    formats::sbo3l::{
        bundle::{BUNDLE_V1, Receipt},
        envelope::V2,
        execution,
    },
    json::{Json, object},
};

/// The capsule before its decision event is added. Adding it fills in what is null here.
pub(super) fn capsule(
    case: &Case,
    chain: &[Json<'static>],
    ruling: &Ruling,
    receipt: &Receipt<'_>,
    key: Key,
) -> Json<'static> {
    let now = receipt.issued_at.to_string();
    let hash_of =
        |event: Option<&Json<'static>>| event.map_or(Json::Null, |event| event.at("/event_hash").clone());
    let summary = object! {
        "decision": receipt.decision.name(),
        "deny_code": receipt.deny_code,
        "request_hash": receipt.request_hash,
        "policy_hash": receipt.policy_hash,
        "audit_event_id": receipt.audit_event_id,
        "audit_event_hash": "",
        "audit_chain_root": hash_of(chain.first()),
        "audit_chain_latest": "",
    };
    let bundle = object! {
        "bundle_type": BUNDLE_V1,
        "version": 1,
        "exported_at": now.as_str(),
        "receipt": receipt.normal_form(),
        "audit_event": Json::Null,
        "audit_chain_segment": chain.to_vec(),
        "verification_keys": object! {
            "receipt_signer_pubkey_hex": key.to_string(),
            "audit_signer_pubkey_hex": key.to_string(),
        },
        "summary": summary.without_nulls(),
    };
    let capsule = object! {
        "schema": V2,
        "generated_at": now.as_str(),
        "agent": object! {
            "agent_id": receipt.agent_id,
            "ens_name": case.ens_name.as_deref(),
            "resolver": "offline-fixture",
        },
        "request": object! {
            "aprp": case.request.json.clone(),
            "request_hash": receipt.request_hash,
            "idempotency_key": case.idempotency_key.as_deref(),
            "nonce": case.request.nonce(),
        },
        "policy": object! {
            "policy_hash": receipt.policy_hash,
            "policy_version": u64::from(case.policy.model.version.max(1)),
            "source": "capsule",
            "policy_snapshot": case.policy.json.clone(),
        },
        "decision": object! {
            "result": receipt.decision.name(),
            "matched_rule": ruling.rule.as_deref(),
            "deny_code": receipt.deny_code,
            "receipt": receipt.normal_form(),
            "receipt_signature": receipt.signature.signature_hex,
        },
        "execution": execution::block(None),
        "audit": object! {
            "audit_event_id": receipt.audit_event_id,
            "prev_event_hash": hash_of(chain.last()),
            "event_hash": Json::Null,
            "bundle_ref": BUNDLE_V1,
            "audit_segment": bundle,
        },
        "verification": object! { "doctor_status": "not_run", "offline_verifiable": true, "live_claims": vec![] },
    };
    capsule.into_owned()
}
