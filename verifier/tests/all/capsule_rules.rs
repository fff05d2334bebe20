//! The rules that no fixture shows, on capsules that a dishonest issuer has signed.

use capsule_verifier::{ExecutionState, KnownSigners, Source, Trust, Verdict, Verifier};
use serde_json::{Value, json};

use crate::support::{
    self, expecting, outcome,
    signing::{key, resign},
    verify, with,
};

const POLICY: &str = "/policy/policy_snapshot";
const CHAIN: &str = "/audit/audit_segment/audit_chain_segment";

/// The outcome of a fixture with these values set, signed anew under a trusted key.
fn resigned(fixture: &str, changes: &[(&str, Value)]) -> &'static str {
    let capsule = changes.iter().fold(support::json(fixture), |capsule, (pointer, value)| {
        let pointer =
            pointer.replace("POLICY", POLICY).replace("CHAIN", CHAIN).replace("REQUEST", "/request/aprp");
        with(&capsule, &pointer, Some(value.clone()))
    });
    outcome(&expecting(&key(1), &[]), &resign(&capsule))
}

fn allow_with(changes: &[(&str, Value)]) -> &'static str {
    resigned("capsules/emitted/allow.json", changes)
}

#[test]
fn caps_are_decimals_in_any_spelling() {
    for (cap, expected) in [
        ("0.25", "verified"),
        (".7", "verified"),
        ("1e3", "verified"),
        ("1_000", "verified"),
        ("0.249999999999999999", "replay.over_cap"),
        ("-1", "replay.over_cap"),
        ("lots", "replay.policy_unusable"),
        ("1e999999999", "replay.policy_unusable"),
    ] {
        assert_eq!(allow_with(&[("POLICY/budgets/1/cap_usd", json!(cap))]), expected, "{cap}");
    }
}

#[test]
fn a_provider_cap_applies_to_its_provider_alone() {
    let budget =
        |key| json!({ "agent_id": "buyer-01", "scope": "per_provider", "scope_key": key, "cap_usd": "0.01" });
    assert_eq!(allow_with(&[("POLICY/budgets/1", budget("other"))]), "verified");
    assert_eq!(allow_with(&[("POLICY/budgets/1", budget("data.example.org"))]), "replay.over_cap");
}

#[test]
fn an_allow_may_be_two_minutes_late_and_no_more() {
    let decided_at = |time| {
        allow_with(&[
            ("REQUEST/expiry", json!("2026-01-01T01:00:00+01:00")),
            ("/decision/receipt/issued_at", json!(time)),
            ("CHAIN/0/event/ts", json!(time)),
        ])
    };
    assert_eq!(decided_at("2026-01-01T00:02:00Z"), "verified");
    assert_eq!(decided_at("2026-01-01T00:02:00.001Z"), "replay.expired");
}

#[test]
fn a_long_amount_passes_by_either_reading_but_never_a_cap() {
    let amount = ("REQUEST/amount/value", json!("0.1234567890123456"));
    assert_eq!(allow_with(std::slice::from_ref(&amount)), "verified");
    assert_eq!(allow_with(&[amount, ("POLICY/rules/3/when", json!("input.amount_usd > 1000"))]), "verified");
    let huge = ("REQUEST/amount/value", json!("9".repeat(400)));
    assert_eq!(allow_with(&[huge, ("POLICY/rules/3/when", json!("true"))]), "replay.over_cap");
}

#[test]
fn a_rule_is_parsed_only_when_it_is_reached() {
    let too_deep = json!("(".repeat(65) + "true" + &")".repeat(65));
    assert_eq!(allow_with(&[("POLICY/rules/0/when", json!("false and ("))]), "replay.policy_unusable");
    assert_eq!(allow_with(&[("POLICY/rules/0/when", too_deep.clone())]), "file.past_limit");
    assert_eq!(
        resigned("capsules/emitted/deny-payee.json", &[("POLICY/rules/3/when", too_deep)]),
        "verified"
    );
    assert_eq!(
        allow_with(&[("POLICY/rules/3/when", json!("false or ".repeat(300_000) + "true"))]),
        "verified"
    );
}

