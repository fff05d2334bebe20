//! `capsule emit --x402`.

use serde_json::json;

use crate::{
    gate::challenge,
    support::{Desk, Ran, utf16},
};

const URL: &str = "https://data.example.com/v1/prices";

fn emit(desk: &Desk, file: &str, url: &str, flags: &str) -> Ran {
    desk.run(format!("emit --json --x402 {file} --url {url} --agent research-agent --task t {flags}").trim())
}

#[test]
fn real_challenges_of_both_versions_are_judged_by_the_fetched_address() {
    let desk = Desk::new();
    desk.change_policy(&[("/recipients/0/address", json!("0xA75b81A28eF02EAD02fB68cF0e5fBec44F67eA65"))]);
    let answer = std::fs::read_to_string(crate::support::fixture("x402/required.curl-i.txt")).unwrap();
    let value = answer.lines().find_map(|line| line.strip_prefix("PAYMENT-REQUIRED: ")).unwrap();
    desk.write("header.txt", utf16(&format!("{value}\n")));
    for file in ["header.txt", "FIXTURES/x402/required-v1.json"] {
        let terms = &emit(&desk, file, URL, "").exits(0).json()["terms"];
        assert_eq!((&terms["units"], &terms["amount_usd"]), (&json!("50000"), &json!("0.05")));
    }
    desk.write("c.json", challenge("1").to_string());
    emit(&desk, "c.json", "https://elsewhere.example/v1/prices", "").exits(4);
}

#[test]
fn the_first_exact_entry_in_a_known_asset_is_taken_or_the_offers_are_named() {
    let desk = Desk::new();
    let mut offers = challenge("1");
    let good = offers["accepts"][0].clone();
    let others = [
        ("scheme", json!("upto")),
        ("asset", json!(format!("0x{}", "77".repeat(20)))),
        ("amount", json!("1e3")),
    ];
    offers["accepts"] = json!(others.map(|(member, value)| {
        let mut entry = good.clone();
        entry[member] = value;
        entry
    }));
    desk.write("c.json", offers.to_string());
    emit(&desk, "c.json", URL, "").exits(1).says("upto, 1 units of").says("0x7777");
    offers["accepts"].as_array_mut().unwrap().push(good);
    desk.write("c.json", offers.to_string());
    assert_eq!(emit(&desk, "c.json", URL, "").exits(0).json()["terms"]["amount_usd"], "0.000001");
    emit(&desk, "request.json", URL, "").exits(1).says("not an x402 challenge");
    desk.write("c.json", format!("```json\n{offers}\n```"));
    assert_eq!(emit(&desk, "c.json", URL, "").exits(1).err.matches("Markdown").count(), 1);
}

#[test]
fn the_terms_name_one_of_the_policys_payers_and_a_fresh_challenge_is_a_retry() {
    let desk = Desk::new();
    let [ours, other] = ["11", "22"].map(|byte| format!("0x{}", byte.repeat(20)));
    desk.write("c.json", challenge("1").to_string());
    desk.change_policy(&[("/payers", json!([{ "chain": "polygon", "address": ours }]))]);
    emit(&desk, "c.json", URL, "").exits(1).says("none on base");
    desk.change_policy(&[("/payers/0/chain", json!("base"))]);
    emit(&desk, "c.json", URL, &format!("--payer {other}")).exits(1).says("not among the policy's payers");
    assert_eq!(emit(&desk, "c.json", URL, "--idempotency-key k").exits(0).json()["terms"]["payer"], ours);
    desk.change("c.json", "c.json", &[("/accepts/0/maxTimeoutSeconds", json!(5))]);
    emit(&desk, "c.json", URL, "--idempotency-key k").exits(6);
}

#[test]
fn a_log_pairs_a_payment_with_its_own_challenge() {
    let header = |file: &str, name: &str| {
        let har = std::fs::read_to_string(crate::support::fixture(file)).unwrap();
        let har: serde_json::Value = serde_json::from_str(&har).unwrap();
        let entries = har["log"]["entries"].as_array().unwrap().iter();
        let mut headers = entries
            .flat_map(|it| [&it["request"], &it["response"]])
            .flat_map(|it| it["headers"].as_array().unwrap());
        let found = headers.find(|it| it["name"].as_str().unwrap().eq_ignore_ascii_case(name)).unwrap();
        format!("{name}: {}\n", found["value"].as_str().unwrap())
    };
    let log = [
        header("x402/exchange-eip712.har", "PAYMENT-REQUIRED"),
        header("x402/exchange-upto.har", "PAYMENT-REQUIRED"),
        header("x402/exchange-eip712.har", "PAYMENT-SIGNATURE"),
        header("x402/exchange-eip712.har", "PAYMENT-RESPONSE"),
    ];
    let desk = Desk::new();
    let keys = ["seller-signing", "payee", "payer"]
        .map(|name| format!("--key-file FIXTURES/x402/{name}.txt"))
        .join(" ");
    let [asked, other, paid, settled] = log;
    for (text, summary) in [
        (format!("{asked}{other}{paid}{settled}"), "2 of 2"),
        (format!("[10:02] asked\n{asked}{other}{paid}{settled}\n{{}}"), "2 of 2"),
        (format!("{asked}{paid}{settled}{other}{paid}{settled}"), "3 of 3"),
        (format!("{asked}{paid}{paid}{settled}{settled}"), "2 of 2"),
        (format!("{settled}{asked}{paid}{settled}{other}{asked}{paid}"), "4 of 4"),
    ] {
        desk.write("log.txt", text);
        desk.run(&format!("verify log.txt {keys}")).exits(0).says(summary);
    }
}

#[test]
fn no_respelling_of_an_address_gets_past_a_denial() {
    let desk = Desk::new();
    let policy = json!({
        "version": 1, "policy_id": "p", "default_decision": "deny",
        "agents": [{ "agent_id": "research-agent", "status": "active" }],
        "providers": [
            { "id": "vip", "url": "https://shop.example/vip", "status": "denied" },
            { "id": "six", "url": "https://[2001:0db8::0001]", "status": "denied" },
            { "id": "four", "url": "https://192.0.2.1", "status": "denied" },
        ],
        "budgets": [{ "agent_id": "research-agent", "scope": "per_provider", "scope_key": "https://capped.example", "cap_usd": "1" }],
        "rules": [
            { "id": "no", "effect": "deny", "deny_code": "policy.no", "when": "input.provider_url == \"https://shop.example/premium\"" },
            { "id": "small", "effect": "allow", "when": "input.amount_usd <= 5" },
        ],
    });
    desk.write("home/policy.json", policy.to_string());
    desk.write("c.json", challenge("10000").to_string());
    for (address, code) in [
        ("shop.example/Basic/a%2Fb", 0),
        ("shop.example/premium/r", 4),
        ("shop.example/PREMIUM/r", 1),
        ("shop.example/premium;x/r", 1),
        ("shop.example/x/..%2Fpremium/r", 1),
        ("shop.example/VIP/r/..%2F..", 1),
        ("[2001:db8::1]/r", 1),
        ("[::ffff:192.0.2.1]/r", 1),
    ] {
        emit(&desk, "c.json", &format!("https://{address}"), "").exits(code);
    }
    emit(&desk, "c.json", "https://capped.example/r", "").exits(0);
    emit(&desk, "c.json", "http://capped.example/r", "").exits(1).says("Some servers");
}
