//! An audit's proofs, to sort, filter and open.

use capsule_messages::{
    Job,
    set::{Cells, Column, Query, ROWS_A_PAGE, Row, Rows},
};
use leptos::prelude::*;

use crate::{
    checking,
    engine::Build,
    state::use_app,
    views::widgets::{Card, Field, Icon, Pager, Table, ask_engine, grouped, shown},
};

const COLUMNS: [(Column, &str); 7] = [
    (Column::Verdict, "Verdict"),
    (Column::File, "File"),
    (Column::Decision, "Decision"),
    (Column::Amount, "USD"),
    (Column::Time, "Time"),
    (Column::Agent, "Agent"),
    (Column::Payee, "Payee"),
];

#[component]
pub fn ProofTable() -> impl IntoView {
    let query = RwSignal::new(Query::default());
    let words = RwSignal::new(String::new());
    Effect::watch(
        move || words.get(),
        move |words, _, _| query.update(|it| (it.words, it.page) = (words.clone(), 0)),
        false,
    );
    let rows = ask_engine::<Rows>(use_app(), Build::Full, move || Job::Rows(query.get()));
    let head = move |(column, name): (Column, &'static str)| {
        let order = move || {
            query.with(|it| {
                (it.column == column).then_some(if it.is_descending { "descending" } else { "ascending" })
            })
        };
        let sort = move |_| {
            query.update(|it| {
                *it = Query {
                    words: it.words.clone(),
                    column,
                    is_descending: it.column == column && !it.is_descending,
                    page: 0,
                }
            })
        };
        view! {
            <th aria-sort=order class:amount=column == Column::Amount>
                <button type="button" class="sort" on:click=sort>{name}</button>
            </th>
        }
    };
    let position = move || {
        let before = query.read_untracked().page * ROWS_A_PAGE;
        let rows = rows.read();
        format!(
            "{} to {} of {}",
            grouped(rows.matching.min(before + 1)),
            grouped(before + rows.page.len()),
            grouped(rows.matching)
        )
    };
    let pages = Memo::new(move |_| rows.read().matching.div_ceil(ROWS_A_PAGE));
    let page = Signal::derive(move || query.read().page);
    view! {
        <Card class="proofs" title="Proofs">
            <Field label="Filter by anything that the table shows" value=words />
            <Table label="Proofs">
                <thead><tr>{COLUMNS.into_iter().map(head).collect_view()}</tr></thead>
                <tbody>{move || rows.get().page.into_iter().map(|row| view! { <ProofRow row /> }).collect_view()}</tbody>
            </Table>
            <div class="actions">
                <span class="hint">{position}</span>
                {move || view! { <Pager page pages=pages.get() turn=move |to| query.write().page = to /> }}
            </div>
        </Card>
    }
}

#[component]
fn ProofRow(row: Row) -> impl IntoView {
    let app = use_app();
    let Row { index, verdict, file, findings, has_error, cells } = row;
    let open = move |_| checking::go_to_row(app, Some(index));
    let cells = match cells {
        Cells::Payment { decision, amount, time, agent, payee } => view! {
            <td>{decision}</td>
            <td class="amount">{aligned(&amount)}</td>
            <td>{time}</td>
            <td>{shown(&agent)}</td>
            <td>{shown(&payee)}</td>
        }
        .into_any(),
        Cells::Other { format, text } => {
            view! { <td class="wraps" colspan="5"><code>{format}</code> " " {shown(&text)}</td> }.into_any()
        }
    };
    view! {
        <tr data-verdict=verdict.name()>
            <td class="tag"><span class=verdict.name()><Icon name=verdict.name() /> {verdict.name()}</span></td>
            <td class="wraps">
                <button type="button" id=format!("row-{index}") class="open" on:click=open>{shown(&file)}</button>
                {findings.into_iter().map(|code| view! { <span class="flag" class:failed=has_error>{code}</span> }).collect_view()}
            </td>
            {cells}
        </tr>
    }
}

/// The fraction has a width of its own, so that the points line up.
fn aligned(amount: &str) -> impl IntoView + use<> {
    let (whole, fraction) = amount.split_at(amount.find('.').unwrap_or(amount.len()));
    view! { {shown(whole)} <span class="fraction">{shown(fraction)}</span> }
}
