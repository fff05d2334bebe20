//! Which capsules are one issuer's, and which of an issuer's capsules share one log.

use std::collections::{BTreeMap, BTreeSet};

use super::entry::{Counting, Entry, Hash};
use crate::{key::Key, trust::Holder};

/// An entry, and its row.
pub(super) type Member<'a> = (usize, &'a Entry);

/// Items in groups that only ever merge.
struct Groups<T>(BTreeMap<T, T>);

impl<T: Ord + Clone> Groups<T> {
    fn leader(&self, item: &T) -> T {
        std::iter::successors(Some(item), |item| self.0.get(item)).last().unwrap_or(item).clone()
    }

    /// The least item leads, so that the order of merging does not matter.
    fn merge(&mut self, one: &T, other: &T) {
        let one = self.leader(one);
        let other = self.leader(other);
        if one != other {
            self.0.insert(one.clone().max(other.clone()), one.min(other));
        }
    }
}

/// The pairs of audit keys under which one event names another as the one before it.
fn linked_keys(members: &[Member<'_>]) -> BTreeSet<(Key, Key)> {
    if members.iter().all(|(_, entry)| entry.audit_key == members[0].1.audit_key) {
        return BTreeSet::new();
    }
    let events =
        || members.iter().flat_map(|(_, entry)| entry.events.iter().map(|event| (event, entry.audit_key)));
    // A statement repeats events that another key signed, so several keys may show one event.
    let mut shown_by: BTreeMap<Hash, BTreeSet<Key>> = BTreeMap::new();
    for (event, key) in events() {
        shown_by.entry(event.hash).or_default().insert(key);
    }
    events()
        .filter_map(|(event, key)| Some((shown_by.get(&event.ledger_prev?)?, key)))
        .flat_map(|(earlier, key)| earlier.iter().map(move |other| (*other, key)))
        .filter(|(a, b)| a != b)
        .collect()
}

/// Keys are one issuer's when one known signer holds them, or when all are expected and their events are linked.
/// All other keys stay apart, so that a forgery cannot disturb a genuine issuer's findings.
pub(super) fn by_issuer<'a>(members: &[Member<'a>]) -> Vec<Vec<Member<'a>>> {
    let is_expected = |(_, entry): &Member<'_>| entry.holder.is_some() && entry.expected_signers.is_some();
    let expected: Vec<Member<'_>> = members.iter().copied().filter(is_expected).collect();
    let groups = expected_groups(&expected);
    let mut known: BTreeMap<Key, BTreeSet<&Holder>> = BTreeMap::new();
    for (_, entry) in &expected {
        let holder = entry.holder.as_ref().filter(|holder| **holder != Holder::Expected);
        known.entry(groups.leader(&entry.audit_key)).or_default().extend(holder);
    }
    let mut issuers: BTreeMap<Issuer<'_>, Vec<Member<'_>>> = BTreeMap::new();
    for &(row, entry) in members {
        let issuer = match &entry.holder {
            Some(Holder::Expected) => {
                let leader = groups.leader(&entry.audit_key);
                // A key that is only expected joins a known signer's, but never makes two of those one.
                let holders = known.get(&leader).filter(|holders| holders.len() == 1);
                holders.and_then(|it| it.first()).map_or(Issuer::Expected(leader), |it| Issuer::Named(it))
            }
            Some(holder) => Issuer::Named(holder),
            None => Issuer::Unconfirmed(entry.receipt_key, entry.audit_key),
        };
        issuers.entry(issuer).or_default().push((row, entry));
    }
    issuers.into_values().collect()
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Issuer<'a> {
    Unconfirmed(Key, Key),
    Named(&'a Holder),
    Expected(Key),
}

/// Expected keys go together when events link them, one capsule has both, or a list gives them as one signer's.
fn expected_groups(expected: &[Member<'_>]) -> Groups<Key> {
    let mut groups = Groups(BTreeMap::new());
    for (one, other) in linked_keys(expected) {
        groups.merge(&one, &other);
    }
    for (_, entry) in expected {
        let signers = entry.expected_signers.iter().flat_map(|(of_receipt, of_audit)| [of_receipt, of_audit]);
        signers.chain([&entry.receipt_key]).for_each(|key| groups.merge(key, &entry.audit_key));
    }
    groups
}

/// For each of one issuer's audit keys, the key that stands for its log.
pub(super) fn logs_of(members: &[Member<'_>]) -> BTreeMap<Key, Key> {
    let mut groups = Groups(BTreeMap::new());
    let mut first_to_name: BTreeMap<&str, Key> = BTreeMap::new();
    for (_, entry) in members {
        for ledger in &entry.ledgers {
            groups.merge(first_to_name.entry(ledger).or_insert(entry.audit_key), &entry.audit_key);
        }
    }
    for (one, other) in linked_keys(members) {
        groups.merge(&one, &other);
    }
    members.iter().map(|(_, entry)| (entry.audit_key, groups.leader(&entry.audit_key))).collect()
}

/// One log of one issuer. `seq` counts under one key alone.
pub(super) type LogId = (Counting, Key);

pub(super) fn log_id(logs: &BTreeMap<Key, Key>, entry: &Entry, counting: Counting) -> LogId {
    let shared = logs.get(&entry.audit_key).filter(|_| counting == Counting::Ledger);
    (counting, *shared.unwrap_or(&entry.audit_key))
}
