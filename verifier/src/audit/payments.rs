//! Compares one issuer's capsules with each other.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::{
    budgets::{Budgets, Series},
    entry::{Entry, Requested},
    findings::{Problem, Problems},
    issuers::{LogId, Member, log_id, logs_of},
    log::Log,
};
use crate::{key::Key, text::abbreviate, time::Time};

/// What one issuer's capsules come to.
pub(super) struct Compared {
    /// The rows of the latest version of each capsule.
    pub distinct: Vec<usize>,
    pub series: Vec<Series>,
}

pub(super) fn compare(members: &[Member<'_>], problems: &mut Problems) -> Compared {
    let log_keys = logs_of(members);
    let logs = piece_together(members, &log_keys);
    let first_start = logs.values().filter_map(Log::start).min();
    for log in logs.values() {
        log.find_forks(problems);
        log.find_gaps(log.start() > first_start, problems);
        log.find_steps_back(problems);
    }
    let capsules = latest_versions(members, problems);
    find_replayed_nonces(&capsules, problems);
    let signer = match members.first() {
        Some((_, entry)) if entry.holder.is_some() => {
            format!("key {}", abbreviate(&entry.receipt_key.to_string()))
        }
        Some((_, entry)) => format!("unconfirmed key {}", abbreviate(&entry.receipt_key.to_string())),
        None => String::new(),
    };
    let series = add_up(&capsules, &logs, &log_keys).finish(&signer, problems);
    Compared { distinct: capsules.iter().map(|((row, _), _)| *row).collect(), series }
}

fn piece_together(members: &[Member<'_>], log_keys: &BTreeMap<Key, Key>) -> BTreeMap<LogId, Log> {
    let mut logs: BTreeMap<LogId, Log> = BTreeMap::new();
    for &(row, entry) in members {
        let is_capsule = entry.requested.is_some();
        for event in &entry.events {
            logs.entry(log_id(log_keys, entry, event.counting)).or_default().add(
                row,
                event,
                is_capsule || entry.stated.is_some(),
            );
        }
        if let Some((decision, _)) = entry.decided.as_ref().filter(|_| is_capsule) {
            logs.entry(log_id(log_keys, entry, decision.counting))
                .or_default()
                .add_decision(row, decision.place);
        }
    }
    logs
}

type Capsules<'a> = Vec<(Member<'a>, &'a Requested)>;

/// One capsule for each signed receipt.
fn latest_versions<'a>(members: &[Member<'a>], problems: &mut Problems) -> Capsules<'a> {
    let with_version = |&(row, entry): &Member<'a>| Some((row, entry, &entry.decided.as_ref()?.1));
    let mut sorted: Vec<_> = members.iter().filter_map(with_version).collect();
    sorted.sort_unstable_by_key(|(row, entry, version)| {
        let has_ended = entry.requested.as_ref().is_some_and(|it| it.has_ended);
        (version.receipt, Reverse((has_ended, version.length())), *row)
    });
    let mut capsules = vec![];
    for same in sorted.chunk_by(|(.., a), (.., b)| a.receipt == b.receipt) {
        let rows = || same.iter().map(|(row, ..)| *row).collect();
        let (_, furthest, latest) = same[0];
        if !same.iter().all(|(_, entry, version)| {
            latest.continues(version) || version.continues(latest) || is_retold(entry, furthest)
        }) {
            let detail = "One payment has two versions, and neither continues the other, so the issuer told it in two ways.";
            problems.add(Problem::Fork, detail.into(), rows());
        } else if same.len() > 1 {
            let detail = format!(
                "One signed receipt appears {} times. It counts once, in its latest version.",
                same.len()
            );
            problems.add(Problem::Duplicate, detail, rows());
        }
        capsules
            .extend(same.iter().find_map(|&(row, entry, _)| Some(((row, entry), entry.requested.as_ref()?))));
    }
    capsules
}

