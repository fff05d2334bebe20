//! A file as the verifier takes it: a name, bytes, and those bytes as text.

pub(crate) mod archive;
pub(crate) mod sequence;
mod unreadable;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
pub use unreadable::Unreadable;

use self::archive::is_archive;
use crate::limits;

/// Bytes to text, honouring a byte-order mark. A ZIP gives no text. Nor does a file that is larger than one proof
/// may be and is not UTF-8, since its text could take three times the memory.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if is_archive(bytes) || (bytes.len() > limits::PROOF_BYTES && str::from_utf8(bytes).is_err()) {
        return "".into();
    }
    #[cfg(feature = "decode")]
    return encoding_rs::UTF_8.decode(bytes).0;
    #[cfg(not(feature = "decode"))]
    String::from_utf8_lossy(bytes)
}

/// A file, or one entry of a file: its name, its bytes and those bytes as text.
#[derive(Clone, Debug)]
pub struct Source<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) bytes: &'a [u8],
    pub(crate) text: &'a str,
    pub(crate) origin: Origin,
}

/// What is known of a source beside its content. A copy of the content needs it too, to get the same report.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Origin {
    /// Decoding replaced some bytes, so the text is not what was written.
    pub(crate) garbled: bool,
    pub(crate) among_several: bool,
    /// It is an entry of a JSON array or of JSON Lines.
    pub(crate) in_list: bool,
    /// Of a file in a ZIP: its share of the limit on entries.
    pub(crate) most_entries: Option<usize>,
}

impl Origin {
    /// That of a file which is verified with others.
    pub fn among_several() -> Self {
        Self { among_several: true, ..Self::default() }
    }
}

impl<'a> Source<'a> {
    /// A file whose bytes the caller has decoded, honouring a byte-order mark. A ZIP needs no text.
    pub fn new(name: &'a str, bytes: &'a [u8], text: &'a str) -> Self {
        let is_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        let garbled =
            !is_utf16 && !std::ptr::eq(bytes, text.as_bytes()) && std::str::from_utf8(bytes).is_err();
        let text = match text.strip_suffix(char::REPLACEMENT_CHARACTER) {
            // What lies uncompressed in a ZIP must not pass for the file's own text.
            _ if is_archive(bytes) => "",
            // One decoder marks a stray last byte, such as an appended line break, and another drops it.
            Some(whole_units) if is_utf16 && bytes.len() % 2 == 1 => whole_units,
            _ => text,
        };
        // Text from a clipboard, or from a file that was converted twice, can still start with a mark.
        let text = text.trim_start_matches('\u{feff}');
        Self { name: name.into(), bytes, text, origin: Origin { garbled, ..Origin::default() } }
    }

    /// A file that is text already.
    pub fn from_text(name: &'a str, text: &'a str) -> Self {
        Self::new(name, text.as_bytes(), text)
    }

    /// Says whether other proofs are verified with this one. If so, a supplied file applies only where it matches.
    #[must_use]
    pub fn among_several(self, among_several: bool) -> Self {
        Self { origin: Origin { among_several, ..self.origin }, ..self }
    }

    /// What to keep with a copy of the content.
    #[doc(hidden)]
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// Says that this is the content of the source, or of the file in a ZIP, that had this origin.
    #[must_use]
    pub fn with_origin(self, origin: Origin) -> Self {
        Self { origin: Origin { garbled: origin.garbled || self.origin.garbled, ..origin }, ..self }
    }

    /// The name for reports.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The content as text.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// The content as text, unless decoding had to replace some of it.
    pub fn faithful_text(&self) -> Result<&'a str, Unreadable> {
        if self.origin.garbled { Err(Unreadable::NotText) } else { Ok(self.text) }
    }

    /// The content as it was stored.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }
}
