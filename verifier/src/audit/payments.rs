//! One issuer's decisions: duplicates, replayed nonces, cumulative caps, and transfers claimed twice.

use std::{cmp::Reverse, collections::BTreeMap};

use rust_decimal::Decimal;

use super::{
    builder::Builder,
    entry::{KeyPair, SignedDecision},
    report::{Point, Weight},
};
use crate::{
    Decision, Verdict,
    policy::budget::{Bucket, Cap, Scope},
};

pub(super) struct Decided {
    pub row: usize,
    pub decision: SignedDecision,
}

pub(super) async fn tally(
    keys: KeyPair,
    decisions: Vec<Decided>,
    transfers: &mut Transfers,
    report: &mut Builder,
    pause: &mut impl AsyncFnMut(),
) {
    let mut decisions = without_duplicates(&decisions, report);
    pause().await;
    decisions.sort_unstable_by(|a, b| a.decision.nonce.cmp(&b.decision.nonce));
    for same in decisions.chunk_by(|a, b| a.decision.nonce == b.decision.nonce).filter(|same| same.len() > 1)
    {
        let (times, nonce) = (same.len(), &same[0].decision.nonce);
        let detail = format!(
            "{times} decisions share the request nonce {nonce}, so one request may be paid {times} times."
        );
        report.find("set.nonce_replay", Weight::Error, detail, rows(same));
    }
    decisions.sort_unstable_by_key(|it| (it.decision.place, it.decision.time, it.decision.receipt));
    let mut spending = Spending::default();
    for Decided { row, decision } in decisions {
        pause().await;
        let is_first_claim = transfers.claim(keys, *row, report);
        report.count(*row, decision.usd, is_first_claim);
        if report.row(*row).decision == Some(Decision::Allow) {
            spending.add(*row, decision, report);
        }
    }
    spending.find_passed_caps(report);
}

fn rows(decisions: &[&Decided]) -> Vec<usize> {
    decisions.iter().map(|decided| decided.row).collect()
}

/// The latest version of each signed receipt.
fn without_duplicates<'a>(decisions: &'a [Decided], report: &mut Builder) -> Vec<&'a Decided> {
    let mut sorted: Vec<&Decided> = decisions.iter().collect();
    sorted.sort_unstable_by_key(|it| {
        (it.decision.receipt, Reverse(it.decision.chain_length), report.rank(it.row))
    });
    let versions = sorted.chunk_by(|a, b| a.decision.receipt == b.decision.receipt);
    for same in versions.clone().filter(|same| same.len() > 1) {
        let detail = format!(
            "One signed receipt appears {} times. It counts once, in its latest version.",
            same.len()
        );
        report.find("set.duplicate", Weight::Note, detail, rows(same));
    }
    versions.map(|same| same[0]).collect()
}

#[derive(Default)]
struct Spending<'a>(BTreeMap<&'a Bucket, Spent<'a>>);

#[derive(Default)]
struct Spent<'a> {
    usd: Decimal,
    rows: Vec<usize>,
    /// The latest cap that an allow passed, the total then, and how many rows led to it.
    passed: Option<(&'a Cap, Decimal, usize)>,
}

impl<'a> Spending<'a> {
    fn add(&mut self, row: usize, decision: &'a SignedDecision, report: &mut Builder) {
        for bucket in &decision.buckets {
            let spent = self.0.entry(bucket).or_default();
            let cap =
                decision.cumulative_caps.iter().filter(|cap| cap.bucket == *bucket).min_by_key(|cap| cap.usd);
            let passed = cap.filter(|cap| cap.is_passed_by(spent.usd, decision.usd));
            spent.usd = spent.usd.saturating_add(decision.usd.unwrap_or(Decimal::MAX));
            spent.rows.push(row);
            spent.passed = passed.map(|cap| (cap, spent.usd, spent.rows.len())).or(spent.passed);
            if cap.is_some() || (decision.cumulative_caps.is_empty() && bucket.scope == Scope::Daily) {
                let cap_usd = cap.map(|cap| cap.usd);
                let point = Point {
                    time: decision.time,
                    spent_usd: spent.usd,
                    cap_usd,
                    is_first: spent.rows.len() == 1,
                };
                report.plot(row, bucket, point);
            }
        }
    }

    fn find_passed_caps(self, report: &mut Builder) {
        for Spent { mut rows, passed, .. } in self.0.into_values() {
            let Some((Cap { bucket, usd }, total, counted)) = passed else { continue };
            let detail = format!(
                "{} was allowed {total} USD, more than the {} of {usd} USD.",
                bucket.agent,
                bucket.cap_name()
            );
            rows.truncate(counted);
            report.find("set.budget_exceeded", Weight::Error, detail, rows);
        }
    }
}

/// The rows that claim each confirmed transfer. Trusted issuers share one list, since one may have changed keys.
#[derive(Default)]
pub(super) struct Transfers(BTreeMap<(Option<KeyPair>, String), Vec<usize>>);

impl Transfers {
    /// Whether the row is confirmed by a transfer that no earlier one claims.
    fn claim(&mut self, keys: KeyPair, row: usize, report: &Builder) -> bool {
        let Some(transfer) = report.row(row).transfer.clone() else { return false };
        let claims = self
            .0
            .entry(((report.row(row).verdict != Verdict::Verified).then_some(keys), transfer))
            .or_default();
        claims.push(row);
        claims.len() == 1
    }

    pub fn find_reuse(self, report: &mut Builder) {
        for ((_, transfer), rows) in self.0.into_iter().filter(|(_, rows)| rows.len() > 1) {
            let detail = format!(
                "{} payments claim the one transfer {transfer}. It counts as confirmed once.",
                rows.len()
            );
            report.find("set.transfer_reused", Weight::Error, detail, rows);
        }
    }
}
