//! `capsule serve`, asked over loopback.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Stdio},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::support::{Desk, exit_codes};

struct Gate {
    process: Child,
    address: String,
    token: String,
}

impl Drop for Gate {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Gate {
    fn start(desk: &Desk, flags: &str) -> Self {
        let token = desk.run("token add research-agent").exits(0).out.trim().into();
        let mut command = desk.command(format!("serve --listen 127.0.0.1:0 {flags}").trim());
        let mut process = command.stderr(Stdio::null()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, token, address: line.split_once("http://").unwrap().1.into() }
    }

    fn send(
        &self,
        token: &str,
        path: &str,
        key: &str,
        body: Option<&str>,
    ) -> Result<(u16, Value), ureq::Error> {
        let agent: ureq::Agent =
            ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let request = ureq::http::Request::builder()
            .method(if body.is_some() { "POST" } else { "GET" })
            .uri(format!("http://{}/v1/payments{path}", self.address))
            .header("authorization", format!("Bearer {token}"))
            .header("idempotency-key", key);
        let mut response = agent.run(request.body(body.unwrap_or_default())?)?;
        Ok((response.status().as_u16(), response.body_mut().read_json()?))
    }

    fn ask(&self, key: &str, body: &Value) -> (u16, Value) {
        self.send(&self.token, "", key, Some(&body.to_string())).unwrap()
    }

