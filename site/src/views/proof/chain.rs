//! The audit chain: a strip for the whole of it, and a window onto a few events.

use capsule_messages::{
    Job,
    proof::{Chain, EVENTS_A_WINDOW},
};
use capsule_verifier::{internals::ChainEvent, text::count};
use leptos::prelude::*;

use crate::{
    engine::Build,
    state::use_app,
    views::widgets::{Card, ask_engine, shown},
};

#[component]
pub fn AuditChain(chain: Chain, holder: Build) -> impl IntoView {
    let size = count(chain.length, "event");
    let lead = match chain.broken {
        Some(index) => format!("{size}. The chain breaks at event {}.", index + 1),
        None if chain.holds => format!("{size}, each signed and tied to the one before it by its hash."),
        None => format!("{size}. The chain is not verified."),
    };
    let centre = RwSignal::new(chain.broken.or(chain.decision).unwrap_or_default());
    let first = move || {
        centre.get().saturating_sub(EVENTS_A_WINDOW / 2).min(chain.length.saturating_sub(EVENTS_A_WINDOW))
    };
    let events =
        ask_engine::<Vec<(usize, ChainEvent)>>(use_app(), holder, move || Job::Events { first: first() });
    let window = move || {
        events.get().into_iter().map(|(index, event)| view! { <Link chain index event /> }).collect_view()
    };
    (chain.length > 0).then(|| {
        view! {
            <Card class="chain" title="The audit chain" lead>
                <ol class="links">{window}</ol>
                {(chain.length > EVENTS_A_WINDOW).then(|| view! { <Controls chain centre /> })}
            </Card>
        }
    })
}

#[component]
fn Link(chain: Chain, index: usize, event: ChainEvent) -> impl IntoView {
    let is_broken = chain.broken == Some(index);
    let is_decision = chain.decision == Some(index);
    let flag = if is_broken { Some("broken here") } else { is_decision.then_some("this decision") };
    view! {
        <li class:failed=is_broken class:verified=chain.holds class:own=is_decision>
            <b>{format!("{}. {}", index + 1, shown(&event.kind.replace('_', " ")))}</b>
            <span class="hint">{event.time.readable()}</span>
            <code>{shown(&event.hash)}</code>
            {flag.map(|words| view! { <span class="flag">{words}</span> })}
        </li>
    }
}

#[component]
fn Controls(chain: Chain, centre: RwSignal<usize>) -> impl IntoView {
    let mark = |class: &'static str, index: usize| view! { <path class=class d=format!("M{} 0v100", 3 + index as u64 * 994 / (chain.length as u64 - 1)) /> };
    let places = [
        ("First", Some(0)),
        ("The break", chain.broken),
        ("This decision", chain.decision),
        ("Last", Some(chain.length - 1)),
    ];
    let jump = |(label, index): (&'static str, Option<usize>)| {
        index.map(|index| view! { <button type="button" class="quiet" on:click=move |_| centre.set(index)>{label}</button> })
    };
    view! {
        <svg class="strip" viewBox="0 0 1000 100" preserveAspectRatio="none" aria-hidden="true">
            <path class:used=chain.holds d="M0 35h1000v30H0z" />
            {chain.decision.map(|index| mark("mark", index))}
            {chain.broken.map(|index| mark("mark failed", index))}
        </svg>
        <input
            type="range"
            min="1"
            max=chain.length.to_string()
            aria-label="Event to show"
            prop:value=move || (centre.get() + 1).to_string()
            on:input:target=move |event| centre.set(event.target().value().parse::<usize>().unwrap_or(1) - 1)
        />
        <div class="actions">{places.into_iter().map(jump).collect_view()}</div>
    }
}
