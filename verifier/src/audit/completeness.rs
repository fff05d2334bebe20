//! What a set's statements show together: which periods are complete, and which capsules count in them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    Row,
    entry::{Counting, Entry},
    findings::{Problem, Problems},
    issuers::{Member, logs_of},
    payees::Issued,
    statement::{Claimed, Held, Shelf, Unvouched},
};
use crate::{
    check::Verdict,
    crypto::{Sha256, address::Address},
    formats::statement::model::{Period, Sums},
    key::Key,
    text::count,
    time::Time,
    trust::{ExactVersion, Holder, Vouchers},
};

/// One statement or payee list of a set, and what the audit makes of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct StatementResult {
    /// Its file.
    pub file: String,
    /// Whether a signer that you trust made it.
    pub verified: bool,
    /// The ledger's name.
    pub ledger: String,
    /// The time that it covers.
    pub period: Period,
    /// The same, for people.
    pub period_name: String,
    /// Of a list for one counterparty: who that is.
    #[cfg_attr(test, ts(type = "string | null"))]
    pub payee: Option<Address>,
    /// How many capsules it lists.
    pub capsules: usize,
    /// How many requests waited for a person.
    pub pending: usize,
    /// What it says the period comes to.
    pub totals: Sums,
    /// The hash of the event that closes it.
    pub head: Option<String>,
    /// Whether its events show that nothing of the period is left out. A payee list never does.
    pub complete: bool,
    /// All that in a sentence.
    pub sentence: String,
}

#[derive(Default)]
pub(super) struct Coverage {
    pub statements: Vec<StatementResult>,
    /// For each row that a statement lists, the periods of those statements. A statement's own row has none.
    periods: BTreeMap<usize, Vec<Period>>,
    /// When each of those rows was decided.
    decided_at: BTreeMap<usize, Time>,
    /// When each was paid, by any of its versions. A restored ledger confirms a payment again, at a later time.
    paid_at: BTreeMap<usize, Vec<Time>>,
    /// Whether each issuer's statements follow one another, on one ledger.
    is_joined: bool,
    /// The rows that are complete statements, or that such a one lists, or that are true payee lists.
    proved: BTreeSet<usize>,
    rows: usize,
}

fn statements<'a>(members: &[Member<'a>]) -> impl Iterator<Item = Claimed<'a>> {
    members.iter().filter_map(|&(row, entry)| Some(Claimed { row, entry, stated: entry.stated.as_deref()? }))
}

fn entry_at<'a>(members: &[Member<'a>], row: usize) -> Option<&'a Entry> {
    members.binary_search_by_key(&row, |(member, _)| *member).ok().map(|place| members[place].1)
}

/// Lets in each capsule under a revoked key that a verified statement under its signer's later key lists, and drops
/// the other entries under such keys. Gives what was vouched for, and what was not.
pub(super) fn admit_vouched(rows: &mut [Row], entries: &mut [Option<Entry>]) -> (Vouchers, Unvouched) {
    let mut revoked: BTreeMap<_, Vec<(usize, Entry)>> = BTreeMap::new();
    for (row, slot) in entries.iter_mut().enumerate() {
        let entry = slot.take_if(|entry| entry.successors.is_some());
        if let Some((version, entry)) = entry.and_then(|entry| Some((entry.exact_version()?, entry))) {
            revoked.entry(version).or_default().push((row, entry));
        }
    }
    let mut vouchers = Vouchers::default();
    let mut admitted = vec![];
    let verified = entries.iter().enumerate().filter(|(row, _)| rows[*row].verdict == Verdict::Verified);
    for (voucher, stated) in
        verified.filter_map(|(_, it)| Some((it.as_ref()?, it.as_ref()?.stated.as_ref()?)))
    {
        for listed in &stated.statement.capsules {
            let version = (listed.receipt_hash, listed.last_event);
            let Some(copies) = revoked.get_mut(&version) else { continue };
            let is_succeeded = |(_, it): &mut (usize, Entry)| {
                it.successors.iter().flatten().any(|key| *key == voucher.audit_key)
            };
            for (row, entry) in copies.extract_if(.., is_succeeded) {
                vouchers.0.insert(version, vec![voucher.audit_key]);
                admitted.push((row, Entry { holder: voucher.holder.clone(), successors: None, ..entry }));
            }
        }
    }
    for (row, entry) in admitted {
        rows[row].vouch(entry.holder.as_ref());
        entries[row] = Some(entry);
    }
    let reached = |((receipt, _), copies): (ExactVersion, Vec<(usize, Entry)>)| {
        let events = copies.into_iter().flat_map(|(_, entry)| entry.events);
        events.map(move |event| (receipt, Sha256(event.hash)))
    };
    (vouchers, revoked.into_iter().flat_map(reached).collect())
}

