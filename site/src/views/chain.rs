//! The audit chain: a strip for the whole of it, and a window onto a few events.

use std::sync::Arc;

use capsule_verifier::{Explanation, text::count};
use leptos::prelude::*;

use super::parts::{all, button, live, node, path, picture, section, text};

const WINDOW: usize = 5;

pub fn view(explanation: Explanation) -> AnyView {
    let (length, decision, broken) = (explanation.chain.len(), explanation.decision, explanation.broken);
    if length == 0 {
        return ().into_any();
    }
    let lead = match broken {
        Some(index) => format!("{}. The chain breaks at event {}.", count(length, "event"), index + 1),
        None if explanation.chain_holds => {
            format!("{}, each signed and tied to the one before it by its hash.", count(length, "event"))
        }
        None => format!("{}. The chain is not verified.", count(length, "event")),
    };
    let (explanation, centre) =
        (Arc::new(explanation), RwSignal::new(broken.or(decision).unwrap_or_default()));
    let first = move || centre.get().saturating_sub(WINDOW / 2).min(length.saturating_sub(WINDOW));
    let of_window = explanation.clone();
    let window = live(move || {
        node("ol", "links", (first()..length.min(first() + WINDOW)).map(|index| event(&of_window, index)))
    });
    let controls = (length > WINDOW).then(|| {
        let slider = view! {
            <input type="range" min="1" max=length.to_string() aria-label="Event to show"
                prop:value=move || (centre.get() + 1).to_string()
                on:input=move |event| centre.set(event_target_value(&event).parse::<usize>().unwrap_or(1) - 1) />
        };
        let places = [("First", Some(0)), ("The break", broken), ("This decision", decision), ("Last", Some(length - 1))];
        let jumps = places.into_iter().filter_map(|(label, index)| index.map(|index| button("quiet", label, move || centre.set(index))));
        all([strip(&explanation, lead.clone()), slider.into_any(), node("div", "actions", jumps)])
    });
    section("card chain", "The audit chain", &lead, [window, all(controls)])
}

fn event(explanation: &Explanation, index: usize) -> AnyView {
    let event = &explanation.chain[index];
    let is_decision = explanation.decision == Some(index);
    let (class, flag) = match explanation.broken {
        Some(broken) if broken == index => ("failed", "broken here"),
        _ if is_decision => (if explanation.chain_holds { "verified own" } else { "own" }, "this decision"),
        _ => (if explanation.chain_holds { "verified" } else { "" }, ""),
    };
    let flag = (!flag.is_empty()).then(|| text("span", "flag", flag));
    let title = text("b", "", &format!("{}. {}", index + 1, event.kind.replace('_', " ")));
    node(
        "li",
        class,
        [title, text("span", "hint", &event.time.readable()), text("code", "", &event.hash), all(flag)],
    )
}

fn strip(explanation: &Explanation, description: String) -> AnyView {
    let x = |index: usize| 3 + (index as u64 * 994 / explanation.chain.len().max(2).saturating_sub(1) as u64);
    let mark = |class, index: Option<usize>| index.map(|index| path(class, format!("M{} 0v100", x(index))));
    let whole = path(if explanation.chain_holds { "used" } else { "" }, "M0 35h1000v30H0z".into());
    let marks = [mark("mark", explanation.decision), mark("mark failed", explanation.broken)];
    picture("strip", description, [whole].into_iter().chain(marks.into_iter().flatten()).collect())
}
