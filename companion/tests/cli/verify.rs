//! `capsule verify` and `capsule trust`.

use std::fs;

use crate::support::{Desk, fixture, utf16};

const KEY: &str = "--key-file FIXTURES/samples/sample-key.txt";

#[test]
fn exit_codes_follow_the_most_urgent_verdict() {
    let desk = Desk::empty();
    let [allowed, denied, edited] =
        ["allowed", "denied", "edited"].map(|name| format!("FIXTURES/samples/{name}.json"));
    for (arguments, code) in [
        (format!("{allowed} {denied} {KEY}"), 0),
        (allowed.clone(), 3),
        (format!("{allowed} --any-signer"), 0),
        ("FIXTURES/capsules/emitted/v1.json --any-signer".into(), 3),
        (format!("{allowed} missing.json"), 1),
        (format!("missing.json {edited} {allowed}"), 2),
        (format!("{allowed} {KEY} --require-allow"), 0),
        (format!("{allowed} {denied} {KEY} --require-allow"), 4),
        ("FIXTURES/capsules/emitted/v1-bundle.json --any-signer --require-allow".into(), 4),
        (format!("{edited} --require-allow"), 2),
        (format!("{allowed} {KEY} --require-paid"), 4),
        (format!("FIXTURES/samples/settled.json {KEY} --require-paid"), 4),
        (format!("{allowed} {KEY} --any-signer"), 1),
        (format!("{allowed} --key="), 1),
        (format!("{allowed} --no-such-flag"), 1),
        (".".into(), 1),
    ] {
        desk.run(&format!("verify {arguments}")).exits(code);
    }
    assert!(!desk.path("home").exists());
}

#[test]
fn it_takes_the_references_spellings() {
    let line = "verify --strict --path @v1.json --policy @v1-policy.json --audit-bundle @v1-bundle.json --receipt-pubkey";
    let line = line.replace('@', "FIXTURES/capsules/emitted/");
    Desk::empty()
        .run(&format!("{line} ea4a6c63e29c520abef5507b132ec5f9954776aebebe7b92421eea691446d22c"))
        .exits(3)
        .says("6 of 6");
}

#[test]
fn it_reads_standard_input_and_outlives_a_closed_pipe() {
    let desk = Desk::empty();
    desk.write("capsule.json", utf16(&fs::read_to_string(fixture("samples/allowed.json")).unwrap()));
    desk.shell(r#""$0" verify - --any-signer < capsule.json"#).exits(0);
    for line in
        ["verify FIXTURES/capsules --json", "verify FIXTURES/capsules", "audit FIXTURES/capsules --csv"]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = desk.command(line).stdout(writer).output().unwrap();
        let complains = String::from_utf8_lossy(&output.stderr).contains("error");
        assert_eq!((output.status.code(), complains), (Some(2), false), "{line}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn input_past_a_limit_is_refused_under_a_memory_cap() {
    let desk = Desk::empty();
    fs::File::create(desk.path("huge.json")).unwrap().set_len(8 << 30).unwrap();
    for (script, limit) in [
        (r#""$0" verify huge.json"#, "64 MiB"),
        (r#""$0" verify /dev/zero"#, "64 MiB"),
        (r#"yes | "$0" verify -"#, "64 MiB"),
        (r#"yes {} | "$0" audit -"#, "256 MiB"),
    ] {
        desk.shell(&format!("ulimit -v 400000; {script}")).exits(1).says(limit);
    }
}

#[test]
fn text_from_a_file_cannot_drive_the_terminal() {
    let desk = Desk::empty();
    let capsule = fs::read_to_string(fixture("samples/allowed.json")).unwrap();
    desk.write(
        "a\u{1b}[2J.json",
        capsule.replace("data.example.com/v1", r"data.example.com/\u001b[2J\u009b\u202e\r"),
    );
    for line in ["verify .", "verify . --json", "audit .", "audit . --json", "audit . --csv"] {
        let ran = desk.run(line).exits(2).says(r"\u001b[2J");
        assert!(!ran.out.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']), "{line}");
    }
    let coloured =
        desk.command("verify .").env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").output().unwrap().stdout;
    assert!(coloured.starts_with(b"\x1b[1m\x1b[31m"));
}

#[test]
fn known_signers_confirm_and_can_be_removed_and_moved() {
    let (desk, other) = (Desk::empty(), Desk::empty());
    desk.run(&format!("trust add Acme {KEY}")).exits(0);
    desk.run("verify FIXTURES/samples/allowed.json").exits(0).says("signed by Acme");
    desk.run("verify FIXTURES/samples/forged.json").exits(3);
    other.write("list.json", utf16(&desk.run("trust list --json").out));
    other.run("trust import list.json").exits(0);
    other.run("trust list").says("Acme");
    desk.run("trust remove Acme").exits(0);
    desk.run("trust remove Acme").exits(1);
    desk.run("verify FIXTURES/samples/allowed.json").exits(3);
    desk.run("trust add Demo ea4a6c63e29c520abef5507b132ec5f9954776aebebe7b92421eea691446d22c")
        .exits(1)
        .says("demo keys");
}

#[test]
fn racing_changes_to_the_list_all_last_and_a_damaged_list_is_left_alone() {
    let desk = Desk::empty();
    desk.race((0..12).map(|n| format!("trust add signer{n} {n:064}")));
    assert_eq!(desk.run("trust list").out.lines().count(), 12);
    desk.write("home/signers.json", "{\"format\":");
    desk.run(&format!("trust add Acme {KEY}")).exits(1).says("signers.json");
    assert_eq!(desk.text("home/signers.json"), "{\"format\":");
}

#[test]
fn each_command_shows_an_example_and_completes() {
    let desk = Desk::empty();
    let commands = "verify,audit,init,key,emit,approve,reject,record,export,publish,completions,log list,log verify,log backup,log correct-clock,\
                    trust add,trust list,trust remove,trust import,trust ens";
    for command in commands.split(',') {
        desk.run(&format!("{command} --help")).exits(0).says("Example:").says(&format!("capsule {command}"));
    }
    desk.run("completions bash").exits(0).says("--idempotency-key");
}

#[cfg(target_os = "linux")]
#[test]
fn repeated_budgets_do_not_multiply_a_long_provider_id() {
    let desk = Desk::new();
    desk.pay("1", "--out a.json").exits(0);
    let budget = serde_json::json!({ "agent_id": "research-agent", "scope": "per_provider", "cap_usd": "1" });
    let changes = [
        ("/policy/policy_snapshot/providers/0/id", "p".repeat(500_000).into()),
        ("/policy/policy_snapshot/budgets", vec![budget; 5000].into()),
    ];
    desk.change("a.json", "b.json", &changes);
    desk.shell("ulimit -v 400000; \"$0\" verify b.json").exits(2);
}
