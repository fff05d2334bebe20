//! `capsule init`, `emit` and `export`.

use serde_json::json;

use crate::support::{Desk, utf16};

const NONCE: &str = "01K65CJJCW8VFRF6ABWKRBFREQ";

#[test]
fn three_commands_lead_to_a_verified_capsule() {
    let desk = Desk::empty();
    let next = desk.run("init").exits(0).out.lines().last().unwrap().trim().replace("capsule emit", "emit");
    desk.run(&next).exits(0);
    let report = desk.run("verify capsule.json --json").exits(0).json();
    assert_eq!(report["signers"][0]["key"], desk.run("key").out.trim());
    assert_eq!(report["unsigned"], json!([]));
}

#[test]
fn the_key_is_private_fresh_and_never_replaced() {
    let desk = Desk::new();
    let key = desk.text("home/key.pem");
    assert_ne!(key, Desk::new().text("home/key.pem"));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&desk.path("home/key.pem").metadata().unwrap()) & 0o777,
        0o600
    );
    desk.run("init").exits(0);
    desk.pay("1", "--out home/key.pem --force").exits(1);
    assert_eq!(desk.text("home/key.pem"), key);
    std::fs::remove_file(desk.path("home/ledger.sqlite")).unwrap();
    desk.pay("1", "").exits(1).says("no ledger");
    desk.run("init").exits(1).says("--new-ledger");
}

#[test]
fn each_budget_scope_holds_to_the_last_fraction_of_a_cent() {
    for (scope, codes) in [
        ("per_tx", [0, 0, 0, 4]),
        ("daily", [0, 0, 4, 4]),
        ("monthly", [0, 0, 4, 4]),
        ("per_provider", [0, 0, 4, 4]),
    ] {
        let desk = Desk::new();
        desk.change_policy(&[(
            "/budgets",
            json!([{ "agent_id": "research-agent", "scope": scope, "cap_usd": "0.003" }]),
        )]);
        let runs = ["0.001", "0.002", "0.000000000000000001", "0.004"].map(|usd| desk.pay(usd, ""));
        assert_eq!(runs.each_ref().map(|ran| ran.code), codes, "{scope}");
        assert_eq!(runs[3].json()["deny_code"], "policy.budget_exceeded");
        desk.run(&format!("verify {}.json", runs[3].id())).exits(0).says("Payment denied");
    }
}

#[test]
fn a_cap_that_is_added_later_counts_earlier_spending() {
    let desk = Desk::new();
    desk.pay("4", "").exits(0);
    desk.change_policy(&[("/budgets/1/scope", json!("monthly")), ("/budgets/1/cap_usd", json!("5"))]);
    desk.pay("2", "").exits(4);
    desk.run("log list").says("1 of 5 USD left");
}