    fn read(&self, token: &str, id: &str) -> (u16, Value) {
        self.send(token, &format!("/{id}"), "", None).unwrap()
    }
}

pub fn challenge(units: &str) -> Value {
    json!({ "x402Version": 2, "resource": { "url": "https://data.example.com/v1/prices" }, "accepts": [{
        "scheme": "exact", "network": "eip155:8453", "amount": units, "maxTimeoutSeconds": 60,
        "asset": "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "payTo": format!("0x{}", "5a1e".repeat(10)),
    }] })
}

fn with_payer() -> Desk {
    let desk = Desk::new();
    desk.change_policy(&[(
        "/payers",
        json!([{ "chain": "base", "address": format!("0x{}", "12".repeat(20)) }]),
    )]);
    desk
}

fn purchase(units: &str) -> Value {
    json!({ "task_id": "t", "url": "https://data.example.com/v1/prices", "x402": challenge(units) })
}

#[test]
fn each_outcome_has_its_status_and_a_retry_is_the_same_payment() {
    let desk = Desk::new();
    let gate = Gate::start(&desk, "");
    let (status, first) = gate.ask("a", &purchase("250000"));
    desk.write("c.json", first["capsule"].to_string());
    desk.run("verify c.json --require-allow").exits(0);

    let mut fresh = purchase("250000");
    fresh["x402"]["accepts"][0]["maxTimeoutSeconds"] = json!(61);
    let (repeated, again) = gate.ask("a", &fresh);
    assert_eq!((status, repeated, &again["capsule"]), (200, 409, &first["capsule"]));

    let mut elsewhere = purchase("250000");
    elsewhere["url"] = json!("https://other.example/v1/prices");
    let mut as_another = desk.json("request.json");
    as_another["agent_id"] = json!("another-agent");
    for (key, body, expected) in [
        ("a", purchase("250001"), 422),
        ("", purchase("1"), 422),
        ("b", elsewhere, 403),
        ("c", purchase("6000000"), 202),
        ("d", as_another, 422),
        ("e", desk.json("request.json"), 200),
        ("f", json!({ "task_id": "x".repeat(70_000) }), 413),
    ] {
        assert_eq!(gate.ask(key, &body).0, expected, "{key}");
    }
    desk.run("log verify").exits(0);
}

#[test]
fn a_token_fixes_the_agent_and_changes_apply_to_a_running_gate() {
    let desk = Desk::new();
    let gate = Gate::start(&desk, "");
    let (_, own) = gate.ask("a", &purchase("1"));
    let id = own["id"].as_str().unwrap();
    let other = desk.run("token add other-agent").out.trim().to_owned();
    assert!(!desk.text("home/tokens.json").contains(&other));
    assert_eq!(
        (gate.read(&gate.token, id).0, gate.read(&other, id).0, gate.read("guess", id).0),
        (200, 404, 401)
    );
    let (status, its_own) = gate.send(&other, "", "a", Some(&purchase("1").to_string())).unwrap();
    assert!(status == 403 && its_own["id"] != id);

    desk.run("token remove other-agent").exits(0);
    assert_eq!(gate.read(&other, id).0, 401);
    desk.write("home/policy.json", "{");
    assert_eq!(gate.ask("b", &purchase("1")).0, 422);
}

#[test]
fn an_approval_gives_one_go_ahead_and_a_freeze_holds_it_back() {
    let desk = Desk::new();
    let gate = Gate::start(&desk, "");
    let id = gate.ask("a", &purchase("6000000")).1["id"].as_str().unwrap().to_owned();
    desk.run("log list --pending").says("ask-a-person");
    desk.run(&format!("log show {id}")).says("6 USDC on base").says("The budgets fit now");
    desk.run(&format!("approve {id} --by Finance")).exits(6);

    desk.change_policy(&[("/emergency/freeze_all", json!(true))]);
    let (status, held_back) = gate.ask("a", &purchase("6000000"));
    assert_eq!((status, &held_back["capsule"]), (403, &Value::Null));
    assert_eq!(gate.read(&gate.token, &id).1["capsule"], Value::Null);
    let hash = json!({ "tx_hash": format!("0x{}", "12".repeat(32)) }).to_string();
    let report = || gate.send(&gate.token, &format!("/{id}/report"), "", Some(&hash)).unwrap();
    assert_eq!(report().0, 409);

    desk.change_policy(&[("/emergency/freeze_all", json!(false))]);
    assert_eq!([(); 2].map(|()| gate.ask("a", &purchase("6000000")).0), [200, 409]);
    assert_eq!(report().1["execution"], "submitted");
}

#[test]
fn racing_clients_beside_emit_never_overspend_or_share_a_go_ahead() {
    let desk = Desk::new();
    desk.change("request.json", "five.json", &[("/amount/value", json!("5"))]);
    let gates = [Gate::start(&desk, ""), Gate::start(&desk, "")];
    let (statuses, emitted) = thread::scope(|scope| {
        let gates = &gates;
        let ask = |n: usize| {
            scope.spawn(move || (n / 4, gates[n % 2].ask(&(n / 4).to_string(), &purchase("5000000")).0))
        };
        let clients: Vec<_> = (0..40).map(ask).collect();
        let emitted = desk.race((0..8).map(|_| "emit five.json".into()));
        (clients.into_iter().map(|it| it.join().unwrap()).collect::<Vec<_>>(), exit_codes(&emitted))
    });
    let mut keys: Vec<usize> =
        statuses.iter().filter(|(_, status)| *status == 200).map(|(key, _)| *key).collect();
    assert_eq!(keys.len() + emitted.iter().filter(|code| **code == 0).count(), 10);
    let go_aheads = keys.len();
    keys.dedup();
    assert_eq!((keys.len(), desk.payments().len()), (go_aheads, 18));
    desk.run("log verify").exits(0);
}

#[cfg(unix)]
#[test]
fn killing_the_gate_loses_no_acknowledged_payment() {
    let desk = Desk::new();
    for round in 0..4 {
        let gate = Gate::start(&desk, "--rate 100000");
        let acknowledged: Vec<Value> = thread::scope(|scope| {
            let ask = |n| {
                gate.send(&gate.token, "", &format!("{round}-{n}"), Some(&purchase("1").to_string())).ok()
            };
            let first = ask(0);
            scope.spawn(|| desk.shell(&format!("sleep 0.{round}7; kill -9 {}", gate.process.id())));
            first.into_iter().chain((1..).map_while(ask)).map(|(_, body)| body["id"].clone()).collect()
        });
        let kept: Vec<Value> = desk.payments().iter().map(|payment| payment["id"].clone()).collect();
        assert!(acknowledged.iter().all(|id| kept.contains(id)));
        assert_eq!(Gate::start(&desk, "").ask(&format!("{round}-0"), &purchase("1")).0, 409);
    }
    desk.run("log verify").exits(0);
}

#[cfg(unix)]
#[test]
fn a_pending_payment_is_handed_to_the_program_once() {
    let desk = Desk::new();
    desk.shell(
        "printf '#!/bin/sh\\ncat >> told.part; cp told.part t; mv t told\\n' > notify; chmod +x notify",
    )
    .exits(0);
    let gate = Gate::start(&desk, "--on-pending ./notify");
    let ids = ["a", "a", "b"].map(|key| gate.ask(key, &purchase("6000000")).1["id"].clone());
    let told = || std::fs::read_to_string(desk.path("told")).unwrap_or_default();
    for _ in (0..200).take_while(|_| told().lines().count() < 2) {
        thread::sleep(Duration::from_millis(50));
    }
    let told: Vec<Value> =
        told().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["id"].clone()).collect();
    assert_eq!(told, ids[1..]);
}

