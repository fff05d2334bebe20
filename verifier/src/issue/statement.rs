//! Draws up and signs the statement of a period, or one payee's list.

use super::{IssueError, Issuer, Request, head::LedgerEvent, stored::Booked};
use crate::{
    Address, Key, Period, Time,
    crypto::Sha256,
    formats::statement::{
        FORMAT,
        model::{Listed, Mark, Statement, Sums, Waiting},
        signed_bytes,
    },
    json::{Json, object},
};

/// A statement that is not signed yet.
pub struct Draft {
    statement: Statement,
    events: Vec<Json<'static>>,
}

impl Draft {
    /// One with no capsule. `is_cut_short` says that the period ends when it does only because that is now.
    pub fn new(ledger: &str, period: Period, is_cut_short: bool, now: Time) -> Self {
        let statement = Statement {
            ledger: ledger.into(),
            period,
            is_cut_short,
            issued_at: now,
            payee: None,
            before: None,
            after: None,
            totals: Sums::default(),
            pending: vec![],
            capsules: vec![],
        };
        Self { statement, events: vec![] }
    }

    /// Makes it a list for one counterparty, which shows nothing of other payments.
    pub fn for_payee(&mut self, payee: Address) {
        self.statement.payee = Some(payee);
    }

    /// Makes it the statement of all that lies between these two events of the ledger.
    pub fn between(&mut self, before: Option<&LedgerEvent>, after: &LedgerEvent) {
        let mark =
            |event: &LedgerEvent| Mark { place: event.index, hash: event.hash.parse().unwrap_or_default() };
        self.statement.before = before.map(mark);
        self.statement.after = Some(mark(after));
    }

    /// Lists a capsule, and counts what of it falls in the period.
    pub fn add_capsule(&mut self, booked: &Booked) {
        let last_event = booked.events.last().and_then(|event| event.hash.parse().ok()).unwrap_or_default();
        let receipt_hash = Sha256(booked.receipt_hash);
        self.statement.capsules.push(Listed { id: booked.id.clone(), receipt_hash, last_event });
        self.statement.totals.add(&booked.amounts, self.statement.period);
    }

    /// Lists a request that waits for a person.
    pub fn add_pending(&mut self, id: &str, request: &Request) {
        let waiting =
            Waiting { id: id.into(), agent: request.agent().into(), amount_usd: request.amount_usd().into() };
        self.statement.pending.push(waiting);
    }

    /// Adds an event that none of its capsules holds, with the key that signed it.
    pub fn add_event(&mut self, event: &LedgerEvent, key: Key) -> Result<(), IssueError> {
        self.events
            .push(object! { "key": key.to_string(), "signed": Json::parse(&event.json)?.into_owned() });
        Ok(())
    }

    /// What it comes to so far.
    pub fn totals(&self) -> &Sums {
        &self.statement.totals
    }

    /// Its period, for people.
    pub fn period_name(&self) -> String {
        self.statement.period_name()
    }

    /// The text of `statement.json`.
    pub fn sign(self, issuer: &Issuer) -> Result<String, IssueError> {
        let text =
            serde_json::to_string(&self.statement).map_err(|error| IssueError::Unsound(error.to_string()))?;
        let mut document = object! {
            "format": FORMAT,
            "statement": Json::parse(&text)?,
            "events": self.events,
            "key": issuer.key().to_string(),
        };
        document.set("signature", issuer.signature(&signed_bytes(&document)));
        Ok(document.to_pretty())
    }
}
