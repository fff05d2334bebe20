//! What a decision binds: terms, time, and no secret.

use capsule_verifier::{MoneyKind, Source, Verifier, audit::Audit, issue::IssueError};
use serde_json::{Value, json};

use crate::support::{
    desk::{Desk, policy, request},
    expecting, outcome,
    signing::{key, resign},
    with,
};

fn usd(amount: &str) -> Value {
    request(&[("/amount/value", json!(amount))])
}

fn challenge(amount: &str, expiry: &str) -> (&'static str, Value) {
    let payee = &request(&[])["destination"]["expected_recipient"];
    (
        "/x402_payload",
        json!({ "version": 1, "challenge_url": "https://data.example.com/v1/prices", "method": "GET", "amount": amount, "asset": "USDC", "chain": "base", "recipient": payee, "expires_at": expiry, "resource_hash": "ab".repeat(32) }),
    )
}

#[test]
fn units_come_from_the_challenge_or_else_round_down() {
    let terms =
        |request: &Value| Desk::new(policy(&[])).decide(request).unwrap().ruling.terms.clone().unwrap();
    let rounded = terms(&usd("0.2500009"));
    assert_eq!(
        (rounded.units.to_string(), rounded.chain_id, rounded.money),
        ("250000".into(), Some(8453), MoneyKind::Real)
    );
    assert_eq!(terms(&request(&[challenge("0.2", "2026-11-03T13:00:00Z")])).units.to_string(), "200000");
}

#[test]
fn money_that_the_policy_did_not_judge_is_refused() {
    let other_token = json!({ "type": "erc20_transfer", "token_address": format!("0x{}", "11".repeat(20)), "recipient": format!("0x{}", "5a1e".repeat(10)) });
    for change in [
        ("/token", json!("USDT")),
        ("/token", json!("ETH")),
        ("/destination", other_token),
        challenge("1000000", "2026-11-03T13:00:00Z"),
        challenge("0.25", "2026-11-03T11:00:00Z"),
    ] {
        assert_eq!(
            Desk::new(policy(&[])).outcome(&request(std::slice::from_ref(&change))),
            "refused",
            "{change:?}"
        );
    }
}

#[test]
fn a_policy_prices_other_assets_and_cannot_redefine_usdc() {
    let asset = |symbol| json!([{ "chain": "base", "symbol": symbol, "contract": "native", "decimals": 18, "usd": "2500" }]);
    let in_ether = request(&[("/token", json!("ETH"))]);
    let terms = Desk::new(policy(&[("/assets", asset("ETH"))]))
        .decide(&in_ether)
        .unwrap()
        .ruling
        .terms
        .clone()
        .unwrap();
    assert_eq!((terms.units.to_string(), terms.money), ("100000000000000".into(), MoneyKind::PolicyPriced));
    assert_eq!(Desk::new(policy(&[("/assets", asset("USDC"))])).outcome(&usd("1")), "refused");
}

#[test]
fn replay_holds_each_signed_term_to_the_request() {
    let capsule: Value = serde_json::from_str(&Desk::new(policy(&[])).capsule(&usd("0.25"))).unwrap();
    let other = json!(format!("0x{}", "11".repeat(20)));
    let terms = [
        ("units", json!("250001")),
        ("asset", other.clone()),
        ("recipient", other),
        ("chain_id", json!(1)),
        ("decimals", json!(18)),
    ];
    assert_eq!(outcome(&expecting(&key(1), &[]), &resign(&capsule)), "verified");
    for (name, value) in terms {
        let pointer = format!("/audit/audit_segment/audit_chain_segment/1/event/metadata/{name}");
        assert_eq!(
            outcome(&expecting(&key(1), &[]), &resign(&with(&capsule, &pointer, Some(value)))),
            "replay.terms_mismatch",
            "{name}"
        );
    }
}

#[test]
fn a_soft_cap_is_noted_and_denies_nothing() {
    let mut desk = Desk::new(policy(&[("/budgets/1/soft_cap_usd", json!("1"))]));
    let notes =
        ["0.75", "0.75"].map(|amount| desk.decide(&usd(amount)).unwrap().capsule.unwrap().1.notes.concat());
    assert_eq!(notes.map(|note| note.contains("soft")), [false, true]);
}

#[test]
fn no_credential_of_a_url_enters_a_capsule() {
    let url = "https://me:s3cret@data.example.com/v1?api_key=s3cret&Token=s3cret&accessTokenValue=s3cret&AWSAccessKeyId=s3cret&PHPSESSID=s3cret&q=kept";
    let capsule = Desk::new(policy(&[])).capsule(&request(&[("/destination/url", json!(url))]));
    assert!(!capsule.contains("s3cret") && capsule.contains("q=kept"), "{capsule}");
}

#[test]
fn a_clock_that_is_set_back_reopens_nothing() {
    let mut desk = Desk::new(policy(&[("/budgets/1/cap_usd", json!("5"))]));
    let (today, mut capsules) = (desk.clock, vec![]);
    capsules.push(desk.capsule(&usd("1")));
    desk.clock = today.plus_seconds(86_400);
    capsules.push(desk.capsule(&usd("3")));

    desk.clock = desk.clock.plus_seconds(-119);
    let (capsule, report) = desk.decide(&usd("0.5")).unwrap().capsule.unwrap();
    assert_eq!(report.payment().unwrap().time, today.plus_seconds(86_400));
    capsules.push(capsule);
    desk.clock = today.plus_seconds(60);
    std::assert_matches!(desk.decide(&usd("0.5")), Err(IssueError::ClockBehind { .. }));

    desk.correct_clock();
    assert_eq!(desk.clone().outcome(&usd("0.51")), "deny");
    capsules.push(desk.capsule(&usd("0.5")));
    let (verifier, mut audit): (Verifier, _) = (expecting(&key(1), &[]), Audit::default());
    capsules
        .iter()
        .for_each(|capsule| audit.add(verifier.examine(&Source::from_text("", capsule).among_several(true))));
    let audit = audit.finish();
    assert!(
        audit.verdict.is_sound() && audit.findings.iter().any(|it| it.detail.contains("clock")),
        "{:?}",
        audit.findings
    );
}

#[test]
fn a_second_correction_of_the_clock_counts_nothing_twice() {
    let mut desk = Desk::new(policy(&[("/budgets/1/cap_usd", json!("10"))]));
    let today = desk.clock;
    for (days_ahead, amount) in [(2, "4"), (1, "1")] {
        desk.clock = today.plus_seconds(days_ahead * 86_400);
        desk.capsule(&usd(amount));
        desk.clock = today;
        desk.correct_clock();
    }
    assert_eq!([desk.outcome(&usd("5")), desk.outcome(&usd("0.01"))], ["allow", "deny"]);
}

#[test]
fn a_challenge_must_come_from_the_provider_that_was_judged() {
    let (pointer, mut elsewhere) = challenge("0.25", "2026-11-03T13:00:00Z");
    elsewhere["challenge_url"] = json!("https://evil.example/pay");
    assert_eq!(Desk::new(policy(&[])).outcome(&request(&[(pointer, elsewhere)])), "refused");
}

#[test]
fn a_rule_about_a_token_that_can_never_be_paid_is_refused() {
    let outcome_under = |token: &str| {
        let when = json!(format!("input.token == \"{token}\""));
        Desk::new(policy(&[("/rules/0/when", when)])).outcome(&usd("1"))
    };
    assert_eq!(["USDC", "USCD"].map(outcome_under), ["deny", "refused"]);
}
