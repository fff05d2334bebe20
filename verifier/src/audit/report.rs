//! An audit's result.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Finding, Row, StatementResult, Total, budgets::Series};
use crate::{
    check::Verdict, input::diagnose::PassedOver, read_only::ReadOnly, text::to_json_line, trust::Vouchers,
};

/// What a set of proofs comes to. It has the members of `capsule audit --json`, with the sums under `total`.
/// Only the verifier can make or alter one.
pub type AuditReport = ReadOnly<AuditFields>;

/// What `capsule audit --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "AuditReport"))]
#[non_exhaustive]
pub struct AuditFields {
    /// The most urgent verdict of any proof; `failed` too when a finding is an error.
    pub verdict: Verdict,
    /// The words to lead with: the verdict, and whether the set is complete or has gaps.
    pub headline: String,
    /// Why, in a sentence or two.
    pub reason: String,
    /// Whether statements show that nothing of their periods is left out, and every proof here is sound and in one.
    pub complete: bool,
    /// Each statement and payee list.
    pub statements: Vec<StatementResult>,
    /// The place of the head that the set was checked against, if the set holds it.
    pub head_place: Option<u64>,
    /// What the statements vouch for under revoked keys.
    #[serde(skip)]
    #[doc(hidden)]
    pub vouchers: Vouchers,
    /// How many proofs got each verdict.
    pub counts: Counts,
    /// What was compared with what.
    pub comparison: Comparison,
    /// The totals of the whole set.
    #[serde(flatten)]
    pub total: Total,
    /// Errors first.
    pub findings: Vec<Finding>,
    /// Totals by signing key.
    pub by_signer: BTreeMap<String, Total>,
    /// Totals by agent.
    pub by_agent: BTreeMap<String, Total>,
    /// Totals by UTC day.
    pub by_day: BTreeMap<String, Total>,
    /// Totals by payee.
    pub by_payee: BTreeMap<String, Total>,
    /// A row a proof, by name.
    pub proofs: Vec<Row>,
    /// The files that are plainly no proofs.
    pub passed_over: Vec<PassedOver>,
    /// Spending against the caps, to draw. Those with an overrun come first.
    #[serde(skip)]
    pub series: Vec<Series>,
    /// The verifier's version.
    pub verifier: &'static str,
}

/// How many proofs got each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[allow(missing_docs, reason = "each is a verdict's name")]
pub struct Counts {
    pub verified: usize,
    pub intact: usize,
    pub incomplete: usize,
    pub failed: usize,
    pub unreadable: usize,
}

impl Counts {
    pub(super) fn of(rows: &[Row]) -> Self {
        let number = |verdict| rows.iter().filter(|row| row.verdict == verdict).count();
        Self {
            verified: number(Verdict::Verified),
            intact: number(Verdict::Intact),
            incomplete: number(Verdict::Incomplete),
            failed: number(Verdict::Failed),
            unreadable: number(Verdict::Unreadable),
        }
    }

    /// Each verdict that occurs, the best first.
    pub fn occurring(self) -> impl Iterator<Item = (Verdict, usize)> {
        let all = [
            (Verdict::Verified, self.verified),
            (Verdict::Intact, self.intact),
            (Verdict::Incomplete, self.incomplete),
            (Verdict::Unreadable, self.unreadable),
            (Verdict::Failed, self.failed),
        ];
        all.into_iter().filter(|(_, number)| *number > 0)
    }
}

/// As in "7 verified, 1 failed".
impl std::fmt::Display for Counts {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let counts = self.occurring().map(|(verdict, number)| format!("{number} {}", verdict.name()));
        formatter.write_str(&counts.collect::<Vec<_>>().join(", "))
    }
}

/// How many proofs were compared with another, and why the rest were not.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Comparison {
    /// Those that were compared with the others of their issuer.
    pub compared: usize,
    /// How many issuers there are. No two issuers' proofs are compared.
    pub issuers: usize,
    /// Those that are their issuer's only one.
    pub alone: usize,
    /// Those of formats that have no log to compare.
    pub other_formats: usize,
    /// Those that are unreadable, incomplete, or fail more than replay.
    pub unchecked: usize,
}

impl AuditFields {
    /// One line of JSON that is safe to print on a terminal.
    pub fn to_json(&self) -> String {
        to_json_line(self)
    }

    /// The four tables of totals, with what each is by.
    pub fn tables(&self) -> [(&'static str, &BTreeMap<String, Total>); 4] {
        [
            ("Signer", &self.by_signer),
            ("Agent", &self.by_agent),
            ("Day", &self.by_day),
            ("Payee", &self.by_payee),
        ]
    }
}
