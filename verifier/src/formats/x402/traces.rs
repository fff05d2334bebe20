//! What is left of a payment however a logger escapes, prefixes or cuts it: the payer's signature in hex.

use memchr::memmem;

/// A compact signature has this many hex digits. A contract wallet's may have any number more.
const FEWEST_DIGITS: usize = 128;
/// Members that only a payment has, one for each way of paying.
const MARKS: [&str; 2] = ["validBefore", "permit2Authorization"];
/// How many bytes may lie between one of those and the signature.
const REACH: usize = 1024;

pub(super) fn in_text(text: &str) -> Vec<&str> {
    let is_marked = |text: &[u8]| MARKS.iter().any(|mark| memmem::find(text, mark.as_bytes()).is_some());
    let bytes = text.as_bytes();
    if !is_marked(bytes) {
        return vec![];
    }
    let around = |start: usize| {
        let end = start + bytes[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        &bytes[start.saturating_sub(REACH)..bytes.len().min(end + REACH)]
    };
    signatures(text).filter(|(start, _)| is_marked(around(*start))).map(|(_, signature)| signature).collect()
}

/// The place and the start of each.
pub(super) fn signatures(text: &str) -> impl Iterator<Item = (usize, &str)> {
    memmem::find_iter(text.as_bytes(), b"0x").filter_map(|start| {
        let digits = text[start + 2..].bytes().take_while(u8::is_ascii_hexdigit).count();
        (digits >= FEWEST_DIGITS).then(|| (start, &text[start..start + 2 + FEWEST_DIGITS]))
    })
}
