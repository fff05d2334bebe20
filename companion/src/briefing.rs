//! What a person needs to know before they approve a payment.

use anyhow::{Context, Result};
use capsule_verifier::{
    Decision, Source, Terms, Time, Verifier,
    internals::{CapUse, RuleResult},
    issue::Request,
};
use serde::Serialize;

use crate::{
    files,
    home::{self, Home},
    ledger::{Books, Stored},
};

/// What `log show --json` prints, and what the gate's `--on-pending` program reads.
#[derive(Serialize)]
pub struct Briefing {
    pub id: String,
    pub outcome: Decision,
    pub time: String,
    pub execution: Option<String>,
    pub agent: String,
    pub task: String,
    pub url: String,
    pub payee: String,
    pub amount_usd: String,
    pub expiry: Time,
    pub terms: Option<Terms>,
    pub rule: Option<String>,
    /// The rest is only of a payment that waits for a person.
    pub budgets_fit: Option<bool>,
    pub caps: Vec<CapUse>,
    /// Why it can no longer be approved.
    pub obstacle: Option<String>,
}

impl Briefing {
    pub fn of(books: &Books<'_>, stored: &Stored, home: &Home) -> Result<Self> {
        let request = Request::parse_complete(&stored.request)?;
        let briefing = Self {
            id: stored.id.clone(),
            outcome: stored.outcome,
            time: stored.time.clone(),
            execution: stored.execution.clone(),
            agent: request.agent().into(),
            task: request.task().into(),
            url: request.url().into(),
            payee: request.payee(),
            amount_usd: request.amount_usd().into(),
            expiry: request.expiry(),
            terms: None,
            rule: None,
            budgets_fit: None,
            caps: vec![],
            obstacle: None,
        };
        match stored.outcome {
            Decision::RequiresHuman => briefing.with_present_standing(books, stored, home),
            _ => briefing.with_decision(&books.capsule(stored)?),
        }
    }

    fn with_decision(self, capsule: &str) -> Result<Self> {
        let report = Verifier::default().verify(&Source::from_text(&self.id, capsule));
        let payment = report.payment().filter(|_| report.is_authentic());
        let payment = payment.with_context(|| format!("the stored capsule is damaged. {}", report.reason))?;
        Ok(Self { terms: payment.terms.clone(), rule: payment.rule.clone(), ..self })
    }

    fn with_present_standing(mut self, books: &Books<'_>, stored: &Stored, home: &Home) -> Result<Self> {
        let (case, _) = books.resume(stored)?;
        let now = home::moment()?.now.max(books.head()?.time);
        let in_force = stored.policy_in_force(home).and_then(|path| files::read_policy_hash(&path));
        if now > self.expiry {
            self.obstacle = Some("it has expired".into());
        } else if in_force.ok().as_deref() != Some(case.policy.hash()) {
            self.obstacle = Some("the policy has changed since it was asked for".into());
        }
        match case.preview(now, books) {
            Ok(ruling) => {
                self.terms = ruling.terms.clone().or_else(|| case.policy.terms(&case.request).ok());
                self.rule.clone_from(&ruling.rule);
                self.budgets_fit = Some(ruling.caps.iter().all(|cap| !cap.exceeded));
                self.caps.clone_from(&ruling.caps);
            }
            Err(why) => self.obstacle = Some(why.to_string()),
        }
        Ok(self)
    }
}

/// The rule that matched a payment which waits for a person.
pub fn waiting_rule(books: &Books<'_>, stored: &Stored) -> Result<Option<String>> {
    let (case, _) = books.resume(stored)?;
    Ok(case.trace().into_iter().find(|rule| rule.result == RuleResult::Matched).map(|rule| rule.id))
}
