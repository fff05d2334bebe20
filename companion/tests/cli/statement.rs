//! `capsule statement`, and the audit of what it writes.

use std::{collections::BTreeMap, fs, io::Read, path::Path, thread::sleep, time::Duration};

use capsule_verifier::Time;
use serde_json::{Value, json};

use crate::support::{Desk, Ran, fixture};

const PAYEE: &str = "0x5a1e5a1e5a1e5a1e5a1e5a1e5a1e5a1e5a1e5a1e";

/// A time between the events before and after the call.
pub fn boundary() -> String {
    sleep(Duration::from_millis(3));
    let now = Time::from_unix_millis(std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64).unwrap();
    sleep(Duration::from_millis(3));
    now.to_string()
}

/// Writes a statement, and unpacks it into a folder of its name.
pub fn statement(desk: &Desk, name: &str, flags: &str) -> BTreeMap<String, String> {
    desk.run(format!("statement --out {name}.zip {flags}").trim()).exits(0);
    let mut zip = zip::ZipArchive::new(fs::File::open(desk.path(&format!("{name}.zip"))).unwrap()).unwrap();
    let length = zip.len();
    let read = |index| {
        let (mut file, mut text) = (zip.by_index(index).unwrap(), String::new());
        file.read_to_string(&mut text).unwrap();
        let path = format!("{name}/{}", file.name().unwrap());
        desk.write(&path, &text);
        (path, text)
    };
    (0..length).map(read).collect()
}

fn audit(desk: &Desk, files: &str) -> Ran {
    desk.run(&format!("audit --json --require-complete {files}"))
}

#[track_caller]
fn complete(desk: &Desk, files: &str) -> Value {
    let report = audit(desk, files).exits(0).json();
    assert_eq!((&report["complete"], &report["headline"]), (&json!(true), &json!("Verified, and complete")));
    report
}

#[test]
fn honest_statements_are_complete_across_period_ends_pending_requests_and_a_rotation() {
    let desk = Desk::new();
    let early = desk.pay("1", "").id();
    let answered_late = desk.pay("7", "").id();
    desk.pay("8", "");
    let first_end = boundary();
    desk.run(&format!("approve {answered_late} --by Finance")).exits(0);
    desk.run("key rotate").exits(0);
    desk.run(&format!("record {early} --state submitted")).exits(0);
    desk.pay("2", "");
    let second_end = boundary();
    let third_end = boundary();

    statement(&desk, "a", &format!("--to {first_end}"));
    statement(&desk, "b", &format!("--from {first_end} --to {second_end}"));
    statement(&desk, "empty", &format!("--from {second_end} --to {third_end}"));
    for (files, usd) in [("a.zip", "1"), ("b.zip", "9"), ("empty.zip", "0"), ("a.zip b.zip empty.zip", "10")]
    {
        assert_eq!(complete(&desk, files)["allowed_usd"], usd, "{files}");
    }
    audit(&desk, "a.zip empty.zip").exits(3).says("No statement covers the time between");
    desk.run("audit a.zip").exits(0).says("no second ledger");
    desk.run("log verify").exits(0);
    desk.run(&format!("log verify --from {first_end}")).exits(0).says("That part");
    assert_eq!(desk.run(&format!("log list --json --from {second_end}")).json()["payments"], json!([]));
    desk.run(&format!("export --to {first_end} --out exported")).exits(0).says("2 capsules");
}

#[test]
fn a_ledger_of_each_earlier_format_gives_a_complete_statement() {
    for home in ["home-v1", "home-v2"] {
        let desk = Desk::restored(Path::new(&fixture(home)));
        statement(&desk, "all", "");
        assert_eq!(complete(&desk, "all.zip")["statements"][0]["pending"], 1);
    }
}

#[test]
fn a_capsule_that_is_left_out_is_named_and_a_later_version_will_do() {
    let desk = Desk::new();
    let ids = ["1", "4"].map(|usd| desk.pay(usd, "").id());
    statement(&desk, "s", "");
    desk.run(&format!("record {} --state submitted --out s/capsules/{0}.json", ids[0])).exits(0);
    complete(&desk, "s");
    audit(&desk, "s/capsules").exits(3);
    fs::remove_file(desk.path(&format!("s/capsules/{}.json", ids[1]))).unwrap();
    audit(&desk, "s").exits(2).says("set.missing").says(&ids[1]);
}

