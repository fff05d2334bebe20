//! What the flags say of an execution, with what they leave out carried over from the latest event.

use anyhow::{Result, bail};
use capsule_verifier::{Execution, ExecutionState, internals::Booked};

use crate::args::Record;

/// The transaction that the flags name, or else the one on record.
pub fn transaction(args: &Record, booked: &Booked) -> Option<String> {
    args.tx.map(|hash| hash.to_string()).or_else(|| booked.execution.as_ref()?.tx_hash.clone())
}

/// Whether it was the agent that put that transaction on record. It could report anyone's.
pub fn is_agents_word(args: &Record, booked: &Booked) -> bool {
    args.tx.is_none() && booked.execution.as_ref().is_some_and(|latest| latest.tx_hash_from_agent)
}

/// Whether the flags say that it was sent, beyond naming a transaction.
pub fn says_sent(args: &Record) -> bool {
    let has_text = args.executor.is_some() || args.reference.is_some() || args.evidence.is_some();
    args.state
        .map_or(has_text, |state| matches!(state, ExecutionState::Submitted | ExecutionState::Confirmed))
}

pub fn says_sent_without_hash(args: &Record) -> bool {
    says_sent(args) && args.tx.is_none()
}

/// Whether the operator may have paid in a transaction that was never named.
pub fn has_unnamed_transfer(args: &Record, booked: &Booked) -> bool {
    booked.operator.has_unnamed_transfer() || says_sent_without_hash(args)
}

/// Whether the flags ask a node, and state nothing of their own.
fn only_asks(args: &Record) -> bool {
    args.rpc.is_some() && args.tx.is_none() && !says_sent(args)
}

pub fn chain_id(args: &Record, booked: &Booked) -> Result<Option<u64>> {
    let chain = booked.request.chain();
    match (chain.id(), args.chain_id) {
        (Some(known), Some(given)) if known != given => {
            bail!("the request's chain, {chain}, has the id {known}, not {given}")
        }
        (known, given) => Ok(known.or(given).or_else(|| booked.execution.as_ref()?.chain_id)),
    }
}

pub fn execution(args: &Record, booked: &Booked) -> Result<Execution> {
    let latest = booked.execution.as_ref();
    // A simulation's reference is not the real job's.
    let real =
        latest.filter(|latest| latest.state != ExecutionState::Simulated || args.state == Some(latest.state));
    let executor =
        args.executor.as_ref().map(|name| name.to_lowercase()).or_else(|| Some(latest?.executor.clone()));
    let tx_hash = transaction(args, booked);
    Ok(Execution {
        state: args.state.unwrap_or(ExecutionState::Submitted),
        executor: executor.unwrap_or(Execution::NO_EXECUTOR.into()),
        reference: args.reference.clone().or_else(|| real?.reference.clone()),
        evidence: args.evidence.clone(),
        chain_id: chain_id(args, booked)?.filter(|_| tx_hash.is_some()),
        tx_hash,
        tx_hash_from_agent: is_agents_word(args, booked),
        agents_word_only: only_asks(args) && latest.is_some_and(|latest| latest.agents_word_only),
        ..Execution::default()
    })
}

/// A transaction that was refused is only noted beside the one on record, or the next run would act on a slip.
pub fn execution_beside(args: &Record, booked: &Booked) -> Result<Execution> {
    let stated = Execution { state: ExecutionState::Submitted, ..execution(args, booked)? };
    let latest = booked.execution.clone().unwrap_or_default();
    Ok(Execution {
        other_tx_hash: stated.tx_hash.clone(),
        tx_hash: latest.tx_hash,
        tx_hash_from_agent: latest.tx_hash_from_agent,
        chain_id: latest.chain_id,
        ..stated
    })
}

/// What a node says of a transaction settles the payment, so a swap that looks like a slip must be asked for by name.
pub fn require_meant(args: &Record, execution: &Execution, latest: Option<&Execution>) -> Result<()> {
    let is_unasked = args.state != Some(ExecutionState::Confirmed);
    let waiting = latest.filter(|latest| is_unasked && !latest.state.is_ending());
    match waiting.and_then(|latest| latest.tx_hash.as_ref()) {
        Some(recorded) if execution.tx_hash.as_ref() != Some(recorded) => {
            bail!("the transaction on record is {recorded}. If this one replaced it, add --state confirmed")
        }
        _ => Ok(()),
    }
}

pub fn is_retry(new: &Execution, latest: Option<&Execution>) -> bool {
    latest.is_some_and(|latest| {
        let kept = latest.clone();
        let again = Execution {
            evidence: new.evidence.clone().or(kept.evidence),
            seller_offer: kept.seller_offer,
            seller_receipt: kept.seller_receipt,
            other_tx_hash: kept.other_tx_hash,
            other_tx_hash_from_agent: kept.other_tx_hash_from_agent,
            ..new.clone()
        };
        *latest == again && new.other_tx_hash.is_none()
    })
}
