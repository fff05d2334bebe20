//! `capsule log`, backups, a change of key, and what earlier versions stored.

use std::{fs, path::Path};

use crate::support::{Desk, fixture};

#[test]
fn each_kind_of_tampering_is_found() {
    let original = Desk::new();
    for usd in ["1", "9", "2"] {
        original.pay(usd, &format!("--idempotency-key {usd}"));
    }
    for (statement, words) in [
        ("UPDATE spending SET usd = '1' WHERE scope = 'daily'", "add up to 3"),
        ("DELETE FROM spending WHERE scope = 'monthly'", "is missing"),
        ("UPDATE payments SET nonce = 'free' WHERE number = 1", "nonce"),
        ("UPDATE payments SET idempotency_key = NULL WHERE number = 1", "idempotency key"),
        ("UPDATE payments SET outcome = 'deny' WHERE number = 1", "outcome"),
        (
            r#"UPDATE payments SET capsule = replace(capsule, '"value": "1"', '"value": "0"')"#,
            "does not verify",
        ),
        ("UPDATE events SET json = replace(json, 'research', 'other') WHERE ledger_index = 3", "audit event"),
        ("DELETE FROM events WHERE ledger_index = 1", "list of events"),
        ("DELETE FROM events WHERE payment = 2; DELETE FROM payments WHERE number = 2", "event 3 is missing"),
        ("PRAGMA foreign_keys = OFF; INSERT INTO events VALUES (9, 9, '', '', NULL)", "last event"),
        ("DELETE FROM running", "rolling budgets"),
    ] {
        let desk = Desk::restored(&original.path("home"));
        desk.run("log verify").exits(0);
        desk.sql(statement);
        desk.run("log verify").exits(2).says(words);
    }
}

#[test]
fn a_published_head_shows_a_restored_backup() {
    let desk = Desk::new();
    let head = || desk.run("log verify --json").json()["head"].as_str().unwrap().to_owned();
    desk.pay("1", "");
    let earlier = head();
    desk.run("log backup old.sqlite").exits(0);
    desk.run("log backup old.sqlite").exits(1);
    desk.pay("1", "");
    let later = head();
    desk.run(&format!("log verify --head {earlier}")).exits(0).says("as event 2");
    assert_eq!(desk.run("log list --last 1 --json").json()["payments"][0], desk.payments()[1]);

    fs::copy(desk.path("old.sqlite"), desk.path("home/ledger.sqlite")).unwrap();
    desk.pay("1", "").exits(0);
    desk.run(&format!("log verify --head {earlier}")).exits(0);
    desk.run(&format!("log verify --head {later}")).exits(2).says("does not hold");
}

#[test]
fn a_backup_that_was_cut_short_replaces_no_ledger() {
    let desk = Desk::new();
    for _ in 0..3 {
        desk.pay("1", "");
    }
    desk.run("log backup whole.sqlite").exits(0);
    let whole = fs::read(desk.path("whole.sqlite")).unwrap();
    for missing in [100, 1000, 4096] {
        fs::write(desk.path("cut.sqlite"), &whole[..whole.len() - missing]).unwrap();
        desk.run("log restore cut.sqlite").exits(1).says("cut.sqlite");
    }
    desk.run("log verify").exits(0);
    desk.run("log restore whole.sqlite").exits(0);
}

#[test]
fn a_new_key_carries_on_the_ledger_and_its_budgets() {
    let desk = Desk::new();
    let (id, old_key) = (desk.pay("5", "").id(), desk.run("key").out);
    fs::remove_file(desk.path("home/key.pem")).unwrap();
    desk.run("init").exits(0);
    desk.run("log verify").exits(2).says(old_key.trim());
    desk.pay("5", "").exits(0);
    desk.run("log verify").exits(0);
    desk.run("log list").says("40.00 of 50.00 USD left");
    desk.run(&format!("verify {id}.json")).exits(3);
    desk.run(&format!("record {id} --state submitted")).exits(1).says("earlier key");
}

#[test]
fn a_newer_or_foreign_ledger_is_refused() {
    let desk = Desk::new();
    desk.sql("PRAGMA user_version = 4");
    desk.pay("1", "").exits(1).says("newer");
    desk.write("home/ledger.sqlite", "");
    desk.pay("1", "").exits(1).says("not a capsule ledger");
}

#[test]
fn a_clock_behind_the_ledger_signs_nothing_until_it_is_corrected() {
    let desk = Desk::new();
    desk.sign_ahead(86_400);
    desk.pay("1", "").exits(1).says("capsule log correct-clock");
    desk.run("log correct-clock").exits(0).says("went back");
    desk.run("log correct-clock").exits(0).says("nothing was signed");
    desk.pay("1", "--out a.json").exits(0);
    desk.run("verify a.json").exits(0);
    desk.run("log verify").exits(0).says("1 payment and 4 events");
}

