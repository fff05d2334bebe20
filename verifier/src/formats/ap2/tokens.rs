//! Finds AP2's tokens: in a file of their own, or as strings anywhere in JSON.

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};
use itertools::Itertools;

use crate::{
    crypto::{Sha256, ecdsa::twin_on_p256},
    formats::jws,
    json::{Json, child_pointer},
    key::any_base64,
};

/// A closed mandate has one or two disclosures, and each more multiplies their orders.
const MOST_REORDERED: usize = 4;
/// A mandate has both, so that one cut leaves the other.
const MANDATE_MARKS: [&str; 2] = ["\"delegate_payload\"", "\"mandate."];
const RECEIPT_MARK: &str = "\"reference\"";
const HASH_LETTERS: usize = 43;
const TRACE_LETTERS: usize = 56;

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

impl Token<'_> {
    /// Of a receipt: the mandate that it says it answers.
    pub fn reference(&self) -> Option<String> {
        let payload = jws::peek(self.text, 1).filter(|_| self.kind == Kind::Receipt)?;
        payload.text("/reference").map(String::from)
    }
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

/// What anyone can make of a segment without a key: its signature's other form, and its disclosures in other orders.
/// Each form is given whole, and as its JWT alone.
pub(super) fn respellings(segment: &str) -> Vec<String> {
    let jwt = jwt_of(segment);
    let disclosures: Vec<&str> = segment[jwt.len()..].split_inclusive('~').skip(1).collect();
    let orders = match disclosures.len() {
        number @ ..=MOST_REORDERED => disclosures.into_iter().permutations(number).collect(),
        _ => vec![disclosures],
    };
    let jwts: Vec<String> = [Some(jwt.to_owned()), with_twin_signature(jwt)].into_iter().flatten().collect();
    let wholes =
        jwts.iter().cartesian_product(&orders).map(|(jwt, order)| format!("{jwt}~{}", order.concat()));
    wholes.chain(jwts.iter().cloned()).collect()
}

/// With the other of the two ES256 signatures that hold for it.
fn with_twin_signature(jwt: &str) -> Option<String> {
    let (signed, signature) = jwt.rsplit_once('.')?;
    let twin = URL_SAFE_NO_PAD.encode(twin_on_p256(&any_base64(signature)?)?);
    Some(format!("{signed}.{twin}"))
}

fn is_of_token(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "-_.~".contains(letter)
}

fn kind_of(text: &str) -> Option<Kind> {
    if !text.starts_with('e') || !text.chars().all(is_of_token) {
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

/// A token that a cut, line breaks or stray characters keep from being read as one.
fn is_damaged(text: &str) -> bool {
    if !text.trim_start_matches(|letter| !is_of_token(letter)).starts_with("ey") || kind_of(text).is_some() {
        return false;
    }
    let letters: String = text.chars().filter(|letter| is_of_token(*letter)).collect();
    let payload = letters.split('.').nth(1).unwrap_or_default();
    let bytes = any_base64(&payload[..payload.len() / 4 * 4]).unwrap_or_default();
    let payload = String::from_utf8_lossy(&bytes);
    let is_cut = letters.matches('.').count() < 2;
    let has = |name: &str| payload.contains(&format!("\"{name}\""));
    let of_receipt = ["reference", "status"].into_iter().filter(|name| has(name)).count();
    kind_of(&letters).is_some() || has("delegate_payload") || of_receipt >= if is_cut { 1 } else { 2 }
}

/// What follows the names that only a mandate or a receipt has, in a piece of a token that has been decoded.
pub(super) fn traces(decoded: &str) -> Vec<String> {
    let after = |mark| decoded.match_indices(mark).map(|(start, mark)| &decoded[start + mark.len()..]);
    let is_hash = |value: &&str| {
        let letters =
            value.trim_start_matches([':', ' ', '"']).chars().take_while(|letter| is_of_token(*letter));
        letters.count() == HASH_LETTERS
    };
    let marked = MANDATE_MARKS.into_iter().flat_map(after).chain(after(RECEIPT_MARK).filter(is_hash));
    marked.map(|rest| rest.chars().take(TRACE_LETTERS).collect()).collect()
}

/// It stops at `most`.
pub(super) fn find<'a>(json: &'a Json<'a>, path: &str, most: usize) -> Vec<Token<'a>> {
    let mut found = vec![];
    each_text(json, &|| path.into(), &mut |text, path| {
        let kind = (found.len() < most).then(|| kind_of(text)).flatten();
        found.extend(kind.map(|kind| Token { kind, path: path(), text }));
    });
    found
}

/// The pointer of the first one.
pub(super) fn find_damaged(json: &Json<'_>) -> Option<String> {
    let mut first = None;
    each_text(json, &String::new, &mut |text, path| {
        if first.is_none() && is_damaged(text) {
            first = Some(path());
        }
    });
    first
}

pub(super) fn all_but_tokens<'a>(json: &Json<'a>) -> Json<'a> {
    fn blank(json: &mut Json<'_>) {
        match json {
            Json::String(text) if kind_of(text.trim()).is_some() => *json = Json::Null,
            Json::Array(items) => items.iter_mut().for_each(blank),
            Json::Object(members) => members.iter_mut().for_each(|(_, value)| blank(value)),
            _ => {}
        }
    }
    let mut rest = json.clone();
    blank(&mut rest);
    rest
}

/// A path is worked out only when it is asked for, since a large file has millions of values.
type LazyPath<'p> = &'p dyn Fn() -> String;

fn each_text<'a>(json: &'a Json<'a>, path: LazyPath<'_>, visit: &mut dyn FnMut(&'a str, LazyPath<'_>)) {
    if let Some(text) = json.as_str() {
        visit(text.trim(), path);
    }
    for (index, item) in json.items().iter().enumerate() {
        each_text(item, &|| format!("{}/{index}", path()), visit);
    }
    for (name, value) in json.members() {
        each_text(value, &|| child_pointer(&path(), name), visit);
    }
}
