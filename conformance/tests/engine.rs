//! Our replay of the reference's decisions against `sbo3l-policy`, on seeded random policies and requests.

use std::collections::BTreeMap;

use capsule_verifier::{Source, Status, Verifier};
use fastrand::Rng;
use sbo3l_policy::{BudgetTracker, Decision};
use serde_json::{Value, json};

const FLAGS: &str = "agent.known agent.active agent.paused agent.revoked provider.known provider.trusted provider.allowed \
                     provider.denied provider.observation recipient.known recipient.allowed recipient.denied emergency.freeze_all";
const TEXTS: &str = "agent_id task_id intent payment_protocol risk_class token chain provider_url agent.agent_id \
                     agent.policy_role provider.id provider.url recipient.address recipient.chain";
const WORDS: &str = r#""base" "low" "buyer" "" "shop" "https://shop.example" "b\ase" "é" null"#;
const ODDITIES: &str = r#"input.agent input.emergency.paused_agents input.nothing input ( ) not and == 1. 01 1.2.3 - -0 1e3 . "x = !"#;
const URLS: &str = "https://shop.example https://shop.example/ https://shop.example/a https://shop.example.evil https://other.example";

fn pick<'a>(rng: &mut Rng, words: &'a str) -> &'a str {
    rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap()
}

fn address(rng: &mut Rng) -> String {
    format!("0x{}", pick(rng, "a1 A1 b2 c3").repeat(20))
}

fn amount(rng: &mut Rng) -> String {
    let digits = |rng: &mut Rng, count| (0..count).map(|_| rng.digit(10)).collect::<String>();
    match rng.u8(0..4) {
        0 => pick(rng, "0 1 2 0.25 1.50 2.000 0.000000000000000001 999999999999999").into(),
        1 => format!("0.{}", digits(rng, 15)),
        _ => format!("{}.{}", rng.u8(0..4), digits(rng, 2)),
    }
}

fn expression(rng: &mut Rng, depth: u32) -> String {
    let comparison = pick(rng, "== == != != < <= > >=");
    match rng.u8(0..if depth == 0 { 12 } else { 24 }) {
        0..4 => format!("input{}{}", pick(rng, ". . \u{2003}.\n"), pick(rng, FLAGS)),
        4..7 => format!("input.{} {comparison} {}", pick(rng, TEXTS), pick(rng, WORDS)),
        7..10 => format!("input.amount_usd{comparison}{}", amount(rng)),
        10 => format!("input.{} {comparison} {}", pick(rng, FLAGS), pick(rng, "true false null 1")),
        11 if rng.u8(0..4) == 0 => {
            format!("{} {}", pick(rng, ODDITIES), pick(rng, " == <").to_owned() + pick(rng, ODDITIES))
        }
        11..15 => format!("not {}", expression(rng, depth.saturating_sub(1))),
        15..17 => format!("({})", expression(rng, depth - 1)),
        _ => format!("{} {} {}", expression(rng, depth - 1), pick(rng, "and or"), expression(rng, depth - 1)),
    }
}

fn list(rng: &mut Rng, most: usize, entry: impl Fn(&mut Rng, usize) -> Value) -> Vec<Value> {
    (0..rng.usize(..=most)).map(|index| entry(rng, index)).collect()
}

fn policy(rng: &mut Rng) -> Value {
    json!({
        "version": 1,
        "policy_id": "random",
        "default_decision": pick(rng, "deny requires_human"),
        "agents": [{ "agent_id": "buyer", "status": pick(rng, "active active active active active active paused revoked"),
                     "policy_role": rng.bool().then_some("buyer") }],
        "providers": list(rng, 2, |rng, index| json!({
            "id": (["shop", "second"][index]), "url": pick(rng, URLS), "status": pick(rng, "trusted allowed denied observation") })),
        "recipients": list(rng, 2, |rng, _| json!({
            "address": address(rng), "chain": pick(rng, "base base polygon"), "status": pick(rng, "allowed denied") })),
        "budgets": list(rng, 2, |rng, _| json!({
            "agent_id": pick(rng, "buyer buyer other"), "scope": pick(rng, "per_tx daily monthly per_provider"),
            "scope_key": rng.bool().then(|| pick(rng, "shop https://other.example")), "cap_usd": pick(rng, "0.25 1.50 2 .7 1e3 1_000 -1") })),
        "rules": list(rng, 4, |rng, index| json!({
            "id": format!("rule-{index}"), "effect": pick(rng, "allow allow deny requires_human"),
            "deny_code": (rng.u8(0..8) > 0).then_some("policy.no"), "when": expression(rng, 3) })),
        "emergency": { "freeze_all": rng.bool(), "paused_agents": [pick(rng, "a b c d e f g buyer")] },
    })
}

fn request(rng: &mut Rng) -> Value {
    let provider_url = pick(rng, URLS);
    let destination = match rng.u8(0..4) {
        0 => {
            json!({ "type": "x402_endpoint", "url": format!("{}/a/b", provider_url.trim_end_matches('/')), "method": "GET",
                     "expected_recipient": rng.bool().then(|| address(rng)) })
        }
        1 => json!({ "type": "erc20_transfer", "token_address": address(rng), "recipient": address(rng) }),
        _ => json!({ "type": pick(rng, "eoa smart_account"), "address": address(rng) }),
    };
    json!({
        "agent_id": if rng.u8(0..20) == 0 { "stranger" } else { "buyer" },
        "task_id": "t", "intent": pick(rng, "tip purchase_dataset"), "amount": { "value": amount(rng), "currency": "USD" },
        "token": "USDC", "destination": destination, "payment_protocol": pick(rng, "x402 l402 erc20_transfer"),
        "chain": pick(rng, "base base polygon"), "provider_url": provider_url, "expiry": "2099-01-01T00:00:00Z",
        "nonce": "01K65CJJCW8VFRF6ABWKRBFREQ", "risk_class": pick(rng, "low medium high critical"),
    })
}

