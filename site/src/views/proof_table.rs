//! An audit's proofs, to sort, filter and open.

use std::{cmp::Ordering, sync::Arc};

use capsule_verifier::{
    Time,
    audit::{Row, Weight},
    text::{abbreviate, clip},
};
use leptos::prelude::*;

use super::{
    audit::Opened,
    parts::{all, field, live, named_button, node, paged, plain, section, table, text, verdict_tag},
};
use crate::{batch::Finished, proof::Proof, spawn, state::App};

const PAGE: usize = 50;

type Column = (&'static str, fn(&Row, &Row) -> Ordering);

const COLUMNS: [Column; 7] = [
    ("Verdict", |a, b| urgency(a).cmp(&urgency(b))),
    ("File", |a, b| a.file.cmp(&b.file)),
    ("Decision", |a, b| a.decision.map(|it| it.name()).cmp(&b.decision.map(|it| it.name()))),
    ("USD", |a, b| amount(a).cmp(&amount(b))),
    ("Time", |a, b| a.time.cmp(&b.time)),
    ("Agent", |a, b| a.agent.cmp(&b.agent)),
    ("Payee", |a, b| a.payee.cmp(&b.payee)),
];

/// Problems first.
fn urgency(row: &Row) -> impl Ord {
    (row.verdict.is_sound(), row.weight != Some(Weight::Error), row.verdict, row.weight.is_none())
}

/// Amounts have no leading zeros, so a longer whole part is a larger one.
fn amount(row: &Row) -> Option<(usize, &str)> {
    row.amount_usd.as_deref().map(|usd| (usd.find('.').unwrap_or(usd.len()), usd))
}

fn matches(row: &Row, words: &str) -> bool {
    let (decision, day) = (row.decision.map(|it| it.past_tense()), row.time.map(Time::day));
    let optional = [
        row.agent.as_deref(),
        row.payee.as_deref(),
        row.amount_usd.as_deref(),
        decision,
        day.as_deref(),
        row.execution.map(|it| it.name()),
    ];
    let texts: Vec<&str> = optional
        .into_iter()
        .flatten()
        .chain([&*row.file, row.verdict.name()])
        .chain(row.findings.iter().copied())
        .collect();
    let text = texts.join(" ").to_ascii_lowercase();
    words.split_whitespace().all(|word| text.contains(word))
}

pub fn view(app: App, finished: Arc<Finished>, opened: Opened) -> AnyView {
    let (filter, order) = (RwSignal::new(String::new()), RwSignal::new((0, false)));
    let head = COLUMNS.iter().enumerate().map(move |(column, (name, _))| {
        let direction =
            move || (order.get().0 == column).then(|| if order.get().1 { "descending" } else { "ascending" });
        let sort = named_button(Some(format!("sort-{column}")), "sort", [plain(name)], move || {
            order.update(|order| *order = (column, *order == (column, false)));
            app.host().focus(&format!("sort-{column}"));
        });
        view! { <th aria-sort=direction>{sort}</th> }.into_any()
    });
    let listing = live(move || {
        let (rows, words, (column, is_descending)) =
            (&finished.report.proofs, filter.read().to_ascii_lowercase(), order.get());
        let mut listed: Vec<usize> =
            (0..rows.len()).filter(|index| words.is_empty() || matches(&rows[*index], &words)).collect();
        listed.sort_unstable_by(|a, b| COLUMNS[column].1(&rows[*a], &rows[*b]).then(a.cmp(b)));
        if is_descending {
            listed.reverse();
        }
        let (finished, length) = (finished.clone(), listed.len());
        let (page, buttons) = paged(length, PAGE, 0);
        let rows = live(move || all(listed[page()].iter().map(|index| row(app, &finished, *index, opened))));
        let position = live(move || {
            text("span", "hint", &format!("{} to {} of {length}", length.min(page().start + 1), page().end))
        });
        all([table("Proofs", all(head.clone()), rows), node("div", "actions", [position, buttons])])
    });
    section(
        "card proofs",
        "Proofs",
        "",
        [field("Filter by file, verdict, agent, payee, day or finding", "input", filter), listing],
    )
}

fn row(app: App, finished: &Arc<Finished>, index: usize, opened: Opened) -> AnyView {
    let (row, finished) = (&finished.report.proofs[index], finished.clone());
    let id = row.id;
    let open = named_button(Some(format!("row-{id}")), "open", [plain(&clip(&row.file, 120))], move || {
        let reading = finished.kept[id].load(&app.host());
        spawn(async move {
            let proof = reading.await.map(|file| Arc::new(Proof::new(file, None)));
            opened.try_set(Some((id, proof)));
            app.host().focus("verdict");
        });
    });
    let decision = row.decision.map(|it| match row.execution {
        _ if !row.verdict.is_sound() => format!("claims {}", it.past_tense()),
        Some(state) => format!("{}, {}", it.past_tense(), state.name().replace('_', " ")),
        None => it.past_tense().into(),
    });
    let cells = [
        decision,
        row.amount_usd.clone(),
        row.time.map(Time::readable),
        row.agent.clone(),
        row.payee.as_deref().map(abbreviate),
    ];
    let class = if row.weight == Some(Weight::Error) { "flag failed" } else { "flag" };
    let findings = row.findings.iter().map(|code| text("span", class, code));
    let cells = [
        node("td", "", [verdict_tag(row.verdict)]),
        node("td", "wraps", [open, all(findings)]),
        all(cells.map(|it| text("td", "", &it.unwrap_or_default()))),
    ];
    view! { <tr data-verdict=row.verdict.name()>{all(cells)}</tr> }.into_any()
}
