//! Checks a whole ledger: the one hash chain, and each row and total against what is signed.

use anyhow::{Context, Result, bail, ensure};
use capsule_verifier::{
    Period,
    internals::Bucket,
    issue::{Head, Tally},
};

use super::{
    Books, Stored, Which,
    signed::{self, Payment, Signed},
};
use crate::{home::Home, own_keys::OWN_KEY_NAME};

pub struct Sound {
    pub payments: usize,
    pub events: usize,
    pub head: String,
    /// The place of the earlier head that was asked about.
    pub earlier_head: Option<u64>,
}

/// With a period, only its payments and its stretch of the chain are checked, and no total.
pub fn check(
    books: &Books<'_>,
    period: Option<Period>,
    earlier_head: Option<&str>,
    home: &Home,
) -> Result<Sound> {
    let signed = consistent(books, period)?;
    let last = signed.links.values().next_back();
    // The chain of hashes lets the last signer vouch for any earlier key.
    if let Some(key) = last.map(|link| link.signer) {
        let is_trusted =
            home.known_signers()?.name_of(&[key]).is_some() || home.earlier_key_list()?.contains(&key);
        ensure!(
            is_trusted,
            "the last event is signed by {key}, which is neither your key nor a known signer's. If it was yours, \
             run `capsule trust add '{OWN_KEY_NAME}' {key}`"
        );
    }
    let earlier_head = earlier_head.map(|hash| place_of(hash, &signed)).transpose()?;
    Ok(Sound { payments: signed.payments, events: signed.links.len(), head: head_of(&signed), earlier_head })
}

/// What is signed, if the ledger agrees with it. Whose keys those are is not asked.
pub(super) fn consistent(books: &Books<'_>, period: Option<Period>) -> Result<Signed> {
    let places = period.map(|period| books.bounds(period)).transpose()?.map(|bounds| bounds.places());
    let which = places.as_ref().map_or(Which::All, |places| Which::AtPlaces(*places.start(), *places.end()));
    if period.is_none() {
        let integrity: String = books.0.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        ensure!(integrity == "ok", "the database is damaged: {integrity}");
    }
    let mut signed = signed::read(books, which, |stored, payment| require_row(books, stored, payment))?;
    signed.links.retain(|place, _| places.as_ref().is_none_or(|places| places.contains(place)));
    require_chain(&signed, places.is_none_or(|places| *places.start() == 0))?;
    if period.is_none() {
        ensure!(books.head()?.hash == head_of(&signed), "the last event belongs to no payment");
        require_totals(&books.tally()?, &signed.tally())?;
    }
    Ok(signed)
}

fn head_of(signed: &Signed) -> String {
    signed.links.values().next_back().map_or(Head::new("").hash, |link| link.hash.clone())
}

/// Places may leap only where a restored backup took a new name.
fn require_chain(signed: &Signed, starts_ledger: bool) -> Result<()> {
    let start = Head::new("").hash;
    let mut previous = starts_ledger.then_some((0, &start, &None));
    for (&index, link) in &signed.links {
        if let Some((place, hash, ledger)) = previous {
            let is_restored = link.ledger != *ledger && link.previous == *hash;
            ensure!(index == place + 1 || is_restored, "event {} is missing", place + 1);
            ensure!(link.previous == *hash, "event {index} does not follow from the one before it");
        }
        previous = Some((index, &link.hash, &link.ledger));
    }
    Ok(())
}

fn place_of(head: &str, signed: &Signed) -> Result<u64> {
    let place = signed.links.iter().find(|(_, link)| link.hash == head).map(|(place, _)| *place);
    place.or((head == Head::new("").hash).then_some(0)).with_context(|| {
        format!(
            "it does not hold the head {head}: it was cut back, rewritten, or restored from an older copy"
        )
    })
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
