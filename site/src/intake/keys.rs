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
        files.iter().map(|(_, text)| *text).partition(|text| text.contains('{'));
    // The field has one line, on which a comment would hide all that follows it.
    let lines = documents.into_iter().flat_map(|text| text.split(['\r', '\n']));
    let documents = lines.filter(|line| !line.trim_start().starts_with('#')).map(String::from);
    let keys = plain.into_iter().flat_map(|text| ExpectedKey::parse_all(text).unwrap_or_default());
    let text = documents.chain(keys.map(|expected| expected.key.to_string())).collect::<Vec<_>>().join(" ");
    dom::element::<HtmlInputElement>("key").set_value(&text);
    app.key_text.set(text);
    app.key_files.set(Some(names));
}
