//! The banner that leads every result.

use capsule_verifier::{Report, Verdict};
use leptos::prelude::*;

use super::parts::{all, icon, node, shown, text};
use crate::state::App;

/// It also tells a screen reader.
pub fn banner(
    app: App,
    verdict: Verdict,
    decision: Option<String>,
    lines: &[&str],
    rest: AnyView,
) -> AnyView {
    let title = verdict.title();
    app.host().announce(&shown(&format!(
        "{title}. {} {}",
        decision.as_deref().unwrap_or_default(),
        lines.join(" ")
    )));
    let decision = decision.map(|label| {
        text("p", if label == "Payment denied" { "decision denied" } else { "decision" }, &label)
    });
    let heading = view! { <h2 id="verdict" tabindex="-1">{icon(verdict.name())} {title}</h2> }.into_any();
    let lines = lines.iter().zip(["sentence", "reason"]).map(|(line, class)| text("p", class, line));
    node("div", "banner", [node("div", "headline", [heading].into_iter().chain(decision)), all(lines), rest])
}

pub fn of_report(app: App, report: &Report, rest: AnyView) -> AnyView {
    let mut lines: Vec<&str> = report.summary.iter().map(|summary| &*summary.sentence).collect();
    // What is wrong goes before what the file claims.
    lines.insert(if report.verdict.is_sound() { lines.len() } else { 0 }, &report.reason);
    banner(app, report.verdict, report.decision_label(), &lines, rest)
}