#[test]
fn a_bad_request_is_refused_and_leaves_no_trace() {
    let desk = Desk::new();
    for (pointer, value, words) in [
        ("/expiry", json!("2020-01-01T00:00:00Z"), "expired"),
        ("/amount/value", json!(0.25), "/amount/value: expected text"),
        ("/amount/value", json!("-1"), "/amount/value"),
        ("/memo", json!("x"), "/memo"),
        ("/token", json!("USDT"), "assets"),
    ] {
        desk.change("request.json", "bad.json", &[(pointer, value)]);
        desk.run("emit bad.json").exits(1).says(words);
    }
    desk.write("bad.json", desk.text("request.json").replacen('{', r#"{"token":"ETH","#, 1));
    desk.run("emit bad.json").exits(1).says("twice");
    assert!(desk.payments().is_empty());
}

#[test]
fn a_replayed_nonce_names_the_earlier_payment() {
    let desk = Desk::new();
    desk.change("request.json", "request.json", &[("/nonce", json!(NONCE))]);
    let id = desk.pay("1", "").exits(0).id();
    desk.pay("2", "--idempotency-key new").exits(1).says(&id);
}

#[test]
fn a_retry_writes_the_same_capsule_and_never_exits_0() {
    let desk = Desk::new();
    let id = desk.pay("1", "--idempotency-key k --ens-name agent.eth --out a.json").exits(0).id();
    assert_eq!(desk.pay("1", "--idempotency-key k --out a.json").exits(6).id(), id);
    desk.pay("1", "--idempotency-key k --out b.json").exits(6);
    desk.run(&format!("export {id} --out c.json")).exits(0);
    assert!(desk.text("a.json") == desk.text("b.json") && desk.text("a.json") == desk.text("c.json"));
    assert_eq!(desk.json("a.json")["agent"]["ens_name"], "agent.eth");
    desk.pay("2", "--idempotency-key k").exits(1).says("another request");
    desk.pay("2", "--idempotency-key=").exits(1);
    assert_eq!(desk.payments().len(), 1);
}

#[test]
fn a_bad_output_path_is_noticed_before_anything_is_committed() {
    let desk = Desk::new();
    desk.write("taken.json", "mine");
    for path in ["taken.json", "no/folder.json", "home", "new/", "taken.json/x", &"n".repeat(300)] {
        desk.pay("1", &format!("--out {path}")).exits(1);
    }
    assert_eq!((desk.payments().len(), &*desk.text("taken.json")), (0, "mine"));
    desk.pay("1", "--out taken.json --force").exits(0);
}

#[test]
fn a_flaw_in_any_rule_is_pointed_at_before_any_is_used() {
    for (pointer, value, words) in [
        (
            "/rules/3/when",
            "input.amount_usd <= 5 or input.amuont > 1",
            "\"allow-small-purchases\", at character 26 (`input.amuont > 1`)",
        ),
        ("/rules/3/when", "input.amount_usd = 5", "write =="),
        ("/rules/3/when", "true or input.token > 5", "cannot be compared"),
        ("/rules/3/when", "(true", "at its end"),
        ("/rules/3/effect", "deny", "no deny_code"),
        ("/budgets/1/cap_usd", "5,00", "/budgets/1/cap_usd"),
        ("/budgets/1/agent_id", "reserch-agent", "not among the agents"),
    ] {
        let desk = Desk::new();
        desk.change_policy(&[(pointer, json!(value))]);
        desk.pay("9", "").exits(1).says(words);
    }
}

#[test]
fn a_freeze_holds_whatever_the_rules_say() {
    let desk = Desk::new();
    desk.change_policy(&[("/emergency/freeze_all", json!(true))]);
    desk.pay("1", "").exits(4).says("policy.frozen");
    desk.change_policy(&[("/rules/0/when", json!("false"))]);
    desk.pay("1", "").exits(4).says("emergency.frozen");
    desk.change_policy(&[("/emergency/freeze_all", json!(null))]);
    desk.pay("1", "").exits(1).says("at /emergency/freeze_all");
}

#[test]
fn yaml_and_files_from_windows_give_the_same_policy() {
    let desk = Desk::new();
    let yaml = "# Typed by hand.\nversion: 1\npolicy_id: 2026\ndefault_decision: deny\nagents:\n  - {agent_id: research-agent, status: active}\n\
                budgets:\n  - agent_id: research-agent\n    scope: daily\n    cap_usd: 1.50\nproviders:\nrecipients:\n  - address: 0x1000000000000000000000000000000000000010\n    \
                chain: base\n    status: allowed\n    label: no\nrules:\n  - id: any\n    effect: allow\n    when: true\n";
    desk.write("policy.yaml", utf16(yaml));
    desk.write("request.json", utf16(&desk.text("request.json")));
    desk.run("emit request.json --policy policy.yaml --out a.json").exits(0);
    let policy = &desk.json("a.json")["policy"]["policy_snapshot"];
    let scalars =
        ["/policy_id", "/budgets/0/cap_usd", "/recipients/0/address", "/recipients/0/label", "/rules/0/when"];
    assert_eq!(
        scalars.map(|pointer| policy.pointer(pointer).unwrap().as_str().unwrap()),
        ["2026", "1.50", "0x1000000000000000000000000000000000000010", "no", "true"]
    );
    desk.run("verify a.json --with policy.yaml").exits(0);
    desk.write("policy.yaml", yaml.replace("    scope", "    cap_usd: 9\n    scope"));
    desk.run("emit request.json --policy policy.yaml").exits(1).says("line 11");
}

#[test]
fn a_typing_mistake_in_a_policy_is_refused_and_named() {
    let yaml = "version: 1\npolicy_id: p\ndefault_decision: deny\nagents: [{ agent_id: research-agent, status: active }]\n\
                budgets: [{ agent_id: research-agent, scope: daily, cap_usd: 1000, scope_key: }]\n\
                rules: [{ id: any, effect: allow, when: true }]\nemergency: { freeze_all: false, paused_agents: [] }\n";
    let desk = Desk::new();
    for (right, wrong, code, words) in [
        ("", "", 3, "cap"),
        ("1000", "1,000", 1, "the comma before 000"),
        ("when: true", "when: ! true", 1, "drops the ! in line 6"),
        ("1000", "!!str 1000", 3, "cap"),
        ("active", "active, paused", 1, "/agents/0/paused"),
        ("scope_key: ", "scope_key:shop", 1, "scope_key:shop"),
        ("[] }", "[reserch-agent] }", 1, "is paused, but is not among the agents"),
        ("freeze_all: false", "freeze_all", 1, "{ freeze_all,"),
        ("version: 1", "version: one", 1, "`version: one`"),
    ] {
        desk.write("policy.yaml", yaml.replace(right, wrong));
        desk.run("emit request.json --policy policy.yaml --dry-run").exits(code).says(words);
    }
}

#[test]
fn idempotency_tells_apart_urls_that_differ_only_in_a_secret() {
    let desk = Desk::new();
    let emit = |secret: &str| {
        let url = format!("https://data.example.com/v1?api_key={secret}");
        desk.change("request.json", "next.json", &[("/destination/url", json!(url))]);
        desk.run("emit next.json --idempotency-key k --out a.json")
    };
    assert_eq!(["s3cret-a", "s3cret-a", "s3cret-b"].map(|secret| emit(secret).code), [0, 6, 1]);
    desk.run("log backup copy.sqlite").exits(0);
    let stored = ["a.json", "copy.sqlite"].map(|name| std::fs::read(desk.path(name)).unwrap()).concat();
    assert!(!String::from_utf8_lossy(&stored).contains("s3cret"));
}

#[test]
fn a_soft_cap_is_noted_in_the_output() {
    let desk = Desk::new();
    desk.change_policy(&[(
        "/budgets/1",
        json!({ "agent_id": "research-agent", "scope": "daily", "cap_usd": "9", "soft_cap_usd": "0.1" }),
    )]);
    desk.run("emit request.json").exits(0).says("Over a soft cap").says("0.25 USDC on base");
}

#[test]
fn rolling_and_shared_budgets_count_in_the_ledger() {
    let desk = Desk::new();
    let budget = json!({ "agent_id": "*", "scope": "rolling", "window": "24h", "cap_usd": "3", "on_exceed": "requires_human" });
    desk.change_policy(&[("/budgets/1", budget)]);
    desk.pay("2", "").exits(0);
    let id = desk.pay("2", "").exits(5).id();
    desk.run(&format!("approve {id} --by P")).exits(1).says("--over-budget");
    desk.run(&format!("approve {id} --by P --over-budget")).exits(0);
    desk.run("log list").says("0 of 3 USD left");
    desk.run("log verify").exits(0);
}

#[test]
fn a_dry_run_explains_and_records_nothing() {
    let desk = Desk::new();
    desk.run("emit request.json --dry-run --out a.json")
        .exits(3)
        .says("true, decides")
        .says("input.amount_usd is 0.25");
    assert_eq!(desk.pay("9", "--dry-run").exits(5).json()["rules"][3]["result"], "not_reached");
    assert!(desk.payments().is_empty() && !desk.path("a.json").exists());
}

#[test]
fn text_is_ordered_by_its_bytes_and_risk_classes_not_at_all() {
    let desk = Desk::new();
    for (when, code) in [
        (r#"input.risk_class <= "medium""#, 1),
        (r#"input.task_id >= "a b""#, 0),
        (r#"input.chain >= "base""#, 0),
        (r#"input.chain < "arbitrum""#, 4),
        (r#"input.provider_url > "https://shop.example""#, 4),
    ] {
        desk.change_policy(&[("/rules", json!([{ "id": "r", "effect": "allow", "when": when }]))]);
        desk.pay("1", "").exits(code);
    }
}

#[test]
fn a_mistyped_scheme_in_a_policy_lets_nothing_past() {
    for scheme in ["htps", "hrtps", "hxxps"] {
        let url = format!("{scheme}://data.example.com");
        let allow = |when: &str| json!([{ "id": "r", "effect": "allow", "when": when }]);
        let denied = json!([{ "id": "no", "url": url, "status": "denied" }]);
        let cap = json!([{ "agent_id": "*", "scope": "per_provider", "scope_key": url, "cap_usd": "0.5" }]);
        for change in [
            ("/rules", allow(&format!(r#"input.provider_url != "{url}""#))),
            ("/providers", denied),
            ("/budgets", cap),
        ] {
            let desk = Desk::new();
            desk.change_policy(&[("/rules", allow("true")), ("/providers", json!([])), change]);
            desk.pay("1", "").exits(1).says("as the policy spells it");
        }
    }
}

#[test]
fn a_cap_on_an_origin_leaves_no_listed_provider_there_uncapped() {
    let desk = Desk::new();
    let cap =
        |key: &str| json!({ "agent_id": "*", "scope": "per_provider", "scope_key": key, "cap_usd": "0.5" });
    let listed = json!([{ "id": "v1", "url": "https://data.example.com/v1", "status": "trusted" }]);
    desk.change_policy(&[("/providers", listed), ("/budgets", json!([cap("https://data.example.com")]))]);
    desk.pay("1", "").exits(1).says("a cap of its own");
    desk.change_policy(&[("/budgets", json!([cap("https://data.example.com"), cap("v1")]))]);
    desk.pay("1", "").exits(4);
}

#[test]
fn no_amount_is_allowed_that_would_round_others_away() {
    let desk = Desk::new();
    let any = json!([{ "id": "any", "effect": "allow", "when": "true" }]);
    desk.change_policy(&[("/rules", any), ("/budgets", json!([]))]);
    desk.pay("1000000000000000", "").exits(1).says("too large");
    desk.pay("999999999999999", "").exits(0);
}
