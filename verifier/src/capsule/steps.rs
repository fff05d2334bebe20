//! A payment's way from request to settlement.

use serde::Serialize;

use super::{
    bundle::{Bundle, HUMAN_APPROVED, REQUEST_RECEIVED, Receipt},
    execution::{Execution, ExecutionState},
    structure::Capsule,
};
use crate::{Decision, Time, chains::Chain, text::clip};

/// The title of the step that stands where no execution is recorded.
pub(super) const NO_EXECUTION: &str = "Execution";

/// One thing that happened to a payment.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// A word or two.
    pub title: &'static str,
    /// When, if that is recorded.
    pub time: Option<Time>,
    /// What happened.
    pub detail: String,
    /// `false` for a claim that anyone could have written.
    pub signed: bool,
    /// The transaction at a known chain's block explorer. It is built from checked parts, never copied.
    pub link: Option<String>,
}

fn step(title: &'static str, time: Option<Time>, detail: &str) -> Step {
    Step { title, time, detail: clip(detail, 600), signed: true, link: None }
}

pub(super) fn of(
    receipt: &Receipt<'_>,
    capsule: Option<&Capsule<'_>>,
    bundle: Option<&Bundle<'_>>,
    history: &[(Time, Execution)],
) -> Vec<Step> {
    let received =
        bundle.and_then(|bundle| bundle.earlier_events().find(|event| event.kind == REQUEST_RECEIVED));
    let mut steps =
        vec![step("Requested", received.map(|event| event.ts), &format!("by {}", receipt.agent_id))];
    if let Some(answer) = bundle.and_then(Bundle::human_answer) {
        let reason = answer.metadata.text("/reason").map(|reason| format!(": {reason}")).unwrap_or_default();
        let title = if answer.kind == HUMAN_APPROVED { "Approved" } else { "Rejected" };
        steps.push(step(
            title,
            Some(answer.ts),
            &format!("by {}, as the issuer states{reason}", answer.actor),
        ));
    }
    let rule = capsule.and_then(|capsule| capsule.outer.decision.matched_rule);
    let (title, why) = match (receipt.decision, receipt.deny_code) {
        (Decision::Deny, Some(code)) => ("Denied", format!("with the code {code}")),
        (Decision::Deny, None) => ("Denied", "by the policy's default".into()),
        (Decision::Allow, _) => {
            ("Allowed", rule.map_or("under the policy".into(), |rule| format!("by the rule {rule}")))
        }
        (Decision::RequiresHuman, _) => ("Referred", "to a person".into()),
    };
    steps.push(step(title, Some(receipt.issued_at), &why));
    steps.extend(history.iter().map(|(time, execution)| of_execution(*time, execution)));
    if let (Some(capsule), Decision::Allow, []) = (capsule, receipt.decision, history) {
        steps.push(of_execution_block(capsule));
    }
    steps
}

fn of_execution(time: Time, execution: &Execution) -> Step {
    let (title, meaning) = match (execution.state, &execution.transfer) {
        (ExecutionState::NotSubmitted, _) => ("Not submitted", "nothing sent so far".into()),
        (ExecutionState::Simulated, _) => ("Simulated", "a mock run: no money moved".into()),
        (ExecutionState::Submitted, _) => ("Submitted", "sent, with the outcome not yet known".into()),
        (ExecutionState::Confirmed, Some(transfer)) => ("Confirmed", format!("paid {}", transfer.describe())),
        (ExecutionState::Failed | ExecutionState::Confirmed, _) => ("Failed", "ended without paying".into()),
    };
    let parts = [
        Some(meaning),
        Some(format!("through {}", clip(&execution.executor, 60))).filter(|_| execution.executor != "none"),
        execution.reference.as_ref().map(|reference| format!("reference {}", clip(reference, 80))),
        execution.tx_hash.as_ref().map(|hash| format!("transaction {hash}")),
        execution.block_number.map(|block| format!("block {block}")),
    ];
    let mut detail = clip(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "), 480);
    if execution.state == ExecutionState::Confirmed {
        detail += ". This is the issuer's signed statement; the verifier does not ask the chain";
    }
    let link = execution
        .chain_id
        .zip(execution.tx_hash.as_ref())
        .and_then(|(id, hash)| Chain::transaction_link(id, hash));
    Step { link, ..step(title, Some(time), &detail) }
}

/// An execution that no event gives a state.
fn of_execution_block(capsule: &Capsule<'_>) -> Step {
    let execution = &capsule.outer.execution;
    let (title, detail) = match (&*execution.status, &*execution.mode) {
        // A capsule can be cut back to an earlier version, so this never says "not paid".
        ("not_called", _) => {
            (NO_EXECUTION, format!("no execution recorded as of {}", capsule.outer.generated_at.readable()))
        }
        (status, "mock") => {
            ("Mock execution", format!("{status} through {}: no money moved", &*execution.executor))
        }
        (status, _) => {
            ("Execution claimed", format!("{status} through {}, with no confirmation", &*execution.executor))
        }
    };
    Step { signed: capsule.is_sealed(), ..step(title, None, &detail) }
}
