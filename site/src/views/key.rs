//! What stands under the field for the expected key. No button here takes a key from a proof.

use capsule_verifier::{Expectation, Root, Sha256};
use leptos::{ev::SubmitEvent, prelude::*};

use super::widgets::{Field, shown};
use crate::state::{Shown, use_app};

#[component]
pub fn UnderKey() -> impl IntoView {
    let app = use_app();
    let has_keys = Memo::new(move |_| app.expected_keys().is_ok_and(|keys| !keys.is_empty()));
    let source = move || {
        let caveat = "It confirms a signer only if you got it from a source you trust.";
        app.key_files.get().map(|names| format!("The expected key is from {}. {caveat}", shown(&names)))
    };
    let asks_for_root = Memo::new(move |before: Option<&bool>| {
        let is_wanted = match app.shown.get() {
            Shown::Proof(checked) => {
                checked.proof.outline.rests_on_root && checked.subject.input.demo.is_none()
            }
            Shown::Audit => app.audit.read().as_ref().is_some_and(|audit| audit.overview.rests_on_root),
            Shown::Working => before == Some(&true),
            Shown::Nothing => false,
        };
        is_wanted || !app.root_text.read().is_empty()
    });
    view! {
        <p class="problem" role="status">{move || app.expected_keys().err().map(|error| error.to_string())}</p>
        <p class="hint" role="status">{source}</p>
        {move || has_keys.get().then(KeepKey)}
        {move || asks_for_root.get().then(Roots)}
        <Expected />
    }
}

#[component]
fn KeepKey() -> impl IntoView {
    let app = use_app();
    let name = RwSignal::new(String::new());
    let outcome = RwSignal::new(String::new());
    // It is about the key that was kept, and no later one.
    Effect::watch(move || app.key_text.track(), move |_, _, _| outcome.set(String::new()), false);
    let keep = move |event: SubmitEvent| {
        event.prevent_default();
        let given = name.get();
        let keys = app.expected_keys().unwrap_or_default();
        match app.signers.change(|signers| signers.add_expected(&given, &keys)) {
            Ok(()) => {
                outcome.set(format!("Kept as a known signer: {}.", shown(given.trim())));
                name.set(String::new());
            }
            Err(problem) => outcome.set(problem),
        }
    };
    view! {
        <form class="inline" on:submit=keep>
            <Field label="Keep it under a name (optional)" value=name />
            <button>"Keep"</button>
        </form>
        <p class="hint" role="status">{outcome}</p>
    }
}

#[component]
fn Roots() -> impl IntoView {
    let roots = use_app().root_text;
    let problem = move || {
        let text = roots.read();
        text.split([' ', ','])
            .filter(|root| !root.is_empty())
            .find_map(|root| root.parse::<Root>().err())
            .map(|error| error.to_string())
    };
    view! {
        <Field label="ACL root, as you read it from the chain (one for each job)" value=roots />
        <p class="problem" role="status">{problem}</p>
    }
}

#[component]
fn Expected() -> impl IntoView {
    let app = use_app();
    let problem =
        move || Expectation::parse_all(&app.expected_text.read()).err().map(|error| error.to_string());
    let is_bad_head =
        move || app.head_text.with(|text| !text.trim().is_empty() && text.parse::<Sha256>().is_err());
    view! {
        <details class="expected">
            <summary>"Is it the payment or the ledger that you expect?"</summary>
            <Field label="Expected payment" value=app.expected_text />
            <p class="hint">"For one proof. Write any of payee, amount, task, agent, chain and asset, as in " <code>"amount=0.25 chain=base"</code></p>
            <p class="problem" role="status">{problem}</p>
            <Field label="Published head" value=app.head_text />
            <p class="hint">"For a set. It is a hash that the issuer published elsewhere."</p>
            <p class="problem" role="status">{move || is_bad_head().then_some("A head is the hash of a ledger's latest event, and has 64 hex digits.")}</p>
        </details>
    }
}
