//! The same files give the same result, however they are handed over. And no file within the limits takes 512 MB.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Desk, fixture, verify_among_others, zip};

/// Each proof's verdict and each passed-over file, by the last two parts of their names.
fn result(audit: &Value) -> Vec<String> {
    let short =
        |it: &Value| it["file"].as_str().unwrap().rsplit('/').take(2).collect::<Vec<_>>().join(" in ");
    let rows = |list: &str| {
        audit[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| format!("{} {}", short(it), it["verdict"]))
            .collect::<Vec<_>>()
    };
    [rows("proofs"), rows("passed_over"), vec![audit["intact_usd"].to_string(), audit["reason"].to_string()]]
        .concat()
}

#[test]
fn mixed_files_give_one_result_in_every_wrapping() {
    let mut files: Vec<(String, Vec<u8>)> = vec![
        ("all/README.md".into(), b"# November\n\nOur proofs.\n".into()),
        ("all/cut.json".into(), fs::read(fixture("samples/allowed.json")).unwrap()[..900].into()),
    ];
    let jobs = ["valid-approved", "valid-rejected"].into_iter().flat_map(|job| {
        ["bundle", "taskspec", "deliverable", "transcript", "response-body"]
            .map(|name| format!("acl/{job}/{name}.json"))
    });
    let others = [
        "samples/allowed.json",
        "samples/sample-key.txt",
        "capsules/emitted/v1.json",
        "capsules/emitted/v1-policy.json",
        "capsules/emitted/v1-bundle.json",
        "receipts/signet/v4.json",
    ];
    files.extend(
        jobs.chain(others.map(String::from)).map(|name| (name.clone(), fs::read(fixture(&name)).unwrap())),
    );

    let desk = Desk::empty();
    files.iter().for_each(|(name, content)| desk.write(&format!("set/{name}"), content));
    desk.write(
        "set.zip",
        zip(&files.iter().rev().map(|(name, content)| (&**name, &**content)).collect::<Vec<_>>()),
    );
    let chosen = files.iter().map(|(name, _)| format!("set/{name}")).collect::<Vec<_>>().join(" ");
    let [folder, zipped, chosen] = ["set", "set.zip", &chosen]
        .map(|input| result(&desk.run(&format!("audit {input} --json")).exits(1).json()));
    assert_eq!([&zipped, &chosen], [&folder; 2]);
    let expected = [
        r#"bundle.json in valid-approved "intact""#,
        r#"bundle.json in valid-rejected "intact""#,
        r#"cut.json in all "unreadable""#,
        r#"v1.json in emitted "intact""#,
        r#"v4.json in signet "intact""#,
        r#"allowed.json in samples "intact""#,
        "README.md in all null",
        "sample-key.txt in samples null",
    ];
    assert_eq!(folder[..folder.len() - 2], expected);
}

#[test]
fn joined_capsules_are_a_list_and_a_list_may_be_larger_than_a_proof() {
    let (desk, capsule) = (Desk::empty(), fs::read_to_string(fixture("samples/allowed.json")).unwrap());
    desk.write("joined.json", capsule.repeat(3));
    assert_eq!(desk.run("verify joined.json --json --any-signer").exits(0).out.lines().count(), 3);
    let line = serde_json::from_str::<Value>(&capsule).unwrap().to_string() + &" ".repeat(1 << 20) + "\n";
    desk.write("large.jsonl", line.repeat(72));
    assert_eq!(desk.run("audit large.jsonl --json").json()["counts"]["intact"], 72);
}

#[test]
#[cfg(target_os = "linux")]
fn a_small_zip_cannot_take_much_memory() {
    let desk = Desk::new();
    desk.pay("1", "--out a.json");
    let nested = (0..100).fold(json!(0), |inner, _| json!({ "a": inner }));
    for (pointer, filling) in [
        (
            "/audit/audit_segment/audit_chain_segment/0/event/metadata/x",
            json!(vec![json!({ "a": 0 }); 975_000]),
        ),
        ("/audit/audit_segment/audit_chain_segment/0/event/metadata/x", json!(vec![&nested; 20_000])),
        ("/execution/executor_evidence", json!({ "x": vec![&nested; 20_000] })),
    ] {
        desk.change("a.json", "b.json", &[(pointer, filling)]);
        desk.write("b.zip", zip(&[("b.json", desk.text("b.json").as_bytes())]));
        let ran = desk.shell(r#"ulimit -d 500000; "$0" verify b.zip"#);
        assert!([1, 2].contains(&ran.code), "{pointer}: {ran:?}");
    }
}

#[test]
fn a_file_that_is_a_proof_of_its_own_keeps_its_report() {
    let desk = Desk::empty();
    let verify = |line: &str| verify_among_others(&desk, line);
    verify("@challenge-with-mandate --any-signer").exits(3).says("another proof");
    desk.write("copy.json", desk.json(&crate::support::fixture("ap2/dispute.json")).to_string());
    let files = "copy.json FIXTURES/ap2/dispute.json @checkout-error.jwt";
    verify(&format!("{files} --key-file FIXTURES/ap2/jwks.json")).says("copy.json").says("dispute.json");
}

#[test]
fn a_supplied_file_of_another_format_is_named_as_unchecked() {
    let line = "verify FIXTURES/x402/payment.json --any-signer --with FIXTURES/ap2/over-cap.sdjwt";
    Desk::empty().run(line).says("over-cap.sdjwt holds something that this proof cannot use");
}

#[test]
fn a_neighbour_neither_hides_a_tampered_part_nor_beats_the_right_one() {
    let desk = Desk::empty();
    let copy = |from: &str, to: &str| desk.write(to, fs::read(fixture(from)).unwrap());
    for name in ["bundle", "taskspec", "deliverable"] {
        copy(&format!("acl/tampered-deliverable/{name}.json"), &format!("job/{name}.json"));
    }
    copy("capsules/emitted/v1.json", "job/v1.json");
    copy("home-v1/policy.json", "job/policy.json");
    let others = "FIXTURES/acl/valid-approved FIXTURES/capsules/emitted/v1-policy.json FIXTURES/capsules/emitted/v1-bundle.json";
    let audit = result(&desk.run(&format!("audit job {others} --json")).json());
    for row in [r#"bundle.json in job "failed""#, r#"v1.json in job "intact""#] {
        assert!(audit.contains(&row.into()), "{audit:?}");
    }
}
