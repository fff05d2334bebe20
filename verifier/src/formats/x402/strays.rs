//! The proofs in a log or a HAR file that stand outside its x402 headers. Each gets a result, so that none goes unseen.
//!
//! Every logger and protocol wraps them in its own way, so JSON is searched at any depth, and each string in it as text.

use std::{cell::OnceCell, collections::BTreeSet};

use serde::de::IgnoredAny;

use super::{
    X402,
    messages::{self, Message, Sort, sort_of},
    wire::{Exchange, Header},
};
use crate::{
    crypto::Sha256,
    formats::{Content, FORMATS, Format},
    json::Json,
    key::any_base64,
};

/// How a JSON object or list starts in base64.
const ENCODED_STARTS: [&str; 5] = ["ey", "ew", "Wy", "W3", "Ww"];
/// Looking inside damaged JSON reads it again. After so many bytes of that, the search goes on from each fault.
const MOST_BYTES_REREAD: usize = 64 << 20;
/// JSON whose strings are all shorter holds no proof, and asking each format about it would take long.
const SHORTEST_SIGNATURE: usize = 64;
/// How often text may be wrapped in a string or in base64.
const MOST_WRAPPINGS: usize = 6;

#[derive(Default)]
struct Search<'a> {
    headers: Vec<&'a Header>,
    /// Without their padding.
    header_values: BTreeSet<&'a str>,
    /// The hashes of the headers' messages, since a log may show one twice: as it was sent, and decoded.
    in_headers: OnceCell<BTreeSet<Sha256>>,
    /// The hashes of what was found, and of the messages in that.
    taken: BTreeSet<Sha256>,
    found: Vec<String>,
    reread: usize,
    wrappings: usize,
}

pub(super) fn beside(exchanges: &[Exchange], text: &str) -> Vec<String> {
    let headers: Vec<&Header> = exchanges.iter().flatten().collect();
    let header_values = headers.iter().map(|header| header.value.trim_end_matches('=')).collect();
    let mut search = Search { headers, header_values, ..Search::default() };
    search.in_text(text);
    search.found
}

fn hash(json: &Json<'_>) -> Sha256 {
    Sha256::of(&json.canonical_bytes())
}

fn decoded(base64: &str) -> Option<String> {
    String::from_utf8(any_base64(base64)?).ok()
}

impl Search<'_> {
    fn in_text(&mut self, mut text: &str) {
        while let Some(start) = text.find('{') {
            // Some loggers quote a body, as in body="{\"id\":1}".
            let is_quoted = text[..start].ends_with('"') && text[start..].starts_with(r#"{\""#);
            let start = start - usize::from(is_quoted);
            self.in_words(&text[..start]);
            text = &text[start..];
            text = &text[self.in_value(text)..];
        }
        self.in_words(text);
    }

    fn in_wrapped(&mut self, text: &str) {
        self.wrappings += 1;
        if self.wrappings <= MOST_WRAPPINGS {
            self.in_text(text);
        }
        self.wrappings -= 1;
    }

    /// Searches the JSON that `text` starts with, and gives how many bytes are dealt with.
    fn in_value(&mut self, text: &str) -> usize {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
        let length = match values.next() {
            Some(Err(fault)) => sound_length(text, &fault),
            _ => values.byte_offset(),
        };
        let Ok(json) = Json::parse(&text[..length]) else {
            self.reread += length;
            return if self.reread < MOST_BYTES_REREAD { 1 } else { length };
        };
        self.in_json(json);
        length
    }

    fn in_words(&mut self, text: &str) {
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"+/-_.~".contains(letter));
        for word in words.map(|word| word.trim_end_matches('.')) {
            let is_encoded = ENCODED_STARTS.iter().any(|start| word.starts_with(start));
            // A terminal's colour code runs into the word after it.
            let start = if is_encoded { Some(0) } else { word.find("eyJ") };
            let is_header = |word: &str| self.header_values.contains(word);
            let Some(start) = start.filter(|start| !is_header(word) && !is_header(&word[*start..])) else {
                continue;
            };
            let word = &word[start..];
            match decoded(word) {
                Some(decoded) => self.in_wrapped(&decoded),
                None if FORMATS.iter().any(|format| format.recognises(&Content::Text(word))) => {
                    self.take(word.into())
                }
                None => {}
            }
        }
    }

    fn in_json(&mut self, json: Json<'_>) {
        if !json.holds(|value| value.as_str().is_some_and(|text| text.len() >= SHORTEST_SIGNATURE)) {
            return;
        } else if json.is_har() {
            return self.in_har(&json);
        }
        let content = Content::Document(json);
        if let [json @ Json::Object(_)] = content.entries() {
            if X402.recognises(&content) {
                self.take_if_unread(json);
            } else if FORMATS.iter().any(|format| format.recognises(&content)) {
                return self.take(json.to_pretty());
            }
        }
        let Content::Document(json) = content else { return };
        match (sort_of(&json), json) {
            (None, Json::String(text)) => self.in_wrapped(&text),
            (None, Json::Array(items)) => items.into_iter().for_each(|item| self.in_json(item)),
            // A settlement's extensions hold its own receipt.
            (sort @ (None | Some(Sort::Settlement)), Json::Object(members)) => {
                let others = members.into_iter().filter(|(name, _)| sort.is_none() || name != "extensions");
                others.for_each(|(_, value)| self.in_json(value));
            }
            _ => {}
        }
    }

    /// Only its strings are searched, so that no cookie is taken along with a proof.
    fn in_har(&mut self, json: &Json<'_>) {
        let is_encoded = json.get("encoding").and_then(Json::as_str) == Some("base64");
        if let Some(body) = json.get("text").filter(|_| is_encoded).and_then(Json::as_str).and_then(decoded) {
            return self.in_wrapped(&body);
        }
        json.as_str().into_iter().for_each(|text| self.in_wrapped(text));
        json.items().iter().for_each(|item| self.in_har(item));
        json.members().iter().for_each(|(_, value)| self.in_har(value));
    }

    /// The whole wrapper is taken, since it may hold the terms that a payment must meet.
    fn take_if_unread(&mut self, wrapper: &Json<'_>) {
        let messages = messages::in_file(wrapper).unwrap_or_default();
        let decoded = || self.headers.iter().filter_map(|header| header.message());
        let in_headers = self.in_headers.get_or_init(|| decoded().map(|it| hash(&it)).collect());
        let is_unread = |it: &Message<'_>| {
            let hash = hash(&it.json);
            it.sort != Sort::Challenge
                && it.holds_signature()
                && !in_headers.contains(&hash)
                && (messages.len() > 1 || !self.taken.contains(&hash))
        };
        if messages.iter().any(is_unread) {
            self.take(wrapper.to_pretty());
            self.taken.extend(messages.iter().map(|it| hash(&it.json)));
        }
    }

    fn take(&mut self, proof: String) {
        if self.taken.insert(Sha256::of(proof.as_bytes())) {
            self.found.push(proof);
        }
    }
}

/// How much text comes before a fault, or before its line.
fn sound_length(text: &str, fault: &serde_json::Error) -> usize {
    match fault.line() {
        0 | 1 => text.floor_char_boundary(fault.column().saturating_sub(1)).max(1),
        line => text.split_inclusive('\n').take(line - 1).map(str::len).sum(),
    }
}
