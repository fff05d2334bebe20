//! Decides a request by the agent's standing and the rules. Budgets come after.

use super::{
    AgentStatus, Decision, DefaultDecision, Policy,
    expression::{Expression, ExpressionError, Value},
    input::Input,
};
use crate::{Unreadable, limits, request::Request};

pub(crate) use super::input::amount_readings;

/// What the rules say.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Outcome {
    pub decision: Decision,
    pub rule: Option<String>,
    pub deny_code: Option<String>,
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

impl Policy {
    pub(crate) fn decide(&self, request: &Request, amount: f64) -> Result<Outcome, Flaw> {
        self.decide_observed(request, amount, &mut ())
    }

    pub(super) fn decide_observed(
        &self,
        request: &Request,
        amount: f64,
        observer: &mut dyn Observer,
    ) -> Result<Outcome, Flaw> {
        self.require_unique_entries()?;
        if let Some(code) = self.agent_refusal(request) {
            return Ok(Outcome { decision: Decision::Deny, rule: None, deny_code: Some(code.into()) });
        }
        let (input, mut text_left) = (Input::new(self, request, amount), Some(limits::RULE_TEXT_BYTES));
        for (index, rule) in self.rules.iter().enumerate() {
            let matched = Expression::parse(&rule.when).and_then(|expression| {
                expression.is_true(&mut |path| {
                    let value = input.get(path).inspect(|value| observer.read(path, value))?;
                    if let Value::Text(text) = &value {
                        text_left = text_left?.checked_sub(text.len());
                    }
                    text_left.map(|_| value)
                })
            });
            if text_left.is_none() {
                let limit = Unreadable::RulesTooCostly;
                return Err(Flaw { path: "/rules".into(), problem: limit.to_string(), limit: Some(limit) });
            }
            observer.tried(index, matched.as_ref().ok().copied());
            if matched.map_err(|error| self.expression_flaw(index, &error))? {
                self.require_deny_code(index)?;
                let (decision, deny_code) = (rule.effect, rule.deny_code.clone());
                return Ok(Outcome { decision, rule: Some(rule.id.clone()), deny_code });
            }
        }
        let decision = match self.default_decision {
            DefaultDecision::Deny => Decision::Deny,
            DefaultDecision::RequiresHuman => Decision::RequiresHuman,
        };
        Ok(Outcome { decision, rule: None, deny_code: None })
    }

    fn agent_refusal(&self, request: &Request) -> Option<&'static str> {
        let Some(agent) = self.agent(request) else { return Some("auth.agent_not_found") };
        match agent.status {
            AgentStatus::Revoked => Some("auth.agent_revoked"),
            AgentStatus::Active if !self.emergency.paused_agents.contains(&agent.agent_id) => None,
            AgentStatus::Active | AgentStatus::Paused => Some("emergency.agent_paused"),
        }
    }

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
