//! The other formats' rules that no fixture shows.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use serde_json::{Value, json};

use crate::support::{
    self, expecting, outcome,
    signing::{canonical, hash, key, sign},
    verify, with,
};

#[test]
fn a_proof_that_needs_a_key_and_has_none_is_incomplete() {
    for name in [
        "peac/single.jws",
        "scopeblind/adk-single.json",
        "agent-receipts/single.json",
        "agent-receipts/chain-5.jsonl",
    ] {
        assert_eq!(
            outcome(&expecting("", &[]), &support::text(&format!("receipts/{name}"))),
            "incomplete",
            "{name}"
        );
    }
    for name in ["scopeblind/single.json", "agent-receipts/did-key.json", "signet/v4.json"] {
        assert_eq!(
            outcome(&expecting("", &[]), &support::text(&format!("receipts/{name}"))),
            "intact",
            "{name}"
        );
        assert_eq!(
            outcome(&expecting(&key(1), &[]), &support::text(&format!("receipts/{name}"))),
            "signer.unexpected_key",
            "{name}"
        );
    }
}

#[test]
fn a_report_says_what_could_have_been_lost() {
    for (name, words) in [
        ("signet/audit-5.jsonl", "any line"),
        ("scopeblind/chain-5.jsonl", "cut from the end"),
        ("agent-receipts/chain-tail-cut.jsonl", "cut from the end"),
        ("signet/v3.json", "agent's signature holds, but nothing confirms"),
    ] {
        let report = verify(&expecting("", &[]), &support::text(&format!("receipts/{name}")));
        assert!(report.notes.concat().contains(words), "{name}");
    }
    let closed = verify(&expecting("", &[]), &support::text("receipts/agent-receipts/chain-5.jsonl"));
    assert!(!closed.notes.concat().contains("cut from the end"));
}

fn peac_record(header: &Value, claims: &Value) -> String {
    let message = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{message}.{}", URL_SAFE_NO_PAD.encode(sign(1, message.as_bytes())))
}

#[test]
fn peac_records_keep_the_header_and_claim_rules() {
    let header = json!({ "typ": "interaction-record+jwt", "alg": "EdDSA", "kid": "k" });
    let claims = json!({ "peac_version": "0.2", "kind": "evidence", "type": "a.example/t", "iss": "did:web:a", "iat": 9e9, "jti": "1" });
    let verifier = expecting(&key(1), &[]);
    assert_eq!(outcome(&verifier, &peac_record(&header, &claims)), "verified");
    for (name, value) in [
        ("/jwk", json!({})),
        ("/crit", json!([])),
        ("/b64", json!(false)),
        ("/kid", json!("")),
        ("/typ", json!("peac-receipt/0.1")),
    ] {
        assert_eq!(
            outcome(&verifier, &peac_record(&with(&header, name, Some(value)), &claims)),
            "proof.malformed",
            "{name}"
        );
    }
    for (name, value) in [
        ("/exp", json!(1)),
        ("/iss", json!("https://a.example/")),
        ("/type", json!("org.peacprotocol/payment")),
        ("/pillars", json!(["safety", "access"])),
        ("/sub", json!("\u{ffff}")),
        ("/actor", json!({ "n": 1e21 })),
        (
            "/extensions",
            json!({ "org.peacprotocol/access": { "resource": "r", "action": "a", "decision": "maybe" } }),
        ),
    ] {
        assert_eq!(
            outcome(&verifier, &peac_record(&header, &with(&claims, name, Some(value)))),
            "proof.malformed",
            "{name}"
        );
    }
    let x = URL_SAFE_NO_PAD.encode(const_hex::decode(key(1)).unwrap());
    let other_kid = json!({ "keys": [{ "kty": "OKP", "crv": "Ed25519", "kid": "other", "x": x }] });
    assert_eq!(
        outcome(&expecting(&other_kid.to_string(), &[]), &peac_record(&header, &claims)),
        "signature.invalid"
    );
}

fn signet_party(seed: u8) -> Value {
    json!({ "name": "n", "pubkey": format!("ed25519:{}", STANDARD.encode(const_hex::decode(key(seed)).unwrap())) })
}

