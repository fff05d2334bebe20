//! Finds proofs inside text that is about other things, such as a log.
//!
//! Every logger and protocol wraps them in its own way, so JSON is searched at any depth, and each string in it as text.

use std::{iter::once, ops::RangeInclusive};

use percent_encoding::percent_decode_str;
use serde::de::IgnoredAny;

use super::{Content, FORMATS, curl};
use crate::{
    json::Json,
    key::{any_base64, text_in_base64},
};

/// How JSON starts in base64, and how that starts in base64 again.
const ENCODED_STARTS: [&str; 5] = ["eyJ", "ewo", "ew0", "eyA", "ZXlK"];
/// Looking inside damaged JSON reads it again. After so many bytes of that, the search goes on from each fault.
const MOST_BYTES_REREAD: usize = 64 << 20;
/// Text that is shorter holds no proof, and asking each format about it would take long.
const SHORTEST_SIGNATURE: usize = 64;
/// The lengths at which programs break base64 into lines.
const FULL_LINE: RangeInclusive<usize> = 40..=120;
/// Letters that are decoded from the wrong start seldom give so many bytes of text in a row.
const SHORTEST_LEGIBLE: usize = 16;
const MOST_TOKENS_IN_WORD: usize = 8;
/// How often text may be wrapped in a string, in base64 or in a URL.
const MOST_WRAPPINGS: usize = 6;

/// What is done with each thing that may be a proof.
pub(super) trait Finder {
    /// Whether this word is dealt with elsewhere.
    fn knows(&self, _word: &str) -> bool {
        false
    }

    /// Looks at the whole text, and at each text that is unwrapped from it.
    fn see_text(&mut self, text: &str);

    /// Hears what shows that a token is there, whether or not it can be read.
    fn see_token_trace(&mut self, trace: String);

    /// Takes a proof that is a token, and no JSON.
    fn see_token(&mut self, token: &str);

    /// Looks at an object, and gives what is left of it to search.
    fn see_object<'j>(&mut self, object: Json<'j>) -> Option<Json<'j>>;
}

pub(super) fn is_proof(content: &Content<'_>) -> bool {
    FORMATS.iter().any(|format| format.recognises(content))
}

/// Whether a proof stands somewhere inside this text.
pub(crate) fn buries_proof(text: &str) -> bool {
    let mut any = AnyProof { is_found: false };
    search(text, &mut any);
    any.is_found
}

struct AnyProof {
    is_found: bool,
}

impl Finder for AnyProof {
    fn see_text(&mut self, text: &str) {
        self.is_found = self.is_found || FORMATS.iter().any(|format| format.has_trace_in(text));
    }

    fn see_token_trace(&mut self, _: String) {
        self.is_found = true;
    }

    fn see_token(&mut self, _: &str) {
        self.is_found = true;
    }

    fn see_object<'j>(&mut self, object: Json<'j>) -> Option<Json<'j>> {
        let content = Content::Document(object);
        self.is_found = self.is_found || is_proof(&content);
        content.into_document().filter(|_| !self.is_found)
    }
}

pub(super) fn search(text: &str, finder: &mut dyn Finder) {
    let mut search = Search { finder, reread: 0, wrappings: 0, decoded: String::new() };
    search.in_text(&curl::without_remarks(text));
    search.finder.see_text(&search.decoded);
}

struct Search<'a> {
    finder: &'a mut dyn Finder,
    reread: usize,
    wrappings: usize,
    /// All that was legible in base64, so that the halves of a value which was cut lie together again.
    decoded: String,
}

