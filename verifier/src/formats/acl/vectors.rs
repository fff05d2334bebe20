//! ACL's own test vectors. They may not be copied here, so these tests run where `CAPSULE_CORPUS` names them.

use super::{storage, transcript, verdict};
use crate::{
    crypto::{address::to_0x, ethereum::*},
    formats::eip712,
    json::Json,
};

fn cases(name: &str) -> Vec<Json<'static>> {
    let path = format!("{}/acl/vectors/{name}.json", std::env::var("CAPSULE_CORPUS").unwrap());
    let cases =
        Json::parse(&std::fs::read_to_string(path).unwrap()).unwrap().at("/cases").clone().into_owned();
    assert!(!cases.items().is_empty());
    cases.items().to_vec()
}

fn assert_hex(case: &Json<'_>, pointer: &str, computed: &[u8]) {
    assert_eq!(case.text(pointer).unwrap().to_ascii_lowercase(), to_0x(computed), "{case:?}");
}

fn is_true(case: &Json<'_>, pointer: &str) -> bool {
    *case.at(pointer) == Json::Bool(true)
}

#[test]
#[ignore = "needs CAPSULE_CORPUS, the shared corpus"]
fn canonical_json() {
    for case in cases("canonical-json") {
        let parsed = Json::parse(case.text("/inputText").unwrap())
            .ok()
            .filter(|json| json.repeated_member().is_none());
        match parsed {
            Some(json) => assert_hex(&case, "/keccak256", &keccak(&[&json.canonical_bytes()])),
            // Repeated members and lone surrogates are outside RFC 8785, and we refuse both.
            None => assert!(
                ["\\ud8", "\\udc", "\"a\":1,\"a\""]
                    .iter()
                    .any(|it| case.text("/inputText").unwrap().contains(it)),
                "{case:?}"
            ),
        }
    }
}

#[test]
#[ignore = "needs CAPSULE_CORPUS, the shared corpus"]
fn storage_roots() {
    for case in cases("merkle") {
        let bytes: Vec<u8> =
            (0..case.at("/size").as_u64().unwrap()).map(|index| (index % 251) as u8 + 1).collect();
        assert_hex(&case, "/root", &storage::root(&bytes));
    }
}

#[test]
#[ignore = "needs CAPSULE_CORPUS, the shared corpus"]
fn task_digests() {
    for case in cases("taskspec-hash") {
        assert_hex(&case, "/taskSpecHash", &transcript::task_hash(case.at("/taskSpec")));
        assert_hex(&case, "/storageRoot", &storage::root(&case.at("/taskSpec").canonical_bytes()));
    }
}

#[test]
#[ignore = "needs CAPSULE_CORPUS, the shared corpus"]
fn proposals() {
    for case in cases("eip712") {
        let content =
            eip712::struct_hash("JobProposal", &transcript::PROPOSAL, case.at("/proposal")).unwrap();
        let digest = eip712::digest(&eip712::domain_hash(case.at("/domain")).unwrap(), &content);
        assert_hex(&case, "/digest", &digest);
        assert_hex(
            &case,
            "/recovered",
            &recover_packed(&digest, case.text("/signature").unwrap()).unwrap().0,
        );
    }
}

#[test]
#[ignore = "needs CAPSULE_CORPUS, the shared corpus"]
fn live_tee_signatures() {
    for case in cases("live-tee-signatures") {
        let text = case.text("/signedText").unwrap();
        assert_hex(
            &case,
            "/recovered",
            &recover_packed(&eip191_digest(text), case.text("/teeSignature").unwrap()).unwrap().0,
        );
        if let Some(body) = case.text("/responseBody") {
            assert_eq!(
                verdict::is_signed_body(body.as_bytes(), text),
                is_true(&case, "/responseDigestMatches")
            );
        }
    }
}

#[test]
#[ignore = "needs CAPSULE_CORPUS, the shared corpus"]
fn derived_verdicts() {
    for case in cases("verdict") {
        let derived =
            verdict::derive(case.text("/rawVerdict").unwrap()).map(|(json, why)| (json.canonical(), why));
        let reasoning = case.text("/reasoning").filter(|text| !text.is_empty()).map(String::from);
        assert_eq!(
            derived,
            is_true(&case, "/ok").then(|| (case.at("/normalizedVerdict").canonical(), reasoning))
        );
    }
}
