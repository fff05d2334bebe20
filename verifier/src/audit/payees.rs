//! A list for one payee cannot show that it is whole, but the set can show that it is not.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    entry::{Entry, PlacedEvent},
    findings::{Problem, Problems},
    issuers::Member,
    payments::is_retold,
    statement::{Claimed, Held},
};
use crate::key::Key;

/// Whether no capsule of this issuer has an event for the payee and the period that the list leaves out.
pub(super) fn lists_all(
    list: &Claimed<'_>,
    held: &Held,
    claims: &[Claimed<'_>],
    members: &[Member<'_>],
    logs: &BTreeMap<Key, Key>,
    problems: &mut Problems,
) -> bool {
    let Some(payee) = list.stated.statement.payee else { return true };
    let log_of = |entry: &Entry| logs.get(&entry.audit_key);
    // An issuer with two ledgers makes a list of each.
    let is_for_other_list = |entry: &Entry, event: &PlacedEvent| {
        let mut of_its_log = claims.iter().filter(|other| log_of(other.entry) == log_of(entry));
        log_of(entry) != log_of(list.entry)
            && of_its_log.any(|other| other.stated.statement.payee == Some(payee) && other.is_during(event))
    };
    let receipts: BTreeSet<_> = list.stated.statement.capsules.iter().map(|it| it.receipt_hash).collect();
    let is_left_out = |entry: &Entry| {
        let is_named = entry.requested.as_ref().is_some_and(|it| receipts.contains(&it.receipt_hash));
        let decision = entry.decided.as_ref().map(|(event, _)| event.hash);
        // A request that still waited for a person had no capsule to list.
        let from_decision = entry.events.iter().skip_while(|event| Some(event.hash) != decision);
        let mut due =
            from_decision.filter(|event| (event.is_accounted_for || !is_named) && list.is_during(event));
        due.any(|event| !held.events.contains(&event.hash) && !is_for_other_list(entry, event))
    };
    let is_to_payee = |entry: &Entry| entry.requested.as_ref().is_some_and(|it| it.recipient == Some(payee));
    let is_listed = |entry: &Entry| entry.events.last().is_some_and(|last| held.events.contains(&last.hash));
    let is_told_again =
        |entry: &Entry| members.iter().any(|(_, other)| is_retold(entry, other) && is_listed(other));
    let left_out =
        members.iter().filter(|(_, entry)| is_to_payee(entry) && is_left_out(entry) && !is_told_again(entry));
    let mut rows: Vec<usize> = left_out.map(|(row, _)| *row).collect();
    if rows.is_empty() {
        return true;
    }
    rows.push(list.row);
    let detail = format!("The list for {payee} leaves out a payment of its period that is in this set.");
    problems.add(Problem::Missing, detail, rows);
    false
}
