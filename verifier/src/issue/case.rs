//! One request on its way to a decision.

use std::collections::BTreeMap;

use rust_decimal::Decimal;

use super::{Bucket, IssueError, Moment, Policy, Request};
use crate::{
    CapUse, Decision, RuleTrace, Time,
    json::Json,
    policy::{budget::BUDGET_EXCEEDED, engine::amount_readings},
};

const HUMAN_REJECTED: &str = "policy.human_rejected";

/// What has been allowed so far, in US dollars. A bucket that is absent is empty.
pub type Spending = BTreeMap<Bucket, Decimal>;

/// A request, its policy, and its events so far.
#[derive(Clone, Debug)]
pub struct Case {
    /// The payment's id.
    pub id: String,
    /// What is asked.
    pub request: Request,
    /// What decides it.
    pub policy: Policy,
    /// The agent's ENS name, as the issuer states it.
    pub ens_name: Option<String>,
    /// The caller's name for this payment.
    pub idempotency_key: Option<String>,
    pub(super) chain: Vec<Json<'static>>,
    pub(super) approved: Option<bool>,
}

/// A decision that is not yet signed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ruling {
    /// What is decided.
    pub decision: Decision,
    /// By which rule.
    pub rule: Option<String>,
    /// The code that goes in the receipt.
    pub deny_code: Option<String>,
    /// The amount against each cap, unless it is denied before any is looked at.
    pub caps: Vec<CapUse>,
    /// The buckets' new totals, if it is allowed.
    pub spending: Spending,
}

impl Case {
    /// A case with a new id and no event.
    pub fn new(request: Request, policy: Policy, moment: &Moment) -> Self {
        let id = format!("pr-{}", moment.ulid("payment"));
        Self { id, request, policy, ens_name: None, idempotency_key: None, chain: vec![], approved: None }
    }

    /// The buckets whose spending [`Case::rule`] needs.
    pub fn buckets(&self, now: Time) -> [Bucket; 3] {
        self.policy.model.buckets(&self.request.model, now)
    }

    /// How each rule fares.
    pub fn trace(&self) -> Vec<RuleTrace> {
        self.policy.model.trace(&self.request.model, amount_readings(&self.request.model)[0])
    }

    /// Decides by the rules, any person's answer and the budgets. It refuses what replay would not pass.
    pub fn rule(&self, now: Time, spent: &Spending) -> Result<Ruling, IssueError> {
        let (policy, request) = (&self.policy.model, &self.request.model);
        if now > request.expiry && self.approved != Some(false) {
            return Err(IssueError::Expired(request.expiry));
        }
        let outcome = policy.decide(request, amount_readings(request)[0])?;
        let (decision, rule, deny_code) = (outcome.decision, outcome.rule, outcome.deny_code);
        let mut ruling = Ruling { decision, rule, deny_code, caps: vec![], spending: Spending::new() };
        let denied =
            |ruling, code: &str| Ruling { decision: Decision::Deny, deny_code: Some(code.into()), ..ruling };
        match (decision, self.approved) {
            (Decision::Deny, _) => return Ok(ruling),
            (Decision::RequiresHuman, Some(false)) => return Ok(denied(ruling, HUMAN_REJECTED)),
            (Decision::RequiresHuman, Some(true)) => ruling.decision = Decision::Allow,
            _ => {}
        }
        let spent_in = |bucket: &Bucket| spent.get(bucket).copied().unwrap_or_default();
        let caps = policy.caps(request, now)?;
        ruling.caps = caps.iter().map(|cap| CapUse::new(cap, request, Some(spent_in(&cap.bucket)))).collect();
        if ruling.decision == Decision::Allow && ruling.caps.iter().any(|cap| cap.exceeded) {
            return Ok(denied(ruling, BUDGET_EXCEEDED));
        }
        policy.require_real_payment(request)?;
        policy.require_plain_provider(request)?;
        if ruling.decision == Decision::Allow {
            let total = |bucket| request.usd()?.checked_add(spent_in(&bucket)).map(|total| (bucket, total));
            ruling.spending = self
                .buckets(now)
                .into_iter()
                .map(total)
                .collect::<Option<_>>()
                .ok_or(IssueError::AmountTooLarge)?;
        }
        Ok(ruling)
    }
}
