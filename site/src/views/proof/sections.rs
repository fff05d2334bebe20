//! The sections of a report's outline.

use capsule_verifier::{
    Time, Verdict,
    internals::{Outline, OutlineRow, Section, SectionKind, Tone},
};
use leptos::prelude::*;

use crate::views::widgets::{Card, Icon, Pairs, SomeOf, shown, tone_class};

fn rows(outline: &Outline, kind: SectionKind) -> Vec<OutlineRow> {
    outline.section(kind).map_or_default(|section| section.rows.clone())
}

fn labelled(rows: &[OutlineRow]) -> Vec<(String, String)> {
    rows.iter().map(|row| (row.label.clone(), row.text.clone())).collect()
}

/// Each edited value beside its signed copy.
#[component]
pub fn Edits(section: Section) -> impl IntoView {
    let edit = |row: OutlineRow| view! { <li><b>{shown(&row.label)}</b> <Pairs rows=row.fault /></li> };
    view! {
        <div class="changes">
            <h3>{section.heading}</h3>
            <ul>{section.rows.into_iter().map(edit).collect_view()}</ul>
        </div>
    }
}

#[component]
pub fn Checks(outline: Outline) -> impl IntoView {
    let mut is_first_failure = true;
    let mut list = |kind| {
        let mut check = |row: OutlineRow| {
            let is_open = row.tone == Tone::Bad && std::mem::take(&mut is_first_failure);
            view! { <Check row is_open /> }
        };
        let section = outline.section(kind)?.clone();
        Some(
            view! { <h3>{section.heading}</h3> <div>{section.rows.into_iter().map(&mut check).collect_view()}</div> },
        )
    };
    let lists = [SectionKind::Checks, SectionKind::FurtherChecks].map(&mut list);
    view! { <section class="card checks">{lists.into_iter().collect_view()}</section> }
}

/// It opens to what was computed and compared.
#[component]
fn Check(row: OutlineRow, is_open: bool) -> impl IntoView {
    let tone = tone_class(row.tone);
    view! {
        <details class=format!("check {tone}") open=is_open>
            <summary>
                <Icon name=tone />
                <span class="title">{row.label}</span>
                <span class="status">{row.status}</span>
            </summary>
            <div>
                <p>{shown(&row.text)}</p>
                <Pairs class="code stacked" rows=[row.fault, row.compared].concat() />
            </div>
        </details>
    }
}

/// Each limit of a mandate, open to the values that met or broke it.
#[component]
pub fn Constraints(outline: Outline) -> impl IntoView {
    let section = outline.section(SectionKind::Constraints)?.clone();
    let rows = section.rows.into_iter().map(|row| view! { <Check row is_open=true /> });
    Some(
        view! { <Card class="checks constraints" title=section.heading><div>{rows.collect_view()}</div></Card> },
    )
}

#[component]
pub fn Facts(outline: Outline) -> impl IntoView {
    let facts = outline.section(SectionKind::Facts)?.clone();
    let steps = rows(&outline, SectionKind::Steps);
    let notes = rows(&outline, SectionKind::Notes);
    let note = |row: &OutlineRow| view! { <li>{shown(&row.text)}</li> };
    Some(view! {
        <Card class="facts" title=facts.heading lead=facts.lead>
            <Pairs rows=labelled(&facts.rows) />
            {(!steps.is_empty()).then(|| view! { <ol class="steps">{steps.into_iter().map(|row| view! { <Step row /> }).collect_view()}</ol> })}
            {(!notes.is_empty()).then(|| view! { <ul class="notes">{notes.iter().map(note).collect_view()}</ul> })}
        </Card>
    })
}

#[component]
fn Step(row: OutlineRow) -> impl IntoView {
    let is_claimed = !row.status.is_empty();
    view! {
        <li class:claimed=is_claimed>
            <b>{row.label}</b>
            <span class="hint">{row.time.map(Time::readable)}</span>
            {is_claimed.then(|| view! { <span class="flag">{row.status}</span> })}
            <p>{shown(&row.text)}</p>
            {row.link.map(|address| view! { <a href=address rel="noreferrer">"See it on the block explorer"</a> })}
        </li>
    }
}

#[component]
pub fn Unsigned(outline: Outline) -> impl IntoView {
    let rows = labelled(&rows(&outline, SectionKind::Unsigned));
    let nothing = "Nothing. No value in this file can be changed without changing the verdict.";
    let lead = outline.section(SectionKind::Unsigned).map_or(nothing.into(), |section| section.lead.clone());
    let on_paper = rows.iter().take(24).map(|(pointer, _)| shown(pointer)).collect::<Vec<_>>().join(" ");
    let total = rows.len();
    let draw = move |most: usize| view! { <Pairs class="code" rows=rows[..most].to_vec() /> }.into_any();
    (outline.verdict != Verdict::Failed).then(|| {
        view! {
            <Card class="unsigned" title="Not signed" lead>
                <SomeOf total step=30 draw />
                <p class="on-paper">{on_paper}</p>
            </Card>
        }
    })
}
