//! Finds x402's headers in what people save of HTTP as text: `curl`'s output, or one header's value.

use base64::{Engine as _, engine::general_purpose::STANDARD};
use itertools::Itertools;
use serde::de::IgnoredAny;

use crate::{json::Json, key::text_in_base64};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Challenge,
    Payment,
    Settlement,
}

pub(super) const OFFERS: &str = "/extensions/offer-receipt/info/offers";
pub(super) const RECEIPT: &str = "/extensions/offer-receipt/info/receipt";
/// The first of each kind is version 2's.
const HEADERS: [(&str, Kind); 5] = [
    ("PAYMENT-REQUIRED", Kind::Challenge),
    ("PAYMENT-SIGNATURE", Kind::Payment),
    ("PAYMENT-RESPONSE", Kind::Settlement),
    ("X-PAYMENT", Kind::Payment),
    ("X-PAYMENT-RESPONSE", Kind::Settlement),
];
/// How `{"` and `{` with white space start in base64.
pub(super) const ENCODED_STARTS: [&str; 4] = ["eyJ", "ewo", "ew0", "eyA"];
/// Each payment gets a copy of its challenge. Past this many bytes of copies, payments are checked alone.
pub(super) const MOST_COPIED_BYTES: usize = 16 << 20;

/// One message, as a header's value.
#[derive(Clone)]
pub(super) struct Header {
    /// `None` for a value on its own.
    pub kind: Option<Kind>,
    pub value: String,
    /// Where it is in a HAR file.
    pub path: Option<String>,
}

impl Header {
    pub fn message(&self) -> Option<Json<'static>> {
        Json::parse(&text_in_base64(&self.value)?).ok().map(Json::into_owned)
    }
}

pub(super) type Exchange = Vec<Header>;

fn is_encoded(text: &str) -> bool {
    ENCODED_STARTS.iter().any(|start| text.starts_with(start))
}

fn is_whole(value: &str) -> bool {
    text_in_base64(value).is_some_and(|text| serde_json::from_str::<IgnoredAny>(&text).is_ok())
}

/// Without the mark that `curl -v` puts before it.
fn bare(line: &str) -> &str {
    line.trim_prefix(['>', '<']).trim()
}

pub(super) fn header(name: &str, value: &str, path: Option<String>) -> Option<Header> {
    let (known, kind) = HEADERS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()))?;
    let value = value.trim();
    // Other services use this one name too.
    let letters: String = value.split_whitespace().collect();
    let is_foreign = *known == "X-PAYMENT" && !is_encoded(&letters) && !is_whole(&letters);
    (!is_foreign).then(|| Header { kind: Some(*kind), value: value.into(), path })
}

/// Version 1 sends its challenge as the body.
pub(super) fn body_as_challenge(body: &str, path: Option<String>) -> Option<Header> {
    let is_challenge =
        body.starts_with('{') && body.contains("\"x402Version\"") && body.contains("\"accepts\"");
    is_challenge.then(|| Header { kind: Some(Kind::Challenge), value: STANDARD.encode(body), path })
}

pub(super) fn has(exchange: &[Header], kind: Kind) -> bool {
    exchange.iter().any(|header| header.kind == Some(kind))
}

/// A quick test that spares every other file the reading of its lines.
pub(super) fn may_be_in(text: &str) -> bool {
    // Each header's name has a hyphen beside "payment".
    let is_in_name = |hyphen: usize| {
        let is_word = |word: Option<&str>| word.is_some_and(|word| word.eq_ignore_ascii_case("payment"));
        is_word(text.get(hyphen.saturating_sub(7)..hyphen)) || is_word(text.get(hyphen + 1..hyphen + 8))
    };
    is_encoded(text.trim_start().trim_start_matches('"'))
        || memchr::memmem::find(text.as_bytes(), b"x402Version").is_some()
        || memchr::memchr_iter(b'-', text.as_bytes()).any(is_in_name)
}

pub(super) fn in_text(text: &str) -> Vec<Header> {
    let text = text.trim();
    if is_encoded(text) && !text.contains(['.', ':']) {
        // `base64` and mail programs wrap long lines.
        return vec![Header { kind: None, value: text.split_whitespace().collect(), path: None }];
    }
    if text.contains('\r') && !text.contains('\n') {
        return in_text(&text.replace('\r', "\n"));
    }
    let mut headers = vec![];
    let mut offset = 0;
    let mut awaits_body = false;
    for whole_line in text.split_inclusive('\n') {
        let line = bare(whole_line);
        let start = offset;
        offset += whole_line.len();
        let found = match line.split_once(':').and_then(|(name, value)| header(name, value, None)) {
            None if awaits_body && line.starts_with('{') && !line.starts_with("{ [") => {
                awaits_body = false;
                body_at(&text[start..]).and_then(|body| body_as_challenge(body, None))
            }
            Some(header) => Some(unwrapped(header, &text[offset..])),
            None => None,
        };
        if let Some(found) = found {
            awaits_body &= found.kind != Some(Kind::Challenge);
            headers.push(found);
        }
        if let Some(status) = status_in(line) {
            awaits_body = status == "402";
        }
    }
    headers
}

/// A body seldom ends its line, so the next answer's status line may run on from it.
fn status_in(line: &str) -> Option<&str> {
    let (_, rest) = line.rsplit_once("HTTP/")?;
    let status = rest.split_whitespace().nth(1)?;
    (status.parse::<u16>().is_ok() && !rest.contains('"')).then_some(status)
}

/// The JSON that `text` starts with. It reads no further than the next answer, which keeps a long file cheap.
fn body_at(text: &str) -> Option<&str> {
    let lines = text.split_inclusive('\n').take_while_inclusive(|line| status_in(line).is_none());
    crate::source::sequence::first_value(text[..lines.map(str::len).sum()].trim_start()).ok()
}

/// With the lines at the start of `rest` that a mail program broke off its value.
fn unwrapped(mut header: Header, rest: &str) -> Header {
    let is_base64 = |line: &&str| {
        !line.is_empty() && line.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=-_".contains(&byte))
    };
    let lines: Vec<&str> = rest.lines().map(bare).take_while(is_base64).collect();
    // A word or a rule that follows the value looks like base64 too.
    let counts = [0, lines.len(), lines.len().saturating_sub(1), lines.len().saturating_sub(2)];
    let mut joined = counts.into_iter().map(|count| header.value.clone() + &lines[..count].concat());
    if let Some(value) = joined.find(|value| is_whole(value)) {
        header.value = value;
    }
    header
}

/// An exchange with nothing else of its file: no cookie, no other header and no body.
pub(super) fn as_lines(exchange: &Exchange) -> String {
    let line = |header: &Header| match HEADERS.iter().find(|(_, kind)| Some(*kind) == header.kind) {
        Some((name, _)) => format!("{name}: {}\n", header.value),
        None => header.value.clone(),
    };
    exchange.iter().map(line).collect()
}
