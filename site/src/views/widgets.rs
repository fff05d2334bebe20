//! The small pieces that several views share.

use std::time::Duration;

use capsule_messages::{Job, set::FindingRow};
use capsule_verifier::{
    Verdict,
    internals::{Outline, PassedOver, Tone},
    text::visible,
};
use leptos::prelude::*;
use serde::de::DeserializeOwned;
use wasm_bindgen_futures::spawn_local;

use crate::{browser::dom, engine::Build, state::App};

/// A longer word, such as an address or a hash, is kept on one line and offered to copy.
const LONG_WORD: usize = 38;
const CONFIRMATION: Duration = Duration::from_secs(2);

/// Text from a file, with whatever would hide or reorder it spelt out.
pub fn shown(text: &str) -> String {
    visible(text).into_owned()
}

/// As in 5,000.
pub fn grouped(number: usize) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}

/// The engine's latest reply to `job`, which is sent again when a signal that it reads changes.
pub fn ask_engine<T>(app: App, build: Build, job: impl Fn() -> Job + 'static) -> RwSignal<T>
where
    T: DeserializeOwned + Default + Send + Sync + 'static,
{
    let reply = RwSignal::default();
    Effect::new(move || {
        let job = job();
        spawn_local(
            async move { _ = reply.try_set(app.engines().worker(build).await.ask(&job, vec![]).await) },
        );
    });
    reply
}

/// The class that gives a thing its colour.
pub fn tone_class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "",
        Tone::Good => "verified",
        Tone::Caution => "incomplete",
        Tone::Bad => "failed",
    }
}

#[component]
pub fn Icon(name: &'static str) -> impl IntoView {
    view! { <span class="icon" data-icon=name aria-hidden="true"></span> }
}

/// `lead` says what the card shows.
#[component]
pub fn Card(
    #[prop(optional)] class: &'static str,
    #[prop(into)] title: String,
    #[prop(into, optional)] lead: String,
    children: Children,
) -> impl IntoView {
    view! {
        <section class=format!("card {class}")>
            <h3>{title}</h3>
            {(!lead.is_empty()).then(|| view! { <p class="lead">{lead}</p> })}
            {children()}
        </section>
    }
    .into_any()
}

/// What leads every result.
#[component]
pub fn Banner(
    verdict: Verdict,
    title: String,
    #[prop(optional)] labels: Vec<(Tone, String)>,
    lines: Vec<String>,
    children: Children,
) -> impl IntoView {
    let label = |(tone, words): (Tone, String)| view! { <p class=format!("decision {}", tone_class(tone))>{words}</p> };
    let line = |(index, line): (usize, &String)| view! { <p class=if index == 0 { "sentence" } else { "reason" }>{shown(line)}</p> };
    view! {
        <div class="banner">
            <div class="headline">
                <h2 class="verdict" tabindex="-1"><Icon name=verdict.name() /> {title}</h2>
                {labels.into_iter().map(label).collect_view()}
            </div>
            {lines.iter().enumerate().map(line).collect_view()}
            {children()}
        </div>
    }
    .into_any()
}

#[component]
pub fn ProofBanner(outline: Outline, children: Children) -> impl IntoView {
    let Outline { verdict, labels, lines, .. } = outline;
    view! { <Banner verdict title=verdict.title().into() labels lines children /> }
}

#[component]
pub fn Pairs(#[prop(optional)] class: &'static str, rows: Vec<(String, String)>) -> impl IntoView {
    let pair = |(label, value): (String, String)| {
        let is_long_word = value.len() > LONG_WORD && !value.contains(' ') && !label.starts_with('/');
        let value = match is_long_word {
            true => view! { <LongValue label=shown(&label) value=shown(&value) /> }.into_any(),
            false => shown(&value).into_any(),
        };
        view! {
            <dt>{shown(&label)}</dt>
            <dd>{value}</dd>
        }
    };
    view! { <dl class=class>{rows.into_iter().map(pair).collect_view()}</dl> }.into_any()
}

