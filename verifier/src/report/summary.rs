//! What a capsule says, in words: who, what, when, under which policy, and what it does not show.

use super::Payment;
use crate::{
    check::{Fact, is_placeholder},
    formats::sbo3l::{
        SignedDecision,
        bundle::{Bundle, CLOCK_CORRECTED},
        replay::Replayed,
        structure::Capsule,
    },
    policy::{
        Decision,
        budget::Cap,
        engine::{
            AGENT_NOT_FOUND, AGENT_PAUSED, AGENT_REVOKED, BUDGET_EXCEEDED, FROZEN, PROVIDER_DENIED,
            RECIPIENT_DENIED,
        },
        explain::RuleResult,
        url::host_of,
    },
    text::{abbreviate, clip},
};

pub(super) fn clause(decision: &SignedDecision<'_>, payment: &Payment) -> String {
    let agent = &payment.agent;
    let time = payment.time.readable();
    let verb = match payment.decision {
        Decision::Allow => "was allowed",
        Decision::Deny => "was not allowed",
        Decision::RequiresHuman => "needed a person's approval",
    };
    let Some(Capsule { request, .. }) = &decision.capsule else {
        return format!("agent {agent} {verb} to make a payment on {time}");
    };
    let address = request.to.recipient.map(|address| abbreviate(&address.to_string()));
    let payee = match (request.to.endpoint.as_deref().and_then(host_of), address) {
        (Some(host), Some(address)) => format!("{} ({address})", clip(host, 80)),
        (_, address) => address.unwrap_or_else(|| clip(&request.payee(), 80)),
    };
    format!("agent {agent} {verb} to pay {} USD to {payee} on {time}", clip(&request.amount.value, 48))
}

pub(super) fn facts(decision: &SignedDecision<'_>, payment: &Payment) -> Vec<Fact> {
    let request = decision.capsule.as_ref().map(|capsule| &capsule.request);
    let terms = payment.terms.as_ref();
    let amount = match terms {
        Some(terms) => Some(format!("{} USD, as {}", terms.amount_usd, terms.describe())),
        None => request.map(|it| format!("{} USD, in {} on {}", &*it.amount.value, &*it.token, &*it.chain)),
    };
    let challenge = request.and_then(|request| request.x402_payload.as_ref()).filter(|_| terms.is_none());
    let contract = request.and_then(|request| request.to.token_contract).map(|address| address.to_string());
    let execution = payment.execution.as_ref();
    let paid_from = execution.and_then(|execution| execution.transfer.as_ref()?.paid_from);
    let policy =
        payment.policy_id.clone().unwrap_or_else(|| format!("the one with hash {}", payment.policy_hash));
    Fact::present([
        ("Agent", Some(payment.agent.clone())),
        ("Amount", amount),
        ("Provider asks", challenge.map(|it| format!("{} {}", &*it.amount, &*it.asset))),
        ("Units", terms.map(|it| format!("{}, with {} decimals", it.units, it.decimals))),
        ("Asset", terms.map(|terms| terms.asset.clone())),
        ("Chain id", terms.and_then(|terms| terms.chain_id).map(|id| id.to_string())),
        ("Payee", request.and_then(|request| request.to.recipient_as_written.clone())),
        ("Payer", paid_from.or(terms.and_then(|terms| terms.payer)).map(|address| address.to_string())),
        ("Transaction", execution.and_then(|execution| execution.tx_hash.clone())),
        ("Endpoint", request.and_then(|request| request.to.endpoint.as_deref()).map(Into::into)),
        ("Token contract", contract.filter(|_| terms.is_none())),
        ("Purpose", request.map(|it| format!("{}, task {}", it.intent.replace('_', " "), &*it.task_id))),
        ("Policy", Some(policy)),
        ("Rule", payment.rule.clone()),
        ("Deny code", payment.deny_code.clone()),
    ])
}

/// Why a payment was denied, to follow "because".
pub(super) fn denial(decision: &SignedDecision<'_>, payment: &Payment) -> String {
    let capsule = decision.capsule.as_ref();
    match (decision.replayed, payment.rule.as_deref(), payment.deny_code.as_deref()) {
        (Some(Replayed::Rejected), ..) => "a person rejected it".into(),
        (Some(Replayed::TooLarge), ..) => "its amount is larger than a cap allows".into(),
        (.., Some(BUDGET_EXCEEDED)) => "it would have exceeded a budget".into(),
        (_, None, Some(AGENT_NOT_FOUND)) => "the policy does not list this agent".into(),
        (_, None, Some(AGENT_REVOKED)) => "the agent's right to pay was revoked".into(),
        (_, None, Some(AGENT_PAUSED)) => "the agent was paused".into(),
        (_, None, Some(FROZEN)) => "all payments were frozen".into(),
        (_, None, Some(RECIPIENT_DENIED)) => "the policy forbids paying this recipient".into(),
        (_, None, Some(PROVIDER_DENIED)) => "the policy forbids paying this provider".into(),
        (_, None, None) => "no rule of the policy allows it".into(),
        (_, None, Some(code)) => format!("of the code {code}"),
        (_, Some(rule), code) => {
            let found = capsule
                .zip(decision.amount_as_read)
                .and_then(|(capsule, amount)| what_the_rule_found(capsule, amount));
            let code = code.map(|code| code.rsplit('.').next().unwrap_or(code).replace('_', " "));
            format!(
                "the policy's rule {rule} forbids it{}",
                found.or(code).map_or_default(|why| format!(": {why}"))
            )
        }
    }
}

