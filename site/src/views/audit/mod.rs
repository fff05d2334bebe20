//! The result on many proofs.

mod chart;
mod table;

use std::sync::Arc;

use capsule_messages::{
    Export, Job,
    set::{Cause, Excerpt, Overview},
};
use capsule_verifier::{
    Time,
    audit::{StatementResult, Total},
    text::count,
};
use leptos::prelude::*;
use wasm_bindgen_futures::spawn_local;

use self::{chart::Spending, table::ProofTable};
use super::{
    proof::{SampleNote, SuppliedFiles},
    widgets::{Banner, Card, Findings, LeftOut, PassedOverCard, SomeOf, Table, grouped, shown},
};
use crate::{
    browser::{dom, files, site},
    engine::Build,
    state::{FinishedAudit, Shown, use_app},
};

#[component]
pub fn AuditResult(audit: Arc<FinishedAudit>) -> impl IntoView {
    let app = use_app();
    let Overview {
        verdict,
        headline,
        reason,
        counts,
        total,
        statements,
        findings,
        causes,
        passed_over,
        series,
        tables,
        sources,
        ..
    } = audit.overview.clone();
    let proofs = sources.len();
    let export = move |name: &'static str, format: Export| {
        spawn_local(async move {
            dom::download(
                name,
                &app.engines().worker(Build::Full).await.send(&Job::Export(format), vec![]).await.into(),
            )
        });
    };
    let input = audit.input.clone();
    let audit_is_linked = audit.input.is_linked;
    let save_set = move |_| dom::download("proofs.json", &files::joined(&input.files).into());
    let now = Time::from_unix_millis(js_sys::Date::now() as i64).map_or_default(Time::readable);
    let record = format!("Checked at {now}, by build {} of the verifier.", site::build());
    let totals = tables
        .into_iter()
        .enumerate()
        .map(|(index, (by, totals))| view! { <Totals by totals is_open=index == 0 /> });
    view! {
        <div data-audit=move || (!app.is_stale.get()).then_some(verdict.name()) hidden=move || !matches!(*app.shown.read(), Shown::Audit)>
            <SampleNote input=audit.input.clone() />
            <Banner verdict title=headline lines=vec![reason, counts]>
                <Causes causes />
                <div class="actions">
                    <button type="button" on:click=move |_| export("audit.json", Export::Json)>"Download JSON"</button>
                    <button type="button" on:click=move |_| export("audit.csv", Export::Csv)>"Download CSV"</button>
                    <button type="button" on:click=|_| _ = window().print()>"Print record"</button>
                    <button type="button" hidden=!audit_is_linked on:click=save_set>"Download the set"</button>
                    <span class="hint">{format!("JSON and CSV hold all {} proofs, whatever the filter below.", grouped(proofs))}</span>
                </div>
            </Banner>
            <SuppliedFiles input=audit.input.clone() />
            <Tiles total />
            <Statements statements=statements.items shows_heads=true />
            {(!findings.items.is_empty()).then(|| view! {
                <Card title="Findings">
                    <Findings findings=findings.items />
                    <LeftOut number=findings.left_out />
                </Card>
            })}
            <Spending series=series.items />
            <ProofTable />
            <PassedOverCard files=passed_over.items left_out=passed_over.left_out />
            <Card title="Totals" lead="Distinct, sound capsules only.">{totals.collect_view()}</Card>
            <p class="on-paper">{record}</p>
        </div>
    }
    .into_any()
}

#[component]
fn Causes(causes: Excerpt<Cause>) -> impl IntoView {
    let total = causes.items.len();
    let cause = |it: &Cause| view! { <li><b>{format!("{} {}: ", count(it.proofs, "proof"), it.verdict.name())}</b> {shown(&it.reason)}</li> };
    let draw = move |most: usize| {
        view! { <ul class="causes">{causes.items[..most].iter().map(cause).collect_view()}</ul> }.into_any()
    };
    (total > 0).then(|| view! { <SomeOf total step=4 draw /> })
}

#[component]
pub fn Statements(statements: Vec<StatementResult>, #[prop(optional)] shows_heads: bool) -> impl IntoView {
    let item = |it: &StatementResult| {
        let tone = if it.complete && it.verified { "verified" } else { "incomplete" };
        let head = it.head.as_ref().map_or_default(|head| format!(", closed by the event {head}"));
        let details = format!(
            "{}, and {} waiting for a person. From {}{head}.",
            count(it.capsules, "capsule"),
            it.pending,
            it.ledger
        );
        view! { <li class=tone>{shown(&it.sentence)} {shows_heads.then(|| view! { <p class="hint">{shown(&details)}</p> })}</li> }
    };
    let items = statements.iter().map(item).collect_view();
    (!statements.is_empty()).then(
        || view! { <Card class="statements" title="Statements"><ul class="findings">{items}</ul></Card> },
    )
}

#[component]
pub fn Tiles(total: Total) -> impl IntoView {
    let tile = |value: String, label: &'static str| view! { <p class="card"><b>{value}</b> {label}</p> };
    let apart = [
        (total.confirmed_test_usd, "paid in test money, which is worth nothing"),
        (total.confirmed_priced_usd, "paid in other assets, at the issuer's prices"),
        (total.intact_usd, "allowed by unconfirmed signers"),
    ];
    view! {
        <div class="tiles">
            {tile(format!("{} USD", total.allowed_usd), "allowed by verified capsules")}
            {tile(format!("{} USD", total.confirmed_usd), "confirmed as paid")}
            {apart.into_iter().filter(|(usd, _)| !usd.is_zero()).map(|(usd, label)| tile(format!("{usd} USD"), label)).collect_view()}
            {tile(format!("{} / {}", grouped(total.allows), grouped(total.denials)), "allowed / denied")}
        </div>
    }
}

#[component]
fn Totals(by: String, totals: Excerpt<(String, Total)>, is_open: bool) -> impl IntoView {
    let Excerpt { items, left_out } = totals;
    let title = format!("By {}", by.to_lowercase());
    let total = items.len();
    let row = |(name, total): &(String, Total)| {
        let values: [&dyn ToString; 5] =
            [&total.allows, &total.denials, &total.allowed_usd, &total.confirmed_usd, &total.intact_usd];
        view! { <tr><td class="wraps">{shown(name)}</td> {values.into_iter().map(|value| view! { <td class="amount">{value.to_string()}</td> }).collect_view()}</tr> }
    };
    let draw = move |most: usize| {
        let by = by.clone();
        let rows = items[..most].iter().map(row).collect_view();
        let heads = ["Allows", "Denials", "Allowed USD", "Confirmed USD", "Intact USD"]
            .map(|name| view! { <th class="amount">{name}</th> });
        view! {
            <Table label=by.clone()>
                <thead><tr><th>{by}</th> {heads.into_iter().collect_view()}</tr></thead>
                <tbody>{rows}</tbody>
            </Table>
        }
        .into_any()
    };
    view! {
        <details class="totals" open=is_open>
            <summary>{title}</summary>
            <SomeOf total step=20 draw />
            <LeftOut number=left_out />
        </details>
    }
}