/// The decision, the rule, the deny code and the policy's hash; `None` for an error.
type Outcome = Option<(&'static str, Option<String>, Option<String>, String)>;

/// The status of `policy_hash_recompute` and of `policy_replay`, on a capsule without a chain that records `outcome`.
fn replay(
    policy: &Value,
    request: &Value,
    (decision, rule, code, hash): (&str, Option<String>, Option<String>, String),
) -> [Status; 2] {
    let mut capsule: Value =
        serde_json::from_str(include_str!("../../fixtures/capsules/emitted/allow.json")).unwrap();
    capsule["audit"].as_object_mut().unwrap().remove("audit_segment");
    capsule["execution"] = json!({ "executor": "none", "mode": "mock", "status": "not_called" });
    let request_hash = json!(sbo3l_core::hashing::request_hash(request).unwrap());
    for (pointer, name, value) in [
        ("/request", "request_hash", request_hash.clone()),
        ("/decision/receipt", "request_hash", request_hash),
        ("/agent", "agent_id", request["agent_id"].clone()),
        ("/request", "aprp", request.clone()),
        ("/request", "nonce", request["nonce"].clone()),
        ("/policy", "policy_snapshot", normal_form(policy)),
        ("/policy", "policy_hash", json!(hash)),
        ("/decision", "result", json!(decision)),
        ("/decision", "matched_rule", json!(rule)),
        ("/decision", "deny_code", json!(code)),
        ("/decision/receipt", "agent_id", request["agent_id"].clone()),
        ("/decision/receipt", "policy_hash", json!(hash)),
        ("/decision/receipt", "decision", json!(decision)),
        ("/decision/receipt", "deny_code", json!(code)),
    ] {
        capsule.pointer_mut(pointer).unwrap()[name] = value;
    }
    let report = Verifier::default().verify(&Source::from_text("", &capsule.to_string()));
    assert_eq!(report.checks[0].status, Status::Passed, "{:?}", report.checks[0]);
    ["policy_hash_recompute", "policy_replay"]
        .map(|id| report.checks.iter().find(|check| check.id == id).unwrap().status)
}

/// As the reference puts a policy in a capsule.
fn normal_form(policy: &Value) -> Value {
    sbo3l_policy::Policy::parse_json(&policy.to_string()).map_or(policy.clone(), |parsed| json!(parsed))
}

fn theirs(storage: &sbo3l_storage::Storage, policy: &Value, request: &Value) -> Outcome {
    let policy = sbo3l_policy::Policy::parse_json(&policy.to_string()).ok()?;
    let request = serde_json::from_value(request.clone()).unwrap();
    let outcome = sbo3l_policy::decide(&policy, &request).ok()?;
    let (decision, code) = match outcome.decision {
        Decision::Allow => {
            match BudgetTracker::check(storage, &policy, &request, chrono::DateTime::UNIX_EPOCH).unwrap() {
                Some(denial) => ("deny", Some(denial.deny_code.into())),
                None => ("allow", outcome.deny_code),
            }
        }
        Decision::Deny => ("deny", outcome.deny_code),
        Decision::RequiresHuman => ("requires_human", outcome.deny_code),
    };
    Some((decision, outcome.matched_rule_id, code, outcome.policy_hash))
}

#[test]
fn the_engines_agree() {
    let (storage, mut seen) = (sbo3l_storage::Storage::open_in_memory().unwrap(), BTreeMap::new());
    for seed in 0..8_000 {
        let mut rng = Rng::with_seed(seed);
        let (policy, request) = (policy(&mut rng), request(&mut rng));
        let outcome = theirs(&storage, &policy, &request);
        let about = format!("seed {seed}: {outcome:?} {policy:#} {request:#}");
        match outcome.clone() {
            // What a person answered would be in the chain.
            Some(("requires_human", rule, _, hash)) => {
                assert_eq!(
                    replay(&policy, &request, ("allow", rule, None, hash)),
                    [Status::Passed, Status::Skipped],
                    "{about}"
                );
            }
            Some((decision, rule, code, hash)) => {
                let recorded = (decision, rule.clone(), code, hash.clone());
                assert_eq!(replay(&policy, &request, recorded), [Status::Passed; 2], "{about}");
                let opposite = if decision == "deny" {
                    ("allow", rule, None, hash)
                } else {
                    ("deny", rule, Some("policy.no".into()), hash)
                };
                assert_eq!(replay(&policy, &request, opposite)[1], Status::Failed, "{about}");
            }
            None => {
                let hash = sbo3l_core::hashing::request_hash(&normal_form(&policy)).unwrap();
                assert!(
                    replay(&policy, &request, ("allow", None, None, hash)).contains(&Status::Failed),
                    "{about}"
                );
            }
        }
        *seen.entry(outcome.map(|(decision, _, code, _)| (decision, code))).or_insert(0) += 1;
    }
    // An error, three decisions, and each way to be denied: a generator that reached few would prove little.
    assert!(seen.len() == 11 && seen.values().all(|times| *times > 40), "{seen:?}");
}
