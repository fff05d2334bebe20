//! A payment's way from request to settlement.

use serde::Serialize;

use super::{Payment, summary::denial};
use crate::{
    formats::sbo3l::{
        SignedDecision,
        bundle::{Bundle, HUMAN_APPROVED, REQUEST_RECEIVED},
        execution::{Authorization, Execution, ExecutionState},
        replay::Replayed,
        structure::Capsule,
    },
    policy::{Decision, chain::Chain},
    text::{abbreviate, clip},
    time::Time,
};

/// One thing that happened to a payment.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Step {
    /// A word or two.
    pub title: &'static str,
    /// When, if that is recorded.
    #[cfg_attr(test, ts(type = "string | null"))]
    pub time: Option<Time>,
    /// What happened.
    pub detail: String,
    /// `false` for a claim that anyone could have written.
    pub signed: bool,
    /// The transaction at a known chain's block explorer. It is built from checked parts, never copied.
    pub link: Option<String>,
}

fn step(title: &'static str, time: Option<Time>, detail: &str) -> Step {
    Step { title, time, detail: clip(detail, 700), signed: true, link: None }
}

pub(super) fn of(decision: &SignedDecision<'_>, payment: &Payment) -> Vec<Step> {
    let bundle = decision.bundle();
    let received =
        bundle.and_then(|bundle| bundle.earlier_events().find(|event| event.kind == REQUEST_RECEIVED));
    let mut steps = vec![step("Requested", received.map(|event| event.ts), &format!("by {}", payment.agent))];
    if let Some(answer) = bundle.and_then(Bundle::human_answer) {
        let reason = answer.metadata.text("/reason").map_or_default(|reason| format!(": {reason}"));
        let beyond =
            if decision.replayed == Some(Replayed::ApprovedOverBudget) { "over budget " } else { "" };
        let title = if answer.kind == HUMAN_APPROVED { "Approved" } else { "Rejected" };
        steps.push(step(
            title,
            Some(answer.ts),
            &format!("{beyond}by {}, as the issuer states{reason}", answer.actor),
        ));
    }
    let (title, why) = match payment.decision {
        Decision::Allow => (
            "Allowed",
            payment.rule.as_ref().map_or("under the policy".into(), |rule| format!("by the rule {rule}")),
        ),
        Decision::Deny => {
            let code = payment.deny_code.as_ref().map_or_default(|code| format!(" ({code})"));
            ("Denied", format!("because {}{code}", denial(decision, payment)))
        }
        Decision::RequiresHuman => ("Referred", "to a person".into()),
    };
    steps.push(step(title, Some(payment.time), &why));
    let mut authorizations = decision.history.iter().filter_map(|(_, it)| it.authorization.as_ref());
    steps.extend(authorizations.next_back().map(|authorization| of_authorization(authorization, payment)));
    steps.extend(decision.history.iter().map(|(time, execution)| of_execution(*time, execution, payment)));
    if let (Some(capsule), Decision::Allow, []) = (&decision.capsule, payment.decision, &decision.history[..])
    {
        steps.push(of_execution_block(capsule));
    }
    for evidence in &decision.seller {
        let title = if evidence.kind == "offer" { "Seller's offer" } else { "Seller's receipt" };
        steps.push(step(title, None, &evidence.detail));
    }
    steps
}

fn of_authorization(authorization: &Authorization, payment: &Payment) -> Step {
    let payer = payment.terms.as_ref().and_then(|terms| terms.payer);
    let payer = payer.map_or_default(|address| abbreviate(&address.to_string()));
    let until = Time::from_unix_seconds(authorization.valid_before);
    let is_too_long = until.is_none_or(|until| Some(until) > payment.expiry);
    let detail = format!(
        "The wallet {payer} signed exactly these terms, valid until {}{}. Its nonce is this receipt's hash, so the \
         decision came first and the token accepts only one such payment",
        until.map_or("a far date".into(), Time::readable),
        if is_too_long { ", which is after the request expired" } else { "" }
    );
    step("Payer signed", None, &detail)
}

fn of_execution(time: Time, execution: &Execution, payment: &Payment) -> Step {
    let (title, meaning) = match (execution.state, &execution.transfer) {
        (ExecutionState::NotSubmitted, _) => ("Not submitted", "nothing sent so far".into()),
        (ExecutionState::Simulated, _) => ("Simulated", "a mock run: no money moved".into()),
        (ExecutionState::Submitted, _) => ("Submitted", "sent, with the outcome not yet known".into()),
        // Terms name the asset already.
        (ExecutionState::Confirmed, Some(_)) if payment.terms.is_some() => {
            ("Confirmed", payment.outcome().unwrap_or_default())
        }
        (ExecutionState::Confirmed, Some(transfer)) => {
            ("Confirmed", format!("{}: {}", payment.outcome().unwrap_or_default(), transfer.describe()))
        }
        (ExecutionState::Failed | ExecutionState::Confirmed, _) => ("Failed", "ended without paying".into()),
    };
    let parts = [
        Some(meaning),
        (execution.executor != Execution::NO_EXECUTOR)
            .then(|| format!("through {}", clip(&execution.executor, 60))),
        execution.reference.as_ref().map(|reference| format!("reference {}", clip(reference, 80))),
        execution.tx_hash.as_ref().map(|hash| format!("transaction {}", abbreviate(hash))),
        execution.tx_hash_from_agent.then(|| "as the agent reported it".into()),
        execution.other_tx_hash.as_ref().map(|hash| format!("may have been paid by {}", abbreviate(hash))),
        execution.block_number.map(|block| format!("block {block}")),
    ];
    let mut detail = clip(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "), 600);
    if execution.state == ExecutionState::Confirmed {
        detail += ". The issuer signed this claim, and the verifier has not looked it up on the blockchain";
    }
    if let Some(evidence) = &execution.evidence {
        detail += &format!(". The issuer's note: {}", clip(evidence.trim_end_matches('.'), 300));
    }
    let link = execution
        .chain_id
        .zip(execution.tx_hash.as_ref())
        .and_then(|(id, hash)| Chain::Evm(id).transaction_link(hash));
    Step { link, ..step(title, Some(time), &detail) }
}

/// An execution that no event gives a state.
fn of_execution_block(capsule: &Capsule<'_>) -> Step {
    let execution = &capsule.outer.execution;
    let executor = &*execution.executor;
    let (title, detail) = match (&*execution.status, &*execution.mode) {
        // A capsule can be cut back to an earlier version, so this never says "not paid".
        ("not_called", _) => {
            ("Execution", format!("no execution recorded as of {}", capsule.outer.generated_at.readable()))
        }
        (status, "mock") => ("Mock execution", format!("{status} through {executor}: no money moved")),
        (status, _) => ("Execution claimed", format!("{status} through {executor}, with no confirmation")),
    };
    Step { signed: capsule.is_sealed(), ..step(title, None, &detail) }
}
