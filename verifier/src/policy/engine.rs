//! Decides a request by the agent's standing and the rules. Budgets come after.

use super::{
    AgentStatus, Decision, DefaultDecision, ProviderStatus, RecipientStatus, Rulebook, Rules,
    expression::{Expression, ExpressionError, Lookup, Value},
    review::Review,
};
use crate::{Unreadable, limits};

pub(crate) use super::input::amount_readings;

pub(crate) const AGENT_NOT_FOUND: &str = "auth.agent_not_found";
pub(crate) const AGENT_REVOKED: &str = "auth.agent_revoked";
pub(crate) const AGENT_PAUSED: &str = "emergency.agent_paused";
pub(crate) const FROZEN: &str = "emergency.frozen";
pub(crate) const RECIPIENT_DENIED: &str = "policy.recipient_denied";
pub(crate) const PROVIDER_DENIED: &str = "policy.provider_denied";
pub(crate) const BUDGET_EXCEEDED: &str = "policy.budget_exceeded";
pub(crate) const PERSON_REJECTED: &str = "policy.human_rejected";

/// What the rules say.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Outcome {
    pub decision: Decision,
    pub rule: Option<String>,
    pub deny_code: Option<String>,
}

impl Outcome {
    fn denial(code: &str) -> Self {
        Self { decision: Decision::Deny, rule: None, deny_code: Some(code.into()) }
    }
}

/// A policy that cannot be used, and where.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{problem}")]
pub(crate) struct Flaw {
    /// A JSON pointer into the policy.
    pub path: String,
    pub problem: String,
    /// The limit that is passed, if that is the flaw.
    pub limit: Option<Unreadable>,
}

impl Flaw {
    pub fn new(path: String, problem: String) -> Self {
        Self { path, problem, limit: None }
    }
}

/// Hears of the rules as they are tried.
pub(super) trait Observer {
    fn read(&mut self, _path: &str, _value: &Value<'_>) {}
    fn tried(&mut self, _rule: usize, _matched: Option<bool>) {}
}

impl Observer for () {}

/// The input as the rules read it, within the limit on how much they may read.
struct MeteredInput<'r, 'a> {
    review: &'r Review<'a>,
    amount: f64,
    observer: &'r mut dyn Observer,
    text_left: Option<usize>,
}

impl<'v, 'a: 'v> Lookup<'v> for MeteredInput<'_, 'a> {
    fn value(&mut self, path: &str) -> Option<Value<'v>> {
        let value = self.review.input(path, self.amount)?;
        self.observer.read(path, &value);
        if let Value::Text(text) = &value {
            self.text_left = self.text_left?.checked_sub(text.len());
        }
        self.text_left.map(|_| value)
    }

    fn is_spelt(&self, path: &str, text: &str) -> Option<bool> {
        self.review.is_spelt(path, text)
    }
}

impl Review<'_> {
    pub fn decide(&self, amount: f64) -> Result<Outcome, Flaw> {
        self.decide_observed(amount, &mut ())
    }

    pub(super) fn decide_observed(&self, amount: f64, observer: &mut dyn Observer) -> Result<Outcome, Flaw> {
        self.policy.require_unique_entries()?;
        if let Some(code) = self.agent_refusal() {
            return Ok(Outcome::denial(code));
        }
        let outcome = self.by_rules(amount, observer)?;
        let overriding = self.standing_refusal().filter(|_| outcome.decision != Decision::Deny);
        Ok(overriding.map_or(outcome, Outcome::denial))
    }

    /// Why nothing may be paid now, whatever the rules say.
    pub fn refusal(&self) -> Option<&'static str> {
        self.agent_refusal().or_else(|| self.standing_refusal())
    }

    fn by_rules(&self, amount: f64, observer: &mut dyn Observer) -> Result<Outcome, Flaw> {
        let policy = self.policy;
        let mut input =
            MeteredInput { review: self, amount, observer, text_left: Some(limits::RULE_TEXT_BYTES) };
        for (index, rule) in policy.rules.iter().enumerate() {
            let matched = Expression::parse(&rule.when).and_then(|expression| expression.is_true(&mut input));
            if input.text_left.is_none() {
                let limit = Unreadable::RulesTooCostly;
                return Err(Flaw { path: "/rules".into(), problem: limit.to_string(), limit: Some(limit) });
            }
            input.observer.tried(index, matched.as_ref().ok().copied());
            if matched.map_err(|error| policy.expression_flaw(index, &error))? {
                policy.require_deny_code(index)?;
                let deny_code = rule.deny_code.clone();
                return Ok(Outcome { decision: rule.effect, rule: Some(rule.id.clone()), deny_code });
            }
        }
        let decision = match policy.default_decision {
            DefaultDecision::Deny => Decision::Deny,
            DefaultDecision::RequiresHuman => Decision::RequiresHuman,
        };
        Ok(Outcome { decision, rule: None, deny_code: None })
    }

    fn agent_refusal(&self) -> Option<&'static str> {
        let Some(agent) = self.agent else { return Some(AGENT_NOT_FOUND) };
        match agent.status {
            AgentStatus::Revoked => Some(AGENT_REVOKED),
            AgentStatus::Active if !self.policy.emergency.paused_agents.contains(&agent.agent_id) => None,
            AgentStatus::Active | AgentStatus::Paused => Some(AGENT_PAUSED),
        }
    }

    /// The denials that no rule can override. The reference has none.
    fn standing_refusal(&self) -> Option<&'static str> {
        if self.rules == Rules::Reference {
            None
        } else if self.policy.emergency.freeze_all {
            Some(FROZEN)
        } else if self.recipient.is_some_and(|recipient| recipient.status == RecipientStatus::Denied) {
            Some(RECIPIENT_DENIED)
        } else {
            self.provider
                .filter(|provider| provider.status == ProviderStatus::Denied)
                .map(|_| PROVIDER_DENIED)
        }
    }
}

impl Rulebook {
    pub(super) fn require_unique_entries(&self) -> Result<(), Flaw> {
        self.repeated_entry().map_or(Ok(()), |(list, entry)| {
            Err(Flaw::new(format!("/{list}"), format!("{list} lists {entry} twice")))
        })
    }

    pub(super) fn require_deny_code(&self, index: usize) -> Result<(), Flaw> {
        let rule = &self.rules[index];
        if rule.effect == Decision::Deny && rule.deny_code.is_none() {
            return Err(Flaw::new(
                format!("/rules/{index}"),
                format!("rule \"{}\" denies, but has no deny_code", rule.id),
            ));
        }
        Ok(())
    }

    pub(super) fn expression_flaw(&self, index: usize, error: &ExpressionError) -> Flaw {
        let rule = &self.rules[index];
        let (offset, problem) = error.located();
        let (before, after) = rule.when.split_at(offset);
        let place = match after.is_empty() {
            true => "at its end".into(),
            false => {
                format!("at character {} (`{}`)", before.chars().count() + 1, crate::text::clip(after, 24))
            }
        };
        Flaw {
            path: format!("/rules/{index}/when"),
            problem: format!("rule \"{}\", {place}: {problem}", rule.id),
            limit: matches!(error, ExpressionError::TooDeep { .. })
                .then(|| Unreadable::RuleTooDeep(rule.id.clone())),
        }
    }
}
