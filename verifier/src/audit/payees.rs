//! A list for one payee cannot show that it is whole, but the set can show that it is not.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    entry::{Entry, PlacedEvent},
    findings::{Problem, Problems},
    issuers::Member,
    payments::is_retold,
    statement::{Claimed, Held, Shelf},
};
use crate::{Address, crypto::Sha256, key::Key};

/// What one issuer has in a set.
pub(super) struct Issued<'a> {
    pub members: &'a [Member<'a>],
    pub claims: &'a [Claimed<'a>],
    pub logs: &'a BTreeMap<Key, Key>,
    pub shelf: &'a Shelf<'a>,
}

impl Issued<'_> {
    /// Whether no capsule has an event for the payee and the period that the list leaves out.
    pub fn is_all_in(&self, claimed: &Claimed<'_>, held: &Held, problems: &mut Problems) -> bool {
        let statement = &claimed.stated.statement;
        let Some(payee) = statement.payee else { return true };
        let receipts = statement.capsules.iter().map(|listed| listed.receipt_hash).collect();
        let list = List { issued: self, claimed, held, payee, receipts };
        let left_out = self.members.iter().filter(|(_, entry)| list.leaves_out(entry));
        let mut rows: Vec<usize> = left_out.map(|(row, _)| *row).collect();
        if rows.is_empty() {
            return true;
        }
        rows.push(claimed.row);
        let detail = format!("The list for {payee} leaves out a payment of its period that is in this set.");
        problems.add(Problem::Missing, detail, rows);
        false
    }

    fn share_log(&self, one: &Entry, other: &Entry) -> bool {
        self.logs.get(&one.audit_key) == self.logs.get(&other.audit_key)
    }
}

struct List<'a> {
    issued: &'a Issued<'a>,
    claimed: &'a Claimed<'a>,
    held: &'a Held,
    payee: Address,
    receipts: BTreeSet<Sha256>,
}

impl List<'_> {
    fn leaves_out(&self, entry: &Entry) -> bool {
        let Some(requested) = entry.requested.as_ref().filter(|it| it.recipient == Some(self.payee)) else {
            return false;
        };
        let is_named = self.receipts.contains(&requested.receipt_hash);
        let decision = entry.decided.as_ref().map(|(event, _)| event.hash);
        // A request that still waited for a person had no capsule to list.
        let from_decision = entry.events.iter().skip_while(|event| Some(event.hash) != decision);
        let mut due = from_decision.filter(|event| event.is_accounted_for || !is_named);
        due.any(|event| self.lacks(entry, event)) && !self.has_retelling(entry, requested.receipt_hash)
    }

    fn lacks(&self, entry: &Entry, event: &PlacedEvent) -> bool {
        self.claimed.is_during(event)
            && !self.held.events.contains(&event.hash)
            && !self.is_for_other_list(entry, event)
    }

    /// An issuer with two ledgers makes a list of each.
    fn is_for_other_list(&self, entry: &Entry, event: &PlacedEvent) -> bool {
        let mut of_its_log = self.issued.claims.iter().filter(|it| self.issued.share_log(it.entry, entry));
        !self.issued.share_log(entry, self.claimed.entry)
            && of_its_log.any(|it| it.stated.statement.payee == Some(self.payee) && it.is_during(event))
    }

    fn has_retelling(&self, entry: &Entry, receipt: Sha256) -> bool {
        let is_listed =
            |it: &Entry| it.events.last().is_some_and(|last| self.held.events.contains(&last.hash));
        let mut versions = self.issued.shelf.get(&receipt).into_iter().flatten();
        versions.any(|(_, version)| is_retold(entry, version) && is_listed(version))
    }
}
