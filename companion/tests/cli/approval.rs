//! `capsule approve`, `reject`, and `record` without a node. `e2e/chain.spec.js` has the node.

use serde_json::json;

use crate::support::{Desk, exit_codes};

#[test]
fn a_person_decides_once_and_the_capsule_names_them() {
    let desk = Desk::new();
    let [first, second] =
        ["a", "b"].map(|key| desk.pay("9", &format!("--idempotency-key {key}")).exits(5).id());
    desk.pay("9", "--idempotency-key a").exits(5);
    desk.run(&format!("export {first}")).exits(1).says("no capsule yet");
    desk.run("log list --pending").says(&first).says(&second);

    desk.run(&format!("approve {first} --by Finance --reason quoted --out yes.json")).exits(0);
    desk.run(&format!("reject {second} --by Finance --out no.json")).exits(4);
    desk.run("verify yes.json --require-allow").exits(0).says("by Finance, as the issuer states: quoted");
    desk.run("verify no.json").exits(0).says("Payment denied");
    desk.run(&format!("approve {second} --by Finance")).exits(1).says("already denied");
    desk.pay("9", "--idempotency-key a").exits(6);
    desk.run("log list --pending").says("No payment waits");
    desk.run("log verify").exits(0);
}

#[test]
fn racing_answers_decide_once() {
    let desk = Desk::new();
    let id = desk.pay("9", "").id();
    let codes =
        exit_codes(&desk.race((0..12).map(|n| format!("{} {id} --by P{n}", ["approve", "reject"][n % 2]))));
    assert_eq!(codes.iter().filter(|code| **code == 1).count(), 11, "{codes:?}");
    assert_eq!(desk.run("log verify --json").json()["events"], 3);
}

#[test]
fn approval_checks_the_budgets_the_policy_and_the_expiry() {
    let desk = Desk::new();
    let ids = [(); 4].map(|()| desk.pay("20", "").exits(5).id());
    let approve = |id: &str| desk.run(&format!("approve {id} --by P"));
    assert_eq!([&ids[0], &ids[1], &ids[2]].map(|id| approve(id).code), [0, 0, 4]);
    desk.change_policy(&[("/budgets/1/cap_usd", json!("500"))]);
    approve(&ids[3]).exits(1).says("has changed");
    desk.run(&format!("reject {} --by P", ids[3])).exits(4);

    let soon = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3;
    desk.change(
        "request.json",
        "request.json",
        &[("/expiry", json!(capsule_verifier::Time::from_unix_seconds(soon)))],
    );
    let id = desk.pay("9", "").exits(5).id();
    std::thread::sleep(std::time::Duration::from_millis(3100));
    approve(&id).exits(1).says("expired");
    desk.run(&format!("reject {id} --by P")).exits(4);
}

#[test]
fn an_edited_pending_request_cannot_be_approved() {
    let desk = Desk::new();
    let id = desk.pay("9", "").id();
    desk.sql(r#"UPDATE payments SET request = replace(request, '"9"', '"19"')"#);
    desk.run(&format!("approve {id} --by P")).exits(1).says("not the one that was signed");
}

#[test]
fn an_execution_only_moves_on() {
    let desk = Desk::new();
    let (id, hash) = (desk.pay("1", "").id(), format!("0x{}", "AB".repeat(32)));
    let record = |flags: &str| desk.run(&format!("record {id} --json {flags}"));
    record("--state not_submitted --executor KeeperHub").exits(0);
    record(&format!("--state simulated --tx {hash}")).exits(1);
    record("--state simulated --ref dry-1 --evidence ok").exits(0);
    record(&format!("--state confirmed --tx {hash}")).exits(1).says("only a node");
    record(&format!("--tx {hash} --ref job-1")).exits(0);

    let submitted = desk.text(&format!("{id}.json"));
    assert_eq!(record(&format!("--tx {hash} --ref job-1")).exits(0).json()["repeated"], true);
    record("--state simulated").exits(1).says("cannot move back");
    assert_eq!(desk.text(&format!("{id}.json")), submitted);
    assert_eq!(desk.json(&format!("{id}.json"))["execution"]["executor"], "keeperhub");

    record("--state failed").exits(0);
    record("--state submitted").exits(1);
    desk.run(&format!("verify {id}.json"))
        .exits(0)
        .says("ended without paying")
        .says("https://basescan.org/tx/0xabab");
    desk.run("log verify").exits(0);
}

#[test]
fn only_an_allowed_payment_can_be_executed() {
    let desk = Desk::new();
    desk.change_policy(&[("/budgets/0/cap_usd", json!("1"))]);
    for id in [desk.pay("2", "").exits(4).id(), desk.pay("9", "").exits(5).id()] {
        desk.run(&format!("record {id} --state submitted")).exits(1).says("only an allowed payment");
    }
}
