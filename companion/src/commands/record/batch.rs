//! Shares out the transfers of a transaction that pays several payments.

use std::collections::BTreeSet;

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
        let is_its_money =
            transfer.token_contract == terms.asset.parse().ok() && transfer.units_paid == terms.units;
        is_its_money && Some(transfer.paid_to) == terms.recipient && found.may_be_from(terms.payer.as_slice())
    }
}

impl Batch<'_> {
    /// The transfer that is this payment's: one of the `chosen` amount, or of the terms', or else the one that is left.
    pub fn share(&self, chosen: Option<U256>) -> Result<Found> {
        let terms = self.allowed.booked.terms.as_ref();
        let units = chosen.or(terms.map(|terms| terms.units.0));
        let is_exact = |found: &&Found| units.is_none_or(|units| units == found.transfer.units_paid.0);
        let (mut exact, mut others): (Vec<_>, Vec<_>) = self.claims.free.iter().partition(is_exact);
        let (mut bound, unbound): (Vec<_>, Vec<_>) =
            self.neighbours()?.into_iter().partition(|neighbour| neighbour.terms.payer.is_some());
        // Equal transfers differ only in their wallet, so a payment that any wallet can pay gives way.
        let mut served = vec![];
        if terms.is_none_or(|terms| terms.payer.is_none()) {
            served = set_aside(&mut exact, &mut bound);
        }
        if let Some(found) = self.least_wanted(exact)? {
            return Ok(found.clone());
        }
        bound.extend(unbound);
        served.extend(set_aside(&mut others, &mut bound));
        others.retain(|_| chosen.is_none());
        let amounts = BTreeSet::from_iter(others.iter().map(|found| found.transfer.units_paid.0));
        let listed = Vec::from_iter(amounts.iter().map(U256::to_string)).join(", ");
        ensure!(
            amounts.len() < 2,
            "the transaction has transfers of {listed} units. Give this payment's with --units"
        );
        let claimant = served.first().or(self.claims.claimants.first().map(|other| &other.id));
        match (others.first(), chosen, claimant) {
            (Some(&found), ..) => Ok(found.clone()),
            (None, None, Some(other)) => {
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

    /// The operator may name the transaction for other payments only later.
    fn least_wanted<'f>(&self, equals: Vec<&'f Found>) -> Result<Option<&'f Found>> {
        if equals.len() < 2 {
            return Ok(equals.first().copied());
        }
        let with_demand = |found: &'f Found| {
            Ok((self.books.open_payments_fitting(&found.transfer, &self.allowed.stored)?, found))
        };
        let demands: Vec<_> = equals.into_iter().map(with_demand).collect::<Result<_>>()?;
        Ok(demands.into_iter().min_by_key(|(demand, _)| *demand).map(|(_, found)| found))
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
