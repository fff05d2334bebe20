//! The payment that a capsule is about, for programs.

use rust_decimal::Decimal;
use serde::Serialize;

use super::{
    Expectation,
    steps::{self, Step},
};
use crate::{
    formats::evidence::Particulars,
    formats::sbo3l::{
        SignedDecision,
        bundle::{Bundle, HUMAN_APPROVED},
        execution::{Execution, ExecutionState, Paid, Share, seller::SellerEvidence},
        structure::Capsule,
    },
    policy::{Decision, chain::Chain, terms::Terms},
    text::clip,
    time::Time,
};

/// The payment that a proof is about. An audit bundle on its own lacks what only the request says.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Payment {
    /// The issuer's id for the payment, where its decision event gives one.
    pub id: Option<String>,
    /// What was decided.
    pub decision: Decision,
    /// Who asked.
    pub agent: String,
    /// When it was decided.
    #[cfg_attr(test, ts(type = "string"))]
    pub time: Time,
    /// The amount that the policy judged, in US dollars, as a decimal.
    pub amount_usd: Option<String>,
    /// The token to pay in.
    pub token: Option<String>,
    /// The chain to pay on.
    pub chain: Option<String>,
    /// That chain's EIP-155 id.
    pub chain_id: Option<u64>,
    /// The token's contract in lower case, or `native`, where the decision or the request names it.
    pub asset: Option<String>,
    /// The recipient's address in lower case, or else the endpoint's host.
    pub payee: Option<String>,
    /// The agent's own name for what it was doing.
    pub task: Option<String>,
    /// The endpoint, or for a plain transfer the provider's address.
    pub url: Option<String>,
    /// The endpoint's HTTP method.
    pub method: Option<String>,
    /// When the request runs out.
    #[cfg_attr(test, ts(type = "string | null"))]
    pub expiry: Option<Time>,
    /// The policy's own name.
    pub policy_id: Option<String>,
    /// The rule that decided.
    pub rule: Option<String>,
    /// Why it was denied.
    pub deny_code: Option<String>,
    /// The person who approved it, as the issuer states.
    pub approver: Option<String>,
    /// The soft caps that it exceeds, in the issuer's words.
    pub soft_caps_exceeded: Option<String>,
    /// The request's hash.
    pub request_hash: String,
    /// The policy's hash.
    pub policy_hash: String,
    /// The SHA-256 of the canonical signed receipt. It is the nonce of the payment's EIP-3009 authorisation.
    pub receipt_hash: String,
    /// Whether a seal covers the whole file.
    pub sealed: bool,
    /// Exactly what may be paid, if the decision signs that.
    pub terms: Option<Terms>,
    /// The latest execution event of a sealed capsule.
    pub execution: Option<Execution>,
    /// What a confirmed transfer is worth, if its asset has a price.
    pub paid: Option<Paid>,
    /// The seller's own signed offer and receipt, where the capsule keeps them.
    pub seller: Vec<SellerEvidence>,
    /// From request to settlement.
    pub steps: Vec<Step>,
}

