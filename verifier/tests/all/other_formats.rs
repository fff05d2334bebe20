//! The other formats' rules that no fixture shows.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use capsule_verifier::{ExpectedKey, KnownSigners, Trust, Verifier};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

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
    let mut known = KnownSigners::default();
    known.add("The root", key(1).parse().unwrap()).unwrap();
    let trust = Trust { expected: ExpectedKey::parse_all(&key(3)).unwrap(), known, ..Trust::default() };
    assert_eq!(outcome(&Verifier::new(trust, vec![]), &delegated_call(&first, 2, &second)), "verified");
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

#[test]
fn a_capsules_receipt_does_not_pass_as_a_gateways() {
    let capsule = support::signing::resign(&support::json("capsules/emitted/allow.json"));
    let receipt = &capsule["decision"]["receipt"];
    let signature = json!({ "alg": "EdDSA", "sig": receipt["signature"]["signature_hex"] });
    let wrapped = json!({ "payload": with(receipt, "/signature", None), "signature": signature });
    assert_eq!(outcome(&expecting(&key(1), &[]), &wrapped), "incomplete");
}

#[test]
fn copies_of_a_receipt_count_once() {
    let log = format!("{}\n", support::json("receipts/scopeblind/single.json")).repeat(3);
    let report = verify(&expecting("", &[]), &log);
    assert!(report.summary.as_ref().unwrap().sentence.contains("1 decision "));
    assert!(report.notes.concat().contains("there are 2"));
}

#[test]
fn an_authoritys_decision_holds_only_for_the_parameters_that_it_saw() {
    let hashed = |value: &Value| format!("sha256:{}", hash(value));
    let approved = json!({ "amount": 1 });
    let intent =
        json!({ "tool": "pay", "params_hash": hashed(&approved), "target": "t", "transport": "stdio" });
    let decision = json!({ "authority_pubkey": signet_party(2)["pubkey"], "subject": "p", "intent_hash": hashed(&intent) });
    let id = const_hex::encode(Sha256::digest(sign(2, &canonical(&decision))));
    let decision = with(&signet_signed(2, &decision), "/decision_id", Some(json!(format!("dec_{id:.32}"))));
    let signer = json!({ "name": "n", "owner": "", "principal": "p", "pubkey": signet_party(1)["pubkey"] });
    for (params, expected) in [(approved, "verified"), (json!({ "amount": 9 }), "signet.decision_mismatch")] {
        let action = with(&intent, "/params", Some(params));
        let receipt = json!({ "v": 1, "ts": "", "nonce": "", "action": action, "signer": signer, "authz_decision": decision });
        assert_eq!(outcome(&expecting(&key(1), &[]), &signet_signed(1, &receipt)), expected);
    }
}

#[test]
fn an_eas_link_vouches_for_nothing_else_in_its_file() {
    let (verifier, link) = (expecting("", &[]), support::text("receipts/eas/v2.url.txt"));
    assert!(verify(&verifier, &format!("{link}\n{link}")).reason.contains("several links"));
    let warns = |text: &str| verify(&verifier, &text.to_owned()).notes.concat().contains("text around it");
    assert_eq!([warns(&link), warns(&format!("Pay Mallory. {link}"))], [false, true]);
}

#[test]
fn an_eas_id_is_unsigned_where_the_schemas_spelling_could_have_changed_it() {
    let package = support::json("receipts/eas/v2.json");
    let upper = format!("0x{}", package["sig"]["message"]["schema"].as_str().unwrap()[2..].to_uppercase());
    let respelt = with(&package, "/sig/message/schema", Some(json!(upper)));
    let is_listed = |package| verify(&expecting("", &[]), package).unsigned.contains(&"/sig/uid".into());
    assert_eq!([is_listed(&package), is_listed(&respelt)], [false, true]);
}

#[test]
fn chains_of_agent_receipts_may_share_a_list() {
    let chain = |id: &str| {
        let mut previous = Value::Null;
        [1, 2].map(|sequence| {
            let place = json!({ "chain_id": id, "sequence": sequence, "previous_receipt_hash": previous });
            let receipt = json!({ "type": ["AgentReceipt"], "version": "0.4.0", "credentialSubject": { "chain": place } });
            previous = json!(format!("sha256:{}", hash(&receipt)));
            let value = format!("u{}", URL_SAFE_NO_PAD.encode(sign(1, &canonical(&receipt))));
            with(&receipt, "/proof", Some(json!({ "type": "Ed25519Signature2020", "proofValue": value })))
        })
    };
    let ([a1, a2], [b1, b2], verifier) = (chain("a"), chain("b"), expecting(&key(1), &[]));
    assert_eq!(outcome(&verifier, &json!([a1, b1, a2, b2])), "verified");
    assert_eq!(outcome(&verifier, &json!([a1, a2, b2])), "incomplete");
    assert_eq!(outcome(&verifier, &json!([a1, a2, a2, b1])), "chain.broken_link");
}

#[test]
fn a_record_that_no_known_key_fits_is_told_so_and_shows_its_amount() {
    let header = json!({ "typ": "interaction-record+jwt", "alg": "EdDSA", "kid": "k" });
    let commerce = json!({ "payment_rail": "x402", "amount_minor": "1250", "currency": "USD" });
    let claims = json!({ "peac_version": "0.2", "kind": "evidence", "type": "org.peacprotocol/payment", "iss": "did:web:a", "iat": 9, "jti": "1",
        "extensions": { "org.peacprotocol/commerce": commerce } });
    let mut known = KnownSigners::default();
    known.add("Acme", key(2).parse().unwrap()).unwrap();
    let report =
        verify(&Verifier::new(Trust { known, ..Trust::default() }, vec![]), &peac_record(&header, &claims));
    assert!(report.reason.contains("none of the known signers' keys fits"), "{}", report.reason);
    assert!(report.summary.as_ref().unwrap().sentence.contains("1250 minor units of USD"));
}
