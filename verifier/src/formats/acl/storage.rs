//! The Merkle root by which 0G Storage names a file.

use crate::{
    crypto::ethereum::{Word, keccak},
    json::Json,
};

const CHUNK: usize = 256;
const ZEROS: [u8; CHUNK] = [0; CHUNK];

pub(super) fn root(bytes: &[u8]) -> Word {
    let mut level: Vec<Word> =
        bytes.chunks(CHUNK).map(|chunk| keccak(&[chunk, &ZEROS[chunk.len()..]])).collect();
    // The file is padded to a whole number of sixteenths of the next power of two.
    let unit = (level.len().next_power_of_two() / 16).max(1);
    level.resize(level.len().next_multiple_of(unit), keccak(&[&ZEROS]));
    while level.len() > 1 {
        level = level
            .chunks(2)
            .map(|pair| if let [alone] = pair { *alone } else { keccak(&[pair.as_flattened()]) })
            .collect();
    }
    level.first().copied().unwrap_or_default()
}

/// The roots of the bytes as given, and of the canonical JSON, which is what ACL stores.
pub(super) fn roots_of_copy(bytes: &[u8], json: &Json<'_>) -> [Word; 2] {
    [root(bytes), root(&json.canonical_bytes())]
}

/// The root of the bytes as given if that is `wanted`, and else of the canonical JSON.
pub(super) fn root_of_copy(bytes: &[u8], json: &Json<'_>, wanted: &[Word]) -> Word {
    Some(root(bytes)).filter(|root| wanted.contains(root)).unwrap_or_else(|| root(&json.canonical_bytes()))
}
