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
    let signers: BTreeMap<Hash, Key> = events().map(|(event, key)| (event.hash, key)).collect();
    events()
        .filter_map(|(event, key)| Some((*signers.get(&event.ledger_prev?)?, key)))
        .filter(|(a, b)| a != b)
        .collect()
}

/// Keys are one issuer's when one known signer holds them, or when all are expected and their events are linked.
/// All other keys stay apart, so that a forgery cannot disturb a genuine issuer's findings.
pub(super) fn by_issuer<'a>(members: &[Member<'a>]) -> Vec<Vec<Member<'a>>> {
    let expected: Vec<Member<'_>> =
        members.iter().copied().filter(|(_, it)| it.holder == Some(Holder::Expected)).collect();
    let mut groups = Groups(BTreeMap::new());
    let of_one_capsule = expected.iter().map(|(_, entry)| (entry.receipt_key, entry.audit_key));
    for (one, other) in linked_keys(&expected).into_iter().chain(of_one_capsule) {
        groups.merge(&one, &other);
    }
    let mut issuers: BTreeMap<_, Vec<Member<'_>>> = BTreeMap::new();
    for &(row, entry) in members {
        let keys = match entry.holder {
            Some(Holder::Expected) => vec![groups.leader(&entry.audit_key)],
            Some(_) => vec![],
            None => vec![entry.receipt_key, entry.audit_key],
        };
        issuers.entry((&entry.holder, keys)).or_default().push((row, entry));
    }
    issuers.into_values().collect()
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
