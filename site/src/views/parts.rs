//! The small pieces that views are made of. Each gives an `AnyView`, so that it is compiled once.

use std::ops::Range;

use capsule_verifier::{Fact, Verdict, text::visible};
use leptos::prelude::*;

/// Text from a file, with whatever would hide or reorder it spelt out.
pub fn shown(text: &str) -> String {
    visible(text).into_owned()
}

pub fn all(views: impl IntoIterator<Item = AnyView>) -> AnyView {
    views.into_iter().collect::<Vec<_>>().into_any()
}

/// A view that is drawn again when a signal that it reads changes.
pub fn live(draw: impl Fn() -> AnyView + Send + 'static) -> AnyView {
    fn erased(draw: Box<dyn Fn() -> AnyView + Send>) -> AnyView {
        draw.into_any()
    }
    erased(Box::new(draw))
}

/// An element with a class, and nothing else but children.
pub fn node(tag: &'static str, class: &'static str, children: impl IntoIterator<Item = AnyView>) -> AnyView {
    fn erased(tag: &'static str, class: &'static str, children: Vec<AnyView>) -> AnyView {
        leptos::html::custom(tag)
            .attr("class", (!class.is_empty()).then_some(class))
            .child(children)
            .into_any()
    }
    erased(tag, class, children.into_iter().collect())
}

pub fn plain(text: &str) -> AnyView {
    shown(text).into_any()
}

pub fn text(tag: &'static str, class: &'static str, text: &str) -> AnyView {
    node(tag, class, [plain(text)])
}

/// A paragraph that a screen reader reads out when it changes.
pub fn alert(class: &'static str, message: impl Fn() -> String + Send + 'static) -> AnyView {
    fn erased(class: &'static str, message: AnyView) -> AnyView {
        view! { <p class=class role="status">{message}</p> }.into_any()
    }
    erased(class, live(move || plain(&message())))
}

pub fn button(class: &'static str, label: &str, action: impl Fn() + Send + 'static) -> AnyView {
    named_button(None, class, [plain(label)], action)
}

/// A button that can be focused by its id.
pub fn named_button(
    id: Option<String>,
    class: &'static str,
    content: impl IntoIterator<Item = AnyView>,
    action: impl Fn() + Send + 'static,
) -> AnyView {
    fn erased(
        id: Option<String>,
        class: &'static str,
        content: AnyView,
        action: Box<dyn Fn() + Send>,
    ) -> AnyView {
        view! { <button type="button" id=id class=class on:click=move |_| action()>{content}</button> }
            .into_any()
    }
    erased(id, class, all(content), Box::new(action))
}

/// A labelled input or text area that writes to `value`.
pub fn field(label: &'static str, tag: &'static str, value: RwSignal<String>) -> AnyView {
    let input = leptos::html::custom(tag)
        .attr("spellcheck", "false")
        .attr("autocomplete", "off")
        .prop("value", value.get_untracked());
    let input = input.on(leptos::ev::input, move |event| value.set(event_target_value(&event)));
    node("label", "field", [text("span", "", label), input.into_any()])
}

pub fn link(class: &'static str, address: String, content: AnyView) -> AnyView {
    view! { <a class=class href=address rel="noreferrer">{content}</a> }.into_any()
}

pub fn icon(name: &'static str) -> AnyView {
    view! { <span class="icon" data-icon=name aria-hidden="true"></span> }.into_any()
}

pub fn verdict_tag(verdict: Verdict) -> AnyView {
    node("span", "tag", [node("span", verdict.name(), [icon(verdict.name()), plain(verdict.name())])])
}

/// A titled card, with a line that says what it shows.
pub fn section(
    class: &'static str,
    title: &str,
    lead: &str,
    content: impl IntoIterator<Item = AnyView>,
) -> AnyView {
    let lead = (!lead.is_empty()).then(|| text("p", "lead", lead));
    node("section", class, [text("h3", "", title)].into_iter().chain(lead).chain(content))
}

pub fn disclosure(class: &'static str, open: bool, summary: AnyView, content: AnyView) -> AnyView {
    view! { <details class=class open=open><summary>{summary}</summary>{content}</details> }.into_any()
}

pub fn pairs<'a>(class: &'static str, rows: impl IntoIterator<Item = (&'a str, &'a str)>) -> AnyView {
    node(
        "dl",
        class,
        rows.into_iter().flat_map(|(label, value)| [text("dt", "", label), text("dd", "", value)]),
    )
}

pub fn facts(class: &'static str, facts: &[Fact]) -> AnyView {
    pairs(class, facts.iter().map(|fact| (fact.label, &*fact.value)))
}

/// A table that scrolls sideways on its own, where the page must not.
pub fn table(label: &'static str, head: AnyView, rows: AnyView) -> AnyView {
    let table = node("table", "", [node("thead", "", [node("tr", "", [head])]), node("tbody", "", [rows])]);
    view! { <div class="scroller" role="region" aria-label=label tabindex="0">{table}</div> }.into_any()
}

/// The first `step` of `total` items, and a button for the next.
pub fn some_of(total: usize, step: usize, draw: impl Fn(usize) -> AnyView + Send + 'static) -> AnyView {
    let most = RwSignal::new(step);
    let items = live(move || draw(most.get().min(total)));
    let more = live(move || match total.saturating_sub(most.get()) {
        0 => ().into_any(),
        left => button("quiet", &format!("Show more ({left} left)"), move || *most.write() += step),
    });
    all([items, more])
}

/// An SVG path. Its look comes from its class, because the content security policy allows no inline style.
pub fn path(class: &'static str, outline: String) -> AnyView {
    leptos::svg::path().attr("class", class).attr("d", outline).into_any()
}

/// A picture of 1000 by 100 units, stretched to fit.
pub fn picture(class: &'static str, description: String, paths: Vec<AnyView>) -> AnyView {
    view! { <svg class=class viewBox="0 0 1000 100" preserveAspectRatio="none" role="img" aria-label=description>{paths}</svg> }.into_any()
}

/// The page of `size` items, out of `total`, that holds item `first` at first, and buttons to turn it.
pub fn paged(total: usize, size: usize, first: usize) -> (impl Fn() -> Range<usize> + Copy + Send, AnyView) {
    let (page, last) = (RwSignal::new(first / size), total.saturating_sub(1) / size);
    let buttons = (last > 0).then(|| {
        all([
            button("quiet", "Earlier", move || page.update(|page| *page = page.saturating_sub(1))),
            button("quiet", "Later", move || page.update(|page| *page = last.min(*page + 1))),
        ])
    });
    (move || page.get() * size..total.min((page.get() + 1) * size), all(buttons))
}
