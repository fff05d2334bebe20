//! Finds AP2's tokens: in a file of their own, or as strings anywhere in JSON.

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};

use crate::{
    crypto::Sha256,
    formats::jws,
    json::{Json, child_pointer},
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Chain,
    Receipt,
}

#[derive(Clone)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub path: String,
    pub text: &'a str,
}

/// How everything in AP2 names a text.
pub(super) fn hash(text: &str) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::of(text.as_bytes()).0)
}

/// A chain's segments, each with its final `~`.
pub(super) fn segments(chain: &str) -> Vec<&str> {
    let pieces = chain.split_inclusive("~~");
    pieces.map(|piece| if piece.ends_with("~~") { &piece[..piece.len() - 1] } else { piece }).collect()
}

pub(super) fn jwt_of(segment: &str) -> &str {
    segment.split('~').next().unwrap_or_default()
}

fn kind_of(text: &str) -> Option<Kind> {
    if !text.starts_with('e')
        || !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte))
    {
        return None;
    }
    if text.contains('~') {
        let mut payloads = text.split('~').filter_map(|part| jws::peek(part, 1));
        return payloads.any(|payload| payload.get("delegate_payload").is_some()).then_some(Kind::Chain);
    }
    let payload = jws::peek(text, 1)?;
    ["status", "iss", "iat", "reference"]
        .iter()
        .all(|name| payload.get(name).is_some())
        .then_some(Kind::Receipt)
}

/// It stops at `most`.
pub(super) fn find<'a>(json: &'a Json<'a>, path: &str, most: usize) -> Vec<Token<'a>> {
    let mut found = vec![];
    collect(json, &|| path.into(), most, &mut found);
    found
}

/// A path is worked out only for a token, since a large file has millions of other values.
fn collect<'a>(json: &'a Json<'a>, path: &dyn Fn() -> String, most: usize, found: &mut Vec<Token<'a>>) {
    if found.len() == most {
        return;
    }
    if let Some(text) = json.as_str().map(str::trim) {
        found.extend(kind_of(text).map(|kind| Token { kind, path: path(), text }));
    }
    for (index, item) in json.items().iter().enumerate() {
        collect(item, &|| format!("{}/{index}", path()), most, found);
    }
    for (name, value) in json.members() {
        collect(value, &|| child_pointer(&path(), name), most, found);
    }
}
