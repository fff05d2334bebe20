//! The proofs in a log or a HAR file that stand outside its x402 headers. Each gets a result, so that none goes unseen.

use std::{cell::LazyCell, collections::BTreeSet};

use serde::de::IgnoredAny;

use super::{
    messages::{self, Message, Sort},
    wire::{Exchange, Header},
};
use crate::{
    formats::{Content, FORMATS},
    json::Json,
};

/// `texts` are the log, or the HAR file and the bodies in it.
pub(super) fn beside<'t>(exchanges: &[Exchange], texts: &[&'t str]) -> Vec<&'t str> {
    let headers = || exchanges.iter().flatten();
    let values: BTreeSet<&str> = headers().map(|header| header.value.trim_end_matches('=')).collect();
    // A log may show one message twice, as it was sent and decoded.
    let read: LazyCell<BTreeSet<_>, _> =
        LazyCell::new(|| headers().filter_map(Header::message).map(|it| it.hash()).collect());
    let is_unread = |it: &Message<'_>| {
        it.holds_signature() && it.sort != Sort::Challenge && !read.contains(&it.json.hash())
    };
    let is_stray = |json: Json<'_>| {
        let messages = messages::in_document(&json);
        match messages.is_empty() {
            true => is_other_proof(&json),
            false => messages.iter().any(is_unread),
        }
    };
    let mut strays = vec![];
    for text in texts {
        let encoded = encoded_values(text).filter(|value| !values.contains(value));
        let decode = |value: &str| Header { kind: None, value: value.into(), path: None }.message();
        strays.extend(encoded.filter(|value| {
            decode(value).is_some_and(|it| messages::in_document(&it).iter().any(is_unread))
        }));
        strays.extend(objects(text).into_iter().filter(|object| Json::parse(object).is_ok_and(is_stray)));
    }
    let mut seen = BTreeSet::new();
    strays.retain(|stray| seen.insert(*stray));
    strays
}

fn is_other_proof(json: &Json<'_>) -> bool {
    let content = Content::Document(json.clone());
    !json.is_har() && FORMATS.iter().any(|format| format.recognises(&content))
}

/// The runs of base64 that start as a JSON object does.
fn encoded_values(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"+/".contains(letter));
    runs.filter(|run| run.starts_with("eyJ"))
}

/// The JSON objects among other text.
fn objects(text: &str) -> Vec<&str> {
    let mut found = vec![];
    let mut rest = text;
    while let Some(start) = rest.find('{') {
        rest = &rest[start..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let length = match values.next() {
            // Going on from the line with the fault reads no line more than twice.
            Some(Err(fault)) => rest.split_inclusive('\n').take(fault.line().max(2) - 1).map(str::len).sum(),
            _ => {
                found.push(&rest[..values.byte_offset()]);
                values.byte_offset()
            }
        };
        rest = &rest[length..];
    }
    found
}
