//! One proof of a set.

use serde::{Deserialize, Serialize};

use super::Weight;
use crate::{
    check::Verdict,
    crypto::address::Address,
    formats::sbo3l::execution::{ExecutionState, Paid, Share},
    key::Key,
    policy::{Decision, url::host_of},
    report::ReportFields,
    text::clip,
    time::Time,
    trust::Holder,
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
    /// That of the endpoint, or of the provider.
    pub host: Option<String>,
    pub amount_usd: Option<String>,
    pub execution: Option<ExecutionState>,
    pub transfer: Option<String>,
    pub paid: Option<Paid>,
    #[cfg_attr(test, ts(type = "string | null"))]
    pub signer_key: Option<Key>,
    pub signer_name: Option<String>,
    pub payment_id: Option<String>,
    pub task: Option<String>,
    pub chain: Option<String>,
    pub asset: Option<String>,
    pub units_authorised: Option<String>,
    pub units_paid: Option<String>,
    #[cfg_attr(test, ts(type = "string | null"))]
    pub payer: Option<Address>,
    pub transaction: Option<String>,
    pub approver: Option<String>,
    /// When the payment was recorded as confirmed.
    #[cfg_attr(test, ts(type = "string | null"))]
    pub paid_time: Option<Time>,
    /// Whether its decision is in the totals: a sound capsule, no duplicate, and in the period of any statement.
    pub counted: bool,
    /// The same for what was paid, which may fall in another period.
    pub paid_counted: bool,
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
    /// The decision and what became of it. No word here is a verdict's name, so that a filter for one never finds the other.
    pub fn outcome(&self) -> Option<String> {
        let decided = self.decision?.past_tense();
        let outcome = match (self.execution, self.paid.map(|paid| paid.share)) {
            _ if !self.verdict.is_sound() => return Some(format!("claims {decided}")),
            (None, _) => return Some(decided.into()),
            (_, Some(Share::Part)) => "paid in part",
            (_, Some(Share::Excess)) => "overpaid",
            (Some(ExecutionState::Confirmed), _) => "paid",
            (Some(ExecutionState::Failed), _) => "did not go through",
            (Some(ExecutionState::Submitted), _) => "submitted",
            (Some(ExecutionState::Simulated), _) => "simulated",
            (Some(ExecutionState::NotSubmitted), _) => "not sent",
        };
        Some(format!("{decided}, {outcome}{}", self.paid.map_or("", |paid| paid.money.label())))
    }

    /// A revoked key was all that kept it from being verified, unless it fails its replay.
    pub(super) fn vouch(&mut self, holder: Option<&Holder>) {
        if self.verdict == Verdict::Incomplete {
            self.verdict = Verdict::Verified;
            self.signer_name = holder.map(Holder::to_string);
            self.problem = None;
        }
    }

    pub(super) fn of(report: &ReportFields) -> Self {
        let payment = report.payment();
        let signer = report.signers.first();
        let execution = payment.and_then(|payment| payment.execution.as_ref());
        let terms = payment.and_then(|payment| payment.terms.as_ref());
        let transfer = execution.and_then(|execution| execution.transfer.as_ref());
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
            host: payment.and_then(|payment| host_of(payment.url.as_deref()?)).map(|host| clip(host, 253)),
            amount_usd: payment.and_then(|payment| payment.amount_usd.clone()),
            execution: execution.map(|execution| execution.state),
            transfer: execution.and_then(|execution| execution.transfer_id()),
            paid: payment.and_then(|payment| payment.paid),
            signer_key: signer.map(|signer| signer.key),
            signer_name: signer
                .and_then(|it| it.confirmed_as.clone())
                .filter(|_| report.verdict == Verdict::Verified),
            payment_id: payment.and_then(|payment| payment.id.clone()),
            task: payment.and_then(|payment| payment.task.clone()),
            chain: payment.and_then(|payment| payment.chain.clone()),
            asset: payment.and_then(|payment| payment.asset.clone().or_else(|| payment.token.clone())),
            units_authorised: terms.map(|terms| terms.units.to_string()),
            units_paid: transfer.map(|transfer| transfer.units_paid.to_string()),
            payer: transfer.and_then(|transfer| transfer.paid_from).or(terms.and_then(|terms| terms.payer)),
            transaction: execution.and_then(|execution| execution.tx_hash.clone()),
            approver: payment.and_then(|payment| payment.approver.clone()),
            paid_time: None,
            counted: false,
            paid_counted: false,
            findings: vec![],
            weight: None,
            problem: (!report.verdict.is_sound()).then(|| report.reason.clone()),
            sha256: report.sha256.clone(),
            rests_on_root: false,
        }
    }
}
