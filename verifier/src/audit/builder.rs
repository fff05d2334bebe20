//! Puts an audit's result together, in an order that the order of the files does not change.

use std::collections::BTreeMap;

use rust_decimal::Decimal;

use super::report::{AuditReport, Counts, Finding, Point, Row, Series, Total, Weight};
use crate::{
    Decision, Key, Time, Verdict,
    policy::budget::{Bucket, Scope},
    text::{abbreviate, count},
};

/// Gathers the result. Rows are named by their `id` until it is finished.
pub(super) struct Builder {
    report: AuditReport,
    /// For each `id`, the row's place by name.
    ranks: Vec<usize>,
    series: BTreeMap<(Verdict, Option<Key>, Bucket), Vec<Point>>,
    too_large: bool,
}

impl Builder {
    pub fn new(rows: Vec<Row>) -> Self {
        let mut order: Vec<&Row> = rows.iter().collect();
        order.sort_unstable_by(|a, b| (&a.file, &a.sha256).cmp(&(&b.file, &b.sha256)));
        let (mut ranks, mut renamed) = (vec![0; rows.len()], vec![]);
        order.iter().enumerate().for_each(|(rank, row)| ranks[row.id] = rank);
        for namesakes in order.chunk_by(|a, b| a.file == b.file) {
            renamed.extend(
                namesakes.iter().zip(1..).skip(1).map(|(row, nth)| (row.id, format!("{} ({nth})", row.file))),
            );
        }
        let mut report = AuditReport {
            verdict: Verdict::Unreadable,
            reason: String::new(),
            counts: Counts::default(),
            total: Total::default(),
            findings: vec![],
            by_signer: BTreeMap::new(),
            by_agent: BTreeMap::new(),
            by_day: BTreeMap::new(),
            by_payee: BTreeMap::new(),
            proofs: rows,
            series: vec![],
            verifier: crate::VERSION,
        };
        renamed.into_iter().for_each(|(id, name)| report.proofs[id].file = name);
        Self { report, ranks, series: BTreeMap::new(), too_large: false }
    }

    pub fn row(&self, id: usize) -> &Row {
        &self.report.proofs[id]
    }

    pub fn rank(&self, id: usize) -> usize {
        self.ranks[id]
    }

    pub fn find(&mut self, code: &'static str, weight: Weight, detail: String, mut rows: Vec<usize>) {
        rows.sort_unstable_by_key(|id| self.ranks[*id]);
        rows.dedup();
        let files = rows.into_iter().map(|id| {
            let row = &mut self.report.proofs[id];
            if !row.findings.contains(&code) {
                row.findings.push(code);
            }
            row.weight = Some(row.weight.map_or(weight, |other| other.min(weight)));
            row.file.clone()
        });
        let files = files.collect();
        self.report.findings.push(Finding { code, weight, detail, files });
    }

    /// `usd` is `None` when it is too large for a decimal.
    pub fn count(&mut self, id: usize, usd: Option<Decimal>, is_confirmed: bool) {
        let AuditReport { proofs, total, by_signer, by_agent, by_day, by_payee, .. } = &mut self.report;
        let row = &mut proofs[id];
        row.counted = true;
        let mut add = |sum: &mut Decimal| {
            let exact = usd.and_then(|usd| sum.checked_add(usd));
            self.too_large |= exact.is_none();
            *sum = exact.unwrap_or(Decimal::MAX);
        };
        for total in [
            total,
            by_signer.entry(row.signer()).or_default(),
            by_agent.entry(row.agent.clone().unwrap_or_default()).or_default(),
            by_day.entry(row.time.map(Time::day).unwrap_or_default()).or_default(),
            by_payee.entry(row.payee.clone().unwrap_or_default()).or_default(),
        ] {
            if row.decision != Some(Decision::Allow) {
                total.denials += 1;
                continue;
            }
            total.allows += 1;
            add(if row.verdict == Verdict::Verified {
                &mut total.allowed_usd
            } else {
                &mut total.intact_usd
            });
            if row.verdict == Verdict::Verified && is_confirmed {
                add(&mut total.confirmed_usd);
            }
        }
    }

    pub fn plot(&mut self, id: usize, bucket: &Bucket, point: Point) {
        let key = if bucket.scope == Scope::PerProvider { bucket.key.clone() } else { String::new() };
        let (row, line) =
            (&self.report.proofs[id], Bucket { agent: bucket.agent.clone(), scope: bucket.scope, key });
        self.series.entry((row.verdict, row.signer_key, line)).or_default().push(point);
    }

    pub fn finish(self) -> AuditReport {
        let Self { mut report, ranks, series, too_large } = self;
        report.proofs.sort_by_cached_key(|row| ranks[row.id]);
        report.findings.sort_by_key(|finding| finding.weight);
        let number = |verdict| report.proofs.iter().filter(|row| row.verdict == verdict).count();
        report.counts = Counts {
            verified: number(Verdict::Verified),
            intact: number(Verdict::Intact),
            incomplete: number(Verdict::Incomplete),
            failed: number(Verdict::Failed),
            unreadable: number(Verdict::Unreadable),
        };
        (report.verdict, report.reason) = conclusion(&report);
        if too_large {
            report.reason += " Some amounts are too large to add up, so the totals are a lower bound.";
        }
        let mut series: Vec<_> = series.into_iter().collect();
        series.sort_by_cached_key(|((verdict, ..), _)| *verdict != Verdict::Verified);
        report.series =
            series.into_iter().map(|(line, points)| Series { title: series_title(line), points }).collect();
        report
    }
}

fn series_title(
    (verdict, key, Bucket { agent, scope, key: provider }): (Verdict, Option<Key>, Bucket),
) -> String {
    let counted = match scope {
        Scope::PerProvider => format!("with {provider}"),
        Scope::Monthly => "each month".into(),
        Scope::Daily | Scope::PerTx => "each day".into(),
    };
    let key = abbreviate(&key.map(|key| key.to_string()).unwrap_or_default());
    format!(
        "{agent}, {counted} ({}key {key})",
        if verdict == Verdict::Verified { "" } else { "unconfirmed " }
    )
}

fn conclusion(report: &AuditReport) -> (Verdict, String) {
    let Some((worst, number)) = report.counts.occurring().last() else {
        return (Verdict::Unreadable, "There is no proof here.".into());
    };
    let all = count(report.proofs.len(), "proof");
    let errors = report.findings.iter().filter(|finding| finding.weight == Weight::Error).count();
    if errors > 0 {
        let errors = count(errors, "error");
        return (
            Verdict::Failed,
            format!("Taken together, the capsules show {errors}. Ask the issuer to explain."),
        );
    }
    let reason = match worst {
        Verdict::Failed => format!("{number} of {all} failed, and the totals leave those out."),
        Verdict::Unreadable => {
            format!("{number} of {} could not be read.", count(report.proofs.len(), "file"))
        }
        Verdict::Incomplete => {
            format!("{number} of {all} could not be checked in full, and the totals leave those out.")
        }
        Verdict::Intact => format!(
            "Nothing failed, but nothing confirms who signed {number} of {all}. Give the issuer's key."
        ),
        Verdict::Verified => format!("{number} of {all} verified, and none contradicts another."),
    };
    let has_gap = report.findings.iter().any(|finding| finding.code == "set.gap");
    (worst, reason + if has_gap { " Some of the issuer's decisions are missing." } else { "" })
}
