//! `capsule key rotate`, and revocation.

use std::fs;

use crate::{statement::statement, support::Desk};

fn retired(desk: &Desk) -> usize {
    let names = fs::read_dir(desk.path("home")).unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().starts_with("retired-")).count()
}

#[test]
fn a_rotation_keeps_the_ledger_and_the_old_key_finishes_only_its_own_payments() {
    let desk = Desk::new();
    let (old_key, waiting) = (desk.run("key").out, desk.pay("9", "").id());
    desk.run("key rotate").exits(0).says("capsule key --signers");
    desk.run("log verify").exits(0);
    assert!(desk.run("key").out != old_key && retired(&desk) == 1);
    desk.run(&format!("reject {waiting} --by Finance --out old.json")).exits(4);
    desk.pay("5", "--out new.json").exits(0);
    assert!(
        desk.text("old.json").contains(old_key.trim()) && !desk.text("new.json").contains(old_key.trim())
    );
    desk.run("audit old.json new.json").exits(0).says("2 were compared with each other");
    desk.run("key rotate").exits(0);
    assert_eq!(retired(&desk), 1);
    desk.run("verify old.json new.json").exits(0);
    desk.run("log list").says("45.00 of 50.00 USD left");
}

#[cfg(unix)]
#[test]
fn a_rotation_that_is_killed_loses_no_key() {
    let desk = Desk::new();
    let ids: Vec<String> = (1..=12)
        .map(|round| {
            let id = desk.pay("1", "").exits(0).id();
            desk.shell(&format!(r#""$0" key rotate & sleep 0.0{:02}; kill -9 $!; wait"#, round * 2));
            id
        })
        .collect();
    for id in ids {
        desk.run(&format!("record {id} --state submitted")).exits(0);
        desk.run(&format!("verify {id}.json")).exits(0);
    }
    desk.run("log verify").exits(0);
}

#[test]
fn after_a_leak_honest_history_survives_and_the_thiefs_capsule_does_not() {
    let (desk, reader) = (Desk::new(), Desk::empty());
    let (old_key, paid) = (desk.run("key").out, desk.pay("1", "--out honest.json").id());
    let waiting = desk.pay("9", "").id();
    reader.write("before.json", desk.run("key --signers Acme").out);
    let thief = Desk::restored(&desk.path("home"));
    thief.pay("4", "--out stolen.json");
    thief.run(&format!("record {paid} --state submitted --out extended.json")).exits(0);
    statement(&thief, "forged", "");

    desk.run("key rotate --leaked").exits(0).says("rejected 1 waiting request");
    desk.run(&format!("approve {waiting} --by Finance")).exits(1).says("already denied");
    statement(&desk, "all", "");
    reader.write("after.json", desk.run("key --signers Acme").out);
    assert!(!reader.json("after.json")["signers"][0]["keys"].to_string().contains(old_key.trim()));
    for (from, names) in [
        (&desk, &["honest.json", "all.zip", "all/statement.json"]),
        (&thief, &["stolen.json", "extended.json", "forged.zip"]),
    ] {
        names.iter().for_each(|name| reader.write(name, fs::read(from.path(name)).unwrap()));
    }
    reader.run("audit all.zip --require-complete --key-file after.json").exits(0);
    for list in ["before", "after", "before"] {
        reader.run(&format!("trust import {list}.json")).exits(0);
    }
    reader.run(&format!("trust add Acme {}", old_key.trim())).exits(1).says("revoked");
    reader
        .run(&format!("verify honest.json --key {}", old_key.trim()))
        .exits(3)
        .says("Incomplete")
        .says("revoked");
    reader.run("verify honest.json --with all/statement.json").exits(0).says("signed by Acme");
    reader.run("audit all.zip --require-complete").exits(0);
    for stolen in ["stolen.json", "extended.json", "forged.zip"] {
        reader.run(&format!("verify {stolen} --with all/statement.json --any-signer")).exits(3);
        let report = reader.run(&format!("audit --json all.zip {stolen}")).exits(3).json();
        assert!(
            report["allowed_usd"] == "1" && !report["findings"].to_string().contains("error"),
            "{report}"
        );
    }
}

#[test]
fn a_reader_revokes_a_key_and_removing_the_signer_does_not_undo_that() {
    let reader = Desk::empty();
    reader.run("trust add Sample --key-file FIXTURES/samples/sample-key.txt").exits(0);
    reader.run("trust revoke Sample").exits(0);
    reader.run("trust remove Sample");
    reader.run("trust list").says("revoked");
    reader.run("verify FIXTURES/samples/allowed.json --key-file FIXTURES/samples/sample-key.txt").exits(3);
}

#[test]
fn a_ledger_that_is_cut_short_is_not_sound() {
    let desk = Desk::new();
    desk.pay("1", "");
    let whole = fs::read(desk.path("home/ledger.sqlite")).unwrap();
    for length in [0, 50, whole.len() / 2, whole.len() - 4096] {
        desk.write("home/ledger.sqlite", &whole[..length]);
        desk.run("log verify").exits(2);
    }
}

#[cfg(unix)]
#[test]
fn a_home_that_cannot_be_written_to_can_be_read() {
    use std::os::unix::{fs::MetadataExt, process::CommandExt};

    let desk = Desk::new();
    let id = desk.pay("1", "").id();
    let old = Desk::empty();
    old.shell(&format!("cp -r '{}' home", crate::support::fixture("home-v1"))).exits(0);
    for (desk, line) in [
        (&desk, "log verify"),
        (&desk, "log list"),
        (&desk, &format!("export {id} --out out/a.json")),
        (&old, "log verify"),
    ] {
        desk.shell(r#"cp "$0" program; mkdir -p out; chmod a+rwx . out; chmod -R a+rX,a-w home"#).exits(0);
        let mut command = desk.prepare("./program");
        // Root can write anywhere.
        if desk.path("home").metadata().unwrap().uid() == 0 {
            command.uid(65_534);
        }
        crate::support::Ran::from(command.args(line.split(' ')).output().unwrap()).exits(0);
        desk.shell("chmod -R u+w home").exits(0);
    }
}

#[test]
fn nothing_is_signed_under_a_key_that_the_home_itself_has_revoked() {
    let desk = Desk::new();
    desk.run(&format!("trust revoke {}", desk.run("key").out.trim())).exits(0);
    desk.pay("1", "").exits(1).says("key rotate --leaked");
    desk.run("key rotate --leaked").exits(0);
    desk.pay("1", "").exits(0);
}

#[test]
fn a_leak_revokes_every_key_whose_secret_was_in_the_folder() {
    let desk = Desk::new();
    desk.pay("1", "--out first.json");
    desk.run("key rotate").exits(0);
    desk.run("verify first.json").exits(0);
    desk.run("key rotate --leaked").exits(0);
    desk.run("verify first.json").exits(3).says("revoked");
}

#[test]
fn a_list_revokes_the_key_of_a_signer_that_has_no_other() {
    let issuer = Desk::new();
    let key = issuer.run("key").out.trim().to_owned();
    let reader = Desk::new();
    issuer.pay("1", "--out paid.json");
    reader.write("paid.json", issuer.text("paid.json"));
    reader.run(&format!("trust add Acme {key}")).exits(0);
    reader.run(&format!("trust add Other {}", reader.run("key").out.trim())).exits(0);
    reader.run(&format!("trust revoke {key}")).exits(0);
    reader.write("list.json", reader.run("trust list --json").out);
    std::fs::remove_dir_all(reader.path("home")).unwrap();
    reader.run(&format!("verify paid.json --key {key} --key-file list.json")).exits(3).says("revoked");
    reader.run(&format!("trust add Acme {key}")).exits(0);
    reader.run("trust add Other --key-file list.json").exits(0);
    reader.run("verify paid.json").exits(3).says("revoked");
}

#[test]
fn a_lost_keys_capsules_stay_the_issuers_own() {
    let desk = Desk::new();
    let lost = desk.run("key").out;
    desk.pay("1", "");
    fs::remove_file(desk.path("home/key.pem")).unwrap();
    desk.run("init").exits(0);
    desk.pay("1", "").exits(0);
    assert!(!desk.run("key --signers Acme").says("trust add").out.contains(lost.trim()));
    desk.shell(&format!(r#""$0" trust add "your own key" {}"#, lost.trim())).exits(0);
    desk.write("signers.json", desk.run("key --signers Acme").out);
    statement(&desk, "all", "");
    desk.run("audit all.zip --require-complete --key-file signers.json").exits(0);
}

#[test]
fn two_sites_that_give_no_name_are_two_signers() {
    let reader = Desk::empty();
    let issuers = [Desk::new(), Desk::new()];
    for issuer in [&issuers[0], &issuers[1], &issuers[0]] {
        issuer.run("key rotate").exits(0);
        reader.write("list.json", issuer.shell(r#""$0" key --signers "the publisher""#).out);
        reader.run("trust import list.json").exits(0);
    }
    let list = reader.run("trust list --json").json();
    let sizes = list["signers"].as_array().unwrap().iter().map(|it| it["keys"].as_array().unwrap().len());
    assert_eq!(sizes.collect::<Vec<_>>(), [3, 2]);
}

#[test]
fn a_restore_on_a_new_machine_recalls_earlier_keys_and_their_revocation() {
    let desk = Desk::new();
    let leaked_secret = desk.text("home/key.pem");
    for flags in ["", " --leaked", ""] {
        desk.pay("1", "").exits(0);
        desk.run(&format!("key rotate{flags}")).exits(0);
    }
    desk.run("log backup b.sqlite").exits(0);
    let restored_with = |secret: &str| {
        let new = Desk::empty();
        new.write("home/key.pem", secret);
        new.write("b.sqlite", fs::read(desk.path("b.sqlite")).unwrap());
        new.run("log restore b.sqlite --force").exits(0);
        new.run("key --signers Acme")
    };
    let listed = restored_with(&desk.text("home/key.pem")).json();
    let counts = ["keys", "revoked"].map(|list| listed["signers"][0][list].as_array().unwrap().len());
    assert_eq!(counts, [2, 2]);
    restored_with(&leaked_secret).exits(1).says("revoked");
}

#[test]
fn a_leak_revokes_a_secret_that_was_copied_into_the_folder() {
    let (desk, earlier) = (Desk::new(), Desk::new());
    let key = earlier.run("key").out;
    desk.write(&format!("home/retired-{}.pem", key.trim()), earlier.text("home/key.pem"));
    desk.run("key rotate --leaked").exits(0);
    assert!(desk.run("key --signers Acme").json()["signers"][0]["revoked"].to_string().contains(key.trim()));
}

#[test]
fn a_restored_home_revokes_what_the_old_one_had_or_would_have() {
    let desk = Desk::new();
    let first = desk.run("key").out;
    for _ in 0..2 {
        desk.pay("1", "").exits(0);
        desk.run("key rotate").exits(0);
    }
    desk.run("log backup older.sqlite").exits(0);
    desk.run(&format!("trust revoke {}", first.trim())).exits(0);
    desk.run("log restore older.sqlite").exits(0);
    desk.pay("1", "").exits(0);
    desk.run("key rotate").exits(0);
    desk.run("log backup b.sqlite").exits(0);
    let new = Desk::empty();
    new.write("home/key.pem", desk.text("home/key.pem"));
    new.write("b.sqlite", fs::read(desk.path("b.sqlite")).unwrap());
    new.run("log restore b.sqlite --force").exits(0);
    let revoked = || new.run("key --signers Acme").json()["signers"][0]["revoked"].as_array().unwrap().len();
    assert_eq!(revoked(), 2);
    new.run("key rotate --leaked").exits(0);
    assert_eq!(revoked(), 4);
}

#[test]
fn a_stolen_key_that_the_home_has_lost_is_handed_out_as_revoked() {
    let (desk, reader) = (Desk::new(), Desk::empty());
    let retired = Desk::new();
    let stolen = desk.run("key").out;
    desk.pay("1", "");
    desk.write(&format!("home/retired-{}.pem", retired.run("key").out.trim()), retired.text("home/key.pem"));
    fs::remove_file(desk.path("home/key.pem")).unwrap();
    desk.run("init").exits(0);
    desk.run(&format!("trust revoke {}", stolen.trim())).exits(0);
    assert_eq!(desk.run("key --signers Acme").json()["signers"][0]["revoked"].as_array().unwrap().len(), 2);
    statement(&desk, "all", "");
    reader.write("all.zip", fs::read(desk.path("all.zip")).unwrap());
    reader.run(&format!("trust revoke {}", stolen.trim())).exits(0);
    reader.run(&format!("trust add Acme {}", desk.run("key").out.trim())).exits(0);
    reader.run("audit all.zip").exits(3).says("their list of signers");
    reader.write("list.json", desk.run("key --signers Acme").out);
    reader.run("trust import list.json").exits(0);
    reader.run("audit all.zip --require-complete").exits(0);
}

#[test]
fn an_imported_list_takes_no_known_name_by_a_copied_key_and_revokes_no_own_key() {
    let (reader, acme, shop) = (Desk::new(), Desk::new(), Desk::new());
    let [own_key, acme_key, shop_key] =
        [&reader, &acme, &shop].map(|desk| desk.run("key").out.trim().to_owned());
    let list =
        |signer| serde_json::json!({ "format": "capsule.signers.v1", "signers": [signer] }).to_string();
    reader.run(&format!("trust add Acme {acme_key}")).exits(0);
    reader.write(
        "site.json",
        list(serde_json::json!({ "name": "the publisher", "keys": [shop_key, acme_key] })),
    );
    reader.run("trust import site.json").exits(0).says("holds a key of Acme");
    shop.pay("1", "--out a.json");
    reader.write("a.json", shop.text("a.json"));
    reader.run("verify a.json").exits(0).says("the publisher");

    for (key, code, words) in [(&own_key, 1, "your own key"), (&acme_key, 0, "of Acme")] {
        reader.write("list.json", list(serde_json::json!({ "name": "Other", "keys": [], "revoked": [key] })));
        reader.run("trust import list.json").exits(code).says(words);
    }
    reader.write(
        "list.json",
        list(serde_json::json!({ "name": "Shop", "keys": [shop_key], "revoked": [own_key] })),
    );
    reader.run("trust add Shop --key-file list.json").exits(1).says("your own key");
    reader.pay("1", "").exits(0);
    fs::remove_file(reader.path("home/key.pem")).unwrap();
    reader.run("init").exits(0);
    reader.run("trust import list.json").exits(1).says("your own key");
}

#[test]
fn a_later_version_under_a_revoked_key_is_incomplete_and_not_missing() {
    let desk = Desk::new();
    let id = desk.pay("1", "").id();
    desk.run("key rotate --leaked").exits(0);
    statement(&desk, "s", "");
    desk.run(&format!("record {id} --state submitted --out later.json")).exits(0);
    desk.run("audit s/statement.json later.json").exits(3).says("a new statement");
}

#[test]
fn revoking_an_own_key_revokes_the_retired_ones_that_lay_beside_it() {
    for is_lost_first in [false, true] {
        let desk = Desk::new();
        let retired = desk.run("key").out.trim().to_owned();
        desk.pay("1", "");
        desk.run("log backup b.sqlite").exits(0);
        desk.run("key rotate").exits(0);
        let stolen = desk.run("key").out.trim().to_owned();
        if is_lost_first {
            fs::remove_file(desk.path("home/key.pem")).unwrap();
            desk.run("init").exits(0);
            desk.shell(&format!(r#""$0" trust add 'your own key' {stolen}"#)).exits(0);
        } else {
            desk.run("log restore b.sqlite").exits(0);
        }
        desk.run(&format!("trust revoke {stolen}")).exits(0).says(&retired);
        desk.run("key rotate").exits(0);
        let revoked = desk.run("key --signers Acme").json()["signers"][0]["revoked"].to_string();
        assert!(revoked.contains(&retired) && revoked.contains(&stolen), "{revoked}");
    }
}

#[test]
fn joined_key_files_keep_their_revocations() {
    let (desk, reader) = (Desk::new(), Desk::empty());
    desk.pay("1", "--out a.json");
    reader.write("a.json", desk.text("a.json"));
    let key = desk.run("key").out;
    let signers = serde_json::json!([{ "name": "Acme", "keys": [], "revoked": [key.trim()] }]);
    let list = serde_json::json!({ "format": "capsule.signers.v1", "signers": signers });
    let pem = desk.text(&crate::support::fixture("edges/sixth-keys.pem"));
    for joined in [format!("{list}\n{key}"), format!("# {{old}}\n{pem}{list}{key}")] {
        reader.write("keys.txt", joined);
        reader.run("verify a.json --key-file keys.txt").exits(3).says("revoked");
    }
    reader.write("keys.txt", format!("{pem}{key}"));
    reader.run("verify a.json --key-file keys.txt").exits(0);
    reader.write("keys.txt", format!("{pem}{list}"));
    reader.run("trust add Acme --key-file keys.txt").exits(0);
    reader.run(&format!("verify a.json --key {}", key.trim())).exits(3).says("revoked");
}