impl Search<'_> {
    fn in_text(&mut self, mut text: &str) {
        self.finder.see_text(text);
        while let Some(start) = text.find('{') {
            self.in_words(&text[..start]);
            text = &text[start..];
            let length = match text[1..].trim_start_matches(' ').bytes().next() {
                Some(b'\\') => self.in_escaped(text),
                Some(b'%') => self.in_url(text),
                _ => self.in_value(text),
            };
            text = &text[length..];
        }
        self.in_words(text);
    }

    /// Searches the rest of a logger's quoted text, as in `body="{\"id\":1}"`, and gives its length.
    fn in_escaped(&mut self, text: &str) -> usize {
        let mut is_escaped = false;
        let end = text.find(|letter| {
            let is_end = letter == '\n' || (letter == '"' && !is_escaped);
            is_escaped = letter == '\\' && !is_escaped;
            is_end
        });
        let escaped = &text[..end.unwrap_or(text.len())];
        match serde_json::from_str::<String>(&format!("\"{escaped}\"")) {
            Ok(plain) => self.in_wrapped(&plain),
            Err(_) => self.in_words(escaped),
        }
        escaped.len()
    }

    /// Searches the rest of a URL or a form, and gives its length.
    fn in_url(&mut self, text: &str) -> usize {
        let encoded = text.split(ends_url).next().unwrap_or_default();
        self.in_wrapped(&url_decoded(encoded));
        encoded.len()
    }

    fn in_wrapped(&mut self, text: &str) {
        self.wrappings += 1;
        if self.wrappings <= MOST_WRAPPINGS && text.len() >= SHORTEST_SIGNATURE {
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
        let is_long = |text: &&str| text.len() >= SHORTEST_SIGNATURE;
        if is_long(&text) {
            self.in_broken_lines(text);
            self.in_any_base64(text);
        }
        for run in text.split(ends_url).filter(is_long) {
            if run.contains('%') {
                self.in_url(run);
            } else {
                run.split(ends_word)
                    .filter(is_long)
                    .for_each(|word| self.in_word(word.trim_end_matches('.')));
            }
        }
    }

    fn in_any_base64(&mut self, text: &str) {
        for decoded in every_decoding(text) {
            let pieces =
                decoded.split(char::REPLACEMENT_CHARACTER).filter(|piece| piece.len() >= SHORTEST_LEGIBLE);
            self.decoded.extend(pieces.flat_map(|piece| [piece, " "]));
            traces_in_decoded(&decoded).for_each(|trace| self.finder.see_token_trace(trace));
        }
    }

    /// `base64` and mail programs break a long value into lines.
    fn in_broken_lines(&mut self, text: &str) {
        let mut lines = text.lines().peekable();
        while let Some(line) = lines.next() {
            let first = line.trim_end().rsplit(ends_word).next().unwrap_or_default();
            let mut joined = String::from(first);
            let mut goes_on = !first.contains('.') && tokens_in(first).next().is_some();
            while goes_on && let Some(piece) = lines.next_if_map(|line| broken_off(line).ok_or(line)) {
                joined.push_str(piece.trim_end_matches('='));
                goes_on = FULL_LINE.contains(&piece.len()) && !piece.ends_with('=');
            }
            if joined.len() > first.len() {
                self.in_word(&joined);
            }
        }
    }

    fn in_word(&mut self, word: &str) {
        for token in once(word).chain(tokens_in(word).filter(|token| token.len() < word.len())) {
            if self.finder.knows(token) {
                return;
            } else if let Some(text) = text_in_base64(token) {
                return self.in_wrapped(&text);
            } else if ENCODED_STARTS.iter().any(|start| token.starts_with(start)) {
                self.in_start_of(token);
            }
        }
    }

    /// It may have the rest of a URL's path after it, or be a signed token that is a proof or carries one.
    fn in_start_of(&mut self, token: &str) {
        let segment = token.split('/').next().unwrap_or_default();
        if text_in_base64(segment).is_none() && is_proof(&Content::Text(segment)) {
            return self.finder.see_token(segment);
        }
        segment.split(['.', '~']).filter_map(text_in_base64).for_each(|text| self.in_wrapped(&text));
    }

    fn in_json(&mut self, json: Json<'_>) {
        if !json.holds(has_long_text) {
            return;
        } else if json.is_har() {
            return self.in_har(&json);
        }
        let left = if json.is_object() { self.finder.see_object(json) } else { Some(json) };
        match left {
            Some(Json::String(text)) => self.in_wrapped(&text),
            Some(Json::Array(items)) => items.into_iter().for_each(|item| self.in_json(item)),
            Some(Json::Object(members)) => {
                for (name, value) in members {
                    self.in_wrapped(&name);
                    self.in_json(value);
                }
            }
            _ => {}
        }
    }

    /// Only its strings are searched, so that no cookie is taken along with a proof.
    fn in_har(&mut self, json: &Json<'_>) {
        if let Some(body) = encoded_har_body(json) {
            return self.in_wrapped(&body);
        }
        json.as_str().into_iter().for_each(|text| self.in_wrapped(text));
        json.items().iter().for_each(|item| self.in_har(item));
        json.members().iter().for_each(|(_, value)| self.in_har(value));
    }
}

