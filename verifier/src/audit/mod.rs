//! What only a set of capsules shows: a nonce used twice, a rewritten log, a cap exceeded over many payments.
//!
//! ```
//! use capsule_verifier::{Source, Verifier, audit::Audit};
//!
//! # let text = std::fs::read_to_string("../fixtures/samples/allowed.json").unwrap();
//! let (verifier, mut audit) = (Verifier::default(), Audit::default());
//! for name in ["capsule.json", "copy.json"] {
//!     audit.add(verifier.examine(&Source::from_text(name, &text).among_several(true)));
//! }
//! assert_eq!(audit.finish().findings[0].code, "set.duplicate");
//! ```

pub(crate) mod budgets;
mod completeness;
mod conclusion;
mod csv;
mod entry;
mod findings;
mod head;
pub(crate) mod index;
mod issuers;
mod log;
mod payees;
mod payments;
pub(crate) mod report;
mod row;
mod statement;
mod totals;

use std::collections::BTreeSet;

pub use completeness::StatementResult;
pub use findings::{Finding, Weight};
pub use report::AuditReport;
pub use row::Row;
pub use totals::Total;

use self::{
    completeness::Coverage,
    entry::Entry,
    findings::{Problem, Problems},
    issuers::Member,
    report::{AuditFields, Comparison, Counts},
    totals::Totals,
};
use crate::{
    check::Verdict,
    crypto::Sha256,
    input::diagnose::PassedOver,
    read_only::ReadOnly,
    report::{
        Report, ReportFields, Verifier,
        outline::Outline,
        verifier::{Checked, Derived},
    },
    source::Source,
};

/// One proof, verified and reduced to what an audit needs. It can be made on any thread.
#[derive(Clone)]
#[cfg_attr(feature = "workers", derive(serde::Serialize, serde::Deserialize))]
pub struct Examined {
    row: Row,
    entry: Option<Entry>,
}

impl Derived for Examined {
    fn from_checked(checked: &Checked<'_>) -> Self {
        let entry = checked.evidence.as_ref().ok().and_then(|evidence| Entry::of(evidence, checked.trust));
        let rests_on_root =
            checked.evidence.as_ref().is_ok_and(|it| it.claim().is_some_and(|claim| claim.rests_on_root));
        let paid_time = entry.as_ref().and_then(|entry| Some(entry.requested.as_ref()?.amounts.paid?.0));
        Self { row: Row { rests_on_root, paid_time, ..Row::of(&ReportFields::brief(checked)) }, entry }
    }
}

impl Derived for (Examined, (Report, Outline)) {
    fn from_checked(checked: &Checked<'_>) -> Self {
        (Derived::from_checked(checked), Derived::from_checked(checked))
    }
}

impl Verifier {
    /// Verifies one proof of a set. An event's signature is verified once, however many capsules repeat it.
    pub fn examine(&self, proof: &Source<'_>) -> Examined {
        self.check(proof, &[])
    }
}

impl From<Report> for Examined {
    /// A file that could not be read takes a row too.
    fn from(report: Report) -> Self {
        Self { row: Row::of(&report), entry: None }
    }
}

/// An audit in progress. Its result does not depend on the order in which proofs are added.
#[derive(Default)]
pub struct Audit {
    proofs: Vec<Examined>,
    passed_over: Vec<PassedOver>,
    head: Option<Sha256>,
    stated_total: Option<Total>,
    is_of_all_time: bool,
}

impl Audit {
    /// Takes one more proof.
    pub fn add(&mut self, mut proof: Examined) {
        proof.row.id = self.proofs.len();
        self.proofs.push(proof);
    }

    /// An audit of these proofs, which lists these other files.
    #[doc(hidden)]
    pub fn of(proofs: impl IntoIterator<Item = Examined>, passed_over: Vec<PassedOver>) -> Self {
        let mut audit = Self { passed_over, ..Self::default() };
        proofs.into_iter().for_each(|proof| audit.add(proof));
        audit
    }

    /// Also checks the set against a ledger's head that the issuer published elsewhere, if one is given.
    #[must_use]
    pub fn against_head(self, head: Option<Sha256>) -> Self {
        Self { head, ..self }
    }

    /// Also holds the totals that a site states to those of the set, if they are given.
    #[doc(hidden)]
    #[must_use]
    pub fn against_total(self, stated_total: Option<Total>) -> Self {
        Self { is_of_all_time: self.is_of_all_time || stated_total.is_some(), stated_total, ..self }
    }

    /// Counts every allow and payment, as a site's totals do, even outside the periods of the set's statements.
    #[must_use]
    pub fn of_all_time(self) -> Self {
        Self { is_of_all_time: true, ..self }
    }

