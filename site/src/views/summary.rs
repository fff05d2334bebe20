//! What a proof says: its facts, its steps and its notes.

use capsule_verifier::{Report, Step, Verdict};
use leptos::prelude::*;

use super::parts::{self, all, facts, node, plain, section, text};

pub fn view(report: &Report) -> AnyView {
    let Some(summary) = &report.summary else { return ().into_any() };
    let (title, lead) = report.facts_heading();
    let steps = report
        .payment()
        .map(|payment| node("ol", "steps", payment.steps.iter().map(|it| step(it, report.verdict))));
    let notes = (!report.notes.is_empty())
        .then(|| node("ul", "notes", report.notes.iter().map(|note| text("li", "", note))));
    section("card", title, lead, [facts("", &summary.facts), all(steps), all(notes)])
}

fn step(step: &Step, verdict: Verdict) -> AnyView {
    let time = step.time.map(|time| text("span", "hint", &time.readable()));
    let unsigned = (!step.signed).then(|| text("span", "flag", "not signed"));
    let explorer = step
        .link
        .clone()
        .filter(|_| verdict.is_sound())
        .map(|it| parts::link("", it, plain("See it on the block explorer")));
    node(
        "li",
        if step.signed { "" } else { "claimed" },
        [text("b", "", step.title), all(time), all(unsigned), text("p", "", &step.detail), all(explorer)],
    )
}
