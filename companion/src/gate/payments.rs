//! An agent asks for a payment, or reads one back. Each allow gives one go-ahead.

use anyhow::{Context, Result};
use axum::http::StatusCode;
use capsule_verifier::{
    Address, Decision, ExecutionState, Time,
    internals::Booked,
    issue::{Case, IssueError, Moment, Policy, Purchase, Request},
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Gate, reply::Reply};
use crate::{
    briefing::Briefing,
    home,
    ledger::{Books, Gated, Stored},
    terminal,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Challenged {
    task_id: String,
    url: String,
    /// The challenge, or the header's value.
    x402: Box<RawValue>,
    method: Option<String>,
    payer: Option<Address>,
    agent_id: Option<String>,
}

pub fn ask(gate: &Gate, agent: &str, key: &str, body: &str) -> Result<Reply> {
    let mut ledger = gate.ledger();
    let books = ledger.write()?;
    // Under the lock, so that a request which waited for it is not decided by a policy that was replaced meanwhile.
    let policy = match gate.policy() {
        Ok(policy) => policy,
        Err(error) => {
            terminal::complain("error", &format!("{error:#}"));
            return Ok(Reply::refusal(
                "the policy cannot be used, so nothing is allowed. The gate's log says why",
            )
            .held());
        }
    };
    let moment = home::moment()?;
    let request = request(agent, body, &policy, &moment)?;
    let earlier = books.gated_payment_with_key(agent, key)?;
    let is_new = earlier.is_none();
    let stored = match earlier {
        Some(stored) => stored,
        None => {
            let case = Case::new(request.clone(), policy.clone(), &moment);
            books.decide_new(&case, None, &gate.home.issuer()?, moment)?;
            let stored = books.payment(&case.id)?;
            books.add_gated(&stored, &request, key)?;
            stored
        }
    };
    let gated = books.gated(&stored)?.context("the gate's record of the payment is missing")?;
    if gated.purchase_hash != request.purchase_hash() {
        let why =
            format!("this Idempotency-Key belongs to {}, which has another task, URL or terms", stored.id);
        return Ok(Reply::about(&stored, StatusCode::UNPROCESSABLE_ENTITY).because(why).of_other_payment());
    }
    let is_revoked = !is_new && gate.home.known_signers()?.is_revoked(stored.signer.parse()?);
    let standing = Standing { policy: &policy, now: moment.now.max(books.head()?.time), is_revoked };
    let reply = answer(&books, &stored, &gated, &standing)?;
    let notifier = gate.notifier.as_ref().filter(|_| is_new && stored.outcome == Decision::RequiresHuman);
    let pending = notifier.map(|_| Briefing::of(&books, &stored, &gate.home)).transpose()?;
    books.commit()?;
    if let Some((notifier, pending)) = notifier.zip(pending) {
        notifier.tell(pending);
    }
    Ok(reply)
}

fn request(agent: &str, body: &str, policy: &Policy, moment: &Moment) -> Result<Request, IssueError> {
    let has_challenge =
        serde_json::from_str::<serde_json::Value>(body).is_ok_and(|it| it.get("x402").is_some());
    if !has_challenge {
        return Request::parse_from(agent, body, moment);
    }
    let invalid = |path: &str, problem| IssueError::Invalid { path: path.into(), problem };
    let body: Challenged = serde_json::from_str(body).map_err(|error| invalid("", error.to_string()))?;
    if body.agent_id.is_some_and(|named| named != agent) {
        return Err(invalid("/agent_id", format!("expected {agent}")));
    }
    let header_value: Option<String> = serde_json::from_str(body.x402.get()).ok();
    let purchase = Purchase {
        challenge: header_value.as_deref().unwrap_or(body.x402.get()),
        url: &body.url,
        method: body.method.as_deref().unwrap_or("GET"),
        task: &body.task_id,
        payer: body.payer,
        agent,
    };
    Request::of_purchase(&purchase, policy, moment)
}

/// What may have changed since a payment was decided.
struct Standing<'a> {
    policy: &'a Policy,
    now: Time,
    /// Of the key that it was begun under.
    is_revoked: bool,
}