#[test]
fn a_forked_ledger_is_shown_by_a_published_head_or_by_the_capsule_that_it_drops() {
    let desk = Desk::new();
    desk.pay("1", "");
    let fork = Desk::restored(&desk.path("home"));
    desk.pay("4", "--out dropped.json");
    let head = desk.run("statement --json --out true.zip").json()["head"].as_str().unwrap().to_owned();
    statement(&fork, "s", "");
    let forked = fs::read(fork.path("s.zip")).unwrap();
    desk.write("forked.zip", forked);
    complete(&desk, &format!("true.zip --head {head}"));
    audit(&desk, &format!("forked.zip --head {head}")).exits(3).says("set.head_not_found");
    audit(&desk, "forked.zip dropped.json").exits(2).says("set.fork").says("set.closed_period");
}

#[test]
fn a_head_vouches_only_for_what_is_linked_to_it() {
    let desk = Desk::new();
    let [first, ..] =
        ["first", "second", "third"].map(|name| desk.pay("1", &format!("--out {name}.json")).id());
    let head = desk.run("log verify --json").json()["head"].as_str().unwrap().to_owned();
    let other = Desk::new();
    for _ in 0..4 {
        other.pay("2", "");
    }
    statement(&other, "s", "");
    desk.write("other.zip", fs::read(other.path("s.zip")).unwrap());
    desk.run(&format!("trust add Other {}", other.run("key").out.trim())).exits(0);
    let held = |files: &str| desk.run(&format!("audit {files} third.json --head {head}"));
    held("first.json second.json").exits(0).says("as event 6");
    held("first.json").exits(3).says("No unbroken run");
    held("other.zip").exits(3).says("No unbroken run");
    desk.run(&format!("record {first} --state submitted --out later.json")).exits(0);
    held("later.json").exits(3).says("No unbroken run");
}

#[test]
fn a_late_event_of_a_shared_payment_does_not_link_a_forked_statement_to_the_head() {
    let desk = Desk::new();
    desk.pay("1", "");
    let start = boundary();
    let shared = desk.pay("1", "").id();
    let fork = Desk::restored(&desk.path("home"));
    desk.pay("4", "");
    let period = format!("--from {start} --to {}", boundary());
    desk.run(&format!("record {shared} --state submitted --out later.json")).exits(0);
    let head = desk.run("log verify --json").json()["head"].as_str().unwrap().to_owned();
    statement(&fork, "s", &period);
    desk.write("forked.zip", fs::read(fork.path("s.zip")).unwrap());
    audit(&desk, &format!("forked.zip later.json --head {head}")).exits(3).says("set.head_not_found");
    statement(&desk, "true", &period);
    complete(&desk, &format!("true.zip later.json --head {head}"));
}

#[test]
fn a_payees_list_shows_nothing_of_other_payments_and_is_only_a_claim() {
    let desk = Desk::new();
    desk.pay("1", "");
    desk.change(
        "request.json",
        "other.json",
        &[("/destination/expected_recipient", json!(format!("0x{}", "77".repeat(20))))],
    );
    let other = desk.run("emit other.json --json").id();
    desk.pay("2", "");
    let files = statement(&desk, "mine", &format!("--payee {}", PAYEE.replace('a', "A")));
    assert!(files.len() == 3 && files.values().all(|text| !text.contains(&other)));
    let report = desk.run("audit --json mine.zip").exits(0).says("The issuer claims").json();
    assert_eq!((&report["findings"], &report["complete"]), (&json!([]), &json!(false)));
}

