//! An audit's result.

use std::{collections::BTreeMap, fmt};

use rust_decimal::Decimal;
use serde::{Serialize, Serializer};

use crate::{Decision, ExecutionState, Key, Report, Time, Verdict, report::to_json_line};

const MOST_FILES_NAMED: usize = 6;

/// What a set of proofs comes to.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AuditReport {
    /// The most urgent verdict of any proof; `failed` too when a finding is an error.
    pub verdict: Verdict,
    /// Why, in a sentence.
    pub reason: String,
    /// How many proofs got each verdict.
    pub counts: Counts,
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
    /// Spending over time, to draw.
    #[serde(skip)]
    pub series: Vec<Series>,
    /// The verifier's version.
    pub verifier: &'static str,
}

/// How many proofs got each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[allow(missing_docs, reason = "each is a verdict's name")]
pub struct Counts {
    pub verified: usize,
    pub intact: usize,
    pub incomplete: usize,
    pub failed: usize,
    pub unreadable: usize,
}

impl Counts {
    /// Each verdict that occurs, the best first.
    pub fn occurring(self) -> impl Iterator<Item = (Verdict, usize)> {
        let Self { verified, intact, incomplete, failed, unreadable } = self;
        let all =
            [Verdict::Verified, Verdict::Intact, Verdict::Incomplete, Verdict::Unreadable, Verdict::Failed];
        all.into_iter()
            .zip([verified, intact, incomplete, unreadable, failed])
            .filter(|(_, number)| *number > 0)
    }
}

/// As in "7 verified, 1 failed".
impl fmt::Display for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = self.occurring().map(|(verdict, number)| format!("{number} {}", verdict.name()));
        formatter.write_str(&counts.collect::<Vec<_>>().join(", "))
    }
}

/// Sums over distinct, sound capsules.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Total {
    /// How many allow.
    pub allows: usize,
    /// How many deny.
    pub denials: usize,
    /// What verified capsules allow.
    #[serde(serialize_with = "as_text")]
    pub allowed_usd: Decimal,
    /// The part of `allowed_usd` whose transfer is confirmed.
    #[serde(serialize_with = "as_text")]
    pub confirmed_usd: Decimal,
    /// What intact capsules allow. Nothing confirms who signed those.
    #[serde(serialize_with = "as_text")]
    pub intact_usd: Decimal,
}

fn as_text<S: Serializer>(usd: &Decimal, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&usd.to_string())
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Weight {
    /// The set cannot be honest.
    Error,
    /// Worth knowing.
    Note,
}

/// Something that only several capsules together show.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// A stable name, such as `set.fork`.
    pub code: &'static str,
    /// How much it matters.
    pub weight: Weight,
    /// What it means.
    pub detail: String,
    /// The files involved.
    pub files: Vec<String>,
}

impl Finding {
    /// The first few files, and how many more there are.
    pub fn some_files(&self) -> String {
        let named = self.files[..self.files.len().min(MOST_FILES_NAMED)].join(", ");
        match self.files.len().saturating_sub(MOST_FILES_NAMED) {
            0 => named,
            others => format!("{named} and {others} more"),
        }
    }
}

/// One proof of the set. The payment's values are mere claims unless the verdict is sound.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "most are as in a report and its payment")]
pub struct Row {
    /// How many proofs were added before this one.
    #[serde(skip)]
    pub id: usize,
    /// Its name, numbered where several files share one.
    pub file: String,
    pub verdict: Verdict,
    pub format: Option<&'static str>,
    pub decision: Option<Decision>,
    pub time: Option<Time>,
    pub agent: Option<String>,
    pub payee: Option<String>,
    pub amount_usd: Option<String>,
    pub execution: Option<ExecutionState>,
    pub transfer: Option<String>,
    pub signer_key: Option<Key>,
    pub signer_name: Option<String>,
    /// Whether it is in the totals: a sound capsule, and no duplicate.
    pub counted: bool,
    /// The codes of the findings that involve it.
    pub findings: Vec<&'static str>,
    /// The weightiest of those.
    #[serde(skip)]
    pub weight: Option<Weight>,
    /// Why it is not sound.
    pub problem: Option<String>,
    pub sha256: Option<String>,
}

impl Row {
    pub(super) fn new(id: usize, report: Report) -> Self {
        let (payment, signer) = (report.payment(), report.signers.first());
        let execution = payment.and_then(|payment| payment.execution.as_ref());
        Self {
            id,
            verdict: report.verdict,
            format: report.format,
            decision: payment.map(|payment| payment.decision),
            time: payment.map(|payment| payment.time),
            agent: payment.map(|payment| payment.agent.clone()),
            payee: payment.and_then(|payment| payment.payee.clone()),
            amount_usd: payment.and_then(|payment| payment.amount_usd.clone()),
            execution: execution.map(|execution| execution.state),
            transfer: execution.and_then(|execution| execution.transfer_id()),
            signer_key: signer.map(|signer| signer.key),
            signer_name: signer
                .and_then(|it| it.confirmed_as.clone())
                .filter(|_| report.verdict == Verdict::Verified),
            counted: false,
            findings: vec![],
            weight: None,
            problem: Some(report.reason).filter(|_| !report.verdict.is_sound()),
            sha256: report.sha256,
            file: report.file,
        }
    }

    pub(super) fn signer(&self) -> String {
        let key = self.signer_key.map(|key| key.to_string()).unwrap_or_default();
        format!("{}: {key}", self.signer_name.as_deref().unwrap_or("unconfirmed"))
    }
}

/// One agent's running total under one kind of cap.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Series {
    /// Whose spending, counted how.
    pub title: String,
    /// A point an allowed payment, in the log's order.
    pub points: Vec<Point>,
}

/// The running total after one payment.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Point {
    /// When it was allowed.
    pub time: Time,
    /// The total in its day, its month or with its provider.
    pub spent_usd: Decimal,
    /// The cap then in force.
    pub cap_usd: Option<Decimal>,
    /// Whether the total starts from nothing here.
    pub is_first: bool,
}

impl AuditReport {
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
