//! Key files that come in on their own become the expected key.

use capsule_messages::Identified;
use capsule_verifier::ExpectedKey;
use leptos::prelude::*;
use web_sys::HtmlInputElement;

use crate::{
    browser::{dom, files::Brought},
    state::App,
};

pub fn key_text(role: &Identified) -> Option<&str> {
    if let Identified::Keys(text) = role { Some(text) } else { None }
}

pub fn take_keys(app: App, files: &[(&Brought, &str)]) {
    let names = files.iter().map(|(file, _)| &*file.name).collect::<Vec<_>>().join(", ");
    // Any file may be the sender's, whatever it is called, and must not push out the user's own key.
    if untrack(|| app.expected_keys()).is_ok_and(|keys| !keys.is_empty()) {
        return app
            .notice
            .set(format!("The expected key stays as it was. A key in {names} does not replace it."));
    }
    // JSON stays as it is, for its revocations, key ids and times.
    let (documents, plain): (Vec<&str>, Vec<&str>) =
        files.iter().map(|(_, text)| text.trim_start()).partition(|text| text.starts_with('{'));
    let documents = documents.into_iter().map(|json| json.replace(['\r', '\n'], " "));
    let keys = plain.into_iter().flat_map(|text| ExpectedKey::parse_all(text).unwrap_or_default());
    let text = documents.chain(keys.map(|expected| expected.key.to_string())).collect::<Vec<_>>().join(" ");
    dom::element::<HtmlInputElement>("key").set_value(&text);
    app.key_text.set(text);
    app.key_files.set(Some(names));
}
