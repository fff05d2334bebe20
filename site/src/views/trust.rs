//! The expected key's companions, and the list of known signers. No button here takes a key from a proof.

use capsule_verifier::KnownSigners;
use leptos::prelude::*;

use super::parts::{alert, all, button, disclosure, field, live, node, plain, text};
use crate::{reading::read, spawn, state::App};

/// What stands under the key field.
pub fn beside_key(app: App) -> AnyView {
    let (name, outcome) = (RwSignal::new(String::new()), RwSignal::new((String::new(), String::new())));
    let has_keys = Memo::new(move |_| app.expected_keys().is_ok_and(|keys| !keys.is_empty()));
    let keep = move || {
        let (name, keys) = (name.get_untracked(), untrack(|| app.expected_keys()).unwrap_or_default());
        let kept = app.change_signers(|signers| keys.iter().try_for_each(|it| signers.add(&name, it.key)));
        outcome.set((
            app.key_text.get_untracked(),
            kept.err().unwrap_or_else(|| format!("Kept as a known signer: {}.", name.trim())),
        ));
    };
    let form = move || {
        all([
            node(
                "div",
                "inline",
                [field("Keep it under a name (optional)", "input", name), button("", "Keep", keep)],
            ),
            // It is about the key that was kept, and no later one.
            alert("hint", move || {
                let (key, message) = outcome.get();
                if key == *app.key_text.read() { message } else { String::new() }
            }),
        ])
    };
    let shows_root = Memo::new(move |_| app.wants_root.get() || !app.root_text.read().is_empty());
    let root = move || {
        let problem = move || app.root().err().map(|error| error.to_string()).unwrap_or_default();
        all([
            field("ACL root, as you read it from the chain", "input", app.root_text),
            alert("problem", problem),
        ])
    };
    let source = alert("hint", move || {
        let caveat = "It confirms a signer only if you got it from a source you trust.";
        app.key_file
            .get()
            .map(|file| format!("The expected key is from {}. {caveat}", file.names))
            .unwrap_or_default()
    });
    all([
        source,
        live(move || all(has_keys.get().then(form))),
        live(move || all(shows_root.get().then(root))),
    ])
}

pub fn known_signers(app: App) -> AnyView {
    let problem = RwSignal::new(String::new());
    let list = live(move || match app.known.get() {
        Err(error) => {
            text("p", "problem", &format!("The stored list is left as it is, and not used. {error}"))
        }
        Ok(signers) if signers.iter().len() == 0 => {
            text("p", "hint", "None yet. Enter a key above, and keep it under a name.")
        }
        Ok(signers) => node(
            "ul",
            "signers",
            signers.iter().map(|signer| {
                let name = signer.name.clone();
                let remove = move || {
                    let removed = app.change_signers(|signers| {
                        signers.remove(&name);
                        Ok(())
                    });
                    problem.set(removed.err().unwrap_or_default());
                };
                let keys = signer.keys.iter().map(|key| text("code", "", &key.to_string()));
                node(
                    "li",
                    "",
                    [
                        node("div", "", [text("b", "", &signer.name), all(keys)]),
                        button("quiet", &format!("Remove {}", signer.name), remove),
                    ],
                )
            }),
        ),
    });
    let export = button("", "Export signers", move || {
        app.host().download(
            "signers.json",
            &app.host()
                .stored_signers()
                .unwrap_or_else(|| app.known.get_untracked().unwrap_or_default().to_json()),
        )
    });
    let import = move |event: leptos::ev::Event| {
        let Some(blob) = app.host().take_file(&event) else { return };
        spawn(async move {
            let file = read(&app.host(), String::new(), blob).await.map_err(|(_, why)| why.into());
            let imported = file.and_then(|file| KnownSigners::parse(file.source().faithful_text()?));
            problem.set(
                app.change_signers(|signers| imported.map(|imported| signers.merge(&imported)))
                    .err()
                    .unwrap_or_default(),
            );
        });
    };
    // It is drawn on demand, so that the page has one file input until then.
    let is_importing = RwSignal::new(false);
    let chooser = live(move || {
        match is_importing.get() {
        true => view! { <label class="field"><span>"A signers.json to import"</span><input id="import" type="file" on:change=import /></label> }.into_any(),
        false => button("", "Import signers", move || {
            is_importing.set(true);
            app.host().focus("import");
        }),
    }
    });
    let lead = "A proof that one of these signed is verified without a key being entered. The list stays in this browser.";
    let summary =
        live(move || plain(&format!("Known signers ({})", app.known.get().unwrap_or_default().iter().len())));
    let content = all([
        text("p", "lead", lead),
        list,
        node("div", "actions", [export, chooser]),
        alert("problem", move || problem.get()),
    ]);
    disclosure("card", false, summary, content)
}
