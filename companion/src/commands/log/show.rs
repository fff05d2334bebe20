//! `capsule log show`: one payment, as its approver needs to see it.

use anyhow::Result;
use capsule_verifier::Terms;

use crate::{
    briefing::Briefing,
    commands::outcome::decision_cell,
    home::Home,
    ledger::Books,
    terminal::{self, AMBER, DIM, PLAIN, RED, Screen, cell},
};

pub fn run(books: &Books<'_>, id: &str, as_json: bool, home: &Home) -> Result<()> {
    let briefing = Briefing::of(books, &books.payment(id)?, home)?;
    if as_json {
        return terminal::print_json(&serde_json::to_value(briefing)?);
    }
    let terms = briefing.terms.as_ref();
    let facts = [
        ("Agent", Some(briefing.agent)),
        ("Task", Some(briefing.task)),
        ("URL", Some(briefing.url)),
        ("Terms", terms.map(Terms::describe)),
        ("Asset", terms.map(|terms| terms.asset.clone())),
        ("Payee", Some(briefing.payee)),
        ("Payer", terms.and_then(|terms| terms.payer).map(|payer| payer.to_string())),
        ("Rule", Some(briefing.rule.unwrap_or("none matched, so the policy's default decides".into()))),
        ("Expires", Some(briefing.expiry.readable())),
        ("Execution", briefing.execution),
    ];
    let facts =
        facts.into_iter().filter_map(|(label, value)| Some(vec![cell(DIM, label), cell(PLAIN, value?)]));
    let amount = cell(PLAIN, format!("{} USD", briefing.amount_usd));
    let mut screen = Screen::default();
    screen.table("", &[vec![decision_cell(briefing.outcome), amount, cell(DIM, briefing.id)]]);
    screen.table("  ", &facts.collect::<Vec<_>>());
    let caps =
        briefing.caps.iter().map(|cap| vec![cell(if cap.exceeded { RED } else { PLAIN }, &cap.sentence)]);
    let heading =
        if briefing.budgets_fit == Some(true) { "The budgets fit now" } else { "The budgets do not fit now" };
    screen.section(heading, &caps.collect::<Vec<_>>());
    if let Some(why) = briefing.obstacle {
        screen.line(AMBER, &format!("It cannot be approved: {why}."));
    }
    screen.print()
}