/// A ledger that was restored under a new name signs again what became of a payment, since it knows nothing of that.
pub(super) fn is_retold(one: &Entry, furthest: &Entry) -> bool {
    let Some((first, second)) = one.requested.as_ref().zip(furthest.requested.as_ref()) else { return false };
    let paid = |it: &Requested| it.amounts.paid.map(|(_, paid)| paid);
    let ends_alike = first.transfer == second.transfer && paid(first) == paid(second);
    let decision = |entry: &Entry| entry.decided.as_ref().map(|(event, _)| event.hash);
    decision(one) == decision(furthest)
        && first.receipt_hash == second.receipt_hash
        && one.ledgers.last() != furthest.ledgers.last()
        && (ends_alike || !first.has_ended)
}

/// A ledger that was restored knows nothing of the answer that a waiting request got since.
fn is_answered_again(sharing: &Capsules<'_>) -> bool {
    let entries = || sharing.iter().map(|((_, entry), _)| *entry);
    let requests: BTreeSet<_> = entries().map(|entry| entry.events.first().map(|event| event.hash)).collect();
    let ledgers: BTreeSet<_> = entries().map(|entry| entry.ledgers.last()).collect();
    let allows = sharing.iter().filter(|(_, requested)| requested.spend.is_some()).count();
    requests.len() == 1 && ledgers.len() == sharing.len() && allows <= 1
}

fn find_replayed_nonces(capsules: &Capsules<'_>, problems: &mut Problems) {
    let mut by_nonce: BTreeMap<&str, Capsules<'_>> = BTreeMap::new();
    for &(member, requested) in capsules {
        by_nonce.entry(&requested.nonce).or_default().push((member, requested));
    }
    for (nonce, sharing) in by_nonce.into_iter().filter(|(_, sharing)| sharing.len() > 1) {
        let rows: Vec<usize> = sharing.iter().map(|((row, _), _)| *row).collect();
        if is_answered_again(&sharing) {
            let detail = "One waiting request was answered again after the ledger was restored, and allowed at most once.";
            problems.add(Problem::Duplicate, detail.into(), rows);
            continue;
        }
        let times = rows.len();
        let detail = format!(
            "{times} decisions share the request nonce {nonce}, so one request may be paid {times} times."
        );
        problems.add(Problem::NonceReplay, detail, rows);
    }
}

/// What changes the budgets, as the issuer met it.
enum Change<'a> {
    ClockCorrected(Time),
    Allowed(usize, &'a Requested),
    Overpaid(usize, &'a Requested),
}

/// Each log counts in its own order. Several are merged by the latest time that each has reached.
fn add_up(capsules: &Capsules<'_>, logs: &BTreeMap<LogId, Log>, log_keys: &BTreeMap<Key, Key>) -> Budgets {
    let mut reached: BTreeMap<(LogId, u64), Time> = BTreeMap::new();
    let mut changes = vec![];
    for (id, log) in logs {
        let mut latest = Time::default();
        let mut correction = None;
        let mut previous_place = None;
        for event in log.events() {
            latest = latest.max(event.time);
            reached.insert((*id, event.place), latest);
            let has_no_gap =
                previous_place.replace(event.place).is_none_or(|previous| event.place - previous <= 1);
            if let Some(stated) =
                event.clock_corrected_at.filter(|time| correction.replace(*time) != Some(*time))
            {
                // With no gap for the correction to lie in, it is this event. A made-up time would empty any window.
                let time = if has_no_gap { event.time } else { stated };
                changes.push(((*id, event.place), Change::ClockCorrected(time)));
            }
        }
    }
    for &((row, entry), requested) in capsules {
        let place_of =
            |event: &super::entry::PlacedEvent| (log_id(log_keys, entry, event.counting), event.place);
        changes.extend(entry.decided.iter().map(|(it, _)| (place_of(it), Change::Allowed(row, requested))));
        changes.extend(entry.events.last().map(|last| (place_of(last), Change::Overpaid(row, requested))));
    }
    changes.sort_by_cached_key(|(place, _)| (reached.get(place).copied(), *place));

    let mut budgets = Budgets::default();
    for (_, change) in changes {
        match change {
            Change::ClockCorrected(time) => budgets.correct_clock(time),
            Change::Allowed(row, Requested { spend: Some(spend), caps, .. }) => budgets.add(row, spend, caps),
            Change::Overpaid(row, Requested { excess: Some(excess), .. }) => budgets.add(row, excess, &[]),
            Change::Allowed(..) | Change::Overpaid(..) => {}
        }
    }
    budgets
}
