//! `capsule log show`: what a person needs to see before they approve a payment.

use anyhow::{Context, Result};
use capsule_verifier::{
    Decision, Source, Terms, Time, Verifier,
    internals::{CapUse, RuleResult},
    issue::Request,
};
use serde::Serialize;

use crate::{
    commands::outcome::decision_cell,
    files,
    home::{self, Home},
    ledger::{Books, Stored},
    terminal::{self, AMBER, DIM, PLAIN, RED, Screen, cell},
};

/// What `--json` prints, and what the gate's `--on-pending` program reads.
#[derive(Serialize)]
pub struct Shown {
    id: String,
    outcome: Decision,
    time: String,
    execution: Option<String>,
    agent: String,
    task: String,
    url: String,
    payee: String,
    amount_usd: String,
    expiry: Time,
    terms: Option<Terms>,
    rule: Option<String>,
    /// The rest is only of a payment that waits for a person.
    budgets_fit: Option<bool>,
    caps: Vec<CapUse>,
    /// Why it can no longer be approved.
    obstacle: Option<String>,
}

impl Shown {
    pub fn of(books: &Books<'_>, stored: &Stored, home: &Home) -> Result<Self> {
        let request = Request::parse_complete(&stored.request)?;
        let shown = Self {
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
            Decision::RequiresHuman => shown.with_present_standing(books, stored, home),
            _ => shown.with_decision(&books.capsule(stored)?),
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

pub fn run(books: &Books<'_>, id: &str, as_json: bool, home: &Home) -> Result<()> {
    let shown = Shown::of(books, &books.payment(id)?, home)?;
    if as_json {
        return terminal::print_json(&serde_json::to_value(shown)?);
    }
    let terms = shown.terms.as_ref();
    let facts = [
        ("Agent", Some(shown.agent)),
        ("Task", Some(shown.task)),
        ("URL", Some(shown.url)),
        ("Terms", terms.map(Terms::describe)),
        ("Asset", terms.map(|terms| terms.asset.clone())),
        ("Payee", Some(shown.payee)),
        ("Payer", terms.and_then(|terms| terms.payer).map(|payer| payer.to_string())),
        ("Rule", Some(shown.rule.unwrap_or("none matched, so the policy's default decides".into()))),
        ("Expires", Some(shown.expiry.readable())),
        ("Execution", shown.execution),
    ];
    let facts =
        facts.into_iter().filter_map(|(label, value)| Some(vec![cell(DIM, label), cell(PLAIN, value?)]));
    let amount = cell(PLAIN, format!("{} USD", shown.amount_usd));
    let mut screen = Screen::default();
    screen.table("", &[vec![decision_cell(shown.outcome), amount, cell(DIM, shown.id)]]);
    screen.table("  ", &facts.collect::<Vec<_>>());
    let caps = shown.caps.iter().map(|cap| vec![cell(if cap.exceeded { RED } else { PLAIN }, &cap.sentence)]);
    let heading =
        if shown.budgets_fit == Some(true) { "The budgets fit now" } else { "The budgets do not fit now" };
    screen.section(heading, &caps.collect::<Vec<_>>());
    if let Some(why) = shown.obstacle {
        screen.line(AMBER, &format!("It cannot be approved: {why}."));
    }
    screen.print()
}