/// Like `home-v1`, this must never be remade.
#[test]
fn a_home_of_the_third_format_and_its_statement_open_whole() {
    let desk = Desk::restored(Path::new(&fixture("home-v3")));
    let head = desk.text("home/head.txt");
    desk.run(&format!("log verify --head {}", head.trim())).exits(0).says("3 payments");
    desk.run("audit home/statement.zip --require-complete").exits(0);
    desk.run("audit home/statement.zip --require-complete --key-file home/published-signers.json").exits(0);
    desk.run("token list").says("research-agent");
    let pending = desk.payments()[2]["id"].as_str().unwrap().to_owned();
    desk.run(&format!("approve {pending} --by Finance")).exits(6);
}

/// Like `home-v1`, this must never be remade.
#[test]
fn a_home_of_the_second_format_opens_whole() {
    let desk = Desk::restored(Path::new(&fixture("home-v2")));
    desk.run(&format!("log verify --head {}", desk.text("home/head.txt").trim())).exits(0).says("3 payments");
    let ids: Vec<String> = desk.payments().iter().map(|it| it["id"].as_str().unwrap().into()).collect();
    desk.run(&format!("export {} --out first.json", ids[0])).exits(0);
    assert_eq!(desk.text("first.json"), desk.text("home/first-capsule.json"));
    desk.run("verify first.json").exits(0).says("0.25 USDC on base");
    desk.run(&format!("approve {} --by Finance", ids[2])).exits(0);
    desk.run("log verify").exits(0);
}

/// `fixtures/home-v1` must never be remade: it stands for what users have stored.
#[test]
fn a_home_of_the_first_format_opens_whole() {
    let desk = Desk::restored(Path::new(&fixture("home-v1")));
    let head = fs::read_to_string(fixture("home-v1/head.txt")).unwrap();
    desk.run(&format!("log verify --head {}", head.trim())).exits(0).says("4 payments and 9 events");
    let ids: Vec<String> = desk.payments().iter().map(|it| it["id"].as_str().unwrap().into()).collect();
    desk.run(&format!("export {} --out first.json", ids[0])).exits(0);
    assert_eq!(desk.text("first.json"), desk.text("home/first-capsule.json"));
    desk.run("verify first.json FIXTURES/samples-v1/allowed.json").exits(0);
    desk.run("emit home/request.json --idempotency-key first").exits(6);
    desk.run("log list").says("989.75 of 1000 USD left");
    desk.run(&format!("record {} --state failed", ids[0])).exits(0);
    desk.run(&format!("approve {} --by Finance", ids[3])).exits(0);
    desk.run("log verify").exits(0);
}

#[test]
fn a_payment_that_is_finished_again_after_a_restore_is_no_fork() {
    let desk = Desk::new();
    let id = desk.pay("1", "").id();
    desk.run("log backup old.sqlite").exits(0);
    desk.run(&format!("record {id} --state failed --out first.json")).exits(0);
    desk.run("log restore old.sqlite").exits(1).says("knows more");
    desk.run("log restore old.sqlite --force").exits(0);
    desk.run(&format!("record {id} --state failed --out second.json")).exits(0);
    desk.run("audit first.json second.json").exits(0).says("counts once");
}

#[test]
fn a_restore_names_a_deleted_key_that_an_open_payment_needs() {
    let desk = Desk::new();
    let id = desk.pay("7", "").id();
    let key = desk.run("key").out;
    desk.run("log backup old.sqlite").exits(0);
    desk.run(&format!("reject {id} --by Finance")).exits(4);
    desk.run("key rotate").exits(0);
    desk.run("log restore old.sqlite --force").exits(0).says(&format!("retired-{}.pem", key.trim()));
}

#[test]
fn a_restore_that_cannot_tell_what_was_lost_needs_a_frozen_policy() {
    let old = Desk::new();
    old.pay("1", "").exits(0);
    old.run("log backup b.sqlite").exits(0);
    for has_empty_ledger in [true, false] {
        let desk = Desk::new();
        if !has_empty_ledger {
            std::fs::remove_file(desk.path("home/ledger.sqlite")).unwrap();
        }
        desk.write("home/key.pem", old.text("home/key.pem"));
        desk.write("b.sqlite", std::fs::read(old.path("b.sqlite")).unwrap());
        desk.run("log restore b.sqlite").exits(1).says("freeze_all");
        desk.change_policy(&[("/emergency/freeze_all", serde_json::json!(true))]);
        desk.run("log restore b.sqlite").exits(0);
        desk.pay("1", "").exits(4);
    }
}

#[test]
#[cfg(unix)]
fn a_ledger_behind_a_link_is_read_with_its_log_and_restored_in_its_place() {
    let desk = Desk::new();
    desk.shell(
        "mkdir disk && mv home/ledger.sqlite disk/books.db && ln -s ../disk/books.db home/ledger.sqlite",
    )
    .exits(0);
    desk.run("log backup empty.sqlite").exits(0);
    // While another connection is open, a payment stays in the log.
    let reader = rusqlite::Connection::open(desk.path("disk/books.db")).unwrap();
    reader.query_row("SELECT count(*) FROM payments", [], |_| Ok(())).unwrap();
    desk.pay("1", "").exits(0);
    desk.run("log restore empty.sqlite").exits(1).says("knows more of 1 payment");
    drop(reader);
    desk.run("log restore empty.sqlite --force").exits(0);
    assert!(desk.path("home/ledger.sqlite").is_symlink() && desk.payments().is_empty());
}
