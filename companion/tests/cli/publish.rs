//! `capsule publish`. `site/tests/hosting.spec.js` opens the result in a browser.

use std::fs;

use ed25519_dalek::{SigningKey, pkcs8::DecodePrivateKey};
use serde_json::json;

use crate::{
    statement::statement,
    support::{Desk, exit_codes},
};

pub fn with_site() -> Desk {
    let desk = Desk::new();
    desk.write("dist/index.html", "");
    desk.write("dist/signers.json", r#"{"format":"capsule.signers.v1","signers":[]}"#);
    desk
}

#[test]
fn publishing_adds_and_keeps_the_latest_version() {
    let desk = with_site();
    let id = desk.pay("1", "--out old.json").id();
    desk.run("publish old.json --into dist --name Acme").exits(0);
    desk.run(&format!("record {id} --state submitted --out new.json")).exits(0);
    desk.pay("2", "--out other.json");
    desk.run("publish new.json other.json --into dist").exits(0);
    desk.run("publish old.json --into dist").exits(0).says("keeps its later version");

    let index = desk.json("dist/proofs/index.json");
    assert_eq!((&index["total"]["allowed_usd"], index["proofs"].as_array().unwrap().len()), (&json!("3"), 2));
    let first = format!("dist/proofs/{}", index["proofs"][1]["id"].as_str().unwrap());
    assert_eq!(desk.text(&format!("{first}.json")), desk.text("new.json"));
    assert!(
        ["html", "svg"]
            .iter()
            .all(|kind| desk.text(&format!("{first}.{kind}")).contains("publisher's statement"))
    );
    assert_eq!(
        desk.json("dist/signers.json")["signers"],
        json!([{ "name": "Acme", "keys": [desk.run("key").out.trim()] }])
    );
}

#[test]
fn a_fork_of_a_capsule_replaces_it_nowhere() {
    let desk = with_site();
    let id = desk.pay("1", "").id();
    fs::copy(desk.path("home/ledger.sqlite"), desk.path("old.sqlite")).unwrap();
    desk.run(&format!("record {id} --state submitted --out first.json")).exits(0);
    desk.run("publish first.json --into dist").exits(0);
    fs::rename(desk.path("old.sqlite"), desk.path("home/ledger.sqlite")).unwrap();
    desk.run(&format!("record {id} --state simulated --out fork.json")).exits(0);
    desk.run(&format!("export {id} --out first.json")).exits(1).says("holds something else");
    desk.run("publish fork.json --into dist").exits(1).says("contradicts");
}

#[test]
fn a_failed_capsule_is_refused_and_a_strangers_key_is_not_listed() {
    let desk = with_site();
    desk.run("publish FIXTURES/samples/edited.json FIXTURES/samples/forged.json --into dist")
        .exits(2)
        .says("refused");
    let index = desk.json("dist/proofs/index.json");
    assert_eq!((&index["proofs"][0]["verdict"], index["proofs"].get(1)), (&json!("intact"), None));
    assert_eq!(desk.json("dist/signers.json")["signers"][0]["keys"], json!([desk.run("key").out.trim()]));
    desk.run("publish FIXTURES/samples/allowed.json --into nowhere").exits(1).says("--site");
}

#[test]
fn no_private_key_reaches_the_site() {
    let desk = with_site();
    let (id, pem) = (desk.pay("1", "--out good.json").id(), desk.text("home/key.pem"));
    desk.command(&format!("record {id} --state simulated --out leak.json"))
        .arg(format!("--evidence={pem}"))
        .output()
        .unwrap();
    desk.run("publish home leak.json --into dist").exits(1).says("leak.json: it holds a private key");
    let seed = alloy_primitives::hex::encode(SigningKey::from_pkcs8_pem(&pem).unwrap().to_bytes());
    desk.run(&format!("publish good.json --into dist --key {seed}")).exits(1).says("your private one");
    assert!(!desk.path("dist/proofs/index.json").exists() && !desk.text("dist/signers.json").contains(&seed));

    desk.write("dist/backup/k.txt", pem.lines().nth(1).unwrap());
    desk.run("publish good.json --into dist").exits(1).says("k.txt holds a private key");
    fs::remove_dir_all(desk.path("dist/backup")).unwrap();
    fs::rename(desk.path("home"), desk.path("dist/home")).unwrap();
    desk.shell(r#"CAPSULE_HOME=dist/home "$0" publish good.json --into dist"#)
        .exits(1)
        .says("CAPSULE_HOME is inside");
}

#[test]
fn markup_stays_text_in_a_summary() {
    let desk = with_site();
    let id = desk.pay("1", "").id();
    desk.run(&format!("record {id} --state submitted --ref <script>\u{202e}")).exits(0);
    let listed = desk.run(&format!("publish {id}.json --into dist")).exits(0).out;
    let page = desk
        .text(&format!("dist/{}", listed.split_whitespace().find(|word| word.ends_with(".html")).unwrap()));
    assert!(page.contains(r"&lt;script&gt;\u202e") && !page.contains("<script"));
}

fn listed(desk: &Desk) -> Vec<serde_json::Value> {
    desk.json("dist/proofs/index.json")["proofs"].as_array().unwrap().clone()
}

fn badge(desk: &Desk, row: usize) -> String {
    desk.text(&format!("dist/proofs/{}.svg", listed(desk)[row]["id"].as_str().unwrap()))
}

#[cfg(unix)]
#[test]
fn a_new_site_comes_from_a_folder_or_an_archive_and_no_other_folder_is_overwritten() {
    let desk = Desk::new();
    for name in ["index.html", "service-worker.js", "verifier-new.wasm"] {
        desk.write(&format!("built/{name}"), "new");
    }
    desk.shell("tar czf site.tar.gz built").exits(0);
    desk.pay("1", "--out a.json");
    desk.run("publish a.json --into dist --site site.tar.gz").exits(0);
    desk.write("dist/index.html", "old");
    desk.write("dist/verifier-old.wasm", "old");
    desk.run("publish --into dist --site built").exits(0).says("1 proof");
    assert!(desk.text("dist/index.html") == "new" && !desk.path("dist/verifier-old.wasm").exists());
    desk.write("blog/index.html", "mine");
    desk.run("publish a.json --into blog --site built").exits(1).says("neither empty nor a proof site");
}

#[test]
fn runs_at_once_all_land_in_the_list_and_one_can_be_taken_down() {
    let desk = with_site();
    (0..6).for_each(|number| drop(desk.pay("1", &format!("--out {number}.json"))));
    assert_eq!(
        exit_codes(&desk.race((0..6).map(|number| format!("publish {number}.json --into dist")))),
        [0; 6]
    );
    let id = listed(&desk)[5]["id"].as_str().unwrap().to_owned();
    desk.run(&format!("publish --into dist --remove {id}")).exits(0).says("5 proofs");
    assert!(
        ["json", "html", "svg"].iter().all(|kind| !desk.path(&format!("dist/proofs/{id}.{kind}")).exists())
    );
    assert!(!desk.text("dist/proofs/index.html").contains(&id));
    desk.run(&format!("publish --into dist --remove {id}")).exits(1).says("has no proof");
}

#[test]
fn the_name_survives_a_new_key_and_a_revoked_one_verifies_only_what_a_statement_lists() {
    let desk = with_site();
    desk.pay("1", "--out a.json");
    desk.run("publish a.json --into dist --name Acme").exits(0);
    desk.run("key rotate --leaked").exits(0);
    desk.pay("2", "--out b.json");
    desk.run("publish b.json --into dist").exits(0).says("leave out 1 incomplete capsule");
    let index = desk.json("dist/proofs/index.json");
    assert_eq!((&index["issuer"], &index["total"]["allowed_usd"]), (&json!("Acme"), &json!("2")));
    assert!(badge(&desk, 0).contains("verified") && !badge(&desk, 1).contains("verified"));

    statement(&desk, "all", "");
    desk.run("publish all.zip --into dist").exits(0);
    assert!(badge(&desk, 1).contains("verified"));
    assert_eq!(desk.json("dist/proofs/index.json")["statements"][0]["complete"], true);

    desk.write("dist/signers.json", r#"{"format":"capsule.signers.v1","signers":[]}"#);
    desk.run("publish --into dist").exits(0).says("does not list your key");
    assert!(!badge(&desk, 0).contains("verified"));
}

#[test]
fn another_home_does_not_add_its_key() {
    let (desk, other) = (with_site(), Desk::new());
    desk.pay("1", "--out a.json");
    desk.run("publish a.json --into dist --name Acme").exits(0);
    let before = desk.text("dist/signers.json");
    other.pay("1", "--out b.json");
    assert!(other.command("publish b.json --into").arg(desk.path("dist")).output().unwrap().status.success());
    assert_eq!((desk.text("dist/signers.json"), &listed(&desk)[0]["verdict"]), (before, &json!("intact")));
}

#[test]
fn a_forked_set_is_refused_unless_forced_and_then_shown() {
    let desk = with_site();
    let fork = Desk::restored(&desk.path("home"));
    desk.pay("1", "--out a.json");
    fork.pay("2", "--out b.json");
    desk.write("b.json", fork.text("b.json"));
    desk.run("publish a.json --into dist").exits(0);
    desk.run("publish b.json --into dist").exits(2).says("set.fork");
    assert_eq!(listed(&desk).len(), 1);
    desk.run("publish b.json --into dist --force").exits(0);
    assert!(
        ["html", "json"]
            .iter()
            .all(|kind| desk.text(&format!("dist/proofs/index.{kind}")).contains("set.fork"))
    );
}

#[test]
fn a_stored_capsule_with_a_credential_in_its_url_is_refused() {
    with_site().run("publish FIXTURES/site-v1/with-credential.json --into dist").exits(1).says("credential");
    let desk = with_site();
    let id = desk.pay("1", "").id();
    desk.run(&format!(
        "record {id} --state submitted --evidence https://x.example/?api_key=abc --out a.json"
    ))
    .exits(0);
    desk.run("publish a.json --into dist").exits(1).says("credential");
    statement(&desk, "later", &format!("--from {}", crate::statement::boundary()));
    desk.run("publish later.zip --into dist").exits(1).says("credential");
}

#[test]
fn a_leaked_key_leaves_the_site_even_when_the_new_one_is_given() {
    let desk = with_site();
    desk.pay("1", "--out a.json");
    statement(&desk, "old", "");
    desk.run("publish old.zip --into dist").exits(0);
    desk.run("key rotate --leaked").exits(0);
    desk.run(&format!("publish --into dist --key {}", desk.run("key").out.trim())).exits(0).says("--remove");
    assert!(listed(&desk).len() == 1 && badge(&desk, 0).contains("incomplete"));
}

#[test]
fn a_strangers_statement_is_shown_as_unconfirmed() {
    let (desk, stranger) = (with_site(), Desk::new());
    stranger.pay("1", "");
    statement(&stranger, "s", "");
    fs::copy(stranger.path("s.zip"), desk.path("s.zip")).unwrap();
    desk.run("publish s.zip --into dist").exits(0);
    assert!(desk.text("dist/proofs/index.html").contains("Nothing confirms who signed it"));
}

#[test]
fn badges_say_so_for_as_long_as_their_proofs_contradict_each_other() {
    let desk = with_site();
    let fork = Desk::restored(&desk.path("home"));
    desk.pay("1", "--out a.json");
    fork.pay("2", "--out b.json");
    desk.write("b.json", fork.text("b.json"));
    desk.run("publish a.json --into dist").exits(0);
    desk.run("publish b.json --into dist --force").exits(0);
    assert!([0, 1].iter().all(|row| badge(&desk, *row).contains("contradicted")));
    desk.run(&format!("publish --into dist --remove {}", listed(&desk)[0]["id"].as_str().unwrap())).exits(0);
    assert!(badge(&desk, 0).contains("verified"));
}

#[test]
fn a_revocation_is_published_even_when_every_file_is_refused() {
    let desk = with_site();
    desk.pay("1", "--out a.json");
    desk.run("publish a.json --into dist").exits(0);
    desk.run("key rotate --leaked").exits(0);
    desk.run("publish a.json --into dist").exits(1).says("revoked");
    assert!(desk.json("dist/signers.json")["signers"][0]["revoked"].is_array());
}

#[test]
fn the_version_that_a_statement_vouches_for_is_published_beside_a_lost_later_one() {
    let desk = with_site();
    let id = desk.pay("1", "").id();
    desk.run("log backup b.sqlite").exits(0);
    desk.run(&format!("record {id} --state submitted --out lost.json")).exits(0);
    desk.run("publish lost.json --into dist").exits(0);
    desk.write("dist/index.html", "<!doctype html>");
    desk.run("audit dist").exits(0);
    desk.run("log restore --force b.sqlite").exits(0);
    desk.run("key rotate --leaked").exits(0);
    statement(&desk, "all", "");
    desk.run("publish all.zip --into dist").exits(0);
    assert_eq!(desk.json("dist/proofs/index.json")["total"]["allowed_usd"], "1");
}

#[test]
fn a_key_that_came_and_leaked_between_two_runs_is_published_as_revoked() {
    let desk = with_site();
    desk.pay("1", "--out a.json");
    desk.run("publish a.json --into dist").exits(0);
    let mut keys = vec![];
    for flags in ["", "", "", " --leaked"] {
        keys.push(desk.run("key").out);
        desk.pay("1", "");
        desk.run(&format!("key rotate{flags}")).exits(0);
    }
    desk.run("publish --into dist").exits(0);
    let revoked = desk.json("dist/signers.json")["signers"][0]["revoked"].to_string();
    assert!(keys.iter().all(|key| revoked.contains(key.trim())), "{revoked}");
}

#[test]
fn a_key_that_a_restored_ledger_never_saw_is_published() {
    let desk = with_site();
    desk.pay("1", "--out a.json");
    desk.run("publish a.json --into dist").exits(0);
    desk.run("log backup b.sqlite").exits(0);
    desk.run("key rotate").exits(0);
    desk.pay("1", "--out b.json");
    desk.run("key rotate").exits(0);
    desk.run("log restore --force b.sqlite").exits(0);
    desk.pay("1", "--out c.json");
    desk.run("publish b.json c.json --into dist").exits(0);
    assert_eq!(desk.json("dist/proofs/index.json")["total"]["allowed_usd"], "3");
}

#[test]
fn a_sites_totals_count_what_lies_outside_its_statements() {
    let desk = with_site();
    let id = desk.pay("1", "").id();
    let later = crate::statement::boundary();
    desk.run(&format!("record {id} --state submitted")).exits(0);
    statement(&desk, "later", &format!("--from {later}"));
    desk.run("publish later.zip --into dist").exits(0);
    assert_eq!(desk.json("dist/proofs/index.json")["total"]["allowed_usd"], "1");
}
