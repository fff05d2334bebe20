//! A decision told rule by rule, for the page and for `--dry-run`.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{
    Decision, budget::Cap, engine::Observer, expression::Value, request::PaymentRequest, review::Review,
};
use crate::text::clip;

/// How one rule fared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleTrace {
    /// The rule's id.
    pub id: String,
    /// What it does when it matches.
    pub effect: Decision,
    /// Its expression, cut if it is very long.
    pub when: String,
    /// Whether it matched.
    pub result: RuleResult,
    /// The paths that it read, with their values.
    pub values: Vec<(String, String)>,
}

/// Whether a rule matched.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleResult {
    /// It is true, and so it decides.
    Matched,
    /// It is false.
    NotMatched,
    /// It cannot be evaluated.
    Error,
    /// The request was decided before it.
    NotReached,
}

impl RuleResult {
    /// For people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Matched => "true, decides",
            Self::NotMatched => "false",
            Self::Error => "error",
            Self::NotReached => "not reached",
        }
    }
}

/// An amount against one cap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CapUse {
    /// Which cap, with the amount and what it comes to.
    pub sentence: String,
    /// The part of the cap that is used, from 0 to 100.
    pub percent: u8,
    /// Whether the cap is exceeded.
    pub exceeded: bool,
}

impl CapUse {
    /// `spent` is `None` where earlier spending is unknown.
    pub(crate) fn new(cap: &Cap, request: &PaymentRequest, spent: Option<Decimal>) -> Self {
        let earlier = match spent {
            _ if !cap.is_cumulative() => String::new(),
            Some(spent) => format!(", counting the {spent} USD already spent"),
            None => ". Earlier spending is not in the capsule".into(),
        };
        let spent = spent.unwrap_or_default();
        let exceeded = cap.is_exceeded_by(spent, request.usd());
        let share =
            || spent.checked_add(request.usd()?)?.checked_div(cap.usd)?.checked_mul(Decimal::ONE_HUNDRED);
        let percent = share().and_then(|share| u8::try_from(share).ok()).unwrap_or_default();
        let amount = clip(&request.amount.value, 40);
        let relation = if exceeded { "exceeds" } else { "is within" };
        Self {
            sentence: format!("{amount} USD {relation} the {} of {} USD{earlier}.", cap.name(), cap.usd),
            percent: if exceeded { 100 } else { percent },
            exceeded,
        }
    }
}

struct Recorder {
    rules: Vec<RuleTrace>,
    values: Vec<(String, String)>,
}

impl Observer for Recorder {
    fn read(&mut self, path: &str, value: &Value<'_>) {
        if !self.values.iter().any(|(seen, _)| seen == path) {
            self.values.push((path.into(), value.to_string()));
        }
    }

    fn tried(&mut self, rule: usize, matched: Option<bool>) {
        let trace = &mut self.rules[rule];
        trace.values = std::mem::take(&mut self.values);
        trace.result = match matched {
            Some(true) => RuleResult::Matched,
            Some(false) => RuleResult::NotMatched,
            None => RuleResult::Error,
        };
    }
}

impl Review<'_> {
    pub fn trace(&self, amount: f64) -> Vec<RuleTrace> {
        let untried = self.policy.rules.iter().map(|rule| RuleTrace {
            id: clip(&rule.id, 200),
            effect: rule.effect,
            when: clip(&rule.when, 2048),
            result: RuleResult::NotReached,
            values: vec![],
        });
        let mut recorder = Recorder { rules: untried.collect(), values: vec![] };
        // A flaw shows in the trace as that rule's error.
        let _ = self.decide_observed(amount, &mut recorder);
        recorder.rules
    }
}