fn signet_signed(seed: u8, object: &Value) -> Value {
    with(object, "/sig", Some(json!(format!("ed25519:{}", STANDARD.encode(sign(seed, &canonical(object)))))))
}

/// Key 1 delegates `first` to key 2, and key `middle` delegates `second` to key 3, which calls the tool "read".
fn delegated_call(first: &Value, middle: u8, second: &Value) -> Value {
    let token = |from, to, scope| {
        let token = json!({ "v": 1, "delegator": signet_party(from), "delegate": signet_party(to), "scope": scope, "issued_at": "", "nonce": "" });
        signet_signed(from, &token)
    };
    let chain = json!([token(1, 2, first), token(middle, 3, second)]);
    let receipt = json!({
        "v": 4, "ts": "2026-01-01T00:00:00Z", "nonce": "",
        "action": { "tool": "read", "params": null, "params_hash": "", "target": "t", "transport": "stdio" },
        "signer": with(&signet_party(3), "/owner", Some(json!(""))),
        "authorization": { "chain_hash": format!("sha256:{}", hash(&chain)), "root_pubkey": signet_party(1)["pubkey"] },
    });
    with(&signet_signed(3, &receipt), "/authorization/chain", Some(chain))
}

#[test]
fn signet_delegations_only_narrow() {
    let first = json!({ "tools": ["read", "write"], "targets": ["*"], "max_depth": 1, "expires": "2026-02-01T00:00:00Z" });
    let second =
        json!({ "tools": ["read"], "targets": ["t"], "max_depth": 0, "expires": "2026-01-01T00:01:00Z" });
    let verifier = expecting(&key(1), &[]);
    assert_eq!(outcome(&verifier, &delegated_call(&first, 2, &second)), "verified");
    assert_eq!(outcome(&verifier, &delegated_call(&first, 4, &second)), "signet.delegation_broken");
    for (name, value) in [
        ("/tools", Some(json!(["*"]))),
        ("/tools", Some(json!(["read", "delete"]))),
        ("/tools", Some(json!(["write"]))),
        ("/max_depth", Some(json!(1))),
        ("/expires", None),
        ("/expires", Some(json!("2026-01-01T00:00:59Z"))),
    ] {
        assert_eq!(
            outcome(&verifier, &delegated_call(&first, 2, &with(&second, name, value))),
            "signet.out_of_scope",
            "{name}"
        );
    }
}

#[test]
fn a_signet_line_cannot_hide_behind_encryption() {
    let line: Value =
        serde_json::from_str(support::text("receipts/signet/audit-5.jsonl").lines().next().unwrap()).unwrap();
    let line = with(
        &with(&line, "/receipt/action/params", None),
        "/receipt/action/params_encrypted",
        Some(json!("x")),
    );
    let record_hash = json!(format!("sha256:{}", hash(&with(&line, "/record_hash", None))));
    let verifier = expecting(&support::text("receipts/signet/agent.pub"), &[]);
    assert_eq!(outcome(&verifier, &with(&line, "/record_hash", Some(record_hash))), "incomplete");
}

#[test]
fn acl_takes_reformatted_copies_and_checks_what_else_is_supplied() {
    let file = |name: &str| support::json(&format!("acl/{name}.json"));
    let (bundle, task, work) =
        (file("valid-approved/bundle"), file("valid-approved/taskspec"), file("valid-approved/deliverable"));
    let with_also = |other: &Value| outcome(&expecting("", &[&task, &work, other]), &format!("{bundle:#}"));
    let body = file("valid-approved/response-body");
    assert_eq!(with_also(&body), "intact");
    assert_eq!(with_also(&with(&body, "/model", Some(json!("renamed")))), "intact");
    assert_eq!(with_also(&file("valid-rejected/response-body")), "acl.response_mismatch");
    assert_eq!(with_also(&file("valid-counter-unicode/transcript")), "acl.proposal_mismatch");
    let pinned = |address: &str| outcome(&expecting(address, &[&task, &work]), &bundle);
    assert_eq!(pinned(bundle["teeSignerAddress"].as_str().unwrap()), "intact");
    assert_eq!(pinned(&"11".repeat(20)), "signer.unexpected_key");
}
