//! The list of known signers, with its export and import.

use capsule_messages::Identified;
use capsule_verifier::{Key, KnownSigners, text::count};
use leptos::{
    ev::{DragEvent, MouseEvent},
    html::Details,
    prelude::*,
};
use wasm_bindgen_futures::spawn_local;

use super::widgets::shown;
use crate::{
    browser::{
        dom,
        files::{self, Brought},
    },
    intake,
    state::{App, use_app},
};

/// What the last change in the card did.
#[derive(Clone, Default)]
enum Outcome {
    #[default]
    Nothing,
    Done(String),
    Problem(String),
    /// With what was removed, to add it again.
    Removed(String, Vec<Key>),
}

#[component]
pub fn KnownSignersCard() -> impl IntoView {
    let app = use_app();
    let outcome = RwSignal::new(Outcome::Nothing);
    // It is drawn on demand, so that the page has one file input until then.
    let is_importing = RwSignal::new(false);
    let card = NodeRef::<Details>::new();
    let import_dropped = move |event: DragEvent| {
        // A closed card could not show what became of the file.
        if card.get_untracked().is_some_and(|card| card.open()) {
            event.prevent_default();
            import(app, files::chosen(event.data_transfer().and_then(|transfer| transfer.files())), outcome);
        }
    };
    let chooser = move || match is_importing.get() {
        true => view! {
            <label class="field import">
                <span>"A signers.json to import: choose it, or drop it here"</span>
                <input id="import" type="file" on:change:target=move |event| {
                    import(app, files::chosen(event.target().files()), outcome);
                    event.target().set_value("");
                } />
            </label>
        }
        .into_any(),
        false => view! {
            <button type="button" on:click=move |_| {
                is_importing.set(true);
                dom::focus_soon("import");
            }>"Import signers"</button>
        }
        .into_any(),
    };
    let list = move || {
        match app.signers.0.get() {
        Ok(signers) => view! { <SignerList signers outcome /> }.into_any(),
        Err(error) => view! {
            <p class="problem">"The stored list is left as it is, and not used. " {shown(&error.to_string())}</p>
            <p class="hint">"Export it first if you want to repair it."</p>
            <button type="button" on:click=move |_| report(app.signers.store(KnownSigners::default()), Outcome::Nothing, outcome)>"Reset the list"</button>
        }
        .into_any(),
    }
    };
    view! {
        <details class="card" node_ref=card on:drop=import_dropped>
            <summary>{move || format!("Known signers ({})", app.signers.usable().iter().len())}</summary>
            <p class="lead">"A proof that one of these signed is verified without a key being entered. The list stays in this browser."</p>
            {list}
            <div class="actions">
                <button type="button" on:click=move |_| dom::download("signers.json", &app.signers.export().into())>"Export signers"</button>
                {chooser}
            </div>
            <LastChange outcome />
        </details>
    }
}

#[component]
fn SignerList(signers: KnownSigners, outcome: RwSignal<Outcome>) -> impl IntoView {
    let app = use_app();
    if signers.iter().len() == 0 {
        return view! { <p class="hint">"None yet. Enter a key above, and keep it under a name."</p> }
            .into_any();
    }
    let remover = move |name: &str, keys: &[Key]| {
        let name = name.to_owned();
        let keys = keys.to_vec();
        move |event: MouseEvent| {
            // The second click of a double click lands on the row that has moved up.
            if event.detail() <= 1 {
                let removed = app.signers.change(|signers| {
                    signers.remove_keys(&name, &keys);
                    Ok(())
                });
                report(removed, Outcome::Removed(name.clone(), keys.clone()), outcome);
            }
        }
    };
    let signer = |(name, keys): (&str, &[Key])| {
        let key = |key: &Key| {
            let remove = (keys.len() > 1).then(|| view! { <button type="button" class="quiet" on:click=remover(name, &[*key])>"Remove this key"</button> });
            view! { <span class="long"><code>{key.to_string()}</code> {remove}</span> }
        };
        let revoked = signers.revoked().filter(|(holder, _)| *holder == name);
        let revoked = revoked.map(|(_, key)| view! { <span class="long"><code>{key.to_string()}</code> <span class="flag">"revoked"</span></span> });
        view! {
            <li>
                <div><b>{shown(name)}</b> {keys.iter().map(key).collect_view()} {revoked.collect_view()}</div>
                <button type="button" class="quiet" on:click=remover(name, keys)>{format!("Remove {}", shown(name))}</button>
            </li>
        }
    };
    view! { <ul class="signers">{signers.iter().map(signer).collect_view()}</ul> }.into_any()
}

#[component]
fn LastChange(outcome: RwSignal<Outcome>) -> impl IntoView {
    let app = use_app();
    let content = move || match outcome.get() {
        Outcome::Nothing => ().into_any(),
        Outcome::Done(words) => shown(&words).into_any(),
        Outcome::Problem(words) => view! { <span class="problem">{shown(&words)}</span> }.into_any(),
        Outcome::Removed(name, keys) => {
            let words = format!("Removed {} of {}. ", count(keys.len(), "key"), shown(&name));
            let undo = move |event: MouseEvent| {
                if event.detail() <= 1 {
                    report(
                        app.signers
                            .change(|signers| keys.iter().try_for_each(|key| signers.add(&name, *key))),
                        Outcome::Nothing,
                        outcome,
                    );
                }
            };
            view! { {words} <button type="button" class="quiet" on:click=undo>"Undo"</button> }.into_any()
        }
    };
    view! { <p class="hint outcome" role="status">{content}</p> }
}

fn report(result: Result<(), String>, success: Outcome, outcome: RwSignal<Outcome>) {
    outcome.set(result.map_or_else(Outcome::Problem, |()| success));
}

fn import(app: App, files: Vec<Brought>, outcome: RwSignal<Outcome>) {
    spawn_local(async move {
        for role in intake::identify(app, &files).await {
            let imported = match role {
                Identified::Keys(text) => KnownSigners::parse(&text).map_err(|error| error.to_string()),
                Identified::Unreadable(why) => Err(format!("This list of signers cannot be read. {why}")),
                Identified::Proof(_) | Identified::Part { .. } => {
                    Err("This is not a list of signers.".into())
                }
            };
            let done = imported.and_then(|imported| add_list(app, &imported));
            outcome.set(done.map_or_else(Outcome::Problem, Outcome::Done));
        }
    });
}

/// Gives what to tell the user.
fn add_list(app: App, list: &KnownSigners) -> Result<String, String> {
    let mut sentences = vec![format!("Imported {}.", count(list.iter().len(), "signer"))];
    app.signers.change(|signers| {
        let before = signers.clone();
        signers.import(list);
        sentences.extend(signers.side_effects(&before));
        Ok(())
    })?;
    Ok(sentences.join(" "))
}
