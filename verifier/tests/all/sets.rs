//! Audits of the reference's kind of log, and of a dishonest issuer's. The companion's tests audit our own.

use capsule_verifier::{
    KnownSigners, Source, Trust, Verdict, Verifier,
    audit::{Audit, AuditReport},
};
use serde_json::json;

use crate::support::{
    self,
    desk::{Desk, policy, request},
    expecting, fixture_path, signing, with,
};

fn audit(verifier: &Verifier, files: &[(String, String)]) -> AuditReport {
    let mut audit = Audit::default();
    files.iter().for_each(|(name, text)| {
        audit.add(verifier.examine(&Source::from_text(name, text).among_several(true)))
    });
    audit.finish()
}

fn set(name: &str) -> Vec<(String, String)> {
    let paths =
        std::fs::read_dir(fixture_path("sets").join(name)).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths
        .map(|path| (path.file_name().unwrap().display().to_string(), std::fs::read_to_string(path).unwrap()))
        .collect();
    files.sort();
    files
}

fn codes(report: &AuditReport) -> Vec<&'static str> {
    report.findings.iter().map(|finding| finding.code).collect()
}

#[test]
fn each_set_gets_its_findings_in_any_order() {
    let (expected, mut rng) = (support::json("sets/expected.json"), fastrand::Rng::with_seed(5));
    let verifier = || expecting(expected["key"].as_str().unwrap(), &[]);
    for (name, wanted) in expected["sets"].as_object().unwrap() {
        let mut files = set(name);
        let report = audit(&verifier(), &files);
        assert_eq!(json!(codes(&report)), wanted["findings"], "{name}");
        assert_eq!(Ok(report.total.allowed_usd), wanted["allowed_usd"].as_str().unwrap().parse(), "{name}");
        for _ in 0..5 {
            rng.shuffle(&mut files);
            assert_eq!(audit(&verifier(), &files).to_json(), report.to_json(), "{name}");
        }
    }
}

#[test]
fn files_that_share_a_name_stay_distinct() {
    let mut files: Vec<_> =
        set("clean").into_iter().map(|(_, text)| ("capsule.json".to_owned(), text)).collect();
    let report = audit(&Verifier::default(), &files);
    assert_eq!((report.total.allows, &*report.proofs[1].file), (6, "capsule.json (2)"));
    files.reverse();
    assert_eq!(audit(&Verifier::default(), &files).to_csv(), report.to_csv());
}

#[test]
fn an_event_seen_before_does_not_excuse_a_bad_signature_on_it() {
    let mut files = set("clean");
    let last = serde_json::from_str(&files[5].1).unwrap();
    let pointer = "/audit/audit_segment/audit_chain_segment/1/signature/signature_hex";
    files[5].1 = with(&last, pointer, Some(json!(const_hex::encode(signing::sign(1, b""))))).to_string();
    assert_eq!(audit(&Verifier::default(), &files).proofs[5].verdict, Verdict::Failed);
}

#[test]
fn a_bare_bundle_fills_no_gap() {
    let mut files = set("clean");
    files[2].1 =
        serde_json::from_str::<serde_json::Value>(&files[2].1).unwrap()["audit"]["audit_segment"].to_string();
    let report = audit(&Verifier::default(), &files);
    assert_eq!((codes(&report), report.counts.intact, report.total.allows), (vec!["set.gap"], 6, 5));
}

#[test]
fn one_known_signers_keys_are_compared_with_each_other() {
    let mut old_key = Desk::new(policy(&[("/budgets/1/cap_usd", json!("0.25"))]));
    let mut new_key = Desk { seed: 2, ..old_key.clone() };
    let asked = request(&[("/nonce", json!("01K65CJJCW8VFRF6ABWKRBFREQ"))]);
    let files = [("a".into(), old_key.capsule(&asked)), ("b".into(), new_key.capsule(&asked))];
    let mut known = KnownSigners::default();
    [1, 2].iter().for_each(|seed| known.add("Acme", signing::key(*seed).parse().unwrap()).unwrap());
    let report = audit(&Verifier::new(Trust { known, ..Trust::default() }, vec![]), &files);
    for code in ["set.nonce_replay", "set.budget_exceeded", "set.fork"] {
        assert!(codes(&report).contains(&code), "{:?}", report.findings);
    }
}

#[test]
fn an_audit_that_compared_nothing_says_so() {
    let files =
        ["receipts/signet/v4.json", "samples/allowed.json"].map(|name| (name.into(), support::text(name)));
    let report = audit(&Verifier::default(), &files);
    assert_eq!(
        (report.comparison.compared, report.comparison.alone, report.comparison.other_formats),
        (0, 1, 1)
    );
    assert!(!report.reason.contains("fork") && !report.reason.contains("contradicts"), "{}", report.reason);
}

