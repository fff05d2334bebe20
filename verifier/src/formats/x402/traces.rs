//! What is left of a payment however a logger escapes, prefixes or cuts it: the payer's signature in hex.

use std::ops::Range;

use memchr::memmem;

/// A compact signature has this many hex digits. A contract wallet's may have any number more.
const FEWEST_DIGITS: usize = 128;
/// Members that only a payment has, as JSON and as Python name them.
const MARKS: [&str; 4] = ["validBefore", "valid_before", "permit2Authorization", "permit2_authorization"];
/// How many bytes may lie between one of those and the signature.
const REACH: usize = 2048;

pub(super) fn in_text(text: &str) -> Vec<&str> {
    // Our own capsules have a member that ends in a mark.
    let is_marked = |text: &[u8]| {
        let is_whole = |start: usize| !text[..start].ends_with(b"_");
        MARKS.iter().any(|mark| memmem::find_iter(text, mark.as_bytes()).any(is_whole))
    };
    let bytes = text.as_bytes();
    if !is_marked(bytes) {
        return vec![];
    }
    let has_mark_near =
        |place: usize| is_marked(&bytes[place.saturating_sub(REACH)..bytes.len().min(place + REACH)]);
    let marked = signatures(text).filter(|(place, _)| has_mark_near(place.start) || has_mark_near(place.end));
    marked.map(|(_, signature)| signature).collect()
}

/// The place and the start of each.
pub(super) fn signatures(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    memmem::find_iter(text.as_bytes(), b"0x").filter_map(|start| {
        let digits = text[start + 2..].bytes().take_while(u8::is_ascii_hexdigit).count();
        (digits >= FEWEST_DIGITS)
            .then(|| (start..start + 2 + digits, &text[start..start + 2 + FEWEST_DIGITS]))
    })
}
