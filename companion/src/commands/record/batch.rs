//! Shares out the transfers of a transaction that pays several payments.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::{B256, U256};
use anyhow::{Result, bail, ensure};
use capsule_verifier::Terms;

use super::claims::Claims;
use crate::{
    ledger::{Allowed, Books},
    node::transaction::Found,
};

pub struct Batch<'a> {
    pub hash: B256,
    pub claims: Claims,
    pub books: &'a Books<'a>,
    pub allowed: &'a Allowed,
}

/// Another open payment for which the operator has named the transaction, and which has no transfer in it yet.
struct Neighbour {
    id: String,
    terms: Terms,
}

impl Neighbour {
    fn is_paid_by(&self, found: &Found) -> bool {
        let Self { terms, .. } = self;
        let transfer = &found.transfer;
        let is_its_money = found.is_in_asset_of(terms) && transfer.units_paid == terms.units;
        is_its_money && Some(transfer.paid_to) == terms.recipient && found.may_be_from(terms.payer.as_slice())
    }
}

/// What narrows the choice of a transfer, beyond the terms.
pub struct Choice {
    pub units: Option<U256>,
    /// Whether the wallet is given, or there is only one transfer.
    pub is_wallet_plain: bool,
}

impl Batch<'_> {
    /// The transfer that is this payment's: one of the chosen amount, or of the terms', or else the one that is left.
    pub fn share(&self, choice: &Choice) -> Result<Found> {
        let chosen = choice.units;
        let terms = self.allowed.booked.terms.as_ref();
        let units = chosen.or(terms.map(|terms| terms.units.0));
        let is_exact = |found: &&Found| units.is_none_or(|units| units == found.transfer.units_paid.0);
        let (mut candidates, others): (Vec<_>, Vec<_>) = self.claims.free.iter().partition(is_exact);
        let is_bound = terms.is_some_and(|terms| terms.payer.is_some());
        if is_bound && let Some(&found) = candidates.first() {
            return Ok(found.clone());
        }
        let (mut bound, unbound): (Vec<_>, Vec<_>) =
            self.neighbours()?.into_iter().partition(|neighbour| neighbour.terms.payer.is_some());
        let mut served = Vec::from_iter(self.claims.claimants.iter().map(|other| other.id.clone()));
        // Equal transfers differ only in their wallet, so a payment that any wallet can pay gives way.
        if !is_bound {
            served.extend(set_aside(&mut candidates, &mut bound));
        }
        if candidates.is_empty() && chosen.is_none() {
            candidates = others;
            bound.extend(unbound);
            served.extend(set_aside(&mut candidates, &mut bound));
        }
        match served.last() {
            _ if !candidates.is_empty() => self.only_choice(&candidates, &served, choice),
            Some(other) if chosen.is_none() => {
                bail!("this transfer belongs to {other}, and one transfer confirms one payment")
            }
            _ => bail!("the transaction has no transfer of that amount that this payment could take"),
        }
    }

    /// How many of the free transfers no neighbour needs.
    pub fn spare(&self) -> Result<usize> {
        let mut spare = Vec::from_iter(&self.claims.free);
        if !spare.is_empty() {
            set_aside(&mut spare, &mut self.neighbours()?);
        }
        Ok(spare.len())
    }

    /// A confirmation is final, so the operator is asked wherever the choice could matter.
    fn only_choice(&self, candidates: &[&Found], served: &[String], choice: &Choice) -> Result<Found> {
        let amounts = BTreeSet::from_iter(candidates.iter().map(|found| found.transfer.units_paid.0));
        let listed = Vec::from_iter(amounts.iter().map(U256::to_string)).join(", ");
        ensure!(
            amounts.len() < 2,
            "the transaction has transfers of {listed} units. Give this payment's with --units"
        );
        if choice.is_wallet_plain
            && let Some(&found) = candidates.first()
        {
            return Ok(found.clone());
        }
        let mut wallets = BTreeMap::new();
        for found in candidates {
            wallets.entry(found.transfer.paid_from).or_insert(*found);
        }
        let mut rival = String::new();
        for found in wallets.into_values() {
            let bound = self.books.payments_bound_to(&found.transfer, &self.allowed.stored)?;
            match bound.into_iter().find(|id| !served.contains(id)) {
                Some(id) => rival = id,
                None => return Ok(found.clone()),
            }
        }
        bail!(
            "this transaction may also pay {rival}. If so, confirm that first. If not, give this payment's wallet with --from"
        )
    }

    /// Those that only one wallet can pay come first.
    fn neighbours(&self) -> Result<Vec<Neighbour>> {
        let mut neighbours = vec![];
        for id in self.books.open_payments_naming(self.hash, &self.allowed.stored)? {
            let booked = self.books.allowed(&id)?.booked;
            let has_transfer = self.claims.claimants.iter().any(|claimant| claimant.id == id);
            if booked.has_operator_named(&self.hash.to_string()) && !has_transfer {
                neighbours.extend(booked.terms.map(|terms| Neighbour { id, terms }));
            }
        }
        neighbours.sort_by_key(|neighbour| neighbour.terms.payer.is_none());
        Ok(neighbours)
    }
}

/// Takes out each neighbour that a transfer pays exactly, with that transfer, and gives their ids.
fn set_aside(transfers: &mut Vec<&Found>, neighbours: &mut Vec<Neighbour>) -> Vec<String> {
    let takes_transfer = |neighbour: &mut Neighbour| {
        let place = transfers.iter().rposition(|found| neighbour.is_paid_by(found));
        place.map(|place| transfers.remove(place)).is_some()
    };
    neighbours.extract_if(.., takes_transfer).map(|neighbour| neighbour.id).collect()
}
