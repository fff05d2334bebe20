//! `capsule audit`, on our own emitter's capsules.

use std::fs;

use serde_json::{Value, json};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::support::{Desk, zip};

fn with_folder() -> Desk {
    let desk = Desk::new();
    fs::create_dir(desk.path("set")).unwrap();
    desk
}

fn findings(audit: &Value) -> Vec<&str> {
    let mut codes: Vec<&str> =
        audit["findings"].as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap()).collect();
    codes.sort_unstable();
    codes.dedup();
    codes
}

#[test]
fn an_honest_ledger_has_gaps_only_until_all_is_decided_and_exported() {
    let desk = with_folder();
    let audit = || desk.run("audit set --json").exits(0).json();
    let first = desk.pay("1", "--out set/1.json").id();
    let pending = desk.pay("9", "").id();
    desk.pay("2", "--out set/3.json");
    assert_eq!(findings(&audit()), ["set.gap"]);
    desk.run(&format!("record {first} --state submitted --out later.json")).exits(0);
    desk.run(&format!("approve {pending} --by P --out set/2.json")).exits(0);
    assert_eq!(findings(&audit()), ["set.gap"]);

    desk.run(&format!("export {first} --out set/1-later.json")).exits(0);
    let with_both = audit();
    assert_eq!((findings(&with_both), &with_both["allowed_usd"]), (vec!["set.duplicate"], &json!("12")));
    assert_eq!([0, 1].map(|row| with_both["proofs"][row]["counted"].clone()), [true, false]);
    fs::remove_file(desk.path("set/1.json")).unwrap();
    let clean = audit();
    assert_eq!((findings(&clean), &clean["by_agent"]["research-agent"]["allows"]), (vec![], &json!(3)));
}

#[test]
fn a_copied_ledger_shows_as_a_fork_a_replay_and_a_passed_cap() {
    let desk = with_folder();
    desk.change_policy(&[("/budgets/1/cap_usd", json!("6"))]);
    desk.pay("1", "--out set/shared.json");
    let copy = Desk::restored(&desk.path("home"));
    for issuer in [&desk, &copy] {
        issuer.change("request.json", "request.json", &[("/nonce", json!("01K65CJJCW8VFRF6ABWKRBFREQ"))]);
    }
    desk.pay("4", "--out set/here.json").exits(0);
    copy.pay("4", "--out there.json").exits(0);
    desk.write("set/there.json", copy.text("there.json"));
    let audit = desk.run("audit set --json").exits(2).json();
    assert_eq!(findings(&audit), ["set.budget_exceeded", "set.fork", "set.nonce_replay"]);
    assert_eq!(audit["findings"][0]["files"], json!(["set/here.json", "set/there.json"]));
}

#[test]
fn a_fork_shows_even_when_no_place_is_held_twice() {
    let desk = with_folder();
    let copy = Desk::restored(&desk.path("home"));
    desk.pay("1", "--out set/1.json");
    copy.pay("1", "");
    copy.pay("1", "--out 2.json");
    desk.write("set/2.json", copy.text("2.json"));
    assert_eq!(findings(&desk.run("audit set --json").exits(2).json()), ["set.fork"]);
}

