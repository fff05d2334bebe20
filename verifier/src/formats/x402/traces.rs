//! What is left of a payment however a logger escapes, prefixes or cuts it: what the payer signed with, near a name
//! that only a payment has.

use std::ops::Range;

use memchr::memmem;

/// A compact signature has this many hex digits, and a transaction's hash has fewer letters on any chain.
const FEWEST_LETTERS: usize = 128;
/// As JSON and as Python name them.
const EVM_MARKS: [&str; 4] = ["validBefore", "valid_before", "permit2Authorization", "permit2_authorization"];
const OTHER_MARKS: [&str; 2] = ["x402Version", "x402_version"];
/// How many bytes may lie between a mark and what was signed.
const REACH: usize = 2048;
/// The member in which a payment on another chain carries its whole transaction.
const TRANSACTION: &str = "transaction";
/// How many bytes of quotes and escapes may lie between a member's name and its value.
const LONGEST_GAP: usize = 32;

pub(super) fn in_text(text: &str) -> Vec<&str> {
    [near(&EVM_MARKS, text, signatures(text)), near(&OTHER_MARKS, text, transactions(text))].concat()
}

/// Those of a message that was read, which needs no mark.
pub(super) fn in_message(text: &str) -> impl Iterator<Item = &str> {
    signatures(text).chain(transactions(text)).map(|place| start_of(place, text))
}

fn start_of(place: Range<usize>, text: &str) -> &str {
    &text[place.start..place.start + FEWEST_LETTERS]
}

fn near<'t>(marks: &[&str], text: &'t str, places: impl Iterator<Item = Range<usize>>) -> Vec<&'t str> {
    // Our own capsules have a member that ends in a mark.
    let is_marked = |text: &[u8]| {
        let is_whole = |start: usize| !text[..start].ends_with(b"_");
        marks.iter().any(|mark| memmem::find_iter(text, mark.as_bytes()).any(is_whole))
    };
    let bytes = text.as_bytes();
    if !is_marked(bytes) {
        return vec![];
    }
    let has_mark_near =
        |place: usize| is_marked(&bytes[place.saturating_sub(REACH)..bytes.len().min(place + REACH)]);
    let marked = places.filter(|place| has_mark_near(place.start) || has_mark_near(place.end));
    marked.map(|place| start_of(place, text)).collect()
}

fn signatures(text: &str) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text.as_bytes(), b"0x").filter_map(|prefix| {
        let start = prefix + "0x".len();
        let digits = text[start..].bytes().take_while(u8::is_ascii_hexdigit).count();
        (digits >= FEWEST_LETTERS).then_some(start..start + digits)
    })
}

fn transactions(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    memmem::find_iter(text.as_bytes(), TRANSACTION).filter_map(move |name| {
        let gap = name + TRANSACTION.len();
        let mut places = (gap + 1..gap + LONGEST_GAP).map(|start| start..start + FEWEST_LETTERS);
        places.find(|place| text.as_bytes().get(place.clone()).is_some_and(|it| it.iter().all(is_base64)))
    })
}
