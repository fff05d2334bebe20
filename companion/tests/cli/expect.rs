//! `capsule verify --expect`.

use crate::support::{Desk, Ran};

fn verify(sample: &str, flags: &str) -> Ran {
    Desk::empty().run(&format!(
        "verify FIXTURES/samples/{sample}.json --key-file FIXTURES/samples/sample-key.txt {flags}"
    ))
}

#[test]
fn values_are_compared_by_meaning_and_a_mismatch_is_named() {
    for (name, same, other) in [
        ("payee", "0x5A1E5A1E5A1E5A1E5A1E5A1E5A1E5A1E5A1E5A1E", "data.example.com"),
        ("amount", "$0.250", "0.25EUR"),
        ("task", "market-report-7", "market-report-70"),
        ("agent", "research-agent", "research"),
        ("chain", "eip155:8453", "base-sepolia"),
        ("asset", "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "DAI"),
        ("asset", "usdc", "0x036CbD53842c5426634e7929541eC2318f3dCF7e"),
    ] {
        verify("allowed", &format!("--expect {name}={same}")).exits(0).says("As you expected");
        verify("allowed", &format!("--expect {name}={other}")).exits(4).says(&format!("The {name} is"));
    }
    for wrong in ["amount=0,25", "payee=0x5a1e", "price=1", "task="] {
        verify("allowed", &format!("--expect {wrong}")).exits(1);
    }
    assert_eq!(verify("edited", "--json --expect amount=4.25").exits(2).json()["as_expected"], false);
}

#[test]
fn test_money_counts_as_paid_only_where_its_chain_or_contract_is_named() {
    let asset =
        verify("settled", "--json").json()["summary"]["payment"]["asset"].as_str().unwrap().to_owned();
    for (expected, code) in [
        ("amount=12.5", 4),
        ("asset=USDC", 4),
        ("chain=base", 4),
        ("chain=anvil", 0),
        (&format!("asset={asset}"), 0),
    ] {
        verify("settled", &format!("--require-paid --expect {expected}")).exits(code);
    }
}

#[test]
fn beside_a_receipt_a_payment_for_more_than_the_price_meets_no_amount() {
    let desk = Desk::new();
    for (amount, code) in [("0.05", 4), ("1000", 4)] {
        desk.run(&format!("verify FIXTURES/edges/overpaid-v1.txt --any-signer --expect amount={amount}"))
            .exits(code);
    }
}

#[test]
fn x402_and_ap2_meet_what_they_sign_and_nothing_else() {
    let desk = Desk::new();
    for (file, expected, code) in [
        ("x402/payment.json", "amount=0.050", 0),
        ("x402/payment.json", "amount=0.5", 4),
        ("x402/payment.json", "task=t", 4),
        ("edges/wrong-domain.json", "amount=5000", 4),
        ("edges/test-money.json", "amount=5000", 4),
        ("edges/test-money.json", "amount=5000 --expect chain=base-sepolia", 0),
        ("edges/never-valid.json", "amount=5000", 4),
        ("edges/never-valid-at-the-limit.json", "amount=0.05", 4),
        ("edges/paid.json --key-file FIXTURES/edges/sixth-keys.pem", "payee=m_1", 0),
        ("edges/declined.json --key-file FIXTURES/edges/sixth-keys.pem", "payee=m_1", 4),
        ("edges/payee-by-name.sdjwt --key-file FIXTURES/edges/sixth-keys.pem", "payee=m_1", 4),
        ("ap2/direct-payment.sdjwt --key-file FIXTURES/ap2/jwks.json", "payee=m_117", 0),
        ("ap2/direct-payment.sdjwt --key-file FIXTURES/ap2/jwks.json", "payee=M_117", 4),
        ("ap2/direct-payment.sdjwt --key-file FIXTURES/ap2/jwks.json", "amount=61.53", 4),
    ] {
        let any = if file.contains("--key-file") { "" } else { " --any-signer" };
        desk.run(&format!("verify FIXTURES/{file}{any} --expect {expected}")).exits(code);
    }
}
