//! What is left of a payment however a logger escapes, prefixes, wraps or cuts it: part of what the payer signed, near a name
//! that only a payment has.

use std::ops::Range;

use memchr::memmem;

use super::wire::ENCODED_STARTS;

/// One cut leaves so many of a signature's digits together.
const FEWEST_DIGITS: usize = 60;
const HASH_DIGITS: usize = 64;
/// A signature is known by so many digits from its middle, since others may have run into its ends.
const MIDDLE: usize = 32;
/// A compact signature has so many digits, and a signed transaction more letters on any chain.
const FEWEST_LETTERS: usize = 128;
/// As JSON, Python and Go name them. An authorisation has two, so that one cut leaves the other.
const EVM_MARKS: [&str; 8] = [
    "validBefore",
    "valid_before",
    "ValidBefore",
    "validAfter",
    "valid_after",
    "ValidAfter",
    "permit2Authorization",
    "permit2_authorization",
];
const VERSION_MARKS: [&str; 3] = ["x402Version", "x402_version", "X402Version"];
/// What stands before a transaction. Its own member has another name on some chains.
const CARRIERS: [&str; 3] = ["payload", "Payload", "transaction"];
/// How many bytes may lie between a mark and what was signed.
const REACH: usize = 2048;
/// How many bytes of names, quotes and escapes may lie between one of those and the transaction.
const LONGEST_GAP: usize = 96;
/// An escape such as `\u002B` runs into the letters after it, so a transaction is known by the ends of its words.
const WORD_END: usize = 16;
const LONGEST_ESCAPE: usize = 8;

pub(super) fn in_text(text: &str) -> Vec<String> {
    let joined =
        if text.contains('\n') { text.lines().map(without_line_ends).collect() } else { String::new() };
    // Joined, a hash at the end of a line runs into the next, so only a whole signature counts.
    [as_written(text, FEWEST_DIGITS), as_written(&joined, FEWEST_LETTERS)]
        .concat()
        .into_iter()
        .map(String::from)
        .collect()
}

/// Terminals, mail programs and Python each end a broken line in their own way.
fn without_line_ends(line: &str) -> &str {
    line.trim().trim_prefix("b'").trim_matches(['\'', '='])
}

fn as_written(text: &str, fewest_digits: usize) -> Vec<&str> {
    let signatures = hex_runs(text, fewest_digits).filter(|place| place.len() != HASH_DIGITS);
    let signed = near(&EVM_MARKS, text, signatures).map(|place| middle_of(&text[place]));
    let carried = near(&VERSION_MARKS, text, transactions(text));
    signed.chain(carried.flat_map(|place| word_ends(&text[place], WORD_END + LONGEST_ESCAPE))).collect()
}

/// Those that a message which was read can account for.
pub(super) fn in_message(text: &str) -> impl Iterator<Item = &str> {
    let starts = hex_runs(text, MIDDLE).flat_map(|place| place.start..=place.end - MIDDLE);
    starts.map(|start| &text[start..start + MIDDLE]).chain(word_ends(text, WORD_END))
}

fn middle_of(digits: &str) -> &str {
    &digits[(digits.len() - MIDDLE) / 2..][..MIDDLE]
}

fn word_ends(text: &str, shortest: usize) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter(move |word| word.len() >= shortest).map(|word| &word[word.len() - WORD_END..])
}

fn near(
    marks: &[&str],
    text: &str,
    places: impl Iterator<Item = Range<usize>>,
) -> impl Iterator<Item = Range<usize>> {
    // Our own capsules have a member that ends in a mark.
    let is_marked = |text: &[u8]| {
        let is_whole = |start: usize| !text[..start].ends_with(b"_");
        marks.iter().any(|mark| memmem::find_iter(text, mark.as_bytes()).any(is_whole))
    };
    let bytes = text.as_bytes();
    let has_mark_near =
        move |place: usize| is_marked(&bytes[place.saturating_sub(REACH)..bytes.len().min(place + REACH)]);
    let places = is_marked(bytes).then_some(places).into_iter().flatten();
    places.filter(move |place| has_mark_near(place.start) || has_mark_near(place.end))
}

fn hex_runs(text: &str, fewest_digits: usize) -> impl Iterator<Item = Range<usize>> {
    let runs = text.as_bytes().split(|byte| !byte.is_ascii_hexdigit());
    let places = runs.scan(0, |start, run| {
        let place = *start..*start + run.len();
        *start = place.end + 1;
        Some(place)
    });
    places.filter(move |place| place.len() >= fewest_digits)
}

/// On other chains a payment carries a whole transaction.
fn transactions(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let is_encoded = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/\\".contains(byte);
    let names = CARRIERS.into_iter().flat_map(|name| memmem::find_iter(bytes, name));
    let runs = names.filter_map(move |name| {
        let mut starts =
            (name + 1..bytes.len().min(name + LONGEST_GAP)).filter(|it| !is_encoded(&bytes[it - 1]));
        starts.find_map(|start| {
            let letters = bytes[start..].iter().copied().take_while(is_encoded).count();
            (letters >= FEWEST_LETTERS).then_some(start..start + letters)
        })
    });
    // Encoded JSON is decoded and searched in its turn.
    runs.filter(|run| {
        !ENCODED_STARTS.iter().any(|start| text[run.start..run.start + LONGEST_ESCAPE].contains(start))
    })
}