#[test]
fn every_container_gives_the_same_totals() {
    let desk = with_folder();
    let capsules =
        ["1", "2", "0.5"].map(|usd| desk.json(&format!("{}.json", desk.pay(usd, "").id())).to_string());
    desk.write("array.json", format!("[{}]", capsules.join(",\n")));
    desk.write("lines.jsonl", capsules.join("\r\n"));
    let clutter: &[u8] = b"\0\x05";
    let files = [
        ("a/c.json", capsules[0].as_bytes()),
        ("b/c.json", capsules[1].as_bytes()),
        ("c.json", capsules[2].as_bytes()),
        (".DS_Store", clutter),
        ("__MACOSX/a/._c.json", clutter),
    ];
    files.iter().for_each(|(name, content)| desk.write(&format!("set/{name}"), content));
    desk.write("all.zip", zip(&files));
    desk.write("lines.zip", zip(&[("lines.jsonl", desk.text("lines.jsonl").as_bytes())]));
    for input in ["set", "array.json", "lines.jsonl", "all.zip", "lines.zip"] {
        let audit = desk.run(&format!("audit {input} --json")).exits(0).json();
        assert_eq!(
            (&audit["allowed_usd"], &audit["counts"]["verified"]),
            (&json!("3.5"), &json!(3)),
            "{input}"
        );
        assert_eq!(desk.run(&format!("verify {input} --json")).exits(0).out.lines().count(), 3);
    }
    desk.write("set/=cmd,\"x\".json", "{");
    let ran =
        desk.command("audit . --csv").current_dir(desk.path("set")).arg("=cmd,\"x\".json").output().unwrap();
    let rows: Vec<_> = csv::Reader::from_reader(&ran.stdout[..]).into_records().map(Result::unwrap).collect();
    assert_eq!((ran.status.code(), rows.len(), &rows[4][0]), (Some(1), 5, "'=cmd,\"x\".json"));
}

#[test]
fn a_peac_bundle_takes_no_added_file_unnoticed() {
    let desk = Desk::empty();
    for (name, code) in [("../.git/x", 2), ("keys/../._x", 2), ("policy/._terms.yaml", 3)] {
        let bundle = fs::read(crate::support::fixture("receipts/peac/bundle-5-signed.zip")).unwrap();
        let mut writer = ZipWriter::new_append(std::io::Cursor::new(bundle)).unwrap();
        writer.start_file(name, SimpleFileOptions::default()).unwrap();
        desk.write("bundle.zip", writer.finish().unwrap().into_inner());
        desk.run("verify bundle.zip").exits(code).says(&name.replace('/', "~1"));
    }
}

#[test]
fn archives_that_inflate_hugely_or_lie_are_refused() {
    let desk = Desk::empty();
    let honest = zip(&[("a.json", &[b' '; 100_000])]);
    let stating = |size: u32| {
        let (mut bytes, directory) =
            (honest.clone(), honest.windows(4).position(|it| it == b"PK\x01\x02").unwrap());
        bytes[directory + 24..directory + 28].copy_from_slice(&size.to_le_bytes());
        bytes
    };
    for (bytes, words) in [
        (stating(600 << 20), "512 MiB"),
        (stating(300 << 20), "256 MiB"),
        (stating(10), "damaged"),
        (zip(&[("in.zip", &honest)]), "on its own"),
    ] {
        desk.write("a.zip", bytes);
        desk.run("verify a.zip").exits(1).says(words);
    }
}

#[test]
fn the_lists_in_a_zip_share_its_limit_and_long_names_are_cut() {
    let (desk, list) = (Desk::empty(), "{}\n".repeat(60_000));
    desk.write("lists.zip", zip(&[("a", list.as_bytes()), ("b", list.as_bytes())]));
    let rows = desk.run("audit lists.zip --csv").exits(1).says("limit of 50000").out;
    assert_eq!(rows.lines().count(), 1 + 2 * 50_001);
    desk.write("name.zip", zip(&[(&"n".repeat(60_000), b"{}")]));
    assert!(desk.run("audit name.zip --csv").exits(1).out.len() < 1000);
}

#[test]
fn a_peac_bundles_records_share_the_limits() {
    let desk = Desk::empty();
    // In base64url: a Wire 0.1 header, and a payload with 90,000 values.
    let header = "eyJhbGciOiJFZERTQSIsInR5cCI6InBlYWMtcmVjZWlwdC8wLjEifQ";
    let record = format!("{header}.eyJhIjpb{}MF19.{}\n", "MCwwLDAs".repeat(30_000), "A".repeat(86));
    for (records, words) in [(record.repeat(50), "2200000"), ("a\n".repeat(100_001), "100000")] {
        let manifest = br#"{"version":"peac-bundle/0.1","content_hash":""}"#;
        let files = [
            ("manifest.json", &manifest[..]),
            ("keys/keys.json", b"{}"),
            ("receipts.ndjson", records.as_bytes()),
        ];
        desk.write("bundle.zip", zip(&files));
        desk.run("verify bundle.zip").exits(1).says(words);
    }
}
