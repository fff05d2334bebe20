//! A proof that lies inside a log, a body or another proof does not go unseen.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Desk, fixture, utf16, verify_among_others};

#[test]
fn a_program_that_holds_a_sample_is_passed_over() {
    let desk = Desk::empty();
    let sample = desk.text(&crate::support::fixture("edges/among-others/retry.txt"));
    desk.write("set/engine.wasm", format!("\0asm\n{sample}"));
    desk.write("set/a.json", desk.text(&crate::support::fixture("samples/allowed.json")));
    desk.run("audit set --key-file FIXTURES/samples/sample-key.txt").exits(0).says("a WebAssembly module");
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
fn a_payment_that_is_in_a_header_too_is_still_held_to_the_terms_beside_it() {
    for file in ["terms-in-body.har", "task-beside-headers.txt", "encoded-payment-to-other.har"] {
        Desk::empty().run(&format!("verify FIXTURES/edges/{file} --any-signer")).exits(2).says("terms");
    }
}

#[test]
fn a_task_in_an_answer_counts_once() {
    let audit = Desk::empty().run("audit FIXTURES/edges/task-in-body.har --any-signer --json").json();
    assert_eq!(audit["proofs"].as_array().unwrap().len(), 1);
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
