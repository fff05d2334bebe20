//! Which payment a transfer belongs to. One transfer confirms one payment.

use alloy_primitives::B256;
use anyhow::{Context, Result, bail, ensure};
use capsule_verifier::{Execution, text::count};

use crate::{
    ledger::{Allowed, Books, Stored},
    node::transaction::Found,
};

/// Of a batch, puts first the transfers of the right amount, and then those that other payments need least.
fn least_wanted_first(
    found: Vec<Found>,
    hash: B256,
    books: &Books<'_>,
    allowed: &Allowed,
) -> Result<Vec<Found>> {
    if found.len() < 2 {
        return Ok(found);
    }
    let units = allowed.booked.terms.as_ref().map(|terms| terms.units);
    let mut ranked = vec![];
    for found in found {
        let demand = books.demand_for(&found.transfer, hash, &allowed.stored)?;
        // Among other amounts the largest stays first, so that no unrelated payment hides an excess.
        let rank = match units == Some(found.transfer.units_paid) {
            true => (0, demand.naming, demand.open),
            false => (1, demand.naming, 0),
        };
        ranked.push((rank, found));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    Ok(ranked.into_iter().map(|(_, found)| found).collect())
}

/// Takes the first transfer that is no other payment's.
pub fn take_first(
    execution: &mut Execution,
    found: Vec<Found>,
    books: &Books<'_>,
    allowed: &Allowed,
) -> Result<()> {
    let stored = &allowed.stored;
    let hash = execution.tx_hash.as_ref().context("a transfer has no transaction")?.parse()?;
    let mut claimant = String::new();
    for Found { transfer, nonce } in least_wanted_first(found, hash, books, allowed)? {
        execution.transfer = Some(transfer);
        match other_claimant(execution, nonce, books, stored)? {
            Some(other) => claimant = other.id,
            None if stored.transfer.is_none() || stored.transfer == execution.transfer_id() => return Ok(()),
            None => {}
        }
    }
    ensure!(stored.transfer.is_none(), "{} is already confirmed by another transfer", stored.id);
    bail!("this transfer belongs to {claimant}, and one transfer confirms one payment")
}

/// Those of a transaction's transfers that belong to no other payment than `own`.
pub fn unclaimed(
    moved: Vec<Found>,
    hash: B256,
    chain: u64,
    books: &Books<'_>,
    own: &Stored,
) -> Result<Vec<Found>> {
    let mut unclaimed = vec![];
    for found in moved {
        let paid = Execution {
            tx_hash: Some(hash.to_string()),
            chain_id: Some(chain),
            transfer: Some(found.transfer.clone()),
            ..Execution::default()
        };
        if other_claimant(&paid, found.nonce, books, own)?.is_none() {
            unclaimed.push(found);
        }
    }
    Ok(unclaimed)
}

/// Another payment that this transfer confirms, or that it was authorised for.
fn other_claimant(
    paid: &Execution,
    nonce: Option<B256>,
    books: &Books<'_>,
    own: &Stored,
) -> Result<Option<Stored>> {
    let confirmed = books.payment_with_transfer(&paid.transfer_id().unwrap_or_default())?;
    let claimant = match (confirmed, nonce) {
        (None, Some(nonce)) => authorized_with(nonce, paid, books)?,
        (confirmed, _) => confirmed,
    };
    Ok(claimant.filter(|other| other.number != own.number))
}

/// Each token keeps each wallet's nonces apart, so the same nonce elsewhere is not that payment's authorisation.
fn authorized_with(nonce: B256, paid: &Execution, books: &Books<'_>) -> Result<Option<Stored>> {
    let (Some(stored), Some(transfer)) = (books.payment_authorized_with(nonce)?, &paid.transfer) else {
        return Ok(None);
    };
    let is_its_own = books.allowed(&stored.id)?.booked.terms.is_some_and(|terms| {
        let is_its_token =
            terms.chain_id == paid.chain_id && terms.asset.parse().ok() == transfer.token_contract;
        is_its_token && terms.payer == transfer.paid_from
    });
    Ok(is_its_own.then_some(stored))
}

/// What a reader should know if the confirming transaction pays the recipient more than this payment's transfer.
pub fn remark_on_others(
    execution: &Execution,
    mut moved: Vec<Found>,
    books: &Books<'_>,
    stored: &Stored,
) -> Result<Option<String>> {
    let (Some(hash), Some(chain), Some(own)) = (&execution.tx_hash, execution.chain_id, &execution.transfer)
    else {
        return Ok(None);
    };
    moved.retain(|found| found.transfer.transfer_log != own.transfer_log);
    let others = unclaimed(moved, hash.parse()?, chain, books, stored)?.len();
    Ok((others > 0).then(|| {
        format!(
            "This transaction holds {} from the issuer's wallets to the same recipient, which no payment had claimed so far.",
            count(others, "more transfer")
        )
    }))
}
