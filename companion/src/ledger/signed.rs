//! Verifies everything that is signed in a ledger, and says what that adds up to.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use capsule_verifier::{
    Decision, Execution, Key, Time,
    internals::{LedgerEvent, Spend},
    issue::{Request, Tally},
};
use rayon::prelude::*;

use super::{Books, Stored, books::Which};

/// Capsules are verified this many at a time, which bounds the memory.
const BATCH: usize = 512;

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
    pub signer: Key,
    clock_corrected_to: Option<Time>,
}

#[derive(Default)]
pub struct Signed {
    pub payments: usize,
    pub links: BTreeMap<u64, Link>,
    spends: BTreeMap<u64, Spend>,
}

/// `require` sees each payment beside its row.
pub fn read(books: &Books<'_>, require: impl Fn(&Stored, &Payment) -> Result<()>) -> Result<Signed> {
    let (mut signed, mut batch) = (Signed::default(), Vec::new());
    books.each_payment(Which::All, None, |stored| {
        batch.push(stored);
        if batch.len() == BATCH { signed.add(books, &std::mem::take(&mut batch), &require) } else { Ok(()) }
    })?;
    signed.add(books, &batch, &require)?;
    for (signer, json) in books.own_events()? {
        let signer: Key = signer.parse()?;
        signed.link(signer.inspect_event(&json).context("an event of the ledger's own")?, signer);
    }
    Ok(signed)
}

impl Signed {
    fn add(
        &mut self,
        books: &Books<'_>,
        batch: &[Stored],
        require: impl Fn(&Stored, &Payment) -> Result<()>,
    ) -> Result<()> {
        let capsules: Vec<Option<String>> = batch.iter().map(|stored| books.capsule(stored).ok()).collect();
        let verified: Vec<Option<Result<Payment>>> = batch
            .par_iter()
            .zip(&capsules)
            .map(|(stored, capsule)| Some(decided(stored, capsule.as_ref()?)))
            .collect();
        for (stored, payment) in batch.iter().zip(verified) {
            let name = || format!("payment {}", stored.id);
            let payment = payment.unwrap_or_else(|| pending(books, stored)).with_context(name)?;
            require(stored, &payment).with_context(name)?;
            let signer = stored.signer.parse()?;
            self.payments += 1;
            self.spends.extend(payment.spends);
            payment.events.into_iter().for_each(|event| self.link(event, signer));
        }
        Ok(())
    }

    fn link(&mut self, event: LedgerEvent, signer: Key) {
        let clock_corrected_to = event.corrects_clock.then_some(event.time);
        self.links.insert(
            event.index,
            Link { hash: event.hash, previous: event.previous, signer, clock_corrected_to },
        );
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

fn decided(stored: &Stored, capsule: &str) -> Result<Payment> {
    let booked = stored.signer.parse::<Key>()?.inspect(capsule)?;
    Ok(Payment {
        id: booked.id,
        request: booked.request,
        idempotency_key: booked.idempotency_key,
        policy_hash: booked.policy_hash,
        outcome: booked.decision,
        time: booked.time,
        execution: booked.execution,
        events: booked.events,
        spends: booked.spends,
    })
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
