//! From a user's file to the proofs in it.

pub(crate) mod archive;
mod clutter;
pub mod link;
pub(crate) mod sequence;
mod source;
mod split;
mod supplied;

pub use archive::{Packed, is_archive};
pub use clutter::is_clutter;
pub use source::{Origin, Source};
#[cfg(feature = "decode")]
pub use split::for_each_proof;
pub use split::{HEAD_BYTES, Part, size_limit, split};
pub use supplied::{Role, Supplied};

/// Bytes to text, honouring a byte-order mark. A ZIP gives no text.
#[cfg(feature = "decode")]
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    if is_archive(bytes) { "".into() } else { encoding_rs::UTF_8.decode(bytes).0 }
}