#[test]
fn a_restored_backup_makes_a_gap_and_no_fork() {
    let desk = Desk::new();
    desk.pay("1", "--out a.json");
    desk.run("log backup old.sqlite").exits(0);
    desk.pay("1", "--out lost.json");
    desk.run("log restore old.sqlite").exits(1).says("knows more of 1 payment");
    assert_eq!(desk.run("log verify --json").json()["payments"], 2);
    desk.run("log restore old.sqlite --force").exits(0).says("replaced-");
    desk.run(&format!("statement --payee {PAYEE} --out payee.zip")).exits(0).says("may lack payments");
    desk.pay("1", "--out b.json").exits(0);
    desk.run("log verify").exits(0);
    desk.run("audit a.json lost.json b.json").exits(0).says("set.gap");
    desk.run("audit a.json b.json").exits(0).says("by restoring a backup");
    let later = boundary();
    statement(&desk, "across", "");
    audit(&desk, "across.zip").exits(3).says("restored from a backup");
    statement(&desk, "since", &format!("--from {later}"));
    complete(&desk, "since.zip");
    assert_eq!(desk.run(&format!("statement --from {later} --out again.zip")).exits(0).err, "");
}

#[test]
fn a_half_written_file_is_left_out_of_a_folders_audit() {
    let desk = Desk::new();
    desk.write("set/.tmpAb3xYz", "{\"schema\":");
    desk.pay("1", "--out set/a.json");
    desk.run("audit set").exits(0);
}

#[test]
fn statements_that_skip_a_rotation_are_not_complete_under_expected_keys() {
    let desk = Desk::new();
    desk.pay("1", "");
    let end = boundary();
    desk.pay("2", "");
    desk.pay("2", "");
    statement(&desk, "first", &format!("--to {end}"));
    desk.run("key rotate").exits(0);
    desk.pay("3", "");
    let start = boundary();
    desk.pay("4", "");
    statement(&desk, "last", &format!("--from {start}"));
    desk.write("signers.json", desk.run("key --signers Acme").out);
    fs::remove_dir_all(desk.path("home")).unwrap();
    audit(&desk, "first.zip last.zip --any-signer").exits(3).says("nothing links them");
    audit(&desk, "first.zip last.zip --key-file signers.json").exits(3).says("No statement covers");
}

#[test]
fn a_cap_is_held_across_a_rotation_however_the_two_keys_are_trusted() {
    let desk = Desk::new();
    let old = desk.run("key").out.trim().to_owned();
    desk.change_policy(&[(
        "/budgets",
        json!([{ "agent_id": "research-agent", "scope": "daily", "cap_usd": "5" }]),
    )]);
    desk.pay("4", "--out first.json").exits(0);
    desk.run("key rotate").exits(0);
    desk.sql("DELETE FROM spending");
    desk.pay("4", "--out second.json").exits(0);
    let new = desk.run("key").out.trim().to_owned();
    statement(&desk, "all", "");
    desk.write("signers.json", desk.run("key --signers Acme").out);
    fs::remove_dir_all(desk.path("home")).unwrap();

    desk.run("audit first.json second.json --key-file signers.json").exits(2).says("set.budget_exceeded");
    desk.run(&format!("trust add Acme {old}")).exits(0);
    audit(&desk, &format!("all.zip --key {old} --key {new}")).exits(2).says("set.budget_exceeded");
    desk.run(&format!("trust add Other {new}")).exits(0);
    audit(&desk, "all.zip").exits(3).says("as one signer's");
    desk.run(&format!("trust add Other {old}")).exits(0);
    audit(&desk, "all.zip").exits(2).says("set.budget_exceeded");
}

#[test]
fn what_a_wrong_clock_dated_ahead_is_in_the_statement_and_no_head_vouches_for_what_is_dated_back() {
    let desk = Desk::new();
    desk.sign_ahead(110);
    let ahead = desk.pay("1", "").id();
    desk.sign_ahead(86_400);
    let head = desk.run("log verify --json").json()["head"].as_str().unwrap().to_owned();
    desk.run("log correct-clock").exits(0);
    desk.pay("2", "").exits(0);
    let files = statement(&desk, "all", "");
    assert!(files.keys().any(|name| name.contains(&ahead)));
    assert_eq!(complete(&desk, "all.zip")["allowed_usd"], "2");
    audit(&desk, &format!("all.zip --head {head}")).exits(3).says("dated before the published head");

    let start = boundary();
    desk.pay("3", "").exits(0);
    assert_eq!(statement(&desk, "later", &format!("--from {start}")).len(), 2);
    complete(&desk, "later.zip");
}

