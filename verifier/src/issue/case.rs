//! One request on its way to a decision.

use rust_decimal::Decimal;

use super::{IssueError, Moment, Policy, Request, Spending};
use crate::{
    Decision, Terms, Time,
    json::Json,
    policy::{
        Rules,
        budget::Cap,
        engine::{BUDGET_EXCEEDED, PERSON_REJECTED, amount_readings},
        explain::{CapUse, RuleTrace},
        review::Review,
        spending::Spend,
    },
    read_only::ReadOnly,
};

/// Beside a larger amount, a total would round small ones away.
const TOO_MANY_DOLLARS: u64 = 10_u64.pow(15);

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
}

/// A person's answer to a request that waits for one.
#[derive(Clone, Copy, Debug)]
pub struct Answer<'a> {
    /// Yes or no.
    pub reply: Reply,
    /// The person's name.
    pub by: &'a str,
    /// Why.
    pub reason: Option<&'a str>,
}

/// What a person can answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reply {
    /// Yes, if the budgets fit.
    Approve,
    /// Yes, also beyond the caps that the policy lets a person exceed.
    ApproveOverBudget,
    /// No.
    Reject,
}

/// What was decided, and why: its `decision`, `rule`, `deny_code`, `terms` and `caps`. Only the verifier can make
/// or alter one.
pub type Ruling = ReadOnly<RulingFields>;

/// The members of a [`Ruling`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RulingFields {
    /// What is decided.
    pub decision: Decision,
    /// By which rule.
    pub rule: Option<String>,
    /// The code that goes in the receipt.
    pub deny_code: Option<String>,
    /// What may be paid, unless it is denied before that is worked out.
    pub terms: Option<Terms>,
    /// The amount against each cap, unless it is denied before any is looked at.
    pub caps: Vec<CapUse>,
    /// Each soft cap that this allow exceeds, in words.
    pub soft_caps_exceeded: Vec<String>,
    /// What an allow adds to the budgets.
    pub spend: Option<Spend>,
    /// The caps that a person lets it exceed, and the total under each.
    pub(super) accepted: Vec<(Cap, Decimal)>,
}

impl RulingFields {
    fn denied(self, code: &str) -> Self {
        Self { decision: Decision::Deny, deny_code: Some(code.into()), terms: None, ..self }
    }
}

impl Case {
    /// A case with a new id and no event.
    pub fn new(request: Request, policy: Policy, moment: &Moment) -> Self {
        let id = format!("pr-{}", moment.ulid("payment"));
        Self { id, request, policy, ens_name: None, idempotency_key: None, chain: vec![] }
    }

    fn review(&self) -> Review<'_> {
        self.policy.model.review(&self.request.model, Rules::Ours)
    }

    /// How each rule fares.
    pub fn trace(&self) -> Vec<RuleTrace> {
        self.review().trace(amount_readings(&self.request.model)[0])
    }

    /// What the rules and budgets say at this time, before any person answers. It signs nothing.
    pub fn preview<S>(&self, now: Time, spending: &S) -> Result<Ruling, IssueError>
    where
        S: Spending<Error: Into<IssueError>>,
    {
        self.rule(now.min(self.request.expiry()), None, spending).map(ReadOnly)
    }

    /// Decides by the rules, any person's reply and the budgets, and signs nothing. It refuses what replay would
    /// not pass.
    pub(super) fn rule<S>(
        &self,
        now: Time,
        reply: Option<Reply>,
        spending: &S,
    ) -> Result<RulingFields, IssueError>
    where
        S: Spending<Error: Into<IssueError>>,
    {
        let review = self.review();
        let request = &self.request.model;
        if self.request.holds_credential() {
            return Err(IssueError::HoldsCredential);
        } else if reply != Some(Reply::Reject) {
            self.require_decidable(now)?;
        }
        let outcome = review.decide(amount_readings(request)[0])?;
        let mut ruling = RulingFields {
            decision: outcome.decision,
            rule: outcome.rule,
            deny_code: outcome.deny_code,
            terms: None,
            caps: vec![],
            soft_caps_exceeded: vec![],
            spend: None,
            accepted: vec![],
        };
        match (ruling.decision, reply) {
            (Decision::Deny, _) => return Ok(ruling),
            (_, Some(Reply::Reject)) => return Ok(ruling.denied(PERSON_REJECTED)),
            (_, Some(_)) => ruling.decision = Decision::Allow,
            (_, None) => {}
        }
        let with_spent = |cap: Cap| Ok((cap.spent(spending).map_err(Into::into)?, cap));
        let caps: Vec<(Decimal, Cap)> =
            review.caps(now)?.into_iter().map(with_spent).collect::<Result<_, IssueError>>()?;
        ruling.caps = caps.iter().map(|(spent, cap)| CapUse::new(cap, request, Some(*spent))).collect();
        let exceeded = || caps.iter().filter(|(spent, cap)| cap.is_exceeded_by(*spent, request.usd()));
        if ruling.decision == Decision::Allow && exceeded().any(|(_, cap)| !cap.asks_person) {
            return Ok(ruling.denied(BUDGET_EXCEEDED));
        }
        review.require_real_payment()?;
        review.require_one_reading()?;
        review.require_own_challenge()?;
        ruling.terms = Some(self.policy.model.terms(request, self.request.payer)?);
        match (exceeded().next(), reply) {
            _ if ruling.decision == Decision::RequiresHuman => return Ok(ruling),
            (Some(_), None) => return Ok(RulingFields { decision: Decision::RequiresHuman, ..ruling }),
            (Some((_, cap)), Some(Reply::Approve)) => return Err(IssueError::OverBudget(cap.name())),
            _ => {}
        }

        let usd =
            request.usd().filter(|usd| *usd < TOO_MANY_DOLLARS.into()).ok_or(IssueError::AmountTooLarge)?;
        for (spent, cap) in caps {
            let total = spent.checked_add(usd).ok_or(IssueError::AmountTooLarge)?;
            if let Some(soft) = cap.soft_usd.filter(|soft| total > *soft) {
                ruling
                    .soft_caps_exceeded
                    .push(format!("{total} USD is over the soft limit of {soft} USD on the {}", cap.name()));
            }
            if total > cap.usd {
                ruling.accepted.push((cap, total));
            }
        }
        Ok(RulingFields { spend: Some(review.spend(usd, now)), ..ruling })
    }

    fn require_decidable(&self, now: Time) -> Result<(), IssueError> {
        if now > self.request.expiry() {
            return Err(IssueError::Expired(self.request.expiry()));
        }
        Ok(self.policy.model.asset_of(&self.request.model).map(drop)?)
    }
}
