//! Fetches what `capsule publish` put on this site.

use std::sync::Arc;

use capsule_messages::Refusal;
use futures::{StreamExt, stream};
use leptos::prelude::*;

use crate::{
    browser::{
        files::Brought,
        site::{self, Fetched},
    },
    input::{Input, Part},
    state::{App, Progress},
};

/// In `#published=`, in place of an id.
pub const ALL: &str = "all";
const AT_ONCE: usize = 24;

/// An id from a list or a link goes into an address, so all but its hex digits are dropped.
pub fn file_name(id: &str) -> String {
    id.chars().filter(char::is_ascii_hexdigit).chain(".json".chars()).collect()
}

fn brought(id: &str, fetched: &Fetched<Vec<u8>>) -> Brought {
    let name = file_name(id);
    match fetched {
        Fetched::Fresh(bytes) | Fetched::Kept(bytes, _) => Brought::of_bytes(&name, bytes),
        Fetched::Missing => Brought::new(&name, Err(Refusal::NotPublished)),
        Fetched::Unreachable => Brought::new(&name, Err(Refusal::Unreachable)),
    }
}

async fn fetch_in_passing(id: &str) -> Brought {
    brought(id, &site::file_in_passing(&format!("proofs/{}", file_name(id))).await)
}

pub async fn one(app: App, id: &str) -> Arc<Input> {
    let fetched = site::file(&format!("proofs/{}", file_name(id))).await;
    if let Fetched::Kept(_, date) = &fetched {
        app.notice
            .set(format!("This is an old copy of the proof{}. The site may have a later one.", since(date)));
    }
    let input = Input::linked(brought(id, &fetched), None);
    let files = app.site.get_value();
    if files.signers.await.content().is_some_and(|signers| signers.revoked().next().is_some()) {
        // A capsule under a revoked key counts only beside a statement that lists it.
        for statement in files.index.await.content().iter().flat_map(|index| &index.statements) {
            let fetched = site::file(&format!("proofs/{}", file_name(&statement.file))).await;
            let part = Part {
                kind: statement.file.clone(),
                is_replaceable: false,
                file: brought(&statement.file, &fetched),
            };
            input.supplied.write_value().push(part);
        }
    }
    input
}

/// As in ", kept from Mon, 04 Jan 2027 10:00:00 GMT".
pub fn since(date: &Option<String>) -> String {
    date.as_ref().map_or_default(|date| format!(", kept from {date}"))
}

/// Every file that the site lists, as the host serves it.
pub async fn all(app: App) -> Option<Arc<Input>> {
    let index = app.site.get_value().index.await.content()?.clone();
    let ids = index.statements.iter().map(|it| &it.file).chain(index.proofs.iter().map(|row| &row.id));
    let ids: Vec<String> = ids.cloned().collect();
    app.progress.set(Progress { checked: 0, found: ids.len(), is_fetching: true });
    let fetch = |id: String| async move {
        let file = fetch_in_passing(&id).await;
        app.progress.write().checked += 1;
        file
    };
    let files: Vec<Brought> = stream::iter(ids).map(fetch).buffered(AT_ONCE).collect().await;
    let input = Input { is_linked: true, stated_total: index.total.clone(), ..Input::new(files) };
    (!input.files.is_empty()).then(|| Arc::new(input))
}
