//! What the commands that touch one payment print.

use anyhow::{Context, Result};
use capsule_verifier::{Decision, Report, Source, Verifier};
use serde_json::json;

use crate::{
    args::Out,
    destination::Destination,
    terminal::{self, AMBER, DIM, GREEN, PLAIN, RED, Screen, cell},
};

pub fn decision_cell(decision: Decision) -> terminal::Cell {
    match decision {
        Decision::Allow => cell(GREEN, "Allowed"),
        Decision::Deny => cell(RED, "Denied"),
        Decision::RequiresHuman => cell(AMBER, "Pending"),
    }
}

/// Writes a committed capsule, and says what it holds. `repeated` means that nothing was recorded this time.
pub fn deliver(
    id: &str,
    capsule: &str,
    report: Option<Report>,
    destination: &Destination,
    repeated: bool,
    out: &Out,
) -> Result<()> {
    destination.write(id, capsule)?;
    let report = report.unwrap_or_else(|| Verifier::default().verify(&Source::from_text(id, capsule)));
    let payment = report.payment().filter(|_| report.is_authentic());
    let payment =
        payment.with_context(|| format!("the stored capsule of {id} is damaged. {}", report.reason))?;
    if !report.verdict.is_sound() {
        terminal::complain(
            "warning",
            &format!("the capsule of {id} is as you signed it, but fails its replay. {}", report.reason),
        );
    }
    let path = destination.path.to_string_lossy();
    if out.json {
        return terminal::print_json(&json!({
            "id": id,
            "outcome": payment.decision,
            "rule": payment.rule,
            "deny_code": payment.deny_code,
            "execution": payment.execution.as_ref().map(|execution| execution.state),
            "terms": payment.terms,
            "receipt_hash": payment.receipt_hash,
            "paid": payment.paid,
            "soft_caps_exceeded": payment.soft_caps_exceeded,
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
    let terms = payment
        .terms
        .iter()
        .map(|terms| vec![cell(PLAIN, "Terms"), cell(PLAIN, ""), cell(PLAIN, terms.describe())]);
    let steps = payment.steps.iter().flat_map(|step| terminal::report::step_rows(&step.into()));
    screen.table("  ", &terms.chain(steps).collect::<Vec<_>>());
    if let Some(caps) = &payment.soft_caps_exceeded {
        screen.line(AMBER, &format!("Over a soft cap: {caps}."));
    }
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
