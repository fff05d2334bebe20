//! Two spellings of one payment get one decision, or the odd one is refused. The policies here allow all else.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::desk::{Desk, policy, request};

const PAYEE: &str = "0xbad0abcdefbad0abcdefbad0abcdefbad0abcdef";
const ROUNDS: u64 = 1500;

fn pick(rng: &mut Rng, options: &[&str]) -> String {
    rng.choice(options).unwrap().to_string()
}

/// Mostly in a way that means the same, and now and then in a way that is malformed.
fn respell(rng: &mut Rng, same: &[&str], odd: &[&str]) -> String {
    if rng.u8(..8) == 0 { pick(rng, odd) } else { pick(rng, same) }
}

fn chain(rng: &mut Rng) -> String {
    respell(
        rng,
        &["ethereum", "mainnet", "1", "eip155:1", "eip155-1"],
        &["Ethereum", "ethereum ", "01", "eip155:01", "0x1"],
    )
}

fn address(rng: &mut Rng) -> String {
    let digits: String =
        PAYEE[2..].chars().map(|c| if rng.bool() { c.to_ascii_uppercase() } else { c }).collect();
    let before = respell(rng, &["0x"], &["0x", "0x", "0X", " 0x", ""]);
    format!("{before}{digits}")
}

fn origin(rng: &mut Rng) -> String {
    let scheme =
        respell(rng, &["https://", "HTTPS://"], &["https:/", "https:\\\\", " https://", "https://me@", ""]);
    let hosts = [
        "shop.example",
        "SHOP.example",
        "ｓhop.example",
        "sh\u{ad}op.example",
        "shop。example",
        "%73hop.example",
        "shop.example.",
    ];
    format!("{scheme}{}{}", pick(rng, &hosts), pick(rng, &["", "", ":443", ":0443", ":"]))
}

fn evil_path(rng: &mut Rng) -> String {
    let same = [
        "/evil",
        "/evil/",
        "//evil",
        "/%65vil",
        "/good/../evil",
        "/./evil",
        "/good/%2e%2e/evil",
        "/%65%76%69%6C",
    ];
    respell(rng, &same, &["\\evil", "/ev\til", "/good/..%2fevil", "/%2fevil", "/evil%2f"])
}

fn permissive(changes: &[(&str, Value)]) -> Desk {
    let allow_all = ("/rules", json!([{ "id": "any", "effect": "allow", "when": "true" }]));
    Desk::new(policy(&[&[allow_all], changes].concat()))
}

/// No round may be allowed, and enough must get as far as a denial for that to mean something.
fn assert_never_allowed(round: impl Fn(&mut Rng) -> (Desk, Value)) {
    let mut denied = 0;
    for seed in 0..ROUNDS {
        let (mut desk, request) = round(&mut Rng::with_seed(seed));
        let outcome = desk.outcome(&request);
        assert_ne!(outcome, "allow", "seed {seed}: {request} under {}", desk.policy);
        denied += u64::from(outcome == "deny");
    }
    assert!(denied > ROUNDS / 8, "{denied}");
}

#[test]
fn a_denied_payee_is_never_paid() {
    assert_eq!(permissive(&[]).outcome(&request(&[("/chain", json!("eip155:1"))])), "allow");
    assert_never_allowed(|rng| {
        let desk = permissive(&[(
            "/recipients",
            json!([{ "address": address(rng), "chain": chain(rng), "status": "denied" }]),
        )]);
        let destination = match rng.u8(..4) {
            0 => json!({ "type": "eoa", "address": address(rng) }),
            1 => json!({ "type": "x402_endpoint", "url": "https://data.example.com/a", "method": "GET" }),
            _ => {
                json!({ "type": "x402_endpoint", "url": "https://data.example.com/a", "method": "GET", "expected_recipient": address(rng) })
            }
        };
        (desk, request(&[("/chain", json!(chain(rng))), ("/destination", destination)]))
    });
}

#[test]
fn a_denied_provider_is_never_reached() {
    assert_never_allowed(|rng| {
        let denied = json!({ "id": "evil", "url": origin(rng) + &evil_path(rng), "status": "denied" });
        let mut providers =
            [json!({ "id": "shop", "url": "https://shop.example", "status": "trusted" }), denied];
        rng.shuffle(&mut providers);
        let url = origin(rng) + &evil_path(rng) + &pick(rng, &["", "?x=1", "/deeper", "#part", "/?a=/good"]);
        let asked = request(&[("/provider_url", json!(origin(rng))), ("/destination/url", json!(url))]);
        (permissive(&[("/providers", json!(providers))]), asked)
    });
}

#[test]
fn a_used_up_provider_cap_is_never_reopened() {
    assert_never_allowed(|rng| {
        let cap = (
            "/budgets",
            json!([{ "agent_id": "research-agent", "scope": "per_provider", "cap_usd": "0.25" }]),
        );
        let listed = |id: &str| json!([{ "id": id, "url": "https://shop.example", "status": "trusted" }]);
        let is_listed = rng.bool();
        let mut desk = permissive(&[cap, ("/providers", if is_listed { listed("shop") } else { json!([]) })]);
        let to = |origin: &str, path: &str| {
            request(&[
                ("/provider_url", json!(origin)),
                ("/destination/url", json!(format!("{origin}{path}"))),
            ])
        };
        assert_eq!(desk.outcome(&to("https://shop.example", "/a")), "allow");
        if is_listed {
            desk.policy["providers"] = listed("renamed");
        }
        (desk, to(&origin(rng), &pick(rng, &["/b", "/a?x=1", "//c"])))
    });
}

#[test]
fn a_rule_that_denies_a_chain_or_a_payee_takes_effect_or_is_refused() {
    assert_never_allowed(|rng| {
        let when = match rng.bool() {
            true => format!("input.chain == \"{}\"", chain(rng)),
            false => format!("input.recipient.address == \"{}\"", address(rng)),
        };
        let rules = json!([{ "id": "no", "effect": "deny", "deny_code": "policy.no", "when": when }, { "id": "any", "effect": "allow", "when": "true" }]);
        let recipients = json!([{ "address": address(rng), "chain": chain(rng), "status": "allowed" }]);
        let asked = request(&[
            ("/chain", json!(chain(rng))),
            ("/destination/expected_recipient", json!(address(rng))),
        ]);
        (Desk::new(policy(&[("/rules", rules), ("/recipients", recipients)])), asked)
    });
}
