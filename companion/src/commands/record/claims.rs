//! Which payment a transfer belongs to. One transfer confirms one payment.

use alloy_primitives::B256;
use anyhow::Result;
use capsule_verifier::Execution;

use crate::{
    ledger::{Books, Stored},
    node::transaction::Found,
};

/// Some transfers of one transaction, as one payment sees them.
#[derive(Default)]
pub struct Claims {
    /// Those that belong to no other payment, in the order that they were given.
    pub free: Vec<Found>,
    /// The payments that the rest belong to.
    pub claimants: Vec<Stored>,
}

impl Claims {
    pub fn on(moved: Vec<Found>, hash: B256, chain: u64, books: &Books<'_>, own: &Stored) -> Result<Self> {
        let mut claims = Self::default();
        for found in moved {
            let claimant = claimant_of(&found, hash, chain, books)?;
            match claimant.filter(|other| other.number != own.number) {
                Some(other) => claims.claimants.push(other),
                None => claims.free.push(found),
            }
        }
        Ok(claims)
    }
}

/// The payment that this transfer confirms, or that it was authorised for.
fn claimant_of(found: &Found, hash: B256, chain: u64, books: &Books<'_>) -> Result<Option<Stored>> {
    let paid = Execution {
        tx_hash: Some(hash.to_string()),
        chain_id: Some(chain),
        transfer: Some(found.transfer.clone()),
        ..Execution::default()
    };
    match books.payment_with_transfer(&paid.transfer_id().unwrap_or_default())? {
        None => authorized_for(found, chain, books),
        confirmed => Ok(confirmed),
    }
}

/// Each token keeps each wallet's nonces apart, so the same nonce elsewhere is not that payment's authorisation.
fn authorized_for(found: &Found, chain: u64, books: &Books<'_>) -> Result<Option<Stored>> {
    let Some(nonce) = found.nonce else { return Ok(None) };
    let Some(stored) = books.payment_authorized_with(nonce)? else { return Ok(None) };
    let is_its_own = books.allowed(&stored.id)?.booked.terms.is_some_and(|terms| {
        let is_its_token = terms.chain_id == Some(chain) && found.is_in_asset_of(&terms);
        is_its_token && terms.payer == found.transfer.paid_from
    });
    Ok(is_its_own.then_some(stored))
}