    /// Compares the capsules with each other, and adds them up.
    pub fn finish(mut self) -> AuditReport {
        self.proofs.sort_unstable_by(|a, b| (&a.row.file, &a.row.sha256).cmp(&(&b.row.file, &b.row.sha256)));
        let (mut rows, mut entries): (Vec<Row>, Vec<_>) =
            self.proofs.into_iter().map(|it| (it.row, it.entry)).unzip();
        number_namesakes(&mut rows);
        let (vouchers, unvouched) = completeness::admit_vouched(&mut rows, &mut entries);
        let members: Vec<Member<'_>> =
            entries.iter().enumerate().filter_map(|(row, it)| Some((row, it.as_ref()?))).collect();
        let issuers = issuers::by_issuer(&members);

        let mut problems = Problems::default();
        let mut series = vec![];
        let mut distinct = BTreeSet::new();
        for members in &issuers {
            let compared = payments::compare(members, &mut problems);
            distinct.extend(compared.distinct.into_iter().filter(|row| rows[*row].verdict.is_sound()));
            series.extend(compared.series);
        }
        series.sort_by_key(|series| series.bars.iter().all(|bar| !bar.is_over));
        for row in &distinct {
            rows[*row].counted = true;
            rows[*row].paid_counted = rows[*row].paid.is_some();
        }
        let coverage = Coverage::of(&issuers, &rows, &unvouched, &mut problems);
        let counts_by_period = !self.is_of_all_time && coverage.limit_to_periods(&distinct, &mut rows);
        let totals = Totals::of(&rows, &distinct, &mut problems);
        let is_as_stated =
            self.stated_total.map(|stated| totals.all.bears_out(&stated, &rows, &mut problems));
        let head_place = self.head.and_then(|head| head::place_of(head, &issuers.concat(), &mut problems));
        let has_gap = problems.has(Problem::Gap) || problems.has(Problem::Unproved);
        let lacks_head = problems.has(Problem::HeadNotFound);
        let mut fields = AuditFields {
            verdict: Verdict::Unreadable,
            headline: String::new(),
            reason: String::new(),
            complete: coverage.is_complete(),
            statements: coverage.statements,
            head_place,
            vouchers,
            counts: Counts::of(&rows),
            comparison: comparison(&rows, &issuers),
            total: totals.all,
            findings: findings(problems, &mut rows),
            by_signer: totals.by_signer,
            by_agent: totals.by_agent,
            by_day: totals.by_day,
            by_payee: totals.by_payee,
            proofs: rows,
            passed_over: self.passed_over,
            series,
            verifier: crate::VERSION,
        };
        fields.conclude(has_gap, lacks_head);
        if counts_by_period {
            fields.reason += " Allows and payments outside the statements' periods are not in the totals.";
        }
        if is_as_stated == Some(true) {
            fields.reason += " The totals that this site states are right.";
        }
        ReadOnly(fields)
    }
}

fn number_namesakes(rows: &mut [Row]) {
    for namesakes in rows.chunk_by_mut(|a, b| a.file == b.file) {
        for (row, nth) in namesakes.iter_mut().zip(1..).skip(1) {
            row.file += &format!(" ({nth})");
        }
    }
}

fn comparison(rows: &[Row], issuers: &[Vec<Member<'_>>]) -> Comparison {
    let members: BTreeSet<usize> = issuers.iter().flatten().map(|(row, _)| *row).collect();
    let alone = issuers.iter().filter(|members| members.len() == 1).count();
    let is_other =
        |(row, it): &(usize, &Row)| it.verdict.is_sound() && it.decision.is_none() && !members.contains(row);
    let other_formats = rows.iter().enumerate().filter(is_other).count();
    let unchecked = rows.len() - members.len() - other_formats;
    Comparison { compared: members.len() - alone, issuers: issuers.len(), alone, other_formats, unchecked }
}

/// Also marks each row with its findings.
fn findings(problems: Problems, rows: &mut [Row]) -> Vec<Finding> {
    let mut findings = vec![];
    for (problem, detail, involved) in problems.0 {
        let (code, weight) = problem.code_and_weight();
        let mut files = vec![];
        for &index in &involved {
            let row = &mut rows[index];
            if row.findings.iter().all(|known| known != code) {
                row.findings.push(code.into());
            }
            row.weight = Some(row.weight.map_or(weight, |other| other.min(weight)));
            files.push(row.file.clone());
        }
        findings.push(Finding { code, weight, detail, files, rows: involved });
    }
    findings.sort_by_key(|finding| finding.weight);
    findings
}
