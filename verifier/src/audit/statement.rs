//! Holds one statement to the capsules that came with it.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use super::{
    entry::{Counting, Entry, Hash, PlacedEvent, Requested, Stated},
    findings::{Problem, Problems},
    issuers::Member,
};
use crate::{
    crypto::Sha256,
    formats::statement::model::{Amounts, Listed, Mark, Period, Sums},
    text::clip,
    trust::ExactVersion,
};

/// The capsules of a set, by the hashes of their receipts.
pub(super) type Shelf<'a> = BTreeMap<Sha256, Vec<Member<'a>>>;

/// The capsules of a set that are under a revoked key, and that no statement vouches for, with their earlier versions.
pub(super) type Unvouched = BTreeSet<ExactVersion>;

pub(super) struct Claimed<'a> {
    pub row: usize,
    pub entry: &'a Entry,
    pub stated: &'a Stated,
}

/// What one statement comes to.
pub(super) struct Held {
    /// The rows of the capsules that it lists, in any version. They are sorted.
    pub rows: Vec<usize>,
    /// The hashes of those capsules' own events, as far as it lists them.
    pub events: BTreeSet<Hash>,
    /// Whether all that it lists is here, with the totals that it gives.
    pub is_true: bool,
    /// Whether its events also show that it leaves nothing out.
    pub is_complete: bool,
}

impl Held {
    pub fn is_forked(&self, own_row: usize, problems: &Problems) -> bool {
        let mut forked =
            problems.0.iter().filter(|(problem, ..)| *problem == Problem::Fork).flat_map(|(.., rows)| rows);
        forked.any(|row| *row == own_row || self.rows.binary_search(row).is_ok())
    }
}

/// A later version's further events are no part of the statement, and may be ones that a restore has lost.
fn as_listed<'e>(entry: &'e Entry, listed: &Listed) -> &'e [PlacedEvent] {
    entry.events.split_inclusive(|event| event.hash == listed.last_event.0).next().unwrap_or_default()
}

/// A confirmation counts only if the listed version has it.
fn amounts_as_listed(entry: &Entry, listed: &[PlacedEvent]) -> Option<Amounts> {
    let Requested { amounts, executed_in, .. } = *entry.requested.as_ref()?;
    let is_listed = listed.iter().any(|event| Some(event.hash) == executed_in);
    Some(Amounts { paid: amounts.paid.filter(|_| is_listed), ..amounts })
}

