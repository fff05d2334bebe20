//! All that one capsule's verdict does not need. The build moves whatever only [`table`] reaches into a
//! second module, which loads right after the first.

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
    pub take_files: fn(App, Vec<Incoming>, Subject) -> Task,
    pub follow: fn(App, String) -> Task,
    pub subject: fn(App, Subject) -> AnyView,
    pub beside_key: fn(App) -> AnyView,
    pub tools: fn(App) -> AnyView,
}

#[wasm_split(extras, fallible)]
fn table() -> Result<&'static Extras, SplitLoaderError> {
    Ok(&Extras {
        take_files: |app, files, previous| Box::pin(sorting::take_files(app, files, previous)),
        follow: |app, address| Box::pin(sorting::follow(app, address)),
        subject: views::subject,
        beside_key: views::beside_key,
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
