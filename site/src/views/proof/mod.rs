//! One proof's result.

mod actions;
mod chain;
mod policy;
mod sections;
mod tree;

use std::{sync::Arc, time::Duration};

use capsule_verifier::{Time, Verdict, internals::SectionKind};
use leptos::prelude::*;

use self::{
    actions::{Actions, Origin},
    chain::AuditChain,
    policy::Policy,
    sections::{Checks, Constraints, Edits, Facts, Unsigned},
    tree::Tree,
};
use super::widgets::{Card, Findings, Pairs, PassedOverCard, ProofBanner};
use crate::{
    browser::site,
    checking,
    state::{CheckedProof, use_app},
};
pub use actions::{SampleNote, SuppliedFiles};

#[component]
pub fn ProofResult(checked: Arc<CheckedProof>) -> impl IntoView {
    let app = use_app();
    let outline = checked.proof.outline.clone();
    let verdict = outline.verdict;
    let as_expected = outline.as_expected.map(|is_met| is_met.to_string());
    let edits = outline.section(SectionKind::Edits).cloned();
    let findings = Some(checked.proof.findings.clone()).filter(|findings| !findings.is_empty());
    let back = move |_| checking::go_to_row(app, None);
    // A first verdict is drawn before the rest. A later one is drawn whole, so that the page does not jump.
    let is_whole =
        RwSignal::new(app.tinkering.with_value(|it| !it.edits.is_empty() || !it.unfolded.is_empty()));
    set_timeout(
        move || _ = is_whole.try_maybe_update(|is_whole| (!std::mem::replace(is_whole, true), ())),
        Duration::ZERO,
    );
    let of_actions = checked.clone();
    let of_details = checked.clone();
    let details = move || {
        (is_whole.get() && verdict != Verdict::Unreadable)
            .then(|| view! { <Details checked=of_details.clone() /> })
    };
    view! {
        <article data-expected=as_expected data-verdict=move || (!app.is_stale.get()).then_some(verdict.name())>
            {checked.subject.row.map(|_| view! { <button type="button" class="back" on:click=back>"Back to all proofs"</button> })}
            <Origin checked=checked.clone() />
            <ProofBanner outline>
                {edits.map(|section| view! { <Edits section /> })}
                <Actions checked=of_actions />
            </ProofBanner>
            <SuppliedFiles input=checked.subject.input.clone() beside=checked.proof.beside.clone() />
            {findings.map(|findings| view! { <Card title="Findings of the audit"><Findings findings /></Card> })}
            <CameWithIt checked=checked.clone() />
            {details}
        </article>
    }
}

/// Of files that came to one proof: those that were not used.
#[component]
fn CameWithIt(checked: Arc<CheckedProof>) -> impl IntoView {
    let audit = use_app().audit.get_untracked();
    let audit = audit
        .filter(|audit| checked.subject.row.is_none() && Arc::ptr_eq(&audit.input, &checked.subject.input));
    audit.map(|audit| view! { <PassedOverCard files=audit.overview.passed_over.items.clone() left_out=audit.overview.passed_over.left_out /> })
}

#[component]
fn Details(checked: Arc<CheckedProof>) -> impl IntoView {
    let proof = &checked.proof;
    let now = Time::from_unix_millis(js_sys::Date::now() as i64).map_or_default(Time::readable);
    let file = [("File".into(), proof.outline.file.clone())];
    let rows =
        [&file, &proof.record[..], &[("Build".into(), site::build()), ("Checked at".into(), now)]].concat();
    view! {
        <div class="columns">
            <Checks outline=proof.outline.clone() />
            <Facts outline=proof.outline.clone() />
        </div>
        <Constraints outline=proof.outline.clone() />
        <Policy rules=proof.rules.clone() caps=proof.caps.clone() />
        <AuditChain chain=proof.chain holder=checked.build />
        <Unsigned outline=proof.outline.clone() />
        <Tree holder=checked.build />
        <Card class="record" title="Record of this check">
            <Pairs class="code" rows />
        </Card>
    }
    .into_any()
}
