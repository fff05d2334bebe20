//! Shares out the transfers of a transaction that pays several payments.

use alloy_primitives::B256;
use anyhow::Result;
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

/// The transfer that is this payment's, or else the id of a payment that has the better claim.
pub type Share = Result<Found, String>;

impl Batch<'_> {
    /// One of the right amount, if there is any. Otherwise the largest that no neighbour needs.
    pub fn share(&self) -> Result<Share> {
        let units = self.allowed.booked.terms.as_ref().map(|terms| terms.units);
        let is_exact = |found: &&Found| units.is_none_or(|units| units == found.transfer.units_paid);
        let exact: Vec<&Found> = self.claims.free.iter().filter(is_exact).collect();
        if let Some(&first) = exact.first() {
            let spare = if exact.len() > 1 { self.least_wanted(exact)? } else { None };
            return Ok(Ok(spare.unwrap_or(first).clone()));
        }
        let mut spare = Vec::from_iter(&self.claims.free);
        let served = set_aside(&mut spare, self.neighbours()?);
        let claimant = served.or_else(|| Some(self.claims.claimants.last()?.id.clone()));
        Ok(spare.first().map(|&found| found.clone()).ok_or(claimant.unwrap_or_default()))
    }

    /// How many of the free transfers no neighbour needs.
    pub fn spare(&self) -> Result<usize> {
        let mut spare = Vec::from_iter(&self.claims.free);
        if !spare.is_empty() {
            set_aside(&mut spare, self.neighbours()?);
        }
        Ok(spare.len())
    }

    /// These differ only in their wallet, which matters only to a payment whose terms name one.
    fn least_wanted<'f>(&self, mut equals: Vec<&'f Found>) -> Result<Option<&'f Found>> {
        let mut neighbours = self.neighbours()?;
        neighbours.retain(|neighbour| neighbour.terms.payer.is_some());
        set_aside(&mut equals, neighbours);
        // The operator may name the transaction for the others only later.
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

/// Takes out one transfer for each neighbour that one pays exactly, and gives the id of the last of those.
fn set_aside(transfers: &mut Vec<&Found>, neighbours: Vec<Neighbour>) -> Option<String> {
    let mut served = None;
    for neighbour in neighbours {
        if let Some(place) = transfers.iter().rposition(|found| neighbour.is_paid_by(found)) {
            transfers.remove(place);
            served = Some(neighbour.id);
        }
    }
    served
}