#[test]
fn an_agent_that_asks_too_often_and_a_silent_connection_are_turned_away() {
    let desk = Desk::new();
    let gate = Gate::start(&desk, "--rate 1");
    assert!((0..100).any(|_| gate.read(&gate.token, "none").0 == 429));
    let mut silent = TcpStream::connect(&gate.address).unwrap();
    silent.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    silent.write_all(b"POST /v1/pay").unwrap();
    silent.read_to_end(&mut vec![]).unwrap();
}

#[test]
fn a_freeze_holds_back_a_second_signature_and_a_simulation_uses_up_no_go_ahead() {
    let desk = with_payer();
    let gate = Gate::start(&desk, "");
    let id = gate.ask("a", &purchase("6000000")).1["id"].as_str().unwrap().to_owned();
    desk.run(&format!("approve {id} --by Finance")).exits(6);
    desk.run(&format!("record {id} --state simulated")).exits(0);
    assert_eq!(gate.ask("a", &purchase("6000000")).0, 200);
    for is_frozen in [true, false] {
        desk.change_policy(&[("/emergency/freeze_all", json!(is_frozen))]);
        let (status, answer) = gate.ask("a", &purchase("6000000"));
        assert_eq!((status, answer["held"] == true), (409, is_frozen));
    }
}

#[test]
fn a_simulation_does_not_undo_the_operators_takeover() {
    let desk = with_payer();
    let gate = Gate::start(&desk, "");
    let id = gate.ask("a", &purchase("6000000")).1["id"].as_str().unwrap().to_owned();
    desk.run(&format!("approve {id} --by Finance")).exits(6);
    let with_go_ahead = gate.ask("b", &purchase("1000000")).1["id"].as_str().unwrap().to_owned();
    for state in ["not_submitted", "simulated"] {
        for (id, key, units, status) in [(&id, "a", "6000000", 403), (&with_go_ahead, "b", "1000000", 409)] {
            desk.run(&format!("record {id} --state {state}")).exits(0);
            let (given, answer) = gate.ask(key, &purchase(units));
            assert_eq!((given, &answer["held"]), (status, &json!(true)), "{state}");
        }
    }
}

#[test]
fn no_backup_is_restored_under_a_running_gate() {
    let desk = Desk::new();
    let gate = Gate::start(&desk, "");
    desk.run("log backup old.sqlite").exits(0);
    desk.run("log restore old.sqlite").exits(1).says("Stop the gate");
    drop(gate);
    desk.run("log restore old.sqlite").exits(0);
}

#[test]
fn a_payment_that_the_operator_took_over_gives_the_agent_no_capsule() {
    let desk = Desk::new();
    let gate = Gate::start(&desk, "");
    for state in ["not_submitted", "submitted"] {
        let id = gate.ask(state, &purchase("6000000")).1["id"].as_str().unwrap().to_owned();
        desk.run(&format!("approve {id} --by Finance")).exits(6);
        desk.run(&format!("record {id} --state {state}")).exits(0);
        let (status, answer) = gate.ask(state, &purchase("6000000"));
        assert_eq!((status, &answer["capsule"]), (403, &Value::Null));
    }
}

#[test]
fn nothing_is_signed_again_once_the_operator_has_sent_the_payment() {
    let desk = with_payer();
    let gate = Gate::start(&desk, "");
    let by_hand = [
        format!("--tx 0x{}", "ab".repeat(32)),
        "--state submitted --executor treasury".into(),
        "--state submitted".into(),
    ];
    for flags in &by_hand {
        let id = gate.ask(flags, &purchase("10000")).1["id"].as_str().unwrap().to_owned();
        assert_eq!(gate.ask(flags, &purchase("10000")).1["held"], Value::Null);
        desk.run(&format!("record {id} {flags}")).exits(0);
        let (status, answer) = gate.ask(flags, &purchase("10000"));
        assert_eq!((status, &answer["held"]), (409, &json!(true)));
    }
}

#[test]
fn nothing_is_signed_again_without_a_payer_or_after_the_end() {
    let desk = Desk::new();
    let gate = Gate::start(&desk, "");
    let id = gate.ask("a", &purchase("10000")).1["id"].as_str().unwrap().to_owned();
    let is_held_as = |why: &str| {
        let (status, answer) = gate.ask("a", &purchase("10000"));
        status == 409 && answer["held"] == true && answer["error"].as_str().unwrap().contains(why)
    };
    assert!(is_held_as("no payer"));
    desk.run(&format!("record {id} --state failed")).exits(0);
    assert!(is_held_as("has ended"));
}
