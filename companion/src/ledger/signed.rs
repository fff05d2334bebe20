//! Verifies everything that is signed in a ledger, and says what that adds up to.

use std::{collections::BTreeMap, sync::mpsc};

use anyhow::{Context, Result};
use capsule_verifier::{
    Decision, Execution, Key, Time,
    internals::{Booked, LedgerEvent, Spend},
    issue::{Request, Tally},
};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

use super::{Books, Stored, Which};

/// Capsules are verified this many at a time, which bounds the memory.
const BATCH: usize = 256;

/// A capsule's text, and what it says.
type Capsule = (String, Booked);

/// What the signed content says of a payment.
pub struct Payment {
    pub id: String,
    pub request: Request,
    pub idempotency_key: Option<String>,
    pub policy_hash: String,
    pub outcome: Decision,
    pub time: Time,
    pub execution: Option<Execution>,
    pub events: Vec<LedgerEvent>,
    spends: Vec<(u64, Spend)>,
}

/// An event's place in the chain of hashes.
pub struct Link {
    pub hash: String,
    pub previous: String,
    pub ledger: Option<String>,
    pub signer: Key,
    clock_corrected_to: Option<Time>,
}

#[derive(Default)]
pub struct Signed {
    pub payments: usize,
    pub links: BTreeMap<u64, Link>,
    spends: BTreeMap<u64, Spend>,
}

/// Visits payments in order, each with its verified capsule unless it is pending. Every core verifies one batch while
/// this thread visits the one before.
pub fn each_verified(
    books: &Books<'_>,
    which: Which,
    mut visit: impl FnMut(&Stored, Option<Capsule>) -> Result<()>,
) -> Result<()> {
    let numbers = books.numbers(which)?;
    // It draws only on a terminal.
    let progress = ProgressBar::new(numbers.len() as u64)
        .with_style(ProgressStyle::with_template("{bar:40} {pos} of {len} payments")?)
        .with_finish(ProgressFinish::AndClear);
    let start = |numbers: &[i64]| -> Result<_> {
        let batch: Vec<_> =
            numbers.iter().map(|number| books.with_capsule(*number)).collect::<Result<_>>()?;
        let (sender, receiver) = mpsc::channel();
        rayon::spawn(move || drop(sender.send(batch.into_par_iter().map(verified).collect::<Vec<_>>())));
        Ok(receiver)
    };
    let mut batches = numbers.chunks(BATCH).map(start).peekable();
    while let Some(batch) = batches.next() {
        batches.peek();
        for (stored, capsule) in batch?.recv()? {
            capsule
                .and_then(|capsule| visit(&stored, capsule))
                .with_context(|| format!("payment {}", stored.id))?;
            progress.inc(1);
        }
    }
    Ok(())
}

fn verified((stored, capsule): (Stored, Option<String>)) -> (Stored, Result<Option<Capsule>>) {
    let inspect = |text: String| {
        let booked = stored.signer.parse::<Key>()?.inspect(&text)?;
        Ok((text, booked))
    };
    let capsule = capsule.map(inspect).transpose();
    (stored, capsule)
}

/// `require` sees each payment beside its row.
pub fn read(
    books: &Books<'_>,
    which: Which,
    require: impl Fn(&Stored, &Payment) -> Result<()>,
) -> Result<Signed> {
    let mut signed = Signed::default();
    each_verified(books, which, |stored, capsule| {
        let payment = capsule.map_or_else(|| pending(books, stored), |(_, booked)| Ok(decided(booked)))?;
        require(stored, &payment)?;
        let signer = stored.signer.parse()?;
        signed.payments += 1;
        signed.spends.extend(payment.spends);
        payment.events.into_iter().for_each(|event| signed.link(event, signer));
        Ok(())
    })?;
    for (signer, event) in books.own_events()? {
        signed.link(event, signer);
    }
    Ok(signed)
}

impl Signed {
    fn link(&mut self, event: LedgerEvent, signer: Key) {
        let LedgerEvent { index, hash, previous, ledger, time, corrects_clock, .. } = event;
        let clock_corrected_to = corrects_clock.then_some(time);
        self.links.insert(index, Link { hash, previous, ledger, signer, clock_corrected_to });
    }

    /// The spending, counted in the ledger's order.
    pub fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        for (index, link) in &self.links {
            link.clock_corrected_to.into_iter().for_each(|time| tally.correct_clock(time));
            self.spends.get(index).into_iter().for_each(|spend| tally.add(spend));
        }
        tally
    }
}

fn decided(booked: Booked) -> Payment {
    Payment {
        id: booked.id,
        request: booked.request,
        idempotency_key: booked.idempotency_key,
        policy_hash: booked.policy_hash,
        outcome: booked.decision,
        time: booked.time,
        execution: booked.execution,
        events: booked.events,
        spends: booked.spends,
    }
}

fn pending(books: &Books<'_>, stored: &Stored) -> Result<Payment> {
    let (case, received) = books.resume(stored)?;
    Ok(Payment {
        policy_hash: case.policy.hash().into(),
        id: case.id,
        request: case.request,
        idempotency_key: case.idempotency_key,
        outcome: Decision::RequiresHuman,
        time: received.time,
        execution: None,
        events: vec![received],
        spends: vec![],
    })
}
