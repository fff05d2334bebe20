//! The page below the static header. Text from a file reaches it only through [`parts::shown`].

pub mod audit;
mod chain;
mod chart;
mod checks;
mod parts;
mod playground;
mod policy;
mod proof_table;
mod published;
mod result;
mod tree;
pub mod trust;
mod verdict;

use leptos::prelude::*;

use crate::state::{App, Subject};

pub fn page(app: App) -> AnyView {
    let subject = move || match app.subject.get() {
        Subject::Nothing => ().into_any(),
        Subject::Reading => view! { <p class="reading">"Reading…"</p> }.into_any(),
        Subject::Refused(refused) => result::refused(app, &refused),
        Subject::One(proof) => result::view(app, proof),
        Subject::Many(files) => {
            parts::all(app.extras.get_untracked().map(|extras| (extras.audit)(app, files)))
        }
    };
    view! {
        <div id="result">{parts::live(subject)}</div>
        <div class="tools">{parts::live(move || parts::all(app.extras.get().map(|extras| (extras.tools)(app))))}</div>
    }
    .into_any()
}

pub fn tools(app: App) -> AnyView {
    untrack(|| parts::all([published::view(app), trust::known_signers(app), playground::view(app)]))
}