/// However a value is cut, wrapped or run into other words, one of four ways to decode the letters shows it.
fn every_decoding(text: &str) -> impl Iterator<Item = String> {
    let ends_run =
        |letter: char| letter == '.' || letter == '~' || (ends_word(letter) && !letter.is_whitespace());
    let runs = text.split(ends_run).filter(|run| run.len() >= SHORTEST_SIGNATURE);
    runs.flat_map(|run| {
        let letters: String = run.split_whitespace().collect();
        (0..4).filter_map(move |skipped| {
            let aligned = letters.get(skipped..)?;
            let bytes = any_base64(&aligned[..aligned.len() / 4 * 4])?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        })
    })
}

/// What shows which tokens a text holds.
pub(super) fn token_traces(text: &str) -> impl Iterator<Item = String> {
    every_decoding(text).flat_map(|decoded| Vec::from_iter(traces_in_decoded(&decoded)))
}

fn traces_in_decoded(decoded: &str) -> impl Iterator<Item = String> {
    FORMATS.iter().flat_map(|format| format.token_traces(decoded))
}

/// The text of a HAR file's `content`, where that is in base64.
pub(super) fn encoded_har_body(content: &Json<'_>) -> Option<String> {
    content.get("encoding").filter(|name| name.as_str() == Some("base64"))?;
    // A stream may be cut inside a letter.
    Some(String::from_utf8_lossy(&any_base64(content.get("text")?.as_str()?)?).into_owned())
}

/// A line's last word, if that may go on from the line before. A logger may put a prefix before it.
fn broken_off(line: &str) -> Option<&str> {
    let word = line.split_whitespace().next_back()?;
    (word.len() <= *FULL_LINE.end() && !word.trim_end_matches('=').contains(ends_word)).then_some(word)
}

/// The ends of a word that may be encoded JSON. A URL's path or a terminal's colour code runs into the token after it.
fn tokens_in(word: &str) -> impl Iterator<Item = &str> {
    let in_path = word.match_indices('/').map(|(slash, _)| &word[slash + 1..]);
    let ends = once(word).chain(in_path);
    let encoded = ends.filter(|end| ENCODED_STARTS.iter().any(|start| end.starts_with(start)));
    encoded.take(MOST_TOKENS_IN_WORD).chain(word.find("eyJ").map(|start| &word[start..]))
}

fn has_long_text(json: &Json<'_>) -> bool {
    let names = json.members().iter().map(|(name, _)| &**name);
    names.chain(json.as_str()).any(|text| text.len() >= SHORTEST_SIGNATURE)
}

fn ends_word(letter: char) -> bool {
    !letter.is_ascii_alphanumeric() && !"+/-_.~".contains(letter)
}

fn ends_url(letter: char) -> bool {
    letter.is_whitespace() || letter == '"'
}

/// A `%` that starts no escape becomes a space, so that it does not join two words.
fn url_decoded(word: &str) -> String {
    // In a form's JSON a plus is a space, while base64 has plus signs of its own.
    let spaced = word.replace('+', if word.contains("%22") { " " } else { "+" });
    let decoded = percent_decode_str(&spaced).decode_utf8_lossy();
    if decoded == spaced { spaced.replace('%', " ") } else { decoded.into_owned() }
}

/// How much text comes before a fault, or before its line.
fn sound_length(text: &str, fault: &serde_json::Error) -> usize {
    match fault.line() {
        0 | 1 => text.floor_char_boundary(fault.column().saturating_sub(1)).max(1),
        line => text.split_inclusive('\n').take(line - 1).map(str::len).sum(),
    }
}
