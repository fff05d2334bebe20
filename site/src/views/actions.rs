//! What can be done with a result, and the notices above and below its banner.

use std::sync::Arc;

use capsule_verifier::{Report, Status, Verdict, input::link, text::clip};
use leptos::prelude::*;

use super::parts::{self, all, button, live, named_button, node, plain, text};
use crate::{proof::Proof, state::App};

/// Mail and chat programs cut links at about this length.
const LONG_LINK: usize = 8000;

/// Says so when this is a sample or an edited copy, and no file of the user's.
pub fn origin(app: App, proof: &Proof, report: &Report) -> AnyView {
    let demo = proof.demo.iter().map(|demo| {
        node(
            "p",
            "origin",
            [text("b", "", demo.label), plain(&format!(" {} Its key counts here alone.", demo.story))],
        )
    });
    let edits = proof.edits.clone();
    let edited = (!edits.read().is_empty()).then(|| {
        let broken: Vec<&str> =
            report.checks.iter().filter(|it| it.status == Status::Failed).map(|it| it.title).collect();
        let effect = match broken.is_empty() {
            true => format!(" It is {}: no check broke.", report.verdict.name()),
            false => format!(" It breaks: {}.", broken.join(", ")),
        };
        let undo = named_button(Some("undo".into()), "", [plain("Undo")], move || {
            edits.write().pop();
            app.host().focus(if edits.read_untracked().is_empty() { "verdict" } else { "undo" });
        });
        node(
            "div",
            "edited",
            [node("p", "", [text("b", "", "Edited copy, not the file."), plain(&effect)]), undo],
        )
    });
    all(demo.chain(edited))
}

pub fn buttons(app: App, report: &Report, proof: Option<&Arc<Proof>>) -> AnyView {
    let (exported, shared) = (report.clone(), RwSignal::new(String::new()));
    let mut buttons = vec![button("", "Download report", move || {
        app.host().download("report.json", &(exported.to_json() + "\n"))
    })];
    if let Some(proof) = proof.filter(|_| report.verdict != Verdict::Unreadable) {
        buttons.push(button("", "Print record", move || app.host().print()));
        let (to_share, to_save) = (proof.clone(), proof.clone());
        if proof.edits.read().is_empty() {
            buttons.push(button("", "Copy share link", move || {
                shared.set(app.host().share(&link::fragment(to_share.file.bytes())))
            }));
        }
        if proof.demo.is_some() || proof.file.name == crate::sorting::LINKED_NAME {
            buttons.push(button("", "Save file", move || {
                app.host().download(&to_save.file.name, &to_save.file.text)
            }));
        }
    }
    let link = live(move || match shared.read().len() {
        0 => ().into_any(),
        length => {
            let caveat = if length > LONG_LINK {
                " It is long, and some programs will cut it: the file is safer."
            } else {
                ""
            };
            let pasting = if shared.read().starts_with("file:") {
                " This page has no web address, so the reader pastes the link into a verifier of their own."
            } else {
                ""
            };
            let note = format!(
                "The link holds this one file, and no key. No server sees it, but all who get it can read it.{pasting}{caveat}"
            );
            all([
                untrack(|| parts::field("Share link", "input", RwSignal::new(shared.get()))),
                text("p", "hint", &note),
            ])
        }
    });
    all([node("div", "actions", [text("span", "file", &report.file), all(buttons)]), link])
}

pub fn supplied(app: App) -> AnyView {
    let files = app.supplied.read();
    let chips = files.iter().enumerate().map(|(index, (name, _))| {
        button("chip", &format!("Remove {}", clip(name, 60)), move || {
            drop(app.supplied.write().remove(index))
        })
    });
    all((!files.is_empty()).then(|| node("p", "supplied", [plain("Supplied with it: "), all(chips)])))
}