impl Coverage {
    pub fn of(
        issuers: &[Vec<Member<'_>>],
        rows: &[Row],
        unvouched: &Unvouched,
        problems: &mut Problems,
    ) -> Self {
        let mut coverage = Self { is_joined: true, rows: rows.len(), ..Self::default() };
        if issuers.iter().all(|members| statements(members).next().is_none()) {
            return coverage;
        }
        let mut shelf = Shelf::new();
        for &(row, entry) in issuers.iter().flatten() {
            if let Some(requested) = &entry.requested {
                shelf.entry(requested.receipt_hash).or_default().push((row, entry));
                coverage.decided_at.insert(row, requested.amounts.decided_at);
            }
        }
        for versions in shelf.values() {
            let times: BTreeSet<Time> = versions.iter().filter_map(|(row, _)| rows[*row].paid_time).collect();
            let counted = versions.iter().filter(|(row, _)| rows[*row].paid_counted);
            coverage.paid_at.extend(counted.map(|(row, _)| (*row, Vec::from_iter(times.iter().copied()))));
        }
        coverage.is_joined = has_no_unlinked_keys(issuers, problems);
        for members in issuers {
            let mut claims: Vec<Claimed<'_>> = statements(members).collect();
            claims.sort_by_key(|claimed| claimed.stated.statement.period.from);
            let logs = logs_of(members);
            let issued = Issued { members, claims: &claims, logs: &logs, shelf: &shelf };
            for claimed in &claims {
                let held = claimed.hold_to(&shelf, unvouched, problems);
                let is_closed = is_still_closed(claimed, members, &logs, problems);
                let is_compared = is_compared_whole(claimed, &held, members, problems);
                let complete =
                    held.is_complete && is_closed && is_compared && !held.is_forked(claimed.row, problems);
                // Another signer's statement must not change a genuine issuer's totals, or hide its gaps.
                let speaks_for =
                    |row: &usize| entry_at(members, *row).is_some_and(|it| claimed.reaches(it, &shelf));
                let is_true = held.is_true && issued.is_all_in(claimed, &held, problems);
                let held = Held { rows: held.rows.into_iter().filter(speaks_for).collect(), is_true, ..held };
                coverage.add(claimed, &held, complete, &rows[claimed.row]);
            }
            claims.retain(|claimed| claimed.stated.statement.payee.is_none());
            coverage.is_joined &= are_joined(&claims, &logs, problems);
        }
        // A statement's capsules reach into other periods, and a payee's lie far apart. Neither is a gap.
        let is_listed = |row: &usize| coverage.periods.contains_key(row);
        problems.0.retain(|(problem, _, rows)| *problem != Problem::Gap || !rows.iter().all(is_listed));
        coverage
    }

    fn add(&mut self, claimed: &Claimed<'_>, held: &Held, complete: bool, row: &Row) {
        let statement = &claimed.stated.statement;
        self.periods.entry(claimed.row).or_default();
        for row in &held.rows {
            self.periods.entry(*row).or_default().push(statement.period);
        }
        if complete {
            self.proved.extend(held.rows.iter().chain([&claimed.row]));
        } else if statement.payee.is_some() && held.is_true {
            self.proved.insert(claimed.row);
        }
        let period_name = statement.period_name();
        let capsules = count(statement.capsules.len(), "capsule");
        let sentence = match statement.payee {
            Some(payee) if held.is_true => format!(
                "The issuer claims that it has only {capsules} for {payee} in {period_name}. Each is here."
            ),
            Some(payee) => {
                format!("The issuer's list for {payee} in {period_name} does not match the capsules here.")
            }
            None if complete => {
                format!("The statement for {period_name} is complete: {}.", statement.totals.describe())
            }
            None => format!("The statement for {period_name} is not shown to be complete."),
        };
        let verified = row.verdict == Verdict::Verified;
        let sentence =
            if verified { sentence } else { format!("{sentence} Nothing confirms who signed it.") };
        self.statements.push(StatementResult {
            file: row.file.clone(),
            verified,
            ledger: statement.ledger.clone(),
            period: statement.period,
            payee: statement.payee,
            capsules: statement.capsules.len(),
            pending: statement.pending.len(),
            totals: statement.totals.clone(),
            head: statement.after.map(|after| after.hash.hex()),
            period_name,
            complete,
            sentence,
        });
    }

    pub fn is_complete(&self) -> bool {
        self.is_joined && self.proved.len() == self.rows && self.statements.iter().any(|it| it.complete)
    }

    /// In a set that is only its statements' capsules, each allow and each payment counts in its own period alone.
    /// `true` if that leaves any out.
    pub fn limit_to_periods(&self, distinct: &BTreeSet<usize>, rows: &mut [Row]) -> bool {
        if !distinct.iter().all(|row| self.periods.contains_key(row)) {
            return false;
        }
        let mut leaves_out = false;
        for (row, periods) in &self.periods {
            let is_covered = |time: &Time| periods.iter().any(|period| period.holds(*time));
            let is_decided_within = self.decided_at.get(row).is_some_and(is_covered);
            let is_paid_within = self.paid_at.get(row).into_iter().flatten().any(is_covered);
            let row = &mut rows[*row];
            let before = (row.counted, row.paid_counted);
            row.counted &= is_decided_within;
            row.paid_counted &= is_paid_within;
            leaves_out |= before != (row.counted, row.paid_counted);
        }
        leaves_out
    }
}

/// Keys that are kept apart may still be one issuer's: all are expected, or they name one ledger. If no event links
/// them, the time in which one replaced the other is missing.
fn has_no_unlinked_keys(issuers: &[Vec<Member<'_>>], problems: &mut Problems) -> bool {
    let mut alike: BTreeMap<Option<&str>, BTreeMap<usize, usize>> = BTreeMap::new();
    for (issuer, members) in issuers.iter().enumerate() {
        for claimed in statements(members).filter(|it| it.stated.statement.payee.is_none()) {
            alike.entry(Some(&claimed.stated.statement.ledger)).or_default().insert(issuer, claimed.row);
            if claimed.entry.holder == Some(Holder::Expected) {
                alike.entry(None).or_default().insert(issuer, claimed.row);
            }
        }
    }
    let Some(rows) = alike.into_values().find(|rows| rows.len() > 1) else { return true };
    let detail = "These statements are under different keys, and nothing links them. They are of different ledgers, \
                  or time between them is missing, or you have not given both keys as one signer's.";
    problems.add(Problem::Unproved, detail.into(), rows.into_values().collect());
    false
}

/// Caps and nonces are compared within one issuer, so a statement's capsules must all be its own signer's.
fn is_compared_whole(
    claimed: &Claimed<'_>,
    held: &Held,
    members: &[Member<'_>],
    problems: &mut Problems,
) -> bool {
    if held.rows.iter().all(|row| entry_at(members, *row).is_some()) {
        return true;
    }
    let detail = "The statement lists capsules under a key that you do not trust as the same signer's, so their caps \
                  and nonces were not compared with the rest. Give all of the issuer's keys as one signer's.";
    problems.add(Problem::Unproved, detail.into(), vec![claimed.row]);
    false
}

/// Whether no event of its ledger that comes after the statement is dated before its end.
fn is_still_closed(
    claimed: &Claimed<'_>,
    members: &[Member<'_>],
    logs: &BTreeMap<Key, Key>,
    problems: &mut Problems,
) -> bool {
    let statement = &claimed.stated.statement;
    if statement.after.is_none() {
        return true;
    }
    let of_its_log =
        members.iter().filter(|(_, it)| logs.get(&it.audit_key) == logs.get(&claimed.entry.audit_key));
    let intrudes = |entry: &Entry| {
        let is_of_ledger = entry.events.iter().any(|event| event.counting == Counting::Ledger);
        let mut in_period =
            entry.events.iter().filter(|event| is_of_ledger && statement.period.holds(event.time));
        in_period.any(|event| event.counting == Counting::Seq || !claimed.encloses(event.place))
    };
    let mut rows: Vec<usize> = of_its_log.filter(|(_, entry)| intrudes(entry)).map(|(row, _)| *row).collect();
    if rows.is_empty() {
        return true;
    }
    rows.push(claimed.row);
    let detail = format!(
        "An event is dated inside {}, but the statement that closed that period does not cover it.",
        statement.period_name()
    );
    problems.add(Problem::ClosedPeriod, detail, rows);
    false
}

/// Statements that follow one another must share events, so that any disagreement between them is found as a fork.
fn are_joined(claims: &[Claimed<'_>], logs: &BTreeMap<Key, Key>, problems: &mut Problems) -> bool {
    let before = problems.0.len();
    let mut reached = None;
    let (mut first_place, mut last_place) = (u64::MAX, 0);
    for [earlier, later] in claims.array_windows() {
        reached = reached.max(Some(earlier.stated.statement.period.to));
        first_place = first_place.min(*earlier.places().start());
        last_place = last_place.max(*earlier.places().end());
        let names = [earlier, later].map(|claimed| claimed.stated.statement.period_name()).join(" and for ");
        let detail = if logs.get(&earlier.entry.audit_key) != logs.get(&later.entry.audit_key) {
            format!("The statements for {names} are of different ledgers.")
        } else if Some(later.stated.statement.period.from) > reached {
            format!("No statement covers the time between those for {names}.")
        } else if *later.places().start() > last_place || *later.places().end() < first_place {
            format!("No statement covers the ledger's events between those for {names}.")
        } else {
            continue;
        };
        problems.add(Problem::Unproved, detail, vec![earlier.row, later.row]);
    }
    problems.0.len() == before
}
