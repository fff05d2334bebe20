//! From a user's file to the proofs in it.

pub(crate) mod archive;
pub mod link;
pub(crate) mod sequence;
mod split;
mod supplied;

use std::borrow::Cow;

pub use archive::{Packed, is_archive, is_clutter};
#[cfg(feature = "decode")]
pub use split::for_each_proof;
pub use split::{HEAD_BYTES, Part, size_limit, split};
pub use supplied::{Role, Supplied};

/// A file, or one entry of a file: its name, its bytes and those bytes as text.
#[derive(Clone, Debug)]
pub struct Source<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) bytes: &'a [u8],
    pub(crate) text: &'a str,
    /// Decoding replaced some bytes, so `text` is not what was written.
    pub(crate) garbled: bool,
    pub(crate) among_several: bool,
    /// It is an entry of a JSON array or of JSON Lines.
    pub(crate) in_list: bool,
}

impl<'a> Source<'a> {
    /// A file whose bytes the caller has decoded, honouring a byte-order mark. A ZIP needs no text.
    pub fn new(name: &'a str, bytes: &'a [u8], text: &'a str) -> Self {
        let is_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        let garbled =
            !is_utf16 && !std::ptr::eq(bytes, text.as_bytes()) && std::str::from_utf8(bytes).is_err();
        // Text from a clipboard, or from a file that was converted twice, can still start with a mark.
        Self {
            name: name.into(),
            bytes,
            text: text.trim_start_matches('\u{feff}'),
            garbled,
            among_several: false,
            in_list: false,
        }
    }

    /// A file that is text already.
    pub fn from_text(name: &'a str, text: &'a str) -> Self {
        Self::new(name, text.as_bytes(), text)
    }

    /// Says whether other proofs are verified with this one. If so, a supplied file applies only where it matches.
    #[must_use]
    pub fn among_several(self, among_several: bool) -> Self {
        Self { among_several, ..self }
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
    pub fn faithful_text(&self) -> Result<&'a str, crate::Unreadable> {
        if self.garbled { Err(crate::Unreadable::NotText) } else { Ok(self.text) }
    }

    /// The content as it was stored.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }
}

/// Bytes to text, honouring a byte-order mark. A ZIP gives no text.
#[cfg(feature = "decode")]
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if is_archive(bytes) { "".into() } else { encoding_rs::UTF_8.decode(bytes).0 }
}
