//! One log of one issuer, pieced together from the capsules: its forks, its gaps and its clock.

use std::collections::BTreeMap;

use super::{
    entry::PlacedEvent,
    findings::{Problem, Problems},
};
use crate::{text::count, time::Time};

/// A restored ledger goes on from the clock's milliseconds, which no ledger reaches by counting.
const LEAST_LEAP_OF_RESTORE: u64 = 1_000_000_000_000;

#[derive(Default)]
pub(super) struct Log(BTreeMap<u64, Slot>);

#[derive(Default)]
struct Slot {
    /// Two make a fork, so no more are kept.
    versions: Vec<PlacedEvent>,
    /// The rows that hold an event of this place.
    holders: Vec<usize>,
    /// Whether a capsule is among those. A bare bundle shows no amount, so it fills no gap.
    is_covered: bool,
    /// The capsules whose own decision is here.
    decided_by: Vec<usize>,
}

impl Log {
    pub fn add(&mut self, row: usize, event: &PlacedEvent, is_of_capsule: bool) {
        let slot = self.0.entry(event.place).or_default();
        if slot.versions.len() < 2 && slot.versions.iter().all(|version| version.hash != event.hash) {
            slot.versions.push(*event);
        }
        slot.holders.push(row);
        slot.is_covered |= is_of_capsule;
    }

    pub fn add_decision(&mut self, row: usize, place: u64) {
        self.0.entry(place).or_default().decided_by.push(row);
    }

    pub fn start(&self) -> Option<Time> {
        self.events().next().map(|event| event.time)
    }

    /// In the log's order.
    pub fn events(&self) -> impl Iterator<Item = &PlacedEvent> {
        self.0.values().filter_map(|slot| slot.versions.first())
    }

    pub fn find_forks(&self, problems: &mut Problems) {
        let slots: Vec<(&u64, &Slot)> = self.0.iter().collect();
        let is_forked = |slot: &Slot| slot.versions.len() > 1;
        for run in
            slots.chunk_by(|(_, a), (_, b)| is_forked(a) && is_forked(b)).filter(|run| is_forked(run[0].1))
        {
            let detail = format!(
                "Different events claim {} of the issuer's log. The log was rewritten, restored from an old copy, or \
                 kept in two versions for different readers.",
                places(*run[0].0, *run[run.len() - 1].0)
            );
            problems.add(
                Problem::Fork,
                detail,
                run.iter().flat_map(|(_, slot)| slot.holders.clone()).collect(),
            );
        }
        for pair in slots.windows(2) {
            let [(place, earlier), (next, later)] = *pair else { continue };
            let ([before], [after]) = (&earlier.versions[..], &later.versions[..]) else { continue };
            if next - place == 1 && after.ledger_prev.is_some_and(|named| named != before.hash) {
                let detail = format!(
                    "The event at place {next} follows another event than the one at place {place} here, so these \
                     capsules come from two versions of the issuer's ledger."
                );
                problems.add(Problem::Fork, detail, [&earlier.holders[..], &later.holders].concat());
            }
        }
    }

    /// `follows_another_log` says that the issuer's capsules here begin before this log's do.
    pub fn find_gaps(&self, follows_another_log: bool, problems: &mut Problems) {
        let mut gap = |what: String, around: [&[usize]; 2]| {
            let detail = format!(
                "No capsule here covers {what} of the issuer's log, so the true totals may be higher."
            );
            problems.add(Problem::Gap, detail, around.concat());
        };
        let covered: Vec<(&u64, &Slot)> = self.0.iter().filter(|(_, slot)| slot.is_covered).collect();
        if let Some((first, slot)) = covered.first().filter(|(first, _)| follows_another_log && **first > 1) {
            gap(format!("what came before place {first}"), [&slot.holders, &[]]);
        }
        for pair in covered.windows(2) {
            let [(place, earlier), (next, later)] = *pair else { continue };
            if next - place > 1 {
                let what = match next - place > LEAST_LEAP_OF_RESTORE {
                    true => format!("what was lost, by restoring a backup, after place {place}"),
                    false => places(place + 1, next - 1),
                };
                gap(what, [&earlier.holders, &later.holders]);
            }
        }
        let mut latest_capsule: Option<&Slot> = None;
        let mut missing = vec![];
        for (place, slot) in covered {
            if slot.decided_by.is_empty() {
                missing.extend(slot.versions.iter().any(|event| event.is_decision).then_some(*place));
                continue;
            }
            if let (Some(earlier), Some(first), Some(last)) =
                (latest_capsule, missing.first(), missing.last())
            {
                let what = format!("{} at {}", count(missing.len(), "decision"), places(*first, *last));
                gap(what, [&earlier.decided_by, &slot.decided_by]);
            }
            latest_capsule = Some(slot);
            missing.clear();
        }
    }

    pub fn find_steps_back(&self, problems: &mut Problems) {
        let mut latest: Option<(&PlacedEvent, &Slot)> = None;
        let mut is_corrected = false;
        let mut correction = None;
        for slot in self.0.values() {
            // A fork is found apart, and its two sides have no one order.
            let [event] = &slot.versions[..] else { continue };
            is_corrected |= event.clock_corrected_at.is_some() && event.clock_corrected_at != correction;
            correction = event.clock_corrected_at.or(correction);
            match latest {
                Some((before, earlier)) if event.time.is_well_before(before.time) => {
                    let (problem, remark) = match is_corrected {
                        true => (Problem::ClockCorrected, "The issuer signed that its clock had run ahead."),
                        false => (
                            Problem::ClockReversed,
                            "Setting a clock back reopens daily caps and revives expired requests.",
                        ),
                    };
                    let from = before.time.readable();
                    let to = event.time.readable();
                    let detail = format!(
                        "At place {}, the issuer's clock goes back from {from} to {to}. {remark}",
                        event.place
                    );
                    problems.add(problem, detail, [&earlier.holders[..], &slot.holders].concat());
                }
                Some((before, _)) if event.time <= before.time => continue,
                _ => {}
            }
            latest = Some((event, slot));
            is_corrected = false;
        }
    }
}

fn places(first: u64, last: u64) -> String {
    if first == last { format!("place {first}") } else { format!("places {first} to {last}") }
}
