//! Checks a whole ledger: every signature, the one hash chain, and each row against what is signed.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use capsule_verifier::{
    Decision, Key, KnownSigners, Time,
    issue::{Bucket, Head, LedgerEvent, Request},
};
use rayon::prelude::*;
use rust_decimal::Decimal;

use super::{Books, Stored};

/// Capsules are verified this many at a time, which bounds the memory.
const BATCH: usize = 512;

pub struct Sound {
    pub payments: usize,
    pub head: Head,
    /// The place of the earlier head that was asked about.
    pub earlier_head: Option<u64>,
}

/// What the signed content says of a payment.
struct Signed {
    id: String,
    request: Request,
    idempotency_key: Option<String>,
    policy_hash: String,
    outcome: Decision,
    time: Time,
    execution: Option<&'static str>,
    transfer: Option<String>,
    events: Vec<LedgerEvent>,
    spending: Vec<(Bucket, Decimal)>,
}

#[derive(Default)]
struct Tally {
    payments: usize,
    /// By place: the event's hash, the hash that it follows, and its signer.
    links: BTreeMap<u64, (String, String, Key)>,
    spending: BTreeMap<(String, String, String), Decimal>,
}

pub fn check(books: &Books<'_>, trusted: &KnownSigners, earlier_head: Option<&str>) -> Result<Sound> {
    let integrity: String = books.0.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    ensure!(integrity == "ok", "the database is damaged: {integrity}");
    let (mut tally, mut batch) = (Tally::default(), Vec::new());
    books.each_payment(false, None, |stored| {
        batch.push(stored);
        if batch.len() == BATCH { tally.add(books, &std::mem::take(&mut batch)) } else { Ok(()) }
    })?;
    tally.add(books, &batch)?;

    let mut head = Head::default();
    let mut earlier_place = (earlier_head == Some(&head.hash)).then_some(0);
    for (&index, (hash, previous, _)) in &tally.links {
        ensure!(index == head.index + 1, "event {} is missing", head.index + 1);
        ensure!(*previous == head.hash, "event {index} does not follow from the one before it");
        head = Head { index, hash: hash.clone() };
        earlier_place = earlier_place.or((earlier_head == Some(hash)).then_some(index));
    }
    ensure!(books.head()? == head, "the last event belongs to no payment");
    // The chain of hashes lets the last signer vouch for any earlier key.
    if let Some((_, _, key)) = tally.links.values().next_back() {
        let is_trusted = trusted.iter().any(|signer| signer.keys.contains(key));
        ensure!(
            is_trusted,
            "the last event is signed by {key}, which is neither your key nor a known signer's"
        );
    }
    tally.require_stored_totals(books)?;
    if let (Some(hash), None) = (earlier_head, earlier_place) {
        bail!("it does not hold the head {hash}: it was cut back, rewritten, or restored from an older copy");
    }
    Ok(Sound { payments: tally.payments, head, earlier_head: earlier_place })
}

impl Tally {
    fn add(&mut self, books: &Books<'_>, batch: &[Stored]) -> Result<()> {
        let capsules: Vec<Option<String>> = batch.iter().map(|stored| books.capsule(stored).ok()).collect();
        let verified: Vec<Option<Result<Signed>>> = batch
            .par_iter()
            .zip(&capsules)
            .map(|(stored, capsule)| Some(decided(stored, capsule.as_ref()?)))
            .collect();
        for (stored, signed) in batch.iter().zip(verified) {
            let signed = signed.unwrap_or_else(|| pending(books, stored));
            signed
                .and_then(|signed| self.add_one(books, stored, signed))
                .with_context(|| format!("payment {}", stored.id))?;
        }
        Ok(())
    }

    fn add_one(&mut self, books: &Books<'_>, stored: &Stored, signed: Signed) -> Result<()> {
        let events =
            signed.events.iter().map(|event| (event.index as i64, event.hash.clone(), event.json.clone()));
        for (what, agrees) in [
            ("id", stored.id == signed.id),
            ("request", stored.request == signed.request.to_json()),
            ("nonce", stored.nonce == signed.request.nonce()),
            ("idempotency key", stored.idempotency_key == signed.idempotency_key),
            ("policy", stored.policy_hash == signed.policy_hash),
            ("outcome", stored.outcome == signed.outcome),
            ("time", stored.time == signed.time.to_string()),
            ("execution", stored.execution.as_deref() == signed.execution),
            ("transfer", stored.transfer == signed.transfer),
            ("list of events", books.events(stored)?.into_iter().eq(events)),
        ] {
            ensure!(agrees, "its stored {what} is not the signed one");
        }
        self.payments += 1;
        let signer = stored.signer.parse()?;
        self.links.extend(
            signed.events.into_iter().map(|event| (event.index, (event.hash, event.previous, signer))),
        );
        for (bucket, usd) in signed.spending {
            let total =
                self.spending.entry((bucket.agent, bucket.scope.name().into(), bucket.key)).or_default();
            *total = total.saturating_add(usd);
        }
        Ok(())
    }

    fn require_stored_totals(&mut self, books: &Books<'_>) -> Result<()> {
        let mut statement = books.0.prepare("SELECT agent, scope, bucket, usd FROM spending")?;
        for row in statement.query_map([], |row| <(String, String, String, String)>::try_from(row))? {
            let (agent, scope, bucket, stored) = row?;
            let name = format!("{agent}'s {scope} total for {bucket}");
            let signed = self.spending.remove(&(agent, scope, bucket)).unwrap_or_default();
            ensure!(
                stored.parse() == Ok(signed),
                "{name} is stored as {stored} USD, but the capsules add up to {signed}"
            );
        }
        match self.spending.first_key_value() {
            Some(((agent, scope, bucket), _)) => bail!("{agent}'s {scope} total for {bucket} is missing"),
            None => Ok(()),
        }
    }
}

fn decided(stored: &Stored, capsule: &str) -> Result<Signed> {
    let booked = stored.signer.parse::<Key>()?.inspect(capsule)?;
    let execution = booked.payment.execution.as_ref();
    Ok(Signed {
        execution: execution.map(|execution| execution.state.name()),
        transfer: execution.and_then(|execution| execution.transfer_id()),
        id: booked.id,
        request: booked.request,
        idempotency_key: booked.idempotency_key,
        policy_hash: booked.payment.policy_hash,
        outcome: booked.payment.decision,
        time: booked.payment.time,
        events: booked.events,
        spending: booked.spending,
    })
}

fn pending(books: &Books<'_>, stored: &Stored) -> Result<Signed> {
    let (case, events, time) = books.resume(stored)?;
    Ok(Signed {
        policy_hash: case.policy.hash().into(),
        id: case.id,
        request: case.request,
        idempotency_key: case.idempotency_key,
        outcome: Decision::RequiresHuman,
        time,
        execution: None,
        transfer: None,
        events,
        spending: vec![],
    })
}
