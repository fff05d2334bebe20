//! A chain of mandates, with each JSON part of it before its encoding.
#![no_main]

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use capsule_fuzz::{check, pieces};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let encode = |piece: &[u8]| match piece.first() {
        Some(b'{' | b'[') => URL_SAFE_NO_PAD.encode(piece).into_bytes(),
        _ => piece.to_vec(),
    };
    check(&pieces(bytes).flat_map(encode).collect::<Vec<u8>>(), vec![]);
    check(bytes, vec![]);
});
