//! All that one capsule's verdict does not need. The build moves whatever only [`table`] reaches into a
//! second module, which loads right after the first.

use std::sync::Arc;

use capsule_verifier::{Supplied, Trust, Verifier, input::link};
use leptos::prelude::*;
use wasm_split_helpers::{SplitLoaderError, wasm_split};

use crate::{
    Task,
    host::Incoming,
    sorting,
    state::{App, Subject},
    views,
};

pub struct Extras {
    pub verifier: fn(Trust, Vec<Supplied>) -> Verifier,
    pub take_files: fn(App, Vec<Incoming>, Subject) -> Task,
    pub follow: fn(App, String) -> Task,
    pub share_fragment: fn(&[u8]) -> String,
    pub audit: fn(App, Arc<Vec<Incoming>>) -> AnyView,
    pub tools: fn(App) -> AnyView,
}

#[wasm_split(extras, fallible)]
fn table() -> Result<&'static Extras, SplitLoaderError> {
    Ok(&Extras {
        verifier: Verifier::new,
        take_files: |app, files, previous| Box::pin(sorting::take_files(app, files, previous)),
        follow: |app, address| Box::pin(sorting::follow(app, address)),
        share_fragment: link::fragment,
        audit: views::audit::view,
        tools: views::tools,
    })
}

/// `None` if the second module cannot be fetched. The user is told, and the next call tries again.
pub async fn load(app: App) -> Option<&'static Extras> {
    if app.extras.get_untracked().is_none() {
        match table().await {
            Ok(extras) if app.extras.get_untracked().is_none() => app.extras.set(Some(extras)),
            Ok(_) => {}
            Err(_) => app.notice.set(
                "Part of the page did not load, so it can check only one capsule at a time. Reload it."
                    .into(),
            ),
        }
    }
    app.extras.get_untracked()
}
