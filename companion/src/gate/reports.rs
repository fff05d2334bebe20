//! An agent reports what it signed and sent. That is its own word, so it never counts as more than `submitted`.

use alloy_primitives::B256;
use anyhow::Result;
use axum::http::StatusCode;
use capsule_verifier::{Authorization, Execution, ExecutionState, issue::seller_evidence};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Gate,
    payments::{is_sent, not_found, own_payment},
    reply::Reply,
};
use crate::{
    home::Home,
    ledger::{Allowed, Books},
    terminal,
};

/// Each is an event, so this bounds how far an agent can make a capsule grow by resending.
const MOST_TRANSACTIONS: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Report {
    authorization: Option<Authorization>,
    tx_hash: Option<B256>,
    offer: Option<Box<RawValue>>,
    receipt: Option<Box<RawValue>>,
}

pub fn take(gate: &Gate, agent: &str, id: &str, body: &str) -> Result<Reply> {
    let mut ledger = gate.ledger();
    let books = ledger.write()?;
    let Some((stored, gated)) = own_payment(&books, agent, id)? else { return Ok(not_found()) };
    let report: Report = match serde_json::from_str(body) {
        Ok(Report { authorization: None, tx_hash: None, receipt: None, .. }) => {
            return Ok(Reply::refusal("the report has no authorization, tx_hash or receipt"));
        }
        Ok(report) => report,
        Err(error) => return Ok(Reply::refusal(format!("the report cannot be read: {error}"))),
    };
    let conflict = |why| Ok(Reply::about(&stored, StatusCode::CONFLICT).because(why));
    if !gated.has_go_ahead {
        return conflict("this payment has had no go-ahead");
    }
    let allowed = books.allowed(id)?;
    // A simulation's executor and reference are not the real payment's.
    let real = allowed.booked.execution.clone().filter(|latest| latest.state != ExecutionState::Simulated);
    let latest = real.unwrap_or_default();
    let tx_hash = report.tx_hash.map(|hash| hash.to_string());
    let is_resend = tx_hash.is_some() && latest.tx_hash.is_some() && tx_hash != latest.tx_hash;
    let is_new = tx_hash.as_ref().is_some_and(|hash| !allowed.booked.transactions.contains_key(hash));
    let has_room = is_new && allowed.booked.transactions.len() < MOST_TRANSACTIONS;
    if latest.state.is_ending() {
        // No event can follow an ending, so the log is the only place for it.
        if let Some(hash) = tx_hash.filter(|_| is_new) {
            let remedy = format!("Before you pay again, run `capsule record {id} --tx {hash} --rpc URL`");
            terminal::complain(
                "warning",
                &format!("{id} has ended, and its agent reports another transaction. {remedy}"),
            );
        }
        return conflict("this payment has ended");
    } else if is_resend && !(has_room && latest.tx_hash_from_agent) {
        if has_room {
            keep_beside(&books, &allowed, tx_hash, &latest, &gate.home)?;
            books.commit()?;
        }
        return conflict("another transaction is on record");
    } else if report.authorization.is_some()
        && tx_hash.is_none()
        && is_sent(&books, &stored, &allowed.booked)?
    {
        return conflict("this payment is on record as sent").map(Reply::held);
    }
    if let Some(authorization) = &report.authorization {
        allowed.booked.require_authorized(authorization)?;
        books.keep_authorization(&stored, authorization)?;
    }
    let tx_hash_from_agent = latest.tx_hash_from_agent || (latest.tx_hash.is_none() && tx_hash.is_some());
    let tx_hash = tx_hash.or(latest.tx_hash.clone());
    // Each is taken once, which bounds how far an agent can make a capsule grow.
    let first = |kept: &Option<String>, new: Option<Box<RawValue>>| {
        kept.clone().or_else(|| seller_evidence(new?.get()))
    };
    let execution = Execution {
        state: ExecutionState::Submitted,
        executor: Some(latest.executor.clone())
            .filter(|name| !name.is_empty())
            .unwrap_or(Execution::NO_EXECUTOR.into()),
        chain_id: allowed.booked.request.chain().id().filter(|_| tx_hash.is_some()),
        seller_offer: first(&latest.seller_offer, report.offer),
        seller_receipt: first(&latest.seller_receipt, report.receipt),
        tx_hash,
        tx_hash_from_agent,
        agents_word_only: !allowed.booked.is_taken_over(),
        ..latest.clone()
    };
    let capsule = match execution == latest {
        true => allowed.capsule,
        false => books.add_execution(&allowed, &execution, &gate.home)?,
    };
    let reply = Reply::about(&books.payment(id)?, StatusCode::OK).with_capsule(capsule)?;
    books.commit()?;
    Ok(reply)
}

/// The operator's transaction stays the one on record, but the payment must not fail if the agent's has paid it.
fn keep_beside(
    books: &Books<'_>,
    allowed: &Allowed,
    tx_hash: Option<String>,
    latest: &Execution,
    home: &Home,
) -> Result<()> {
    let reported = Execution { tx_hash, tx_hash_from_agent: true, ..latest.clone() };
    books.add_execution(allowed, &reported, home)?;
    books.add_execution(&books.allowed(&allowed.stored.id)?, latest, home).map(drop)
}