impl Claimed<'_> {
    pub fn hold_to(&self, shelf: &Shelf<'_>, unvouched: &Unvouched, problems: &mut Problems) -> Held {
        let statement = &self.stated.statement;
        let versions = |listed: &Listed| shelf.get(&listed.receipt_hash).into_iter().flatten().copied();
        let mut found: BTreeMap<Sha256, (&Entry, &[PlacedEvent])> = BTreeMap::new();
        let before = problems.0.len();
        for listed in &statement.capsules {
            let reaches =
                |(_, entry): &Member<'_>| entry.events.iter().any(|it| it.hash == listed.last_event.0);
            match versions(listed).filter(reaches).min_by_key(|(_, entry)| entry.events.len()) {
                Some((row, entry)) => {
                    self.check_payee(listed, (row, entry), problems);
                    found.insert(listed.receipt_hash, (entry, as_listed(entry, listed)));
                }
                None if unvouched.contains(&(listed.receipt_hash, listed.last_event)) => {
                    self.report_unvouched(listed, problems)
                }
                None => self.report_missing(listed, versions(listed).map(|(row, _)| row).collect(), problems),
            }
        }
        if problems.0.len() == before {
            self.check_totals(
                found.values().filter_map(|(entry, events)| amounts_as_listed(entry, events)),
                problems,
            );
        }
        let is_true = problems.0.len() == before;
        // Another payment's events in a capsule's chain would fill their places, and count in no total.
        let of_capsules =
            found.values().flat_map(|(_, events)| *events).filter(|event| event.is_accounted_for);
        let events = of_capsules.clone().map(|event| event.hash).collect();
        if let Some(after) = statement.after.filter(|_| is_true) {
            self.check_unlisted(&events, problems);
            self.check_chain(of_capsules.chain(&self.entry.events), after, problems);
        }
        let mut rows: Vec<usize> = statement.capsules.iter().flat_map(versions).map(|(row, _)| row).collect();
        rows.sort_unstable();
        Held { rows, events, is_complete: statement.after.is_some() && problems.0.len() == before, is_true }
    }

    /// Whether any version of a capsule has an event in the period. Under a wrong clock, that may be dated outside it.
    pub fn reaches(&self, entry: &Entry, shelf: &Shelf<'_>) -> bool {
        // A payee list shows no places, and is only the issuer's word anyway.
        if self.stated.statement.payee.is_some() {
            return true;
        }
        let versions = entry.requested.iter().filter_map(|it| shelf.get(&it.receipt_hash)).flatten();
        let mut events = versions.flat_map(|(_, version)| &version.events);
        events.any(|event| event.counting == Counting::Ledger && self.is_during(event))
    }

    /// The places of the events before and after its period. A payee list has no end.
    pub fn places(&self) -> RangeInclusive<u64> {
        let statement = &self.stated.statement;
        statement.before.map_or(0, |before| before.place)
            ..=statement.after.map_or(u64::MAX, |after| after.place)
    }

    /// Whether this place lies between the events before and after its period.
    pub fn encloses(&self, place: u64) -> bool {
        let (before, after) = self.places().into_inner();
        self.stated.statement.after.is_some() && before < place && place < after
    }

    pub fn is_during(&self, event: &PlacedEvent) -> bool {
        self.stated.statement.period.holds(event.time) || self.encloses(event.place)
    }

    fn check_payee(&self, listed: &Listed, (row, entry): Member<'_>, problems: &mut Problems) {
        let Some(payee) = self.stated.statement.payee else { return };
        if entry.requested.as_ref().and_then(|it| it.recipient) != Some(payee) {
            let id = clip(&listed.id, 80);
            let detail = format!("The list for {payee} counts the payment {id}, which is to someone else.");
            problems.add(Problem::WrongTotals, detail, vec![row, self.row]);
        }
    }

    fn report_unvouched(&self, listed: &Listed, problems: &mut Problems) {
        let detail = format!(
            "The payment {} is under a revoked key, and no statement under that signer's later key lists this version \
             of it. Ask the issuer for their list of signers, and for a new statement.",
            clip(&listed.id, 80)
        );
        problems.add(Problem::Unproved, detail, vec![self.row]);
    }

    fn report_missing(&self, listed: &Listed, mut rows: Vec<usize>, problems: &mut Problems) {
        let what = match rows.is_empty() {
            true => "no capsule of it that passes its checks is here",
            false => "only an earlier or a different version of its capsule is here",
        };
        rows.push(self.row);
        let detail = format!("The statement lists the payment {}, but {what}.", clip(&listed.id, 80));
        problems.add(Problem::Missing, detail, rows);
    }

    fn check_totals(&self, capsules: impl Iterator<Item = Amounts>, problems: &mut Problems) {
        let statement = &self.stated.statement;
        let mut sums = Sums::default();
        capsules.for_each(|amounts| sums.add(&amounts, statement.period));
        if sums != statement.totals {
            let stated = statement.totals.describe();
            let added = sums.describe();
            let detail = format!("The statement says {stated}. Its capsules add up to {added}.");
            problems.add(Problem::WrongTotals, detail, vec![self.row]);
        }
    }

    /// A payment's event may stand in the statement without its capsule only while the payment waits for a person.
    fn check_unlisted(&self, held: &BTreeSet<Hash>, problems: &mut Problems) {
        let statement = &self.stated.statement;
        let pending: BTreeSet<&str> = statement.pending.iter().map(|waiting| &*waiting.id).collect();
        for (event, about) in self.entry.events.iter().zip(&self.stated.subjects) {
            let Some(about) = about else { continue };
            let is_excused = about.is_request && pending.contains(&*about.payment);
            if self.is_during(event) && !held.contains(&event.hash) && !is_excused {
                let id = clip(&about.payment, 80);
                let detail =
                    format!("The statement's own events show the payment {id}, whose capsule it leaves out.");
                problems.add(Problem::Missing, detail, vec![self.row]);
            }
        }
    }

    fn check_chain<'e>(
        &self,
        events: impl Iterator<Item = &'e PlacedEvent>,
        after: Mark,
        problems: &mut Problems,
    ) {
        if let Err((problem, why)) = self.walk(events, after) {
            problems.add(
                problem,
                format!("The statement is not shown to be complete: {why}."),
                vec![self.row],
            );
        }
    }

    /// From the event before the period to the one after it, each must name the hash of the one before.
    fn walk<'e>(
        &self,
        events: impl Iterator<Item = &'e PlacedEvent>,
        after: Mark,
    ) -> Result<(), (Problem, String)> {
        let statement = &self.stated.statement;
        let Period { from, to } = statement.period;
        let start = statement.before.unwrap_or(Mark { place: 0, hash: Sha256::default() });
        // Any other event could fill a place here, and never meet the one that truly holds it.
        let mut events: Vec<&PlacedEvent> = events.filter(|it| it.counting == Counting::Ledger).collect();
        events.sort_by_key(|event| (event.place, event.hash));
        events.dedup_by_key(|event| event.hash);
        let time_of = |mark: Mark| {
            events.iter().find(|it| (it.place, it.hash) == (mark.place, mark.hash.0)).map(|event| event.time)
        };
        let starts_before =
            statement.before.is_none_or(|before| time_of(before).is_some_and(|time| time < from));
        if !starts_before || time_of(after).is_none_or(|time| time < to) || after.place <= start.place {
            return Err((
                Problem::Missing,
                "it lacks the event just before its period, or the one just after".into(),
            ));
        }
        let is_inside = |event: &PlacedEvent| start.place < event.place && event.place <= after.place;
        if let Some(stray) = events.iter().find(|it| !is_inside(it) && statement.period.holds(it.time)) {
            let why =
                format!("the event at place {} is dated inside the period, but lies outside it", stray.place);
            return Err((Problem::ClosedPeriod, why));
        }
        let mut previous = (start.place, start.hash.0);
        for event in events.into_iter().filter(|event| is_inside(event)) {
            let place = event.place;
            let is_linked = event.ledger_prev == Some(previous.1);
            match (place - previous.0, is_linked) {
                (1, true) => previous = (place, event.hash),
                (0 | 1, _) => {
                    return Err((
                        Problem::Fork,
                        format!("its events do not form one chain at place {place}"),
                    ));
                }
                (_, false) => {
                    return Err((Problem::Missing, format!("the events before place {place} are missing")));
                }
                (_, true) => {
                    let why = format!(
                        "the ledger was restored from a backup before {}, so what was signed after that backup is unknown",
                        event.time.readable()
                    );
                    return Err((Problem::Unproved, why));
                }
            }
        }
        Ok(())
    }
}
