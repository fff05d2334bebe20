//! The proofs in a log or a HAR file that stand outside its x402 headers. Each gets a result, so that none goes unseen.

use std::{cell::OnceCell, collections::BTreeSet};

use serde::de::IgnoredAny;

use super::{
    X402, har,
    messages::{Held, Message, Sort, sort_of},
    wire::{Exchange, Header},
};
use crate::{
    crypto::Sha256,
    formats::{Content, FORMATS, Format},
    json::Json,
};

struct Search<'a> {
    headers: Vec<&'a Header>,
    /// The hashes of the headers' messages, since a log may show one twice: as it was sent, and decoded.
    read: OnceCell<BTreeSet<Sha256>>,
    found: Vec<String>,
}

/// `file` is what `text` holds: a HAR, or a string.
pub(super) fn beside(exchanges: &[Exchange], file: &Json<'_>, text: &str) -> Vec<String> {
    let headers = exchanges.iter().flatten().collect();
    let mut search = Search { headers, read: OnceCell::new(), found: vec![] };
    search.in_base64(text);
    file.as_str().into_iter().chain(har::bodies(file)).for_each(|text| search.in_text(text));
    let mut seen = BTreeSet::new();
    search.found.retain(|stray| seen.insert(Sha256::of(stray.as_bytes())));
    search.found
}

impl Search<'_> {
    fn in_base64(&mut self, text: &str) {
        let known: BTreeSet<&str> = self.headers.iter().map(|it| it.value.trim_end_matches('=')).collect();
        let runs = text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"+/".contains(letter));
        for run in runs.filter(|run| run.starts_with("eyJ") && !known.contains(run)) {
            self.in_json(&Header { kind: None, value: run.into(), path: None }.message().unwrap_or_default());
        }
    }

    fn in_text(&mut self, text: &str) {
        let tokens = text.lines().map(str::trim).filter(|line| line.starts_with("ey") && line.contains('.'));
        self.found.extend(tokens.filter(|token| is_other_proof(&Content::Text(token))).map(String::from));
        for object in objects(text) {
            let content = Content::Document(Json::parse(object).unwrap_or_default());
            match is_other_proof(&content) {
                true => self.found.push(object.into()),
                false => content.entries().iter().for_each(|json| self.in_json(json)),
            }
        }
    }

    /// At any depth, since each logger and protocol wraps a message in its own way.
    fn in_json(&mut self, json: &Json<'_>) {
        if let Some(sort) = sort_of(json) {
            let message = Message { sort, path: String::new(), json: Held::InFile(json), carrier: None };
            if sort != Sort::Challenge && message.holds_signature() && !self.is_in_header(json) {
                self.found.push(json.to_pretty());
            }
        } else if let Some(text) = json.as_str().filter(|text| text.contains("x402Version")) {
            self.in_text(text);
        } else {
            json.items().iter().for_each(|item| self.in_json(item));
            json.members().iter().for_each(|(_, value)| self.in_json(value));
        }
    }

    fn is_in_header(&self, json: &Json<'_>) -> bool {
        let hash = |json: &Json<'_>| Sha256::of(&json.canonical_bytes());
        let messages = || self.headers.iter().filter_map(|header| header.message());
        self.read.get_or_init(|| messages().map(|it| hash(&it)).collect()).contains(&hash(json))
    }
}

fn is_other_proof(content: &Content<'_>) -> bool {
    FORMATS.iter().filter(|format| format.recognises(content)).count() > usize::from(X402.recognises(content))
}

/// The JSON objects among other text.
fn objects(text: &str) -> Vec<&str> {
    let mut found = vec![];
    let mut rest = text;
    while let Some(start) = rest.find('{') {
        rest = &rest[start..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let length = match values.next() {
            Some(Err(fault)) => sound_length(rest, &fault),
            _ => {
                found.push(&rest[..values.byte_offset()]);
                values.byte_offset()
            }
        };
        rest = &rest[length..];
    }
    found
}

/// How much text to skip after a fault: up to it, or up to its line. So no byte is read more than a few times.
fn sound_length(text: &str, fault: &serde_json::Error) -> usize {
    match fault.line() {
        0 | 1 => text.floor_char_boundary(fault.column().saturating_sub(1)).max(1),
        line => text.split_inclusive('\n').take(line - 1).map(str::len).sum(),
    }
}
