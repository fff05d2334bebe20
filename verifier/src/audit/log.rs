//! One issuer's log, pieced together from the capsules, and its forks and gaps.

use std::collections::BTreeMap;

use super::{
    builder::Builder,
    entry::{Place, PlacedEvent},
    report::Weight,
};
use crate::text::count;

#[derive(Default)]
pub(super) struct Log(BTreeMap<Place, Slot>);

#[derive(Default)]
struct Slot {
    /// Two make a fork, so no more are kept.
    versions: Vec<PlacedEvent>,
    has_decision: bool,
    /// The rows that hold an event of this place.
    holders: Vec<usize>,
    /// The rows whose own decision is here.
    decided_by: Vec<usize>,
}

impl Log {
    pub fn add(&mut self, row: usize, events: &[PlacedEvent], decision: Place) {
        for event in events {
            let slot = self.0.entry(event.place).or_default();
            slot.has_decision |= event.is_decision;
            if slot.versions.len() < 2 && slot.versions.iter().all(|version| version.hash != event.hash) {
                slot.versions.push(*event);
            }
            slot.holders.push(row);
        }
        self.0.entry(decision).or_default().decided_by.push(row);
    }

    pub fn find_forks_and_gaps(&self, report: &mut Builder) {
        let slots: Vec<(Place, &Slot)> = self.0.iter().map(|(place, slot)| (*place, slot)).collect();
        for alike in slots.chunk_by(|(a, _), (b, _)| a.distance_to(*b).is_some()) {
            find_forks(alike, report);
            find_gaps(alike, report);
        }
    }
}

fn find_forks(slots: &[(Place, &Slot)], report: &mut Builder) {
    let is_forked = |slot: &Slot| slot.versions.len() > 1;
    for run in slots.chunk_by(|(_, a), (_, b)| is_forked(a) && is_forked(b)).filter(|run| is_forked(run[0].1))
    {
        let detail = format!(
            "Different events hold {} of the issuer's log. The log was rewritten, restored from an old copy, or \
             kept in two versions for different readers.",
            places(run[0].0.number(), run[run.len() - 1].0.number())
        );
        let holders = run.iter().flat_map(|(_, slot)| slot.holders.iter().copied());
        report.find("set.fork", Weight::Error, detail, holders.collect());
    }
    for pair in slots.windows(2) {
        let [(place, earlier), (next, later)] = *pair else { continue };
        let ([before], [after]) = (&earlier.versions[..], &later.versions[..]) else { continue };
        if place.distance_to(next) == Some(1) && after.ledger_prev.is_some_and(|named| named != before.hash) {
            let detail = format!(
                "The event at place {} follows another event than the one at place {} here, so these capsules \
                 come from two versions of the issuer's ledger.",
                next.number(),
                place.number()
            );
            report.find("set.fork", Weight::Error, detail, [&earlier.holders[..], &later.holders].concat());
        }
    }
}

fn find_gaps(slots: &[(Place, &Slot)], report: &mut Builder) {
    let mut gap = |what: String, around: [&[usize]; 2]| {
        let detail =
            format!("No capsule here covers {what} of the issuer's log, so the totals are a lower bound.");
        report.find("set.gap", Weight::Note, detail, around.concat());
    };
    for pair in slots.windows(2) {
        let [(place, earlier), (next, later)] = *pair else { continue };
        if place.distance_to(next) > Some(1) {
            gap(places(place.number() + 1, next.number() - 1), [&earlier.holders, &later.holders]);
        }
    }
    let (mut latest_capsule, mut missing): (Option<&Slot>, Vec<u64>) = (None, vec![]);
    for &(place, slot) in slots {
        if slot.decided_by.is_empty() {
            missing.extend(slot.has_decision.then(|| place.number()));
            continue;
        }
        if let (Some(earlier), Some(first), Some(last)) = (latest_capsule, missing.first(), missing.last()) {
            let what = format!("{} at {}", count(missing.len(), "decision"), places(*first, *last));
            gap(what, [&earlier.decided_by, &slot.decided_by]);
        }
        (latest_capsule, missing) = (Some(slot), vec![]);
    }
}

fn places(first: u64, last: u64) -> String {
    if first == last { format!("place {first}") } else { format!("places {first} to {last}") }
}
