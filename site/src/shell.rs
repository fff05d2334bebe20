//! Listens to the part of the page that is static HTML, and so is there before the WebAssembly.

use std::future::ready;

use gloo_events::{EventListener, EventListenerOptions};
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{
    ClipboardEvent, DataTransfer, DragEvent, Element, Event, EventTarget, HtmlElement, HtmlInputElement,
    HtmlTextAreaElement, InputEvent,
};

use crate::{
    address::Address,
    browser::{
        dom::element,
        files::{self, Brought},
        site,
    },
    checking,
    input::Manner,
    intake,
    state::App,
};

fn on(target: &EventTarget, name: &'static str, handle: impl FnMut(&Event) + 'static) {
    EventListener::new_with_options(target, name, EventListenerOptions::enable_prevent_default(), handle)
        .forget();
}

pub fn listen(app: App) {
    let read_key = move || app.key_text.set(element::<HtmlInputElement>("key").value());
    read_key();
    on(&element("key"), "input", move |_| {
        read_key();
        app.key_files.set(None);
    });
    let trust = move || {
        [app.key_text, app.root_text, app.expected_text, app.head_text].iter().for_each(Track::track);
        app.signers.0.track();
    };
    Effect::watch(trust, move |_, _, _| intake::check_again(app), false);
    on(&window(), "storage", move |_| app.signers.reload());
    on(&window(), "popstate", move |_| checking::follow_address(app));
    listen_to_drops(app);
    listen_to_paste_box(app);
    on(&element("files"), "change", move |_| take_chosen(app));

    // What came while the WebAssembly was loading waits in these two.
    checking::follow_address(app);
    if !element::<HtmlTextAreaElement>("pasted").value().is_empty() {
        take_box(app, Manner::PastedInBox);
    }
    take_chosen(app);
}

fn take_chosen(app: App) {
    let chooser: HtmlInputElement = element("files");
    let chosen = files::chosen(chooser.files());
    // Emptied, so that choosing the same file again reads it again.
    chooser.set_value("");
    if !chosen.is_empty() {
        intake::take(app, ready(chosen), Manner::Dropped);
    }
}

fn listen_to_drops(app: App) {
    let mark = |is_dragging| {
        drop(document().body().map(|body| body.class_list().toggle_with_force("dragging", is_dragging)))
    };
    on(&window(), "dragover", move |event| {
        event.prevent_default();
        mark(true);
    });
    on(&window(), "dragleave", move |_| mark(false));
    on(&window(), "drop", move |event| {
        mark(false);
        receive(app, event, event.unchecked_ref::<DragEvent>().data_transfer());
    });
    on(&window(), "paste", move |event| {
        receive(app, event, event.unchecked_ref::<ClipboardEvent>().clipboard_data())
    });
}

fn receive(app: App, event: &Event, transfer: Option<DataTransfer>) {
    let Some(transfer) = transfer.filter(|_| !event.default_prevented()) else { return };
    let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
    let is_in = |selector| target.as_ref().is_some_and(|target| target.matches(selector) == Ok(true));
    let text = transfer.get_data("text").unwrap_or_default();
    if transfer.files().is_some_and(|files| files.length() > 0) {
        intake::take(app, files::transferred(&transfer), Manner::Dropped);
    } else if text.is_empty() {
        return;
    } else if is_in("#pasted") && is_whole_proof(&text) {
        element::<HtmlTextAreaElement>("pasted").set_value(&text);
        take_box(app, Manner::PastedInBox);
    } else if is_in("textarea, input:not([type=file])") {
        return;
    } else {
        take_text(app, &text, Manner::Dropped);
    }
    event.prevent_default();
}

/// Such text replaces what is in the box. Shorter text is an edit to it.
fn is_whole_proof(text: &str) -> bool {
    text.len() > 200
}

fn pasted(text: &str) -> Brought {
    Brought::of_bytes("pasted text", text.as_bytes())
}

fn take_box(app: App, manner: Manner) {
    take_text(app, &element::<HtmlTextAreaElement>("pasted").value(), manner);
}

/// A published proof's link is looked up on this site alone. No other address is ever fetched.
fn take_text(app: App, text: &str, manner: Manner) {
    let is_link = text.split_whitespace().count() == 1 && !is_whole_proof(text) && site::host().is_some();
    match Address::published_in(text).filter(|_| is_link) {
        Some(address) => checking::go_to(app, &address),
        None => intake::take(app, ready(vec![pasted(text)]), manner),
    }
}

fn listen_to_paste_box(app: App) {
    on(&element("show-paste"), "click", |_| {
        let field: HtmlElement = element("paste");
        field.set_hidden(!field.hidden());
        let _ = element::<Element>("show-paste")
            .set_attribute("aria-expanded", if field.hidden() { "false" } else { "true" });
        let _ = element::<HtmlElement>("pasted").focus();
    });
    on(&element("pasted"), "input", move |event| {
        // A phone's keyboard pastes without a paste event.
        match event.unchecked_ref::<InputEvent>().data().filter(|inserted| is_whole_proof(inserted)) {
            Some(inserted) => {
                element::<HtmlTextAreaElement>("pasted").set_value(&inserted);
                take_box(app, Manner::PastedInBox);
            }
            None => take_box(app, Manner::Typed),
        }
    });
}
