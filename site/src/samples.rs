//! The one-click samples. The capsules' key was discarded once they were made.

use std::sync::Arc;

use leptos::prelude::*;

use crate::{
    browser::files::Brought,
    input::{Demo, Input, Part},
};

macro_rules! fixture {
    ($path:literal) => {
        include_str!(concat!("../../fixtures/", $path))
    };
}

const CAPSULE_KEY: &str = fixture!("samples/sample-key.txt");

/// The name in `#sample=`, what it shows, the proof, and its signer's key.
const SAMPLES: [(&str, &str, &str, &str); 13] = [
    (
        "allowed",
        "An agent buys a small dataset, and its policy allows that.",
        fixture!("samples/allowed.json"),
        CAPSULE_KEY,
    ),
    (
        "denied",
        "A prompt injection tells the agent to pay a stranger. The policy refuses, and that refusal is what is proved.",
        fixture!("samples/denied.json"),
        CAPSULE_KEY,
    ),
    (
        "edited",
        "The allowed payment, with its amount edited from 0.25 to 4.25.",
        fixture!("samples/edited.json"),
        CAPSULE_KEY,
    ),
    (
        "forged",
        "A flawless capsule, but signed under a forger's own key.",
        fixture!("samples/forged.json"),
        CAPSULE_KEY,
    ),
    (
        "settled",
        "An agent meets an x402 price that needs approval. A person approves it, and a local test chain confirms the payment.",
        fixture!("samples/settled.json"),
        CAPSULE_KEY,
    ),
    (
        "x402",
        "An x402 payment, with the seller's signed offers and receipt.",
        fixture!("samples/x402.txt"),
        fixture!("x402/payee.txt"),
    ),
    (
        "ap2",
        "An AP2 mandate that lets an agent shop within limits, and the checkout that the agent approved.",
        fixture!("ap2/checkout.sdjwt"),
        fixture!("ap2/user.pem"),
    ),
    (
        "acl",
        "An evaluator's verdict on an ACL job, with its task and deliverable.",
        fixture!("acl/valid-approved/bundle.json"),
        "",
    ),
    (
        "peac",
        "A PEAC record of an access decision.",
        fixture!("receipts/peac/single.jws"),
        fixture!("receipts/peac/key.jwk.json"),
    ),
    (
        "signet",
        "A Signet receipt of a tool call.",
        fixture!("receipts/signet/v1.json"),
        fixture!("receipts/signet/agent.pub"),
    ),
    (
        "scopeblind",
        "A ScopeBlind gateway's refusal of a tool call.",
        fixture!("receipts/scopeblind/single.json"),
        fixture!("receipts/scopeblind/key.hex"),
    ),
    (
        "agent-receipts",
        "An Agent Receipt of a file that was read.",
        fixture!("receipts/agent-receipts/single.json"),
        fixture!("receipts/agent-receipts/key.pem"),
    ),
    (
        "eas",
        "An EAS off-chain attestation.",
        fixture!("receipts/eas/v2.json"),
        fixture!("receipts/eas/attester.txt"),
    ),
];

const ACL_DOCUMENTS: [(&str, &str); 2] = [
    ("task", fixture!("acl/valid-approved/taskspec.json")),
    ("deliverable", fixture!("acl/valid-approved/deliverable.json")),
];

/// A statement and its capsules, one a line. The last is the largest payment.
const MONTH: &str = fixture!("samples/month.jsonl");
const SIGNER: &str = "the sample issuer";

fn month(story: &'static str, text: &str) -> Arc<Input> {
    let demo = Demo { label: "Sample", story, signer: SIGNER, key: CAPSULE_KEY.into(), root: "" };
    Input::linked(Brought::of_bytes("month.jsonl", text.as_bytes()), Some(demo))
}

pub fn named(wanted: &str) -> Option<Arc<Input>> {
    match wanted {
        "month" => Some(month("A month's capsules, with the issuer's signed statement.", MONTH)),
        "month-cut" => {
            let (all_but_last, _) = MONTH.trim_end().rsplit_once('\n')?;
            Some(month("The same month, with its largest payment left out.", all_but_last))
        }
        _ => one_proof(wanted),
    }
}

fn one_proof(wanted: &str) -> Option<Arc<Input>> {
    let (name, story, text, key) = SAMPLES.into_iter().find(|(name, ..)| *name == wanted)?;
    let is_acl = name == "acl";
    let root = if is_acl { fixture!("samples/acl-root.txt").trim() } else { "" };
    let demo = Demo { label: "Sample", story, signer: SIGNER, key: key.into(), root };
    let file = format!("{name}.{}", if text.starts_with('{') { "json" } else { "txt" });
    let input = Input::linked(Brought::of_bytes(&file, text.as_bytes()), Some(demo));
    let documents = ACL_DOCUMENTS.into_iter().filter(|_| is_acl);
    input.supplied.set_value(
        documents
            .map(|(name, text)| Part {
                kind: name.into(),
                is_replaceable: false,
                file: Brought::of_bytes(name, text.as_bytes()),
            })
            .collect(),
    );
    Some(input)
}