#[component]
fn LongValue(label: String, value: String) -> impl IntoView {
    let words = ArcRwSignal::new("Copy");
    let text = value.clone();
    let outcome = words.clone();
    let copy = move |_| {
        let text = text.clone();
        let outcome = outcome.clone();
        spawn_local(async move {
            outcome.set(if dom::copy(&text).await { "Copied" } else { "Refused" });
            dom::sleep(CONFIRMATION).await;
            outcome.set("Copy");
        });
    };
    view! {
        <span class="long">
            <code>{value}</code>
            <button type="button" class="quiet" on:click=copy>{move || words.get()} <span class="unseen">" " {label}</span></button>
        </span>
    }
}

#[component]
pub fn Field(label: &'static str, value: RwSignal<String>) -> impl IntoView {
    view! {
        <label class="field">
            <span>{label}</span>
            <input type="text" spellcheck="false" autocomplete="off" prop:value=value on:input:target=move |event| value.set(event.target().value()) />
        </label>
    }
}

/// A table that scrolls sideways on its own, where the page must not.
#[component]
pub fn Table(#[prop(into)] label: String, children: Children) -> impl IntoView {
    view! {
        <div class="scroller" role="region" aria-label=label tabindex="0">
            <table>{children()}</table>
        </div>
    }
    .into_any()
}

/// The first `step` of `total` items, and a button for the next.
#[component]
pub fn SomeOf(total: usize, step: usize, #[prop(into)] draw: Callback<usize, AnyView>) -> impl IntoView {
    let most = RwSignal::new(step);
    let left = move || total.saturating_sub(most.get());
    view! {
        {move || draw.run(most.get().min(total))}
        <button type="button" class="quiet more" hidden=move || left() == 0 on:click=move |_| *most.write() += step>
            {move || format!("Show more ({} left)", left())}
        </button>
    }
    .into_any()
}

#[component]
pub fn Pager(
    #[prop(into)] page: Signal<usize>,
    pages: usize,
    #[prop(into)] turn: Callback<usize>,
) -> impl IntoView {
    (pages > 1).then(|| {
        view! {
            <button type="button" class="quiet" on:click=move |_| turn.run(page.get().saturating_sub(1))>"Earlier"</button>
            <button type="button" class="quiet" on:click=move |_| turn.run((page.get() + 1).min(pages - 1))>"Later"</button>
        }
    })
}

#[component]
pub fn LeftOut(number: usize) -> impl IntoView {
    (number > 0).then(|| view! { <p class="hint">{format!("And {} more, which the JSON download holds.", grouped(number))}</p> })
}

#[component]
pub fn Findings(findings: Vec<FindingRow>) -> impl IntoView {
    let finding = |finding: &FindingRow| {
        view! {
            <li class=if finding.is_error { "failed" } else { "incomplete" }>
                <b class="status">{if finding.is_error { "Error" } else { "Note" }}</b>
                <code>{finding.code.clone()}</code>
                <p>{shown(&finding.detail)}</p>
                <p class="hint">{shown(&finding.files)}</p>
            </li>
        }
    };
    let total = findings.len();
    let draw = move |most: usize| {
        view! { <ul class="findings">{findings[..most].iter().map(finding).collect_view()}</ul> }.into_any()
    };
    view! { <SomeOf total step=20 draw /> }
}

#[component]
pub fn PassedOverCard(files: Vec<PassedOver>, left_out: usize) -> impl IntoView {
    let rows: Vec<_> = files.into_iter().map(|it| (it.file, it.what)).collect();
    (!rows.is_empty()).then(|| {
        view! {
            <Card class="passed-over" title="Passed over" lead="These files are not proofs, so they are left out of the result.">
                <Pairs rows />
                <LeftOut number=left_out />
            </Card>
        }
    })
}
