//! `capsule publish`. `site/tests/hosting.spec.js` opens the result in a browser.

use std::fs;

use ed25519_dalek::{SigningKey, pkcs8::DecodePrivateKey};
use serde_json::json;

use crate::support::Desk;

fn with_site() -> Desk {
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
    desk.run("log backup old.sqlite").exits(0);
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
    desk.run("publish FIXTURES/samples/allowed.json --into nowhere").exits(1).says("not a built site");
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
    assert!(!desk.path("dist/proofs").exists() && !desk.text("dist/signers.json").contains(&seed));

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
