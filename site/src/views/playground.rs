//! Edit a policy and a request, and get a real capsule under a throwaway key.

use capsule_messages::{Draft, Job, proof::Issued};
use capsule_verifier::internals::{Outline, STARTER_POLICY, STARTER_REQUEST};
use leptos::prelude::*;
use wasm_bindgen_futures::spawn_local;

use super::widgets::{ProofBanner, shown};
use crate::{
    address::Address,
    browser::{dom, files::Brought},
    checking,
    engine::Build,
    input::{Demo, Input},
    state::use_app,
};

const FILE: &str = "playground.json";

#[component]
pub fn Playground() -> impl IntoView {
    let app = use_app();
    let policy = RwSignal::new(STARTER_POLICY.to_owned());
    let request = RwSignal::new(STARTER_REQUEST.to_owned());
    let issued = RwSignal::new(None::<Issued>);
    // A result is about the text that it was made from, and no other.
    Effect::watch(move || (policy.track(), request.track()), move |_, _, _| issued.set(None), false);
    let decide = move |is_approved: Option<bool>| {
        let Some((seed, random)) = dom::random().zip(dom::random()) else { return };
        let draft = Draft {
            policy: policy.get(),
            request: request.get(),
            is_approved,
            unix_millis: js_sys::Date::now() as i64,
            seed,
            random,
        };
        spawn_local(async move {
            let worker = app.engines().worker(Build::Full).await;
            let asked = (draft.policy.clone(), draft.request.clone());
            let reply = worker.ask(&Job::Issue(draft), vec![]).await;
            if asked == (policy.get_untracked(), request.get_untracked()) {
                issued.set(Some(reply));
            }
        });
    };
    let problem = |name: &str, words: &str| {
        view! { <p class="problem">{format!("In the {name} box, {}", shown(words))}</p> }.into_any()
    };
    let result = move || match issued.get() {
        None => view! { <p class="hint">"The result appears here."</p> }.into_any(),
        Some(Issued::BadPolicy(words)) => problem("Policy", &words),
        Some(Issued::BadRequest(words)) => problem("Request", &words),
        Some(Issued::Capsule { text, key, outline }) => view! { <Made text key outline /> }.into_any(),
        Some(Issued::WaitsForPerson) => view! {
            <div class="actions">
                <span>"The policy wants a person to decide this payment. Here, that person is you."</span>
                <button type="button" on:click=move |_| decide(Some(true))>"Approve"</button>
                <button type="button" on:click=move |_| decide(Some(false))>"Reject"</button>
            </div>
        }
        .into_any(),
    };
    view! {
        <details class="card playground">
            <summary>"Playground: make a capsule"</summary>
            <p class="lead">"The capsule is real. Its key is made here and then thrown away, and nothing is paid."</p>
            <div class="columns">
                <div>
                    <Editor label="Policy" text=policy />
                    <Editor label="Request" text=request />
                </div>
                <div class="outcome">
                    <button type="button" class="primary" on:click=move |_| decide(None)>"Make a capsule"</button>
                    <div role="status">{result}</div>
                </div>
            </div>
        </details>
    }
}

#[component]
fn Editor(label: &'static str, text: RwSignal<String>) -> impl IntoView {
    view! {
        <label class="field">
            <span>{label}</span>
            <textarea spellcheck="false" autocomplete="off" prop:value=text.get_untracked() on:input:target=move |event| text.set(event.target().value())></textarea>
        </label>
    }
}

#[component]
fn Made(text: String, key: String, outline: Outline) -> impl IntoView {
    let app = use_app();
    let story = "You made this capsule in the playground.";
    let demo = Demo { label: "Playground", story, signer: "the playground's throwaway key", key, root: "" };
    let input = Input::linked(Brought::of_bytes(FILE, text.as_bytes()), Some(demo));
    let open = move |_| checking::go_to(app, &Address::Brought { id: app.keep(input.clone()), row: None });
    view! {
        <div data-verdict=outline.verdict.name()>
            <ProofBanner outline=outline.clone()>
                <p class="hint">"It is checked against its own key, and not against the one in the field above."</p>
                <div class="actions">
                    <button type="button" on:click=open>"Open the full result"</button>
                    <button type="button" on:click=move |_| dom::download(FILE, &text.as_str().into())>"Save file"</button>
                </div>
            </ProofBanner>
        </div>
    }
}
