//! The page below the static header. Text from a file reaches it only through [`parts::shown`].

mod actions;
mod audit;
mod chain;
mod chart;
mod checks;
mod details;
mod parts;
mod playground;
mod policy;
mod proof_table;
mod published;
mod result;
mod summary;
mod tree;
mod trust;
mod verdict;

use leptos::prelude::*;

use self::parts::{alert, all, live, text};
pub use self::trust::beside_key;
use crate::{
    extras::Extras,
    state::{App, Subject},
};

pub fn page(app: App) -> AnyView {
    let subject = live(move || match (app.subject.get(), app.extras.get()) {
        (Subject::Reading, _) => text("p", "reading", "Reading…"),
        (subject, Some(extras)) => (extras.subject)(app, subject),
        (Subject::One(proof), None) => result::brief(app, &proof),
        (_, None) => all([]),
    });
    view! { <div id="result">{subject}</div> <div class="tools">{once_loaded(app, |extras| extras.tools)}</div> }.into_any()
}

pub fn under_key(app: App) -> AnyView {
    all([
        alert("problem", move || {
            app.expected_keys().err().map(|error| error.to_string()).unwrap_or_default()
        }),
        alert("hint", move || app.notice.get()),
        once_loaded(app, |extras| extras.beside_key),
    ])
}

fn once_loaded(app: App, view: fn(&Extras) -> fn(App) -> AnyView) -> AnyView {
    live(move || all(app.extras.get().map(|extras| untrack(|| view(extras)(app)))))
}

pub fn subject(app: App, subject: Subject) -> AnyView {
    match subject {
        Subject::Nothing | Subject::Reading => all([]),
        Subject::Refused(refused) => details::refused(app, &refused),
        Subject::One(proof) => details::view(app, &proof),
        Subject::Many(files) => audit::view(app, files),
    }
}

pub fn tools(app: App) -> AnyView {
    all([published::view(app), trust::known_signers(app), playground::view(app)])
}
