//! From a user's files to the proofs in them. This layer only recognises: it verifies nothing.

pub(crate) mod diagnose;
#[doc(hidden)]
pub mod link;
pub(crate) mod open;
pub(crate) mod pairing;
pub(crate) mod pile;
pub(crate) mod sorting;
pub(crate) mod split;

pub use crate::source::decode;
use crate::source::{Source, Unreadable};

/// Decodes and splits a file, and calls `visit` on each proof, or on the [`crate::Report`] of a piece that cannot
/// be read.
pub fn for_each_proof<R: for<'a> From<(&'a str, Unreadable)>>(
    name: &str,
    bytes: &[u8],
    among_several: bool,
    visit: &mut dyn FnMut(Result<&Source<'_>, R>),
) {
    let text = decode(bytes);
    for piece in split::split(&Source::new(name, bytes, &text).among_several(among_several)) {
        piece.visit(&mut |found| visit(found.map_err(R::from)));
    }
}