fn answer(books: &Books<'_>, stored: &Stored, gated: &Gated, standing: &Standing<'_>) -> Result<Reply> {
    let Standing { policy, now, is_revoked } = *standing;
    let with_capsule = |status| Reply::about(stored, status).with_capsule(books.capsule(stored)?);
    if stored.outcome == Decision::Deny {
        return with_capsule(StatusCode::FORBIDDEN);
    }
    let request = Request::parse_complete(&stored.request)?;
    let state: Option<ExecutionState> = serde_json::from_value(stored.execution.clone().into())?;
    if gated.has_go_ahead {
        let reply = with_capsule(StatusCode::CONFLICT)?;
        let stop = policy.stops(&request).or(is_revoked.then_some("its key is revoked"));
        // A wallet may sign again from this answer, and whatever stops the payment must stop that too.
        return Ok(match stop.or(why_not_again(books, stored)?) {
            Some(why) => {
                reply.because(format!("the go-ahead was given before, and is now stopped ({why})")).held()
            }
            None => reply.because("the go-ahead was given before"),
        });
    }
    if state.is_some_and(ExecutionState::is_ending) {
        return Ok(Reply::about(stored, StatusCode::FORBIDDEN).because("this payment has ended"));
    }
    // With the capsule, a wallet could pay it a second time.
    if state.is_some() && books.allowed(&stored.id)?.booked.is_taken_over() {
        return Ok(Reply::about(stored, StatusCode::FORBIDDEN)
            .because("the operator has taken this payment over")
            .held());
    }
    if is_revoked {
        let why = "it was begun under a key that has been revoked. Ask again under a new Idempotency-Key";
        return Ok(Reply::about(stored, StatusCode::FORBIDDEN).because(why));
    }
    if now > request.expiry() {
        let why =
            format!("the request expired at {}. Ask again under a new Idempotency-Key", request.expiry());
        return Ok(Reply::about(stored, StatusCode::UNPROCESSABLE_ENTITY).because(why));
    }
    if stored.outcome == Decision::RequiresHuman {
        return Ok(Reply::about(stored, StatusCode::ACCEPTED));
    }
    if let Some(code) = policy.stops(&request) {
        let why = format!("it was allowed, but the policy now stops it ({code})");
        return Ok(Reply::about(stored, StatusCode::FORBIDDEN).because(why).held());
    }
    books.give_go_ahead(stored)?;
    with_capsule(StatusCode::OK)
}

/// Why a second signature could pay twice, or pay what is on record as failed.
fn why_not_again(books: &Books<'_>, stored: &Stored) -> Result<Option<&'static str>> {
    let booked = books.allowed(&stored.id)?.booked;
    Ok(if booked.has_ended() {
        Some("it has ended")
    } else if is_sent(books, stored, &booked)? {
        Some("it is on record as sent")
    } else if booked.terms.is_none_or(|terms| terms.payer.is_none()) {
        Some("its terms name no payer, so nothing would refuse a second transfer")
    } else {
        None
    })
}

/// Whether more is on record than the agent's own signature, so that signing again could pay twice.
pub fn is_sent(books: &Books<'_>, stored: &Stored, booked: &Booked) -> Result<bool> {
    let is_reported = booked.execution.as_ref().is_some_and(|latest| latest.agents_word_only);
    let is_only_signed = booked.transactions.is_empty() && books.authorization(stored)?.is_some();
    Ok(booked.is_taken_over() || (is_reported && !is_only_signed))
}

/// Another agent's payment looks like none at all.
pub fn own_payment(books: &Books<'_>, agent: &str, id: &str) -> Result<Option<(Stored, Gated)>> {
    let Some(stored) = books.payment_with_id(id)? else { return Ok(None) };
    Ok(books.gated(&stored)?.filter(|gated| gated.agent == agent).map(|gated| (stored, gated)))
}

pub fn not_found() -> Reply {
    Reply::error(StatusCode::NOT_FOUND, "this agent has no such payment")
}

pub fn read(gate: &Gate, agent: &str, id: &str) -> Result<Reply> {
    let mut ledger = gate.ledger();
    let books = ledger.read()?;
    let Some((stored, gated)) = own_payment(&books, agent, id)? else { return Ok(not_found()) };
    let reply = Reply::about(&stored, StatusCode::OK);
    // An allow's capsule is all that a wallet needs to pay, so reading must not get round the go-ahead's checks.
    if gated.has_go_ahead || stored.outcome == Decision::Deny {
        reply.with_capsule(books.capsule(&stored)?)
    } else {
        Ok(reply)
    }
}