#[test]
fn comparing_long_values_over_and_over_meets_a_limit() {
    let when = json!("input.agent.policy_role == input.agent.policy_role and ".repeat(2000) + "true");
    assert_eq!(
        allow_with(&[
            ("POLICY/agents/0/policy_role", json!("x".repeat(1 << 20))),
            ("POLICY/rules/3/when", when)
        ]),
        "file.past_limit"
    );
}

#[test]
fn a_policy_with_an_entry_twice_decides_nothing() {
    assert_eq!(allow_with(&[("POLICY/rules/1/id", json!("stop-when-frozen"))]), "replay.policy_unusable");
    let address = json!(format!("0x{}", "A1".repeat(20)));
    assert_eq!(allow_with(&[("POLICY/recipients/1/address", address)]), "replay.policy_unusable");
}

#[test]
fn a_budget_denial_needs_a_budget_that_could_deny() {
    let only_per_payment = json!([{ "agent_id": "buyer-01", "scope": "per_tx", "cap_usd": "100" }]);
    assert_eq!(resigned("capsules/emitted/deny-daily-cap.json", &[]), "verified");
    assert_eq!(
        resigned("capsules/emitted/deny-daily-cap.json", &[("POLICY/budgets", only_per_payment)]),
        "replay.decision_mismatch"
    );
}

#[test]
fn one_approval_serves_one_decision() {
    let capsule = support::json("samples-v1/settled.json");
    let mut chain = capsule.pointer(CHAIN).unwrap().as_array().unwrap().clone();
    chain.insert(2, with(&chain[2], "/event/id", Some(json!("evt-earlier"))));
    assert_eq!(resigned("samples-v1/settled.json", &[("CHAIN", json!(chain))]), "link.allowed_twice");
}

#[test]
fn enums_are_strings_and_huge_integers_matter_only_where_signed() {
    assert_eq!(allow_with(&[("POLICY/rules/3/effect", json!({ "allow": null }))]), "capsule.schema_invalid");
    let evidence = ("/execution/executor_evidence", json!({ "wei": 12_345_678_901_234_567_891_u64 }));
    assert_eq!(allow_with(std::slice::from_ref(&evidence)), "verified");
    assert_eq!(resigned("samples/allowed.json", &[evidence]), "capsule.inexact_integer");
}

#[test]
fn sealed_executions_keep_the_state_rules() {
    let hash = json!(format!("0x{}", "ab".repeat(32)));
    for (pointer, value, expected) in [
        ("CHAIN/3/event/metadata/executor", json!("another"), "verified"),
        ("CHAIN/3/event/metadata/tx_hash", hash, "execution.wrong_evidence"),
        ("CHAIN/3/event/metadata/execution_state", json!("failed"), "verified"),
        ("CHAIN/3/event/metadata/execution_state", json!("paid"), "execution.wrong_evidence"),
        ("CHAIN/4/event/metadata/tx_hash", Value::Null, "execution.wrong_evidence"),
        ("CHAIN/4/event/metadata/tx_hash", json!("javascript:alert(1)"), "execution.wrong_evidence"),
        ("CHAIN/4/event/metadata/chain_id", json!(1), "execution.other_payment"),
        (
            "CHAIN/4/event/metadata/paid_to",
            json!(format!("0x{}", "11".repeat(20))),
            "execution.other_payment",
        ),
        (
            "CHAIN/4/event/metadata/token_contract",
            json!(format!("0x{}", "11".repeat(20))),
            "execution.other_payment",
        ),
        ("CHAIN/4/event/metadata/units_paid", json!("12500001"), "execution.other_payment"),
        ("CHAIN/4/event/metadata/units_paid", json!("0"), "execution.other_payment"),
        ("/execution/status", json!("submitted"), "execution.block_mismatch"),
    ] {
        assert_eq!(resigned("samples-v1/settled.json", &[(pointer, value)]), expected, "{pointer}");
    }
    let before_the_decision = json!({ "execution_state": "simulated", "executor": "none" });
    for sample in ["samples/allowed.json", "samples/denied.json"] {
        assert_eq!(
            resigned(sample, &[("CHAIN/0/event/metadata", before_the_decision.clone())]),
            "execution.not_allowed"
        );
    }
}

