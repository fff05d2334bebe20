//! The same files give the same result, however they are handed over. And no file within the limits takes 512 MB.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Desk, fixture, utf16, zip};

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

#[test]
fn a_wrong_supplied_file_is_blamed() {
    let desk = Desk::empty();
    desk.write(
        "bundle.json",
        desk.json(&fixture("samples/allowed.json"))["audit"]["audit_segment"].to_string(),
    );
    let ran = desk
        .run("verify FIXTURES/capsules/emitted/v1.json --with bundle.json")
        .says("no fault of the capsule");
    assert!(ran.code != 0 && !ran.out.contains("changed after signing"), "{ran:?}");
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
fn overlapping_requests_and_a_log_with_bare_returns_keep_their_exchanges() {
    let desk = Desk::empty();
    desk.run("verify FIXTURES/edges/overlapping.har --any-signer").exits(0).says("2 proofs");
    let log = std::fs::read_to_string(crate::support::fixture("edges/third-party-receipt.txt")).unwrap();
    desk.write("log.txt", log.lines().take(2).collect::<Vec<_>>().join("\r"));
    desk.run("verify log.txt --any-signer").exits(0).says("0.05 USDC");
}

#[test]
fn two_receipts_for_one_mandate_are_noticed_in_a_folder_as_in_one_file() {
    let desk = Desk::empty();
    for (name, token) in desk.json(&crate::support::fixture("edges/paid-twice.json")).as_object().unwrap() {
        desk.write(&format!("set/{name}.txt"), token.as_str().unwrap());
    }
    desk.run("verify set --key-file FIXTURES/edges/sixth-keys.pem").exits(3).says("several purchases");
}

/// `@` stands for the folder of these fixtures.
fn verify_among_others(desk: &Desk, line: &str) -> crate::support::Ran {
    desk.run(&format!("verify {}", line.replace('@', "FIXTURES/edges/among-others/")))
}

#[test]
fn a_receipt_goes_with_its_own_payment_in_long_and_cut_logs() {
    let desk = Desk::empty();
    let verify = |line: &str| verify_among_others(&desk, line);
    desk.write(
        "long.txt",
        desk.text(&crate::support::fixture("edges/among-others/three-at-once.txt")).repeat(10),
    );
    verify("long.txt --key-file @seller.txt").exits(0).says("30 of 30");
    verify("@two-networks.txt --key-file @seller.txt").exits(0);
    for (name, receipts) in [("plain-answer-first.txt", 1), ("browser-order.txt", 2)] {
        let ran = verify(&format!("@{name} --any-signer")).exits(0);
        assert_eq!(ran.out.matches("Seller's receipt").count(), receipts, "{name}");
    }
    for name in ["cut-both-ends.txt", "cut-other-payer.txt", "strangers-receipt.txt"] {
        verify(&format!("@{name} --any-signer")).exits(3).says("Permission to pay");
    }
}

#[test]
fn a_supplied_file_finds_its_own_proof_among_several() {
    let desk = Desk::empty();
    let verify = |line: &str| verify_among_others(&desk, line);
    verify("@two-sellers --any-signer --with @first-sellers-402.json").exits(3);
    for name in ["two-sellers/b.json", "first-sellers-402.json"] {
        let text = desk.text(&crate::support::fixture(&format!("edges/among-others/{name}")));
        desk.write(&format!("stray/{}", name.replace('/', "-")), text);
    }
    verify("stray --any-signer").exits(3);
    verify("@two-sellers --any-signer --with @first-sellers-402.json --with @second-sellers-402.json")
        .exits(0);
    verify("@two-prices --any-signer").exits(0);
    verify("@two-prices/cheap.json @two-prices/dear.json --with @two-prices/dear-402.json --any-signer")
        .exits(3);
    let two = "@purchase.json @other-purchase.json --key-file @fourth-keys.pem --expect amount=10";
    verify(two).exits(0);
    verify(&format!("{two} --with @payment-and-error.json")).exits(4);
    verify("@two-purchases.json --key-file @fourth-keys.pem").exits(3).says("several purchases");
    let purchase = "FIXTURES/ap2/payment.sdjwt FIXTURES/ap2/checkout.sdjwt --key-file @third-keys.json --expect amount=61.52";
    verify(purchase).exits(0);
    for name in ["checkout-error.jwt", "receipts-of-two.json"] {
        verify(&format!("{purchase} --with @{name}")).exits(4);
    }
}

#[test]
fn each_message_goes_with_its_own_purchase() {
    let desk = Desk::empty();
    let verify = |line: &str| verify_among_others(&desk, line);
    for name in ["refused.txt", "two-tools.har", "stray-challenge", "two-tokens.txt", "two-cases.txt"] {
        verify(&format!("@{name} --any-signer")).exits(0);
    }
    for name in ["next-challenge.txt", "cut-head.txt"] {
        verify(&format!("@{name} --any-signer")).exits(3).says("2 proofs");
    }
    for name in ["retry.txt", "asked-again.txt"] {
        let retried = verify(&format!("@{name} --any-signer --json")).out;
        let with_receipt: Vec<_> = retried.lines().filter(|report| report.contains("says that")).collect();
        std::assert_matches!(with_receipt[..], [report] if report.contains("price of 0.02"));
    }
    verify("@other-merchant --with @open.sdjwt --key-file @second-keys.pem").exits(2);
    verify("@two-checkouts --key-file @second-keys.pem").exits(3);
    verify("@two-tools.har --with @open.sdjwt --any-signer").exits(0).says("matches none");
    for (files, code) in [
        ("@recurring", 0),
        ("@declined --expect amount=5", 4),
        ("@declined/good.sdjwt --with @declined/answer.json --expect amount=5", 4),
        ("@cut-receipt.json", 3),
        ("@two-orders.json", 3),
    ] {
        verify(&format!("{files} --key-file @keys.pem")).exits(code);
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
fn a_refused_payment_gets_no_earlier_receipt_and_a_genuine_one_does_not_fail() {
    let desk = Desk::empty();
    let verify = |name: &str| verify_among_others(&desk, &format!("@{name} --key-file @fifth-keys.txt"));
    for name in ["earlier-receipt-and-refusal.txt", "earlier-receipt-and-new-price.txt"] {
        verify(name).says("Permission to pay");
    }
    for name in ["fractional-offer.txt", "two-resources.har", "two-tokens.har", "echoed-offers.txt"] {
        verify(name).exits(0);
    }
    let files = ["payment", "checkout", "direct-payment", "direct-checkout"]
        .map(|it| format!("FIXTURES/ap2/{it}.sdjwt"));
    desk.run(&format!("verify {} --key-file FIXTURES/ap2/jwks.json", files.join(" "))).exits(3);
}

#[test]
fn a_program_that_holds_a_sample_is_passed_over() {
    let desk = Desk::empty();
    let sample = desk.text(&crate::support::fixture("edges/among-others/retry.txt"));
    desk.write("set/engine.wasm", format!("\0asm\n{sample}"));
    desk.write("set/a.json", desk.text(&crate::support::fixture("samples/allowed.json")));
    desk.run("audit set --key-file FIXTURES/samples/sample-key.txt").exits(0).says("a WebAssembly module");
}

#[test]
fn each_receipt_of_a_list_goes_to_its_own_purchase() {
    let desk = Desk::empty();
    let verify = |line: &str| verify_among_others(&desk, &format!("{line} --key-file @orders-keys.json"));
    for (list, code) in [("one-declined", 4), ("paid-twice", 4), ("of-two-kinds", 0)] {
        for given in ["@orders --with", "@orders/a.json --with", "@orders"] {
            let ran = verify(&format!("{given} @receipts-{list}.json --expect amount=50")).exits(code);
            assert!(!ran.err.contains("matches none"), "{ran:?}");
        }
    }
    let mut receipts = desk.json(&fixture("edges/among-others/receipts-paid-twice.json"));
    receipts[0] = json!(receipts[0].as_str().unwrap()[..300]);
    desk.write("cut.json", receipts.to_string());
    let receipts = desk.json(&fixture("edges/among-others/receipts-of-two-kinds.json"));
    let third = desk.json(&fixture("ap2/dispute.json"));
    desk.write("export.json", json!({ "receipts": receipts, "third": third }).to_string());
    verify("@orders --with export.json").says("matches none");
    verify("@orders --with cut.json").exits(1).says("cut short");
}

#[test]
fn a_proof_outside_a_logs_headers_gets_a_result() {
    let desk = Desk::empty();
    let verify = |line: &str| verify_among_others(&desk, line);
    verify("@payment-in-body.har --key-file @sixth-keys.txt").exits(2).says("2 of 3");
    verify("@missed-challenge.har --key-file @sixth-keys.txt").exits(0);
    verify("@offer-in-body.har --any-signer").exits(0);

    let log = desk.text(&fixture("edges/among-others/three-at-once.txt"));
    let other = desk.text(&fixture("edges/among-others/two-networks.txt"));
    let payment = other.lines().find(|line| line.to_lowercase().contains("payment-signature")).unwrap();
    desk.write("log.txt", payment.replace("eyJ", "junk eyJ"));
    verify("log.txt --any-signer").exits(2);
    desk.write("log.txt", format!("X-PAYMENT: e yJ4NDAy\n{log}"));
    verify("log.txt --any-signer").says("of 4");
    let edited = desk.text(&fixture("samples/edited.json"));
    for (stray, words) in [(format!("[worker 2] {payment}"), "Permission to pay"), (edited, "failed")] {
        desk.write("log.txt", format!("{{ cut off\n{stray}\n{log}"));
        verify("log.txt --any-signer").says("of 4").says(words);
    }
}

#[test]
fn receipts_reach_their_purchase_from_any_folder_line_or_list() {
    let receipts = Desk::empty().json(&fixture("edges/among-others/receipts-paid-twice.json"));
    let all = receipts.as_array().unwrap();
    let edited = Desk::empty().json(&fixture("samples/edited.json"));
    let line = json!({ "receipts": receipts });
    for (elsewhere, code) in [
        (format!("{line}\n{line}\n"), 3),
        (json!([&edited, all[0], all[1]]).to_string(), 2),
        (json!([all[0], all[1], &edited]).to_string(), 1),
    ] {
        let desk = Desk::empty();
        for name in ["a.json", "b.json"] {
            desk.write(
                &format!("set/orders/{name}"),
                desk.text(&fixture(&format!("edges/among-others/orders/{name}"))),
            );
        }
        desk.write("set/orders/first.jwt", all[0].as_str().unwrap());
        desk.write("set/psp/receipts.json", elsewhere);
        verify_among_others(&desk, "set --key-file @orders-keys.json").exits(code);
    }
    let desk = Desk::empty();
    desk.write("first.jwt", all[0].as_str().unwrap());
    let line =
        "first.jwt --with @orders/a.json --with @receipts-paid-twice.json --key-file @orders-keys.json";
    verify_among_others(&desk, line).exits(3).says("several purchases");
}

#[test]
fn a_payment_is_found_however_a_log_or_a_body_wraps_it() {
    let desk = Desk::empty();
    let mut har = desk.json(&fixture("edges/among-others/payment-in-body.har"));
    har["log"]["entries"].as_array_mut().unwrap().retain(|entry| entry["request"]["postData"].is_object());
    let call = har["log"]["entries"][0]["request"]["postData"]["text"].as_str().unwrap().to_owned();
    desk.write("set/only-bodies.har", har.to_string());
    desk.write("set/a.json", desk.text(&fixture("samples/allowed.json")));
    desk.run("verify set --any-signer").exits(2);

    let log = desk.text(&fixture("edges/among-others/three-at-once.txt"));
    let as_text = json!({ "body": call });
    for line in
        [format!("POST /tools/{{name}} {call}"), format!(r#"{{"body":[{call}]}}"#), as_text.to_string()]
    {
        desk.write("log.txt", format!("{log}\n{line}\n"));
        desk.run("verify log.txt --any-signer").exits(2).says("of 4");
    }
    let mandate = desk.text(&fixture("ap2/checkout-forged.sdjwt"));
    let in_base64 = |text: &str| {
        desk.write("plain.txt", text);
        desk.shell("base64 < plain.txt").out
    };
    for line in [
        format!(r#"{{"call":{call},"cut":"#),
        format!(r#"{{"emoji":"\ud83d","call":{call}}}"#),
        format!(r#"{{"success":true,"transaction":"","network":"base","call":{call}}}"#),
        format!("INFO mandate: {mandate}"),
        format!(
            "response=eyJhbGciOiJub25lIn0.{}.c2ln",
            in_base64(&json!({ "vp_token": mandate.trim() }).to_string())
                .replace(['\n', '='], "")
                .replace('/', "_")
        ),
        in_base64(&mandate),
        json!({ &call: "settled" }).to_string(),
        format!("org.springframework.web: {}< HTTP/1.1 200 OK", in_base64(&mandate)),
        format!("GET /framework/eyJhbGciOiJub25lIn0.e30.x/{}", in_base64(&call).replace('\n', "")),
        in_base64(&format!("{:#}", serde_json::from_str::<Value>(&call).unwrap())),
        format!("level=info body={}", json!(call)),
        format!("level=info msg={}", json!(format!("sending [{call}]"))),
        format!("GET /pay?call={} 200", call.replace('"', "%22").replace(' ', "%20")),
        format!("GET /pay?call={}&a=1", call.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>()),
    ] {
        desk.write("log.txt", format!("{log}\n{line}\n"));
        desk.run("verify log.txt --any-signer").says("of 4");
    }
    fs::remove_file(desk.path("set/only-bodies.har")).unwrap();
    for start in ["[worker 2]", "<134>1", "httpx INFO"] {
        desk.write("set/other.log", format!("{start} {call}"));
        desk.run("verify set --any-signer").exits(1);
    }
    let dispute = desk.text(&fixture("ap2/dispute-foreign-receipt.json"));
    har["log"]["entries"][0]["request"]["postData"]["text"] = json!(dispute);
    desk.write("dispute.har", har.to_string());
    desk.run("verify dispute.har --key-file FIXTURES/ap2/jwks.json").exits(2);
}

#[test]
fn no_ap2_file_hides_another_proof_or_payment() {
    let desk = Desk::empty();
    let keys = "--key-file FIXTURES/ap2/jwks.json";
    let receipt = desk.text(&fixture("ap2/payment-receipt.jwt"));
    desk.write("mixed.json", json!([receipt, desk.json(&fixture("samples/edited.json"))]).to_string());
    desk.run(&format!("verify mixed.json {keys}")).exits(3).says("another proof");
    let files = ["payment-at-cap.sdjwt", "payment-three-hops.sdjwt", "checkout.sdjwt", "dispute.json"];
    let files = files.map(|name| format!("FIXTURES/ap2/{name}")).join(" ");
    desk.run(&format!("verify {files} {keys}")).exits(0).says("3 of 3");
}

#[test]
fn no_payment_in_a_task_goes_unchecked() {
    let desk = Desk::empty();
    let har = desk.json(&fixture("edges/among-others/payment-in-body.har"));
    let bodies = har["log"]["entries"].as_array().unwrap().iter();
    let call = bodies.filter_map(|entry| entry["request"]["postData"]["text"].as_str()).next().unwrap();
    let forged = serde_json::from_str::<Value>(call).unwrap()["params"]["_meta"]["x402/payment"].clone();
    let message = |payment: &Value| json!({ "metadata": { "x402.payment.payload": payment } });
    desk.write("task.json", json!({ "history": [message(&forged)] }).to_string());
    desk.run("verify task.json --any-signer").exits(2);
    desk.write("task.json", json!({ "result": { "task": { "history": [message(&forged)] } } }).to_string());
    desk.run("verify task.json --any-signer").exits(2);

    let mut like_a_challenge = forged.clone();
    like_a_challenge["accepts"] = json!([]);
    desk.write("task.json", message(&like_a_challenge).to_string());
    desk.run("verify task.json --any-signer").exits(2);

    let genuine = desk.json(&fixture("x402/payment.json"));
    for (artifact, code) in [(&genuine, 0), (&forged, 3)] {
        let task = json!({ "status": { "message": message(&genuine) }, "artifacts": [{ "data": artifact }] });
        desk.write("task.json", task.to_string());
        desk.run("verify task.json --any-signer").exits(code);
    }
    for member in ["retry", "extensions"] {
        let mut row = genuine.clone();
        row[member]["other"] = forged.clone();
        desk.write("row.json", row.to_string());
        desk.run("verify row.json --any-signer").exits(3).says("another proof");
    }
    let challenge = desk.json(&fixture("x402/required-v1.json"));
    desk.write(
        "with.json",
        json!({ "metadata": { "x402.payment.required": challenge }, "other": forged }).to_string(),
    );
    desk.run("verify FIXTURES/x402/payment-v1.b64.txt --with with.json --any-signer")
        .exits(3)
        .says("another proof");
}

#[test]
fn a_payment_that_a_log_has_mangled_is_named() {
    let desk = Desk::empty();
    let log = desk.text(&fixture("edges/among-others/three-at-once.txt"));
    let payment = desk.json(&fixture("x402/payment.json"));
    let line = payment.to_string();
    let prefixed = format!("{payment:#}").lines().map(|line| format!("data: {line}\n")).collect();
    let encoded = desk.text(&fixture("x402/payment.b64.txt"));
    let cut = format!("[worker] {}", &encoded[..(encoded.len() - 12) / 4 * 4 + 1]);
    let run_on = format!("GET /pay/{}.json", encoded.trim().trim_end_matches('='));
    let of_python = line.replace("validBefore", "valid_before").replace('"', "'");
    let of_contract = desk.json(&fixture("x402/contract-wallet.json")).to_string().replace('"', "'");
    let transaction = format!("Ag{}", "A".repeat(84) + &"+kq7ZtR4mWc0xBn81LsVdE5yHu2GaJ".repeat(12));
    let on_solana =
        json!({ "x402Version": 1, "network": "solana", "payload": { "transaction": transaction } });
    let folded = |end| line.as_bytes().chunks(75).map(String::from_utf8_lossy).collect::<Vec<_>>().join(end);
    for mangled in [
        folded("\n"),
        folded("=\r\n"),
        folded("'\n  b'"),
        format!("x402Version=1 payload.paymentGroup.0={transaction}"),
        on_solana.to_string().replace('"', "'"),
        on_solana.to_string().replace('+', r"\u002B").replace('"', r#""""#),
        on_solana.to_string().replace("transaction", "signedTxBlob").replace('"', "'"),
        line.replace('"', r"\x22"),
        line.replace('"', r#""""#),
        line[..line.len() - 1].into(),
        prefixed,
        cut,
        of_contract,
        of_python,
        run_on,
    ] {
        desk.write("log.txt", format!("{log}\n{mangled}\n"));
        desk.run("verify log.txt --any-signer").exits(1).says("cut short, damaged or escaped");
    }
    let lines: Vec<_> = encoded.trim().as_bytes().chunks(76).map(String::from_utf8_lossy).collect();
    desk.write("log.txt", format!("{log}\n[worker] {}\n", lines.join("\n004e: ")));
    desk.run("verify log.txt --any-signer").says("of 4").says("Permission to pay");
}

#[test]
fn the_other_form_of_a_signature_does_not_part_a_mandate_from_its_receipt() {
    let desk = Desk::empty();
    let line =
        "@respelt/a.json --with @respelt/receipts.json --key-file @respelt/keys.json --expect amount=50";
    verify_among_others(&desk, line).exits(4).says("reports an error");
}

#[test]
fn nor_does_another_order_of_its_disclosures_and_receipts_that_are_left_over_are_named() {
    let line = "@reordered/checkout.sdjwt --with @reordered/receipts.json --key-file @reordered/keys.json --expect amount=50";
    verify_among_others(&Desk::empty(), line).exits(4).says("reports an error").says("also holds receipts");
}

#[test]
fn a_checkout_under_another_mandate_of_the_same_token_does_not_meet_a_reference() {
    verify_among_others(&Desk::empty(), "@siblings/purchase.json --key-file @siblings/keys.json")
        .exits(2)
        .says("another open mandate");
}

#[test]
fn a_proof_that_curl_has_written_into_is_read_and_one_with_another_cut_is_named() {
    let desk = Desk::empty();
    let log = desk.text(&fixture("edges/among-others/three-at-once.txt"));
    let payment = desk.json(&fixture("x402/payment.json")).to_string();
    let in_signature = payment.find("\"signature\"").unwrap() + 70;
    let receipt = json!({ "receipt": desk.text(&fixture("ap2/payment-receipt.jwt")) }).to_string();
    let mandate = json!({ "mandate": desk.text(&fixture("ap2/direct-payment.sdjwt")) }).to_string();
    let in_mandate = (40..mandate.len() - 40).step_by(90).map(|place| mandate.split_at(place));
    let encoded = json!({ "paymentHeader": desk.text(&fixture("x402/payment.b64.txt")).trim() }).to_string();
    let in_encoded = (41..encoded.len() - 40).step_by(45).map(|place| encoded.split_at(place));
    let in_name = payment.find("validBefore").unwrap() + 5;
    let others = [payment.split_at(in_signature), payment.split_at(in_name), receipt.split_at(40)];
    for (start, end) in in_mandate.chain(in_encoded).chain(others) {
        desk.write(
            "log.txt",
            format!("{log}\n{start}* Connection #0 to host shop.example left intact\n{end}"),
        );
        desk.run("verify log.txt --any-signer").says("of 4");
        desk.write("log.txt", format!("{log}\n{start}[worker 2] done.\n{end}"));
        let results = desk.run("verify log.txt --any-signer --json");
        assert!(results.out.lines().count() > 3 && results.code != 0, "{results:?}");
    }
}

#[test]
fn a_payment_that_was_appended_in_another_encoding_is_named() {
    let desk = Desk::empty();
    let log = desk.text(&fixture("edges/among-others/three-at-once.txt"));
    let later = desk.text(&fixture("x402/payment.header.txt"));
    desk.write("log.txt", utf16(&format!("{log}{later}")));
    desk.run("verify log.txt --any-signer").exits(0);
    let mandate = json!({ "mandate": desk.text(&fixture("ap2/direct-payment.sdjwt")) }).to_string();
    let after_utf8 = [&later, &mandate].map(|later| [log.clone().into_bytes(), utf16(later)]);
    for mixed in after_utf8.into_iter().chain([[utf16(&log), later.into_bytes()]]) {
        desk.write("log.txt", mixed.concat());
        desk.run("verify log.txt --any-signer").exits(1).says("another encoding");
    }
    let challenge = desk.text(&fixture("x402/required.curl-i.txt"));
    desk.write("402.txt", [challenge.as_bytes(), &utf16(&mandate)[2..]].concat());
    desk.run("verify FIXTURES/x402/payment.json --with 402.txt --any-signer").exits(3).says("another proof");
}

#[test]
fn a_proof_in_a_challenge_that_nobody_paid_gets_a_result() {
    let desk = Desk::empty();
    let mandate = desk.text(&fixture("ap2/direct-payment.sdjwt"));
    desk.write("402.json", json!({ "x402Version": 2, "accepts": [], "error": mandate.trim() }).to_string());
    let challenge = desk.shell("base64 < 402.json").out.replace('\n', "");
    let log = desk.text(&fixture("edges/among-others/three-at-once.txt"));
    desk.write("log.txt", format!("{log}\nPAYMENT-REQUIRED: {challenge}\n"));
    desk.run("verify log.txt --any-signer").says("of 4");
}

#[test]
fn a_supplied_file_of_another_format_is_named_as_unchecked() {
    let line = "verify FIXTURES/x402/payment.json --any-signer --with FIXTURES/ap2/over-cap.sdjwt";
    Desk::empty().run(line).says("over-cap.sdjwt holds something that this proof cannot use");
}