#[test]
fn a_payment_that_ends_after_a_restore_counts_in_place_of_its_lost_open_version() {
    let desk = crate::publish::with_site();
    let id = desk.pay("1", "").id();
    desk.run("log backup old.sqlite").exits(0);
    for reference in ["a", "b"] {
        desk.run(&format!("record {id} --state submitted --ref {reference} --out lost.json")).exits(0);
    }
    statement(&desk, "before", "");
    desk.run("log restore old.sqlite --force").exits(0);
    statement(&desk, "across", "");
    desk.run("audit across.zip lost.json").exits(0).says("restored from a backup");
    desk.run(&format!("record {id} --state failed --out ended.json")).exits(0);
    let report = desk.run("audit --json lost.json ended.json").exits(0).json();
    assert_eq!(report["proofs"][0]["counted"], true);
    for file in ["before.zip", "ended.json", "lost.json"] {
        desk.run(&format!("publish {file} --into dist")).exits(0);
    }
    desk.run("audit --json dist/proofs").exits(0).says(r#""execution":"failed""#);
}

#[test]
fn a_payees_list_meets_that_payee_and_does_not_show_when_the_ledger_began() {
    let desk = Desk::new();
    desk.pay("1", "");
    statement(&desk, "list", &format!("--payee {PAYEE}"));
    desk.run(&format!("verify list.zip --expect payee={PAYEE}")).exits(0);
    let from = desk.run("audit --json list.zip").json()["statements"][0]["period"]["from"].to_string();
    assert!(from.contains("-01T00:00:00"), "{from}");
}

#[test]
fn a_request_that_is_answered_again_after_a_restore_is_an_error_only_if_it_is_allowed_twice() {
    let desk = Desk::new();
    let id = desk.pay("9", "").id();
    desk.run("log backup old.sqlite").exits(0);
    for (answer, name) in [("reject", "no"), ("approve", "yes"), ("approve", "again")] {
        desk.run(&format!("{answer} {id} --by Finance --out {name}.json"));
        desk.run("log restore old.sqlite --force").exits(0);
    }
    desk.run("audit no.json yes.json").exits(0).says("answered again");
    desk.run("audit yes.json again.json").exits(2).says("set.nonce_replay");
}

#[test]
fn a_payees_list_holds_a_payment_that_a_wrong_clock_dated_later() {
    let desk = Desk::new();
    desk.sign_ahead(100);
    desk.pay("1", "").exits(0);
    desk.sign_ahead(100_000);
    desk.run("log correct-clock").exits(0);
    desk.pay("2", "").exits(0);
    assert_eq!(desk.run(&format!("statement --payee {PAYEE} --out p.zip --json")).json()["capsules"], 2);
    assert_eq!(audit(&desk, "p.zip").json()["allowed_usd"], "2");
}

#[test]
fn a_payees_list_closes_its_period_against_a_clock_that_steps_back() {
    let desk = Desk::new();
    desk.pay("1", "");
    statement(&desk, "list", &format!("--payee {PAYEE}"));
    assert_eq!(desk.run("log verify --json").json()["events"], 3);
}

#[test]
fn a_wrong_clock_hides_no_restore_from_a_statement() {
    let desk = Desk::new();
    desk.pay("1", "");
    desk.sign_ahead(100_000);
    desk.run("log backup b.sqlite").exits(0);
    desk.run("log correct-clock").exits(0);
    desk.pay("1", "").exits(0);
    let end = boundary();
    desk.run("log restore b.sqlite --force").exits(0);
    desk.run("log correct-clock").exits(0);
    statement(&desk, "s", &format!("--to {end}"));
    audit(&desk, "s.zip").exits(3).says("restored from a backup");

    // As after a restore under a clock that was ahead.
    let desk = Desk::new();
    desk.sql("UPDATE ledger SET resumes_after = 9000000000000");
    desk.pay("1", "");
    desk.run("log backup b.sqlite").exits(0);
    desk.pay("1", "--out lost.json");
    desk.run("log restore b.sqlite --force").exits(0);
    desk.pay("1", "--out later.json");
    desk.run("audit lost.json later.json").exits(0).says("set.gap");
    desk.sql("PRAGMA user_version = 99");
    desk.run("log restore b.sqlite").exits(1).says("Get a newer");
}
