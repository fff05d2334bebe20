//! What can be done with a result, and the notices above and below its banner.

use std::sync::Arc;

use capsule_messages::Job;
use capsule_verifier::{
    Verdict,
    internals::{SectionKind, Tone},
    text::clip,
};
use leptos::prelude::*;
use wasm_bindgen_futures::spawn_local;

use crate::{
    address::shareable_page,
    browser::dom,
    checking,
    input::Input,
    state::{CheckedProof, use_app},
    views::widgets::shown,
};

/// Mail and chat programs cut links at about this length.
const LONG_LINK: usize = 8000;

#[component]
pub fn SampleNote(input: Arc<Input>) -> impl IntoView {
    input.demo.as_ref().map(|demo| {
        view! {
            <p class="origin">
                <b>{demo.label}</b> " " {demo.story}
                " It is checked against its own key, and not against yours."
            </p>
        }
    })
}

/// Says so when this is a sample or an edited copy, and no file of the user's.
#[component]
pub fn Origin(checked: Arc<CheckedProof>) -> impl IntoView {
    let app = use_app();
    let outline = &checked.proof.outline;
    let checks = outline
        .sections
        .iter()
        .filter(|it| matches!(it.kind, SectionKind::Checks | SectionKind::FurtherChecks));
    let broken: Vec<&str> =
        checks.flat_map(|it| &it.rows).filter(|row| row.tone == Tone::Bad).map(|row| &*row.label).collect();
    let effect = match broken.is_empty() {
        true => format!(" It is {}, and no check failed.", outline.verdict.name()),
        false => format!(" It breaks: {}.", broken.join(", ")),
    };
    let undo = move |_| {
        checking::change_edits(app, |edits| drop(edits.pop()));
        app.tinkering.write_value().focus = Some("undo".into());
    };
    if app.tinkering.write_value().focus.take_if(|wanted| wanted == "undo").is_some() {
        dom::reveal_verdict(true);
        dom::focus_soon("undo");
    }
    let edited = app.tinkering.with_value(|it| !it.edits.is_empty()).then(|| {
        view! {
            <div class="edited">
                <p><b>"Edited copy, not the file."</b> {effect}</p>
                <button type="button" id="undo" on:click=undo>"Undo"</button>
            </div>
        }
    });
    view! { <SampleNote input=checked.subject.input.clone() /> {edited} }
}

#[component]
pub fn Actions(checked: Arc<CheckedProof>) -> impl IntoView {
    let app = use_app();
    let build = checked.build;
    let name = checked.proof.outline.file.clone();
    let is_readable = checked.proof.outline.verdict != Verdict::Unreadable;
    let is_edited = app.tinkering.with_value(|it| !it.edits.is_empty());
    let is_unsaved = is_edited
        || checked.subject.input.is_linked
        || checked.subject.row.is_some()
        || name == "linked.json";
    let download = move |name: String, job: Job| {
        spawn_local(async move {
            dom::download(&name, &app.engines().worker(build).await.send(&job, vec![]).await.into())
        });
    };
    let saved_name = if is_edited { "edited-copy.json".into() } else { file_name(&name) };
    let shared = RwSignal::new(None::<(String, bool)>);
    let share = move |_| {
        spawn_local(async move {
            let fragment: String = app.engines().worker(build).await.ask(&Job::Link, vec![]).await;
            let link = shareable_page() + &fragment;
            let is_copied = dom::copy(&link).await;
            shared.try_set(Some((link, is_copied)));
        });
    };
    view! {
        <div class="actions" inert=app.is_stale>
            <span class="file">{shown(&name)}</span>
            <button type="button" on:click=move |_| download("report.json".into(), Job::Report)>"Download report"</button>
            <button type="button" hidden=!is_readable on:click=|_| _ = window().print()>"Print record"</button>
            <button type="button" hidden=!is_readable || is_edited on:click=share>"Copy share link"</button>
            <button type="button" hidden=!is_readable || !is_unsaved on:click=move |_| download(saved_name.clone(), Job::Content)>"Save file"</button>
        </div>
        <div role="status">{move || shared.get().map(|(link, is_copied)| view! { <SharedLink link is_copied /> })}</div>
    }
    .into_any()
}

/// An entry of a list is named after its place there, and gets an ending of its own.
fn file_name(name: &str) -> String {
    let name = name.rsplit('/').next().unwrap_or_default();
    if name.contains([':', '[']) {
        format!("{}.json", name.replace([':', '['], "-").trim_end_matches(']'))
    } else {
        name.into()
    }
}

#[component]
fn SharedLink(link: String, is_copied: bool) -> impl IntoView {
    let pasting =
        " This page has no web address, so the reader pastes the link into a verifier of their own.";
    let caveats = [
        (link.starts_with("file:"), pasting),
        (link.len() > LONG_LINK, " It is long, and some programs will cut it: the file is safer."),
    ];
    view! {
        <label class="field">
            <span>"Share link"</span>
            <input type="text" readonly prop:value=link />
        </label>
        <p class="hint">
            <b>{if is_copied { "Link copied." } else { "The browser would not copy it, so copy it from here." }}</b>
            " It holds this one proof, and no key. No server sees it, but all who get it can read it."
            {caveats.into_iter().filter_map(|(applies, words)| applies.then_some(words)).collect::<String>()}
        </p>
    }
}

/// `beside` are the files that came with the proof, which cannot be taken from it.
#[component]
pub fn SuppliedFiles(input: Arc<Input>, #[prop(optional)] beside: Vec<String>) -> impl IntoView {
    let app = use_app();
    let chip = |part: crate::input::Part| {
        let input = input.clone();
        let label = format!("Remove {}", shown(&clip(&part.file.name, 60)));
        let remove = move |_| {
            input.supplied.write_value().retain(|other| *other != part);
            app.early_parts.write_value().retain(|other| *other != part);
            checking::recheck(app);
        };
        view! { <button type="button" class="chip" on:click=remove>{label}</button> }
    };
    let supplied = input.supplied.get_value();
    (!supplied.is_empty() || !beside.is_empty()).then(|| {
        view! { <p class="supplied">"Supplied with it: " {shown(&beside.join(", "))} {supplied.into_iter().map(chip).collect_view()}</p> }
    })
}
