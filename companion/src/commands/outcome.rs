//! What the commands that touch one payment print.

use anyhow::Result;
use capsule_verifier::{Decision, Source, Verifier};
use serde_json::json;

use crate::{
    args::Out,
    output::Destination,
    terminal::{self, AMBER, DIM, GREEN, PLAIN, RED, Screen, cell, report::step_rows},
};

pub fn decision_cell(decision: Decision) -> terminal::Cell {
    match decision {
        Decision::Allow => cell(GREEN, "Allowed"),
        Decision::Deny => cell(RED, "Denied"),
        Decision::RequiresHuman => cell(AMBER, "Pending"),
    }
}

/// Writes a committed capsule, and says what it holds. `repeated` means that nothing was recorded this time.
pub fn deliver(id: &str, capsule: &str, destination: &Destination, repeated: bool, out: &Out) -> Result<()> {
    destination.write(id, capsule)?;
    let report = Verifier::default().verify(&Source::from_text(id, capsule));
    let payment = report.payment().filter(|_| report.verdict.is_sound());
    let payment =
        payment.ok_or_else(|| anyhow::anyhow!("the stored capsule of {id} is damaged. {}", report.reason))?;
    let path = destination.path.to_string_lossy();
    if out.json {
        return terminal::print_json(&json!({
            "id": id,
            "outcome": payment.decision,
            "rule": payment.rule,
            "deny_code": payment.deny_code,
            "execution": payment.execution.as_ref().map(|execution| execution.state),
            "repeated": repeated,
            "capsule": path,
        }));
    }
    let what = format!(
        "{} USD to {}",
        payment.amount_usd.as_deref().unwrap_or_default(),
        payment.payee.as_deref().unwrap_or_default()
    );
    let mut screen = Screen::default();
    screen.table("", &[vec![decision_cell(payment.decision), cell(PLAIN, what), cell(DIM, id)]]);
    screen.table("  ", &payment.steps.iter().flat_map(step_rows).collect::<Vec<_>>());
    if repeated {
        screen.line(AMBER, "This was recorded before. Nothing has changed.");
    }
    screen.line(PLAIN, &format!("Wrote {path}")).print()
}

pub fn report_pending(id: &str, repeated: bool, out: &Out) -> Result<()> {
    if out.json {
        return terminal::print_json(
            &json!({ "id": id, "outcome": Decision::RequiresHuman, "repeated": repeated, "capsule": null }),
        );
    }
    Screen::default()
        .table(
            "",
            &[vec![
                decision_cell(Decision::RequiresHuman),
                cell(PLAIN, "The policy asks a person to decide."),
                cell(DIM, id),
            ]],
        )
        .table(
            "  ",
            &["approve", "reject"].map(|verb| vec![cell(PLAIN, format!("capsule {verb} {id} --by NAME"))]),
        )
        .print()
}
