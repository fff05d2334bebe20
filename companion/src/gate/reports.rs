//! An agent reports what it signed and sent. That is its own word, so it never counts as more than `submitted`.

use alloy_primitives::B256;
use anyhow::Result;
use axum::http::StatusCode;
use capsule_verifier::{Authorization, Execution, ExecutionState, internals::Booked, issue::seller_evidence};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Gate,
    payments::{is_sent, not_found, own_payment},
    reply::Reply,
};
use crate::terminal;

/// Each is an event, so this bounds how far an agent can make a capsule grow by resending.
const MOST_TRANSACTIONS: usize = 8;
const OTHER_TRANSACTION: &str = "another transaction is on record";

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
    let booked = &allowed.booked;
    let latest = carried_over(booked);
    let tx_hash = report.tx_hash.map(|hash| hash.to_string());
    let new_hash = tx_hash.clone().filter(|hash| !booked.transactions.contains_key(hash));
    if booked.has_ended() {
        new_hash.inspect(|hash| warn_of_late_transaction(id, hash));
        return conflict("this payment has ended");
    }
    let is_resend = tx_hash.is_some() && latest.tx_hash.is_some() && tx_hash != latest.tx_hash;
    let has_room = new_hash.is_some() && booked.transactions.len() < MOST_TRANSACTIONS;
    if is_resend && !has_room {
        return conflict(OTHER_TRANSACTION);
    }
    if is_resend && !latest.tx_hash_from_agent {
        // The operator's stays the one on record, but the payment must not fail if the agent's has paid it.
        let execution = Execution { other_tx_hash: new_hash, other_tx_hash_from_agent: true, ..latest };
        books.add_execution(&allowed, &execution, &gate.home)?;
        books.commit()?;
        return conflict(OTHER_TRANSACTION);
    }
    if let Some(authorization) = &report.authorization {
        if tx_hash.is_none() && is_sent(&books, &stored, booked)? {
            return conflict("this payment is on record as sent").map(Reply::held);
        }
        booked.require_authorized(authorization)?;
        books.keep_authorization(&stored, authorization)?;
    }
    let execution = report.added_to(&latest, booked);
    let capsule = match execution == latest {
        true => allowed.capsule,
        false => books.add_execution(&allowed, &execution, &gate.home)?,
    };
    let reply = Reply::about(&books.payment(id)?, StatusCode::OK).with_capsule(capsule)?;
    books.commit()?;
    Ok(reply)
}

/// What the next event keeps of the latest. A simulation's executor and reference are not the real payment's.
fn carried_over(booked: &Booked) -> Execution {
    let real = booked.execution.clone().filter(|latest| latest.state != ExecutionState::Simulated);
    Execution { other_tx_hash: None, other_tx_hash_from_agent: false, ..real.unwrap_or_default() }
}

/// No event can follow an ending, so the log is the only place for it.
fn warn_of_late_transaction(id: &str, hash: &str) {
    let remedy = format!("Before you pay again, run `capsule record {id} --tx {hash} --rpc URL`");
    terminal::complain(
        "warning",
        &format!("{id} has ended, and its agent reports another transaction. {remedy}"),
    );
}

impl Report {
    fn added_to(self, latest: &Execution, booked: &Booked) -> Execution {
        let names_first_hash = latest.tx_hash.is_none() && self.tx_hash.is_some();
        let tx_hash = self.tx_hash.map(|hash| hash.to_string()).or(latest.tx_hash.clone());
        let executor = if latest.executor.is_empty() { Execution::NO_EXECUTOR } else { &latest.executor };
        // Each is taken once, which bounds how far an agent can make a capsule grow.
        let first = |kept: &Option<String>, new: Option<Box<RawValue>>| {
            kept.clone().or_else(|| seller_evidence(new?.get()))
        };
        Execution {
            state: ExecutionState::Submitted,
            executor: executor.into(),
            chain_id: booked.request.chain().id().filter(|_| tx_hash.is_some()),
            seller_offer: first(&latest.seller_offer, self.offer),
            seller_receipt: first(&latest.seller_receipt, self.receipt),
            tx_hash,
            tx_hash_from_agent: latest.tx_hash_from_agent || names_first_hash,
            agents_word_only: !booked.is_taken_over(),
            ..latest.clone()
        }
    }
}
