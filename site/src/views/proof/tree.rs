//! The JSON as a tree. A branch is fetched when it is opened, and any value can be edited in a copy.

use capsule_messages::{
    Job,
    proof::{Branch, Child, Content, Edit},
};
use capsule_verifier::text::clip;
use leptos::{ev::KeyboardEvent, prelude::*};

use crate::{
    browser::dom,
    checking,
    engine::Build,
    state::use_app,
    views::widgets::{Card, Pager, ask_engine, shown},
};

const LONGEST_VALUE: usize = 300;

#[component]
pub fn Tree(holder: Build) -> impl IntoView {
    let lead =
        "Select any value to edit a copy, and watch which checks break. The copy is never signed again.";
    view! {
        <Card class="tree" title="The file" lead>
            <Children route=vec![] holder />
        </Card>
    }
}

#[component]
fn Children(route: Vec<usize>, holder: Build) -> impl IntoView {
    let page = RwSignal::new(None);
    let branch = ask_engine::<Branch>(use_app(), holder, move || Job::Branch {
        route: route.clone(),
        page: page.get(),
    });
    let content = move || {
        let Branch { children, page: current, pages } = branch.get();
        view! {
            <ul>{children.into_iter().map(|child| view! { <Entry child holder /> }).collect_view()}</ul>
            {(pages > 1).then(|| view! { <div class="actions"><Pager page=current pages turn=move |to| page.set(Some(to)) /></div> })}
        }
    };
    content.into_any()
}

#[component]
fn Entry(child: Child, holder: Build) -> impl IntoView {
    let is_at_fault = child.is_at_fault;
    let label = view! {
        <span class="name">{shown(&child.name)}</span>
        {is_at_fault.then(|| view! { <span class="flag">"fails here"</span> })}
    };
    let content = match child.content.clone() {
        Content::Branch(size) => {
            view! { <Fold child holder>{label} <span class="hint">{size}</span></Fold> }.into_any()
        }
        Content::Leaf { written, is_text } => view! { {label} <Leaf child written is_text /> }.into_any(),
    };
    view! { <li class:at-fault=is_at_fault>{content}</li> }
}

#[component]
fn Fold(child: Child, holder: Build, children: leptos::children::Children) -> impl IntoView {
    let tinkering = use_app().tinkering;
    let route = StoredValue::new(child.route);
    let was_open = tinkering.read_value().unfolded.contains(&*route.read_value());
    let is_open = RwSignal::new(child.holds_fault || child.is_at_fault || was_open);
    let toggle = move |_| {
        is_open.update(|is_open| *is_open = !*is_open);
        let unfolded = &mut tinkering.write_value().unfolded;
        if is_open.get() {
            unfolded.insert(route.get_value());
        } else {
            unfolded.remove(&route.get_value());
        }
    };
    view! {
        <button type="button" class="branch" aria-expanded=move || is_open.get().to_string() on:click=toggle>{children()}</button>
        {move || is_open.get().then(|| view! { <Children route=route.get_value() holder /> })}
    }
}

#[component]
fn Leaf(child: Child, written: String, is_text: bool) -> impl IntoView {
    let app = use_app();
    let id =
        StoredValue::new(child.route.iter().fold("value".to_owned(), |id, index| format!("{id}-{index}")));
    let child = StoredValue::new(child);
    let written = StoredValue::new(written);
    let is_editing = RwSignal::new(false);
    if app.tinkering.write_value().focus.take_if(|wanted| *wanted == id.get_value()).is_some() {
        dom::focus_soon(id.get_value());
    }
    let set_editing = move |now: bool| {
        is_editing.set(now);
        dom::focus_soon(id.get_value());
    };
    let apply = move |typed: String| {
        let Child { route, pointer, .. } = child.get_value();
        // The tree is drawn anew after an edit, and must come back with this branch open.
        app.tinkering.update_value(|tinkering| {
            tinkering.unfolded.extend((1..route.len()).map(|depth| route[..depth].to_vec()));
            tinkering.focus = Some(id.get_value());
        });
        checking::change_edits(app, |edits| edits.push(Edit { pointer, typed }));
    };
    let finish = move |event: KeyboardEvent| {
        if matches!(&*event.key(), "Enter" | "Escape") {
            event.prevent_default();
            let typed = event_target_value(&event);
            set_editing(false);
            if event.key() == "Enter" && typed != written.get_value() {
                apply(typed);
            }
        }
    };
    let quote = if is_text { "\"" } else { "" };
    move || {
        match is_editing.get() {
        true => view! {
            <input id=id.get_value() aria-label=shown(&format!("New value of {}", child.read_value().pointer)) spellcheck="false" enterkeyhint="done" prop:value=written.get_value() on:keydown=finish />
            <span class="hint">"Enter applies it, Escape leaves it."</span>
        }
        .into_any(),
        false => view! {
            <button type="button" id=id.get_value() class="leaf" on:click=move |_| set_editing(true)>
                <span class="unseen">"Edit "</span>
                {shown(&format!("{quote}{}{quote}", clip(&written.read_value(), LONGEST_VALUE)))}
            </button>
        }
        .into_any(),
    }
    }
}