impl Payment {
    pub(super) fn of(decision: &SignedDecision<'_>) -> Self {
        let receipt = &decision.receipt;
        let capsule = decision.capsule.as_ref();
        let request = capsule.map(|capsule| &capsule.request);
        let short = |text: &str| clip(text, 200);
        let execution = decision.history.last().map(|(_, latest)| latest);
        let approval =
            decision.bundle().and_then(Bundle::human_answer).filter(|answer| answer.kind == HUMAN_APPROVED);
        let terms = capsule.and_then(Capsule::terms);
        let mut payment = Self {
            id: decision.bundle().map(|bundle| short(bundle.audit_event.event.subject_id)),
            decision: receipt.decision,
            chain_id: request.and_then(|request| Chain::of(&request.chain).id()),
            asset: terms
                .as_ref()
                .map(|terms| terms.asset.clone())
                .or_else(|| Some(request?.to.token_contract?.to_string())),
            agent: short(receipt.agent_id),
            time: receipt.issued_at,
            amount_usd: request.map(|request| short(&request.amount.value)),
            token: request.map(|request| short(&request.token)),
            chain: request.map(|request| short(&request.chain)),
            payee: request.map(|request| short(&request.payee())),
            task: request.map(|request| request.task_id.to_string()),
            url: request.map(|request| request.url().into()),
            method: request.and_then(|request| request.to.method.as_deref()).map(Into::into),
            expiry: request.map(|request| request.deadline()),
            receipt_hash: receipt.hash().hex(),
            policy_id: capsule
                .and_then(|capsule| capsule.policy.as_ref())
                .map(|policy| short(&policy.policy_id)),
            rule: capsule.and_then(|capsule| capsule.outer.decision.matched_rule).map(short),
            deny_code: receipt.deny_code.filter(|_| receipt.decision != Decision::Allow).map(short),
            approver: approval.map(|answer| short(answer.actor)),
            soft_caps_exceeded: decision
                .bundle()
                .and_then(|bundle| bundle.audit_event.event.soft_caps_exceeded())
                .map(short),
            request_hash: short(receipt.request_hash),
            policy_hash: short(receipt.policy_hash),
            sealed: capsule.is_some_and(Capsule::is_sealed),
            terms,
            execution: execution.cloned(),
            paid: capsule
                .zip(execution)
                .and_then(|(capsule, it)| Paid::of(it, &capsule.request, capsule.policy.as_ref())),
            seller: decision.seller.clone(),
            steps: vec![],
        };
        payment.steps = steps::of(decision, &payment);
        payment
    }

    /// Whether the whole amount is confirmed as paid, in real money.
    pub fn is_paid_in_full(&self) -> bool {
        self.is_paid_as(&[])
    }

    /// The same, where money on a test network or at the issuer's own price counts too if these name it. Whether
    /// they are met is in the report.
    pub fn is_paid_as(&self, expectations: &[Expectation]) -> bool {
        let transfer = self.execution.as_ref().and_then(|execution| execution.transfer.as_ref());
        let is_own_coin = transfer.is_some_and(|transfer| transfer.token_contract.is_none());
        let is_accepted = |paid: &Paid| Expectation::accept(expectations, paid.money, is_own_coin);
        self.paid.filter(is_accepted).is_some_and(|paid| paid.share != Share::Part)
    }

    pub(super) fn particulars(&self) -> Particulars {
        let usd = self.terms.as_ref().map(|terms| &terms.amount_usd).or(self.amount_usd.as_ref());
        Particulars {
            payee: Vec::from_iter(self.payee.clone()),
            amount: usd.and_then(|usd| Some((Decimal::from_str_exact(usd).ok()?, "USD".into()))),
            // `is_paid` tells the kinds of money apart.
            is_test_money: false,
            task: self.task.clone(),
            agent: Some(self.agent.clone()),
            chain: self.chain.as_deref().map(Chain::of),
            asset: self.asset.iter().chain(&self.token).cloned().collect(),
        }
    }

    /// What became of an allow, in a few words: "paid 0.01 of 5.00 USD".
    pub(crate) fn outcome(&self) -> Option<String> {
        let owed = self.terms.as_ref().map(|terms| &terms.amount_usd).or(self.amount_usd.as_ref())?;
        Some(match (self.execution.as_ref()?.state, self.paid) {
            (_, Some(Paid { usd, money, share })) => match share {
                Share::Part => format!("paid {usd} of {owed} USD{}", money.label()),
                Share::Full => format!("paid {usd} USD in full{}", money.label()),
                Share::Excess => format!("paid {usd} of {owed} USD, which is too much{}", money.label()),
            },
            (ExecutionState::Confirmed, None) => "paid in a token whose value is not known".into(),
            (ExecutionState::Failed, _) => "failed, and ended without paying".into(),
            (ExecutionState::Submitted, _) => "sent, with the outcome not yet known".into(),
            (ExecutionState::Simulated, _) => "only tried out: no money moved".into(),
            (ExecutionState::NotSubmitted, _) => "handed to an executor, with nothing sent so far".into(),
        })
    }
}
