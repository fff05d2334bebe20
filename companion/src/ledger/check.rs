//! Checks a whole ledger: the one hash chain, and each row and total against what is signed.

use anyhow::{Result, bail, ensure};
use capsule_verifier::{
    KnownSigners,
    internals::Bucket,
    issue::{Head, Tally},
};

use super::{
    Books, Stored,
    signed::{self, Payment},
};

pub struct Sound {
    pub payments: usize,
    pub head: Head,
    /// The place of the earlier head that was asked about.
    pub earlier_head: Option<u64>,
}

pub fn check(books: &Books<'_>, trusted: &KnownSigners, earlier_head: Option<&str>) -> Result<Sound> {
    let integrity: String = books.0.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    ensure!(integrity == "ok", "the database is damaged: {integrity}");
    let signed = signed::read(books, |stored, payment| require_row(books, stored, payment))?;

    let (mut place, mut hash) = (0, Head::new("").hash);
    let mut earlier_place = (earlier_head == Some(&hash)).then_some(0);
    for (&index, link) in &signed.links {
        ensure!(index == place + 1, "event {} is missing", place + 1);
        ensure!(link.previous == hash, "event {index} does not follow from the one before it");
        (place, hash) = (index, link.hash.clone());
        earlier_place = earlier_place.or((earlier_head == Some(&hash)).then_some(index));
    }
    let head = books.head()?;
    ensure!(head.index == place && head.hash == hash, "the last event belongs to no payment");
    // The chain of hashes lets the last signer vouch for any earlier key.
    if let Some(key) = signed.links.values().next_back().map(|link| link.signer) {
        let is_trusted = trusted.name_of(&[key]).is_some();
        ensure!(
            is_trusted,
            "the last event is signed by {key}, which is neither your key nor a known signer's"
        );
    }
    require_totals(&books.tally()?, &signed.tally())?;
    if let (Some(hash), None) = (earlier_head, earlier_place) {
        bail!("it does not hold the head {hash}: it was cut back, rewritten, or restored from an older copy");
    }
    Ok(Sound { payments: signed.payments, head, earlier_head: earlier_place })
}

fn require_row(books: &Books<'_>, stored: &Stored, signed: &Payment) -> Result<()> {
    let events =
        signed.events.iter().map(|event| (event.index as i64, event.hash.clone(), event.json.clone()));
    let execution = signed.execution.as_ref();
    for (what, agrees) in [
        ("id", stored.id == signed.id),
        ("request", stored.request == signed.request.to_json()),
        ("nonce", stored.nonce == signed.request.nonce()),
        ("idempotency key", stored.idempotency_key == signed.idempotency_key),
        ("policy", stored.policy_hash == signed.policy_hash),
        ("outcome", stored.outcome == signed.outcome),
        ("time", stored.time == signed.time.to_string()),
        ("execution", stored.execution.as_deref() == execution.map(|it| it.state.name())),
        ("transfer", stored.transfer == execution.and_then(|it| it.transfer_id())),
        ("list of events", books.events(stored)?.into_iter().eq(events)),
    ] {
        ensure!(agrees, "its stored {what} is not the signed one");
    }
    Ok(())
}

fn require_totals(stored: &Tally, signed: &Tally) -> Result<()> {
    for bucket @ Bucket { agent, scope, key } in stored.buckets.keys().chain(signed.buckets.keys()) {
        let name = format!("{agent}'s {} total for {key}", scope.name());
        let added = signed.buckets.get(bucket).copied().unwrap_or_default();
        let Some(kept) = stored.buckets.get(bucket) else { bail!("{name} is missing") };
        ensure!(*kept == added, "{name} is stored as {kept} USD, but the capsules add up to {added}");
    }
    ensure!(
        stored.running == signed.running,
        "the totals for rolling budgets are not what the capsules add up to"
    );
    Ok(())
}