#[test]
fn a_transfer_that_two_payments_claim_is_an_error_and_counts_once() {
    let settled = support::json("samples-v2/settled.json");
    let second = with(&settled, "/request/aprp/task_id", Some(json!("another")));
    let files = [("a", &settled), ("b", &second)]
        .map(|(name, it)| (name.to_owned(), signing::resign(it).to_string()));
    let report = audit(&expecting(&signing::key(1), &[]), &files);
    assert!(codes(&report).contains(&"set.transfer_reused"));
    assert_eq!(
        [report.total.allowed_usd, report.total.confirmed_test_usd].map(|usd| usd.to_string()),
        ["25.00", "12.50"]
    );
}

#[test]
fn no_metadata_that_an_issuer_signs_hides_an_exceeded_cap() {
    let rolling = json!([{ "agent_id": "*", "scope": "rolling", "window": "24h", "cap_usd": "0.30" }]);
    let metadata = format!("{}/audit_chain_segment/1/event/metadata", signing::SEGMENT);
    for (member, value) in [("clock_corrected_at", Some(json!("2020-01-01T00:00:00Z"))), ("rules", None)] {
        let mut desk = Desk::new(policy(&[("/budgets", rolling.clone())]));
        let first = desk.capsule(&request(&[]));
        desk.tally = Default::default();
        let second = serde_json::from_str(&desk.capsule(&request(&[]))).unwrap();
        let second = signing::resign(&with(&second, &format!("{metadata}/{member}"), value));
        let report = audit(&Verifier::default(), &[("a".into(), first), ("b".into(), second.to_string())]);
        assert_eq!(codes(&report), ["set.budget_exceeded"], "{member}");
    }
    let capsule = serde_json::from_str(&Desk::new(policy(&[])).capsule(&request(&[]))).unwrap();
    let each = json!([{ "agent_id": "*", "scope": "per_tx", "cap_usd": "0.10" }, { "agent_id": "*", "scope": "daily", "cap_usd": "1,000" }]);
    let capsule = with(&capsule, "/policy/policy_snapshot/budgets", Some(each));
    let capsule = signing::resign(&with(&capsule, &format!("{metadata}/rules"), None));
    assert!(
        codes(&audit(&Verifier::default(), &[("a".into(), capsule.to_string())]))
            .contains(&"set.budget_exceeded")
    );
}

#[test]
fn one_receipt_with_two_decision_events_is_a_fork() {
    let capsule = Desk::new(policy(&[])).capsule(&request(&[]));
    let mut twin = serde_json::from_str(&capsule).unwrap();
    for (event, member) in
        [0, 1].into_iter().flat_map(|it| ["ledger", "ledger_index", "ledger_prev"].map(|name| (it, name)))
    {
        twin = with(
            &twin,
            &format!("{}/audit_chain_segment/{event}/event/metadata/{member}", signing::SEGMENT),
            None,
        );
    }
    let files = [("a".into(), capsule), ("b".into(), signing::resign(&twin).to_string())];
    assert_eq!(codes(&audit(&Verifier::default(), &files)), ["set.fork"]);
}

#[test]
fn the_earlier_rules_hide_no_spending_with_a_provider() {
    let capsule = Desk::new(policy(&[])).capsule(&request(&[]));
    let provider = |id, url| json!({ "id": id, "url": url, "status": "trusted" });
    let providers =
        json!([provider("all", "https://data.example.com"), provider("v1", "https://data.example.com/v1")]);
    let cap = json!([{ "agent_id": "research-agent", "scope": "per_provider", "scope_key": "v1", "cap_usd": "0.10" }]);
    let changes =
        [("/policy/policy_snapshot/providers", providers), ("/policy/policy_snapshot/budgets", cap)];
    let capsule = support::desk::changed(&serde_json::from_str(&capsule).unwrap(), &changes);
    let rules = format!("{}/audit_chain_segment/1/event/metadata/rules", signing::SEGMENT);
    let files = [("a".into(), signing::resign(&with(&capsule, &rules, None)).to_string())];
    assert!(codes(&audit(&Verifier::default(), &files)).contains(&"set.budget_exceeded"));
}

#[test]
fn the_earlier_rules_do_not_split_an_unlisted_provider_by_its_paths() {
    let cap = json!([{ "agent_id": "research-agent", "scope": "per_provider", "cap_usd": "0.30" }]);
    let any = json!([{ "id": "any", "effect": "allow", "when": "true" }]);
    let mut desk = Desk::new(policy(&[("/budgets", cap), ("/rules", any), ("/providers", json!([]))]));
    let rules = format!("{}/audit_chain_segment/1/event/metadata/rules", signing::SEGMENT);
    let files = ["https://data.example.com", "https://data.example.com/v1"].map(|url| {
        desk.tally = Default::default();
        let capsule =
            serde_json::from_str(&desk.capsule(&request(&[("/provider_url", json!(url))]))).unwrap();
        (url.to_owned(), signing::resign(&with(&capsule, &rules, None)).to_string())
    });
    assert!(codes(&audit(&Verifier::default(), &files)).contains(&"set.budget_exceeded"));
}
