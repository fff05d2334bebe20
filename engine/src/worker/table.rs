//! The table of an audit's proofs: what each row shows, and its filter, order and pages.

use std::cmp::Ordering;

use capsule_messages::set::{self, Cells, Column, Query, ROWS_A_PAGE, Rows};
use capsule_verifier::{
    Time,
    audit::{Row, Weight},
    text::{abbreviate, clip},
};

pub fn rows(rows: &[Row], query: &Query) -> Rows {
    let words = query.words.to_lowercase();
    let mut listed: Vec<usize> =
        (0..rows.len()).filter(|index| words.is_empty() || matches(&rows[*index], &words)).collect();
    listed.sort_by(|a, b| {
        compare(query.column, &rows[*a], &rows[*b]).then_with(|| compare(Column::File, &rows[*a], &rows[*b]))
    });
    if query.is_descending {
        listed.reverse();
    }
    let page = listed.iter().skip(query.page * ROWS_A_PAGE).take(ROWS_A_PAGE);
    Rows { page: page.map(|index| shown(*index, &rows[*index])).collect(), matching: listed.len() }
}

fn shown(index: usize, row: &Row) -> set::Row {
    set::Row {
        index,
        verdict: row.verdict,
        file: clip(&row.file, 120),
        findings: row.findings.clone(),
        has_error: row.weight == Some(Weight::Error),
        cells: cells(row),
    }
}

fn cells(row: &Row) -> Cells {
    let Some(decision) = row.outcome() else {
        let text = row.claim.as_ref().or(row.problem.as_ref()).cloned().unwrap_or_default();
        return Cells::Other { format: row.format.clone().unwrap_or_default(), text };
    };
    Cells::Payment {
        decision,
        amount: row.amount_usd.clone().unwrap_or_default(),
        time: row.time.map_or_default(Time::readable),
        agent: row.agent.clone().unwrap_or_default(),
        payee: row.payee.as_deref().map_or_default(abbreviate),
    }
}

/// It finds what the row shows, and also its whole payee and its day as an ISO date.
fn matches(row: &Row, words: &str) -> bool {
    let cells = match cells(row) {
        Cells::Payment { decision, amount, time, agent, payee } => {
            [decision, amount, time, agent, payee].join(" ")
        }
        Cells::Other { format, text } => [format, text].join(" "),
    };
    let day = row.time.map_or_default(Time::day);
    let text = [
        row.verdict.name(),
        &row.file,
        &row.findings.join(" "),
        &cells,
        row.payee.as_deref().unwrap_or_default(),
        &day,
    ];
    let text = text.join(" ").to_lowercase();
    words.split_whitespace().all(|word| text.contains(word))
}

fn compare(column: Column, a: &Row, b: &Row) -> Ordering {
    match column {
        Column::Verdict => urgency(a).cmp(&urgency(b)),
        Column::File => alphanumeric_sort::compare_str(&a.file, &b.file),
        Column::Decision => {
            (a.decision.map(|it| it.name()), a.execution).cmp(&(b.decision.map(|it| it.name()), b.execution))
        }
        Column::Amount => amount(a).cmp(&amount(b)),
        Column::Time => a.time.cmp(&b.time),
        Column::Agent => a.agent.cmp(&b.agent),
        Column::Payee => a.payee.cmp(&b.payee),
    }
}

/// Problems first.
fn urgency(row: &Row) -> impl Ord {
    (row.verdict.is_sound(), row.weight != Some(Weight::Error), row.verdict, row.weight.is_none())
}

/// Amounts have no leading zeros, so a longer whole part is a larger one.
fn amount(row: &Row) -> Option<(usize, &str)> {
    row.amount_usd.as_deref().map(|usd| (usd.find('.').unwrap_or(usd.len()), usd))
}
