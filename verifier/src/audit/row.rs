//! One proof of a set.

use serde::{Deserialize, Serialize};

use super::Weight;
use crate::{
    check::Verdict,
    formats::sbo3l::execution::{ExecutionState, Paid},
    key::Key,
    policy::Decision,
    report::ReportFields,
    time::Time,
};

/// One proof of the set. The payment's values are mere claims unless the verdict is `verified` or `intact`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
#[allow(missing_docs, reason = "most are as in a report and its payment")]
pub struct Row {
    /// How many proofs were added before this one.
    #[serde(skip)]
    pub id: usize,
    /// Its name, numbered where several files share one.
    pub file: String,
    pub verdict: Verdict,
    pub format: Option<String>,
    /// What a proof of another format says.
    pub claim: Option<String>,
    pub decision: Option<Decision>,
    #[cfg_attr(test, ts(type = "string | null"))]
    pub time: Option<Time>,
    pub agent: Option<String>,
    pub payee: Option<String>,
    pub amount_usd: Option<String>,
    pub execution: Option<ExecutionState>,
    pub transfer: Option<String>,
    pub paid: Option<Paid>,
    #[cfg_attr(test, ts(type = "string | null"))]
    pub signer_key: Option<Key>,
    pub signer_name: Option<String>,
    /// Whether it is in the totals: a sound capsule, and no duplicate.
    pub counted: bool,
    /// The codes of the findings that involve it.
    pub findings: Vec<String>,
    /// The weightiest of those.
    #[serde(skip)]
    pub weight: Option<Weight>,
    /// Why it is not sound.
    pub problem: Option<String>,
    pub sha256: Option<String>,
    /// Whether a root from a chain, and no key, is what confirms it.
    pub rests_on_root: bool,
}

impl Row {
    pub(super) fn of(report: &ReportFields) -> Self {
        let (payment, signer) = (report.payment(), report.signers.first());
        let execution = payment.and_then(|payment| payment.execution.as_ref());
        Self {
            id: 0,
            file: report.file.clone(),
            verdict: report.verdict,
            format: report.format.map(Into::into),
            claim: report
                .summary
                .as_ref()
                .filter(|_| payment.is_none())
                .map(|summary| summary.sentence.clone()),
            decision: payment.map(|payment| payment.decision),
            time: payment.map(|payment| payment.time),
            agent: payment.map(|payment| payment.agent.clone()),
            payee: payment.and_then(|payment| payment.payee.clone()),
            amount_usd: payment.and_then(|payment| payment.amount_usd.clone()),
            execution: execution.map(|execution| execution.state),
            transfer: execution.and_then(|execution| execution.transfer_id()),
            paid: payment.and_then(|payment| payment.paid),
            signer_key: signer.map(|signer| signer.key),
            signer_name: signer
                .and_then(|it| it.confirmed_as.clone())
                .filter(|_| report.verdict == Verdict::Verified),
            counted: false,
            findings: vec![],
            weight: None,
            problem: (!report.verdict.is_sound()).then(|| report.reason.clone()),
            sha256: report.sha256.clone(),
            rests_on_root: false,
        }
    }
}
