//! Each message, receipt and supplied file goes with its own proof, and no other.

use serde_json::json;

use crate::support::{Desk, fixture, verify_among_others};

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
fn a_payment_that_fits_no_challenge_is_held_to_one_that_is_unpaid() {
    let verify = |name| Desk::empty().run(&format!("verify FIXTURES/edges/{name}.har --any-signer"));
    for name in [
        "dearer-retry",
        "dearer-after-failure",
        "dearer-in-other-version",
        "dearer-after-web-page",
        "dearer-after-error",
        "dearer-overlapping",
    ] {
        verify(name).exits(2).says("does not hold");
    }
    verify("token-paid-again").exits(3);
    verify("other-payee-after-unsaved").exits(2);
    for name in [
        "challenge-not-saved",
        "refusal-not-saved",
        "challenge-as-web-page",
        "token-not-saved",
        "failure-not-saved",
        "first-not-saved",
        "paid-by-redirect",
        "twins-paid",
        "retry-paid",
    ] {
        verify(name).exits(0);
    }
}

#[test]
fn a_log_keeps_a_challenge_that_runs_on_from_a_body_and_lends_none_to_another_token() {
    for (name, code) in [
        ("bodies-run-on", 0),
        ("price-checked-twice", 3),
        ("usdc-after-other-token", 0),
        ("later-challenge-elsewhere", 3),
        ("edited-offer-run-on", 2),
        ("body-not-kept", 3),
    ] {
        Desk::empty().run(&format!("verify FIXTURES/edges/{name}.txt --any-signer")).exits(code);
    }
}
