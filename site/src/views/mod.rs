//! The page below the static header. Text from a file reaches it only through [`widgets::shown`].

mod audit;
mod key;
mod known_signers;
mod playground;
mod proof;
mod published;
mod widgets;

use leptos::{mount::mount_to, prelude::*};
use wasm_bindgen::JsCast;

use self::{
    audit::AuditResult, known_signers::KnownSignersCard, playground::Playground, proof::ProofResult,
    widgets::shown,
};
pub use self::{key::UnderKey, published::SiteLead};
use crate::{
    checking,
    state::{Progress, Shown, use_app},
};

#[component]
pub fn Page() -> impl IntoView {
    let app = use_app();
    let result = move || match app.shown.get() {
        Shown::Nothing | Shown::Audit => ().into_any(),
        Shown::Working => view! { <Working /> }.into_any(),
        Shown::Proof(checked) => view! { <ProofResult checked /> }.into_any(),
    };
    // While one of its rows is open, an audit is hidden and not dropped, so that its order and filter last.
    let is_about_audit = Memo::new(move |before: Option<&bool>| {
        if matches!(*app.shown.read(), Shown::Working) {
            return before == Some(&true);
        }
        let subject = app.subject.get_value();
        app.audit.read().as_ref().is_some_and(|audit| {
            !audit.overview.is_one_proof
                && subject.is_some_and(|it| std::sync::Arc::ptr_eq(&it.input, &audit.input))
        })
    });
    let audit =
        move || app.audit.get().filter(|_| is_about_audit.get()).map(|audit| view! { <AuditResult audit /> });
    Effect::new(move || {
        if let (Some(checked), Ok(stage)) = (app.rehearsal.get(), document().create_element("div")) {
            drop(mount_to(stage.unchecked_into(), || view! { <ProofResult checked /> }));
        }
    });
    view! {
        <p id="announcement" class="unseen" role="status">{move || shown(&app.announcement.read())}</p>
        <p class="notice" role="status">{move || shown(&app.notice.read())}</p>
        <div id="result" class:stale=app.is_stale>{result} {audit}</div>
        <div class="tools">
            <KnownSignersCard />
            <Playground />
        </div>
    }
}

#[component]
fn Working() -> impl IntoView {
    let app = use_app();
    let words = move || match app.progress.get() {
        Progress { checked, found, is_fetching: true } => {
            format!("{} of {} proofs downloaded", widgets::grouped(checked), widgets::grouped(found))
        }
        Progress { found: 0, .. } => "Checking…".into(),
        Progress { checked, found, .. } if checked > found || found == 1 => {
            format!("{} proofs checked", widgets::grouped(checked))
        }
        Progress { checked, found, .. } => {
            format!("{} of {} proofs checked", widgets::grouped(checked), widgets::grouped(found))
        }
    };
    let done = move || {
        Some(app.progress.get())
            .filter(|it| it.found > 1 && it.checked <= it.found)
            .map(|it| it.checked.to_string())
    };
    view! {
        <div class="card working">
            <p>{words}</p>
            <progress aria-label="Proofs checked" max=move || app.progress.get().found.to_string() value=done></progress>
            <button type="button" on:click=move |_| checking::cancel(app)>"Cancel"</button>
        </div>
    }
}