/// The last value that the deciding rule read is the one that settled it.
fn what_the_rule_found(capsule: &Capsule<'_>, amount: f64) -> Option<String> {
    let rule = capsule.review()?.trace(amount).into_iter().find(|rule| rule.result == RuleResult::Matched)?;
    let (path, value) = rule.values.last()?;
    let (subject, property) = path.trim_start_matches("input.").split_once('.').unwrap_or_default();
    Some(match (subject, value.parse::<bool>()) {
        ("emergency", Ok(true)) => "all payments were frozen".into(),
        ("agent" | "provider" | "recipient", Ok(holds)) => {
            format!("the {subject} is {}{property}", if holds { "" } else { "not " })
        }
        _ => format!(
            "the {} is {value}",
            path.trim_start_matches("input.").replace(['.', '_'], " ").replace("usd", "in USD")
        ),
    })
}

pub(super) fn notes(decision: &SignedDecision<'_>, payment: Option<&Payment>) -> Vec<String> {
    let receipt = &decision.receipt;
    let mut notes = Vec::new();
    if is_placeholder(receipt.signature.signature_hex) {
        notes.push("The receipt's signature is one digit repeated: a placeholder, not a signature.".into());
    }
    if let Some(expiry) = receipt.expires_at {
        notes.push(format!(
            "The receipt gives its own expiry as {}. The verdict does not depend on today's date.",
            expiry.0.readable()
        ));
    }
    notes.extend(decision.bundle().into_iter().flat_map(notes_on_chain));
    match decision.capsule.as_ref().zip(payment) {
        Some((capsule, payment)) => notes.extend(notes_on_capsule(capsule, payment)),
        None => notes.push(
            "An audit bundle holds neither the request nor the policy. Ask for the capsule to see them."
                .into(),
        ),
    }
    notes
}

fn notes_on_chain(bundle: &Bundle<'_>) -> impl Iterator<Item = String> {
    let correction =
        bundle.chain.iter().map(|signed| &signed.event).rfind(|event| event.kind == CLOCK_CORRECTED);
    let correction = correction.map(|event| {
        format!(
            "The issuer's clock had run ahead, and was set back by {}. Earlier times here are too late.",
            event.ts.readable()
        )
    });
    let soft_caps = bundle.audit_event.event.soft_caps_exceeded();
    correction
        .into_iter()
        .chain(soft_caps.map(|text| format!("The issuer notes a soft cap: {}.", clip(text, 400))))
}

fn notes_on_capsule(capsule: &Capsule<'_>, payment: &Payment) -> Vec<String> {
    let mut notes = Vec::new();
    let review = capsule.review().filter(|_| payment.decision == Decision::Allow);
    if review
        .as_ref()
        .and_then(|review| review.caps(payment.time).ok())
        .is_some_and(|caps| caps.iter().any(Cap::is_cumulative))
    {
        notes.push(
            "This capsule does not show earlier spending. To check daily, monthly and other running caps, audit all of the issuer's capsules together."
                .into(),
        );
    }
    if review.as_ref().is_some_and(|review| !review.ignored_caps(payment.time).is_empty()) {
        notes.push(
            "It was decided by the earlier rules, which ignore some of the policy's budgets, such as those for all agents together."
                .into(),
        );
    }
    if let Some(challenge) = review.as_ref().and_then(|review| review.unpriced_challenge()) {
        let amount = clip(&challenge.amount, 80);
        let token = &*challenge.asset;
        notes.push(format!(
            "The provider asks for {amount} {token}. The policy has no price for that, and did not judge it."
        ));
    }
    if capsule.outer.audit.checkpoint.is_some() {
        notes.push("The checkpoint is a mock. It was never written to a blockchain.".into());
    }
    match payment.execution.as_ref().and_then(|execution| execution.transfer.as_ref()) {
        Some(_) if payment.paid.is_none() => {
            notes.push("The transfer is in a token that neither the verifier nor the policy knows, whatever it calls itself.".into());
        }
        Some(transfer) if transfer.paid_from.is_none() => {
            notes.push("The capsule does not say whose wallet made the transfer.".into())
        }
        _ => {}
    }
    notes
}
