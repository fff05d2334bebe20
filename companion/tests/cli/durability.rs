//! Races, crashes and failing writes.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Desk, Ran, exit_codes};

#[test]
fn forty_race_for_a_budget_that_fits_twelve() {
    let desk = Desk::new();
    desk.change_policy(&[("/budgets/1/cap_usd", json!("3.00"))]);
    std::fs::create_dir(desk.path("out")).unwrap();
    let runs = desk.race((0..40).map(|n| format!("emit request.json --out out/{n}.json")));
    assert_eq!(exit_codes(&runs), [vec![0; 12], vec![4; 28]].concat());
    let audit = desk.run("audit out --json").exits(0).json();
    assert_eq!((&audit["allowed_usd"], &audit["findings"]), (&json!("3.00"), &json!([])));
}

#[test]
fn racing_retries_give_one_exit_0() {
    let desk = Desk::new();
    let runs = desk.race((0..20).map(|_| "emit request.json --idempotency-key k --out capsule.json".into()));
    assert_eq!(exit_codes(&runs), [vec![0], vec![6; 19]].concat(), "{runs:?}");
}

#[test]
fn killed_processes_lose_nothing_acknowledged_and_count_nothing_twice() {
    let (desk, mut rng) = (Desk::new(), fastrand::Rng::with_seed(3));
    let line = |n: usize| format!("emit request.json --json --idempotency-key {n} --out {n}.json");
    let started = Instant::now();
    desk.run(&line(0)).exits(0);
    let (mut one_run, mut killed) = (started.elapsed().as_micros() as u64, 0);
    for n in 1..120 {
        let mut child = desk.command(&line(n)).spawn().unwrap();
        std::thread::sleep(Duration::from_micros(rng.u64(..one_run * 5 / 4)));
        child.kill().unwrap();
        let first = Ran::from(child.wait_with_output().unwrap());
        killed += usize::from(first.code == -1);
        // The load changes, so the delay follows it: shorter after a run that ended, longer after a kill.
        one_run = if first.code == -1 { one_run * 21 / 20 } else { one_run * 4 / 5 };
        let was_written = desk.path(&format!("{n}.json")).exists();
        let retry = desk.run(&line(n));
        // What was acknowledged, or even only written, is in the ledger.
        assert!(
            retry.code == 6 || (retry.code == 0 && first.code != 0 && !was_written),
            "{first:?} {retry:?}"
        );
    }
    assert!(killed > 10);
    assert_eq!(desk.run("log verify --json").exits(0).json()["payments"], 120);
    desk.run("log list").says("20.00 of 50.00 USD left");
}

#[test]
#[cfg(unix)]
fn a_failing_write_acknowledges_nothing_and_leaves_a_sound_ledger() {
    let desk = Desk::new();
    // Files may grow to so many blocks of 512 bytes, which stops each run at another point.
    let runs: Vec<Ran> = (1..40)
        .map(|n| {
            desk.shell(&format!(r#"trap '' XFSZ; ulimit -f {}; exec "$0" emit request.json --json"#, n * 8))
        })
        .collect();
    let acknowledged: Vec<String> = runs.iter().filter(|ran| ran.code == 0).map(Ran::id).collect();
    assert!(runs.iter().any(|ran| ran.code == 1 && ran.err.contains("nothing is recorded")), "{runs:?}");
    assert!(!acknowledged.is_empty());
    desk.run("log verify").exits(0);
    assert_eq!(desk.payments().iter().map(|it| it["id"].as_str().unwrap()).collect::<Vec<_>>(), acknowledged);
}
