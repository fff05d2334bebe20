//! What a capsule says: who, what, when, under which policy and with which result.

use serde::Serialize;

use super::{
    bundle::{Bundle, Receipt},
    execution::{self, Execution},
    steps::{self, Step},
    structure::Capsule,
};
use crate::{
    Decision, Time,
    check::{Fact, is_placeholder},
    report::Findings,
    request::host_of,
    text::{abbreviate, clip},
};

/// The payment that a proof is about. An audit bundle on its own lacks what only the request says.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Payment {
    /// What was decided.
    pub decision: Decision,
    /// Who asked.
    pub agent: String,
    /// When it was decided.
    pub time: Time,
    /// The amount in US dollars, as a decimal.
    pub amount_usd: Option<String>,
    /// The token to pay in.
    pub token: Option<String>,
    /// The chain to pay on.
    pub chain: Option<String>,
    /// The recipient's address in lower case, or else the endpoint's host.
    pub payee: Option<String>,
    /// The policy's own name.
    pub policy_id: Option<String>,
    /// The rule that decided.
    pub rule: Option<String>,
    /// Why it was denied.
    pub deny_code: Option<String>,
    /// The request's hash.
    pub request_hash: String,
    /// The policy's hash.
    pub policy_hash: String,
    /// Whether a seal covers the whole file.
    pub sealed: bool,
    /// The latest execution event of a sealed capsule.
    pub execution: Option<Execution>,
    /// From request to settlement.
    pub steps: Vec<Step>,
}

pub(super) fn describe(
    receipt: &Receipt<'_>,
    capsule: Option<&Capsule<'_>>,
    bundle: Option<&Bundle<'_>>,
) -> Findings {
    let request = capsule.map(|capsule| &capsule.request);
    let short = |text: &str| clip(text, 200);
    let sealed = capsule.zip(bundle).filter(|(capsule, _)| capsule.is_sealed());
    let history =
        sealed.and_then(|(capsule, bundle)| execution::history(capsule, bundle).ok()).unwrap_or_default();
    let payment = Payment {
        decision: receipt.decision,
        agent: short(receipt.agent_id),
        time: receipt.issued_at,
        amount_usd: request.map(|request| short(&request.amount.value)),
        token: request.map(|request| short(&request.token)),
        chain: request.map(|request| short(&request.chain)),
        payee: request.map(|request| short(&request.payee())),
        policy_id: capsule.and_then(|capsule| capsule.policy.as_ref()).map(|policy| short(&policy.policy_id)),
        rule: capsule.and_then(|capsule| capsule.outer.decision.matched_rule).map(short),
        deny_code: receipt.deny_code.filter(|_| receipt.decision != Decision::Allow).map(short),
        request_hash: short(receipt.request_hash),
        policy_hash: short(receipt.policy_hash),
        sealed: sealed.is_some(),
        execution: history.last().map(|(_, latest)| latest.clone()),
        steps: steps::of(receipt, capsule, bundle, &history),
    };
    Findings {
        claim: Some(claim(&payment, capsule)),
        facts: facts(&payment, capsule),
        notes: notes(receipt, &payment, capsule),
        payment: Some(payment),
        ..Findings::default()
    }
}

fn claim(payment: &Payment, capsule: Option<&Capsule<'_>>) -> String {
    let Payment { agent, time, .. } = payment;
    let verb = match payment.decision {
        Decision::Allow => "was allowed",
        Decision::Deny => "was not allowed",
        Decision::RequiresHuman => "needed a person's approval",
    };
    let Some(request) = capsule.map(|capsule| &capsule.request) else {
        return format!("agent {agent} {verb} to make a payment on {}", time.readable());
    };
    let address = request.to.recipient.as_deref().map(abbreviate);
    let payee = match (request.to.endpoint.as_deref().and_then(host_of), address) {
        (Some(host), Some(address)) => format!("{} ({address})", clip(host, 80)),
        (_, address) => address.unwrap_or_else(|| clip(&request.payee(), 80)),
    };
    format!(
        "agent {agent} {verb} to pay {} USD to {payee} on {}",
        clip(&request.amount.value, 48),
        time.readable()
    )
}

fn facts(payment: &Payment, capsule: Option<&Capsule<'_>>) -> Vec<Fact> {
    let request = capsule.map(|capsule| &capsule.request);
    let amount = request.map(|it| format!("{} USD, in {} on {}", &*it.amount.value, &*it.token, &*it.chain));
    let purpose = request.map(|it| format!("{}, task {}", it.intent.replace('_', " "), &*it.task_id));
    let policy =
        payment.policy_id.clone().unwrap_or_else(|| format!("the one with hash {}", payment.policy_hash));
    let rows = [
        ("Agent", Some(payment.agent.as_str())),
        ("Amount", amount.as_deref()),
        ("Payee", request.and_then(|request| request.to.recipient.as_deref())),
        ("Endpoint", request.and_then(|request| request.to.endpoint.as_deref())),
        ("Token contract", request.and_then(|request| request.to.token_contract.as_deref())),
        ("Purpose", purpose.as_deref()),
        ("Policy", Some(&policy)),
        ("Rule", payment.rule.as_deref()),
        ("Deny code", payment.deny_code.as_deref()),
    ];
    rows.into_iter().filter_map(|(label, value)| Some(Fact::new(label, value?))).collect()
}

fn notes(receipt: &Receipt<'_>, payment: &Payment, capsule: Option<&Capsule<'_>>) -> Vec<String> {
    let mut notes = Vec::new();
    if is_placeholder(receipt.signature.signature_hex) {
        notes.push("The receipt's signature is one digit repeated: a placeholder, not a signature.".into());
    }
    if let Some(expiry) = receipt.expires_at {
        notes.push(format!(
            "The receipt gives its own expiry as {}. No verdict depends on the clock.",
            expiry.0.readable()
        ));
    }
    let Some(Capsule { outer, request, policy, .. }) = capsule else {
        notes.push(
            "An audit bundle holds neither the request nor the policy. Ask for the capsule to see them."
                .into(),
        );
        return notes;
    };
    let caps = policy.as_ref().and_then(|policy| policy.caps(request, payment.time).ok()).unwrap_or_default();
    if payment.decision == Decision::Allow && caps.iter().any(crate::policy::budget::Cap::is_cumulative) {
        notes.push(
            "Earlier spending is not in this capsule. Audit the whole set to check the cumulative caps."
                .into(),
        );
    }
    if outer.audit.checkpoint.is_some() {
        notes.push("The checkpoint is a mock: it anchors nothing on any chain.".into());
    }
    let transfer = payment.execution.as_ref().and_then(|execution| execution.transfer.as_ref());
    if transfer.is_some() && request.to.token_contract.is_none() {
        notes.push(format!(
            "The request asks for {}, but names no token contract. Check that the transfer is in that token and \
             worth the amount.",
            &*request.token
        ));
    }
    notes
}