#[test]
fn only_a_named_state_counts_as_confirmed() {
    let state = |name| {
        verify(&Verifier::default(), &support::text(name))
            .payment()
            .unwrap()
            .execution
            .as_ref()
            .map(|it| it.state)
    };
    assert_eq!(state("samples-v1/settled.json"), Some(ExecutionState::Confirmed));
    assert_eq!(state("sealed/executed.json"), None);
    assert_eq!(state("capsules/signed/execution-rewritten.json"), None);
}

#[test]
fn both_keys_must_belong_to_one_known_signer() {
    let capsule = support::json("capsules/signed/two-keys.json");
    let keys = capsule.pointer("/audit/audit_segment/verification_keys").unwrap().as_object().unwrap();
    let verdict = |names: [&str; 2]| {
        let mut known = KnownSigners::default();
        names
            .iter()
            .zip(keys.values())
            .for_each(|(name, key)| known.add(name, key.as_str().unwrap().parse().unwrap()).unwrap());
        verify(&Verifier::new(Trust { known, ..Trust::default() }, vec![]), &capsule).verdict
    };
    assert_eq!([verdict(["Acme", "Acme"]), verdict(["Acme", "Other"])], [Verdict::Verified, Verdict::Intact]);
}

#[test]
fn a_supplied_file_must_fit_one_proof_and_is_passed_over_among_several() {
    let (capsule, policy) =
        (support::text("samples/allowed.json"), support::json("capsules/emitted/v1-policy.json"));
    let bundle = support::json("capsules/emitted/v1-bundle.json");
    for (supplied, code) in [(&policy, "policy.supplied_differs"), (&bundle, "chain.supplied_differs")] {
        let verifier = expecting("", &[supplied]);
        assert_eq!(outcome(&verifier, &capsule), code);
        assert_eq!(
            verifier.verify(&Source::from_text("", &capsule).among_several(true)).verdict,
            Verdict::Intact
        );
    }
    let terse = with(&with(&policy, "/emergency", None), "/budgets/0/scope_key", Some(Value::Null));
    assert_eq!(
        outcome(&expecting("", &[&terse, &bundle]), &support::text("capsules/emitted/v1.json")),
        "intact"
    );
}

#[test]
fn a_placeholder_is_called_one() {
    let signature = json!("1".repeat(128));
    let capsule = with(
        &support::json("capsules/emitted/v1.json"),
        "/decision/receipt_signature",
        Some(signature.clone()),
    );
    let capsule = with(&capsule, "/decision/receipt/signature/signature_hex", Some(signature));
    let edited = with(&capsule, "/request/aprp/task_id", Some(json!("demo")));
    for (keys, capsule) in [(key(1), &capsule), (String::new(), &capsule), (String::new(), &edited)] {
        assert!(verify(&expecting(&keys, &[]), capsule).reason.contains("placeholder"));
    }
}

#[test]
fn the_first_fault_of_a_long_chain_is_named_wherever_it_lies() {
    let mut capsule = support::json("capsules/emitted/allow.json");
    let chain = capsule.pointer_mut(CHAIN).unwrap().as_array_mut().unwrap();
    for number in 0..1100 {
        let mut other = chain[0].clone();
        other["event"]["id"] = json!(format!("evt-{number}"));
        other["event"]["payload_hash"] = json!("0".repeat(64));
        other["event"]["metadata"] = json!({});
        chain.insert(0, other);
    }
    let capsule = resign(&capsule);
    let verifier = expecting(&key(1), &[]);
    assert_eq!(outcome(&verifier, &capsule), "verified");
    for (member, places) in [("signature/signature_hex", [511, 1030]), ("event/prev_event_hash", [512, 1024])]
    {
        let pointers = places.map(|place| format!("{CHAIN}/{place}/{member}"));
        let other = capsule.pointer(&format!("{CHAIN}/3/{member}")).cloned();
        let changed = pointers.iter().fold(capsule.clone(), |it, pointer| with(&it, pointer, other.clone()));
        let report = verify(&verifier, &changed);
        let chain = report.checks.iter().find(|check| check.id == "audit_chain").unwrap();
        assert_eq!(chain.fault().unwrap().path, pointers[0]);
    }
}
