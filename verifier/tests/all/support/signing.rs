//! A dishonest issuer: it signs whatever it is given, with other libraries than the verifier's.

use ed25519_dalek::{Signer, SigningKey};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub const SEGMENT: &str = "/audit/audit_segment";

pub fn key(seed: u8) -> String {
    const_hex::encode(SigningKey::from_bytes(&[seed; 32]).verifying_key())
}

pub fn canonical(value: &Value) -> Vec<u8> {
    serde_json_canonicalizer::to_vec(value).unwrap()
}

pub fn hash(value: &Value) -> String {
    const_hex::encode(Sha256::digest(canonical(value)))
}

pub fn sign(seed: u8, message: &[u8]) -> [u8; 64] {
    SigningKey::from_bytes(&[seed; 32]).sign(message).to_bytes()
}

/// Makes every hash, copy, signature and seal fit the capsule's request, policy, receipt and events,
/// under the key of seed 1.
pub fn resign(capsule: &Value) -> Value {
    let mut capsule = capsule.clone();
    let old_request_hash = capsule["request"]["request_hash"].clone();
    let (request_hash, policy_hash) =
        (json!(hash(&capsule["request"]["aprp"])), json!(hash(&capsule["policy"]["policy_snapshot"])));
    let mut receipt = capsule["decision"]["receipt"].clone();
    (receipt["request_hash"], receipt["policy_hash"]) = (request_hash.clone(), policy_hash.clone());
    receipt["signature"]["signature_hex"] = signature(&super::with(&receipt, "/signature", None));
    (capsule["request"]["request_hash"], capsule["policy"]["policy_hash"]) =
        (request_hash.clone(), policy_hash.clone());
    capsule["decision"]["receipt_signature"] = receipt["signature"]["signature_hex"].clone();
    capsule["decision"]["receipt"] = receipt.clone();
    capsule["audit"].as_object_mut().unwrap().remove("checkpoint");

    let bundle = capsule.pointer_mut(SEGMENT).unwrap();
    (bundle["summary"]["request_hash"], bundle["summary"]["policy_hash"]) =
        (request_hash.clone(), policy_hash.clone());
    bundle["receipt"] = receipt;
    bundle["verification_keys"] =
        json!({ "receipt_signer_pubkey_hex": key(1), "audit_signer_pubkey_hex": key(1) });
    let mut chain = bundle["audit_chain_segment"].as_array().unwrap().clone();
    let mut previous = json!("0".repeat(64));
    for (seq, signed) in (1..).zip(&mut chain) {
        let event = &mut signed["event"];
        if event["payload_hash"] == old_request_hash {
            (event["payload_hash"], event["policy_hash"]) = (request_hash.clone(), policy_hash.clone());
        }
        (event["seq"], event["prev_event_hash"]) = (json!(seq), previous);
        sign_event(signed);
        previous = signed["event_hash"].clone();
    }
    let last = chain.len() - 1;
    if chain[last]["event"]["metadata"].get("capsule_seal").is_some() {
        for blanked in ["/event/metadata/capsule_seal", "/event_hash", "/signature/signature_hex"] {
            *chain[last].pointer_mut(blanked).unwrap() = json!("");
        }
        place(&mut capsule, &chain);
        chain[last]["event"]["metadata"]["capsule_seal"] = json!(hash(&capsule));
        sign_event(&mut chain[last]);
    }
    place(&mut capsule, &chain);
    capsule
}

fn signature(value: &Value) -> Value {
    json!(const_hex::encode(sign(1, &canonical(value))))
}

pub fn sign_event(signed: &mut Value) {
    (signed["event_hash"], signed["signature"]["signature_hex"]) =
        (json!(hash(&signed["event"])), signature(&signed["event"]));
}

fn place(capsule: &mut Value, chain: &[Value]) {
    let decision =
        chain.iter().find(|signed| signed["event"]["id"] == capsule["audit"]["audit_event_id"]).unwrap();
    capsule["audit"]["event_hash"] = decision["event_hash"].clone();
    capsule["audit"]["prev_event_hash"] = decision["event"]["prev_event_hash"].clone();
    let bundle = capsule.pointer_mut(SEGMENT).unwrap();
    (bundle["audit_event"], bundle["audit_chain_segment"]) = (decision.clone(), json!(chain));
    bundle["summary"]["audit_event_hash"] = decision["event_hash"].clone();
    bundle["summary"]["audit_chain_root"] = chain[0]["event_hash"].clone();
    bundle["summary"]["audit_chain_latest"] = chain[chain.len() - 1]["event_hash"].clone();
}
