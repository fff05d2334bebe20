//! The JSON as a tree. A branch is drawn when it is opened, and any value can be edited in a copy.

use std::sync::Arc;

use capsule_verifier::{
    Json, Report, child_pointer,
    text::{clip, count},
};
use leptos::prelude::*;

use super::parts::{all, live, named_button, node, paged, plain, section, shown, text};
use crate::{proof::Proof, state::App};

const PAGE: usize = 100;
const LONGEST_VALUE: usize = 300;

struct Tree {
    app: App,
    proof: Arc<Proof>,
    json: Arc<Json<'static>>,
    at_fault: Vec<String>,
}

/// A value's place. The route tells apart members that share a name, which the pointer cannot.
#[derive(Clone)]
struct Place {
    tree: Arc<Tree>,
    route: Vec<usize>,
    pointer: String,
}

pub fn view(app: App, proof: Arc<Proof>, json: Arc<Json<'static>>, report: &Report) -> AnyView {
    let at_fault = report.checks.iter().filter_map(|check| check.path.clone()).collect();
    let root =
        Place { tree: Arc::new(Tree { app, proof, json, at_fault }), route: vec![], pointer: String::new() };
    let lead =
        "Select any value to edit a copy, and watch which checks break. The copy is never signed again.";
    section("card tree", "The file", lead, [children(root)])
}

fn child<'j>(parent: &'j Json<'static>, index: usize) -> &'j Json<'static> {
    parent.items().get(index).or_else(|| Some(&parent.members().get(index)?.1)).unwrap_or(&Json::Null)
}

impl Place {
    fn value(&self) -> &Json<'static> {
        self.route.iter().fold(&self.tree.json, |parent, index| child(parent, *index))
    }

    fn child(&self, index: usize) -> (String, Self) {
        let name =
            self.value().members().get(index).map_or_else(|| index.to_string(), |(name, _)| name.to_string());
        let (route, pointer) = ([&self.route[..], &[index]].concat(), child_pointer(&self.pointer, &name));
        (name, Self { tree: self.tree.clone(), route, pointer })
    }

    /// What follows this place in the pointer of a fault at or under it.
    fn way_to_fault(&self) -> Option<&str> {
        let rests = self.tree.at_fault.iter().filter_map(|fault| fault.strip_prefix(&self.pointer));
        rests.into_iter().find(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    fn id(&self) -> String {
        self.route.iter().fold("value".into(), |id, index| format!("{id}-{index}"))
    }
}

/// One page of a branch's children, starting with the page that holds a fault.
fn children(place: Place) -> AnyView {
    let length = place.value().items().len() + place.value().members().len();
    let at_fault = place.way_to_fault().and_then(|rest| rest.split('/').nth(1)?.parse::<usize>().ok());
    let (page, buttons) = paged(length, PAGE, at_fault.filter(|index| *index < length).unwrap_or_default());
    let list = live(move || node("ul", "", page().map(|index| entry(place.child(index)))));
    all([list, all((length > PAGE).then(|| node("div", "actions", [buttons])))])
}

fn entry((name, place): (String, Place)) -> AnyView {
    let class = if place.way_to_fault() == Some("") { "at-fault" } else { "" };
    let flag = (!class.is_empty()).then(|| text("span", "flag", "fails here"));
    let label = all([text("span", "name", &clip(&name, 80)), all(flag)]);
    let size = match place.value() {
        Json::Array(items) if !items.is_empty() => count(items.len(), "item"),
        Json::Object(members) if !members.is_empty() => count(members.len(), "member"),
        _ => return node("li", class, [label, leaf(place)]),
    };
    let (unfolded, pointer) = (place.tree.proof.unfolded.clone(), place.pointer.clone());
    let is_open = RwSignal::new(place.way_to_fault().is_some() || unfolded.read_value().contains(&pointer));
    let toggle = move |_| {
        is_open.update(|is_open| *is_open = !*is_open);
        let mut unfolded = unfolded.write_value();
        if is_open.get_untracked() {
            unfolded.insert(pointer.clone());
        } else {
            unfolded.remove(&pointer);
        }
    };
    let branch = view! {
        <button type="button" class="branch" aria-expanded=move || is_open.get().to_string() on:click=toggle>
            {all([label, text("span", "hint", &size)])}
        </button>
    };
    node(
        "li",
        class,
        [branch.into_any(), live(move || all(is_open.get().then(|| untrack(|| children(place.clone())))))],
    )
}

fn leaf(place: Place) -> AnyView {
    let is_editing = RwSignal::new(false);
    live(move || {
        let (place, host) = (place.clone(), place.tree.app.host());
        let written = place.value().as_str().map_or_else(|| place.value().canonical(), Into::into);
        let written =
            if let Json::HugeInteger(digits) = place.value() { digits.to_string() } else { written };
        if !is_editing.get() {
            let quote = if place.value().as_str().is_some() { "\"" } else { "" };
            let content = [
                text("span", "unseen", "Edit "),
                plain(&format!("{quote}{}{quote}", clip(&written, LONGEST_VALUE))),
            ];
            return named_button(Some(place.id()), "leaf", content, move || {
                is_editing.set(true);
                host.focus(&format!("{}-input", place.id()));
            });
        }
        let (id, label, original) = (
            format!("{}-input", place.id()),
            shown(&format!("New value of {}", place.pointer)),
            written.clone(),
        );
        let finish = move |event: leptos::ev::KeyboardEvent| {
            if matches!(&*event.key(), "Enter" | "Escape") {
                event.prevent_default();
                let typed = event_target_value(&event);
                is_editing.set(false);
                // The tree is drawn anew after an edit, and must come back with this branch open.
                let ancestors =
                    place.pointer.match_indices('/').map(|(end, _)| place.pointer[..end].to_owned());
                place.tree.proof.unfolded.write_value().extend(ancestors);
                if event.key() == "Enter" && typed != original {
                    place.tree.proof.edit(&place.pointer, &typed);
                }
                host.focus(&place.id());
            }
        };
        let input = view! { <input id=id aria-label=label spellcheck="false" enterkeyhint="done" prop:value=written on:keydown=finish /> };
        all([input.into_any(), text("span", "hint", "Enter applies it, Escape leaves it.")])
    })
}
