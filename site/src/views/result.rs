//! The frame of one proof's result, and the first view of a capsule.

use capsule_verifier::{Report, Verifier};
use leptos::prelude::*;

use super::{
    checks,
    parts::{all, node},
    summary, verdict,
};
use crate::{proof::Proof, state::App};

pub fn article(report: &Report, content: impl IntoIterator<Item = AnyView>) -> AnyView {
    view! { <article data-verdict=report.verdict.name()>{all(content)}</article> }.into_any()
}

pub fn columns(report: &Report) -> AnyView {
    node("div", "columns", [checks::view(&report.checks), summary::view(report)])
}

/// The verdict, the checks and the facts, from the first module alone.
pub fn brief(app: App, proof: &Proof) -> AnyView {
    let report = Verifier::capsules_only(app.trust.get(), vec![]).verify(&proof.file.source());
    article(&report, [verdict::of_report(app, &report, all([])), columns(&report)])
}
